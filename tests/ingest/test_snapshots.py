import json
from collections import Counter

import pytest
import zstandard

from longmemgen.corpus.decisions import Decision, Reviewer
from longmemgen.corpus.ready import cases
from longmemgen.corpus.store import contents
from longmemgen.corpus.store.contents import SECRET_KEY
from longmemgen.corpus.workspace import Workspace
from longmemgen.generate.order import Order
from longmemgen.ingest.snapshot import write_snapshot
from longmemgen.shapes.derive import gold_answer
from tests.support.lives import generate, make_life, new_workspace
from tests.support.writer import write

SECRET = 918273645


def export(workspace, folder):
    folder.mkdir()
    write_snapshot(workspace, folder)
    return folder


def unpacked(path):
    return zstandard.ZstdDecompressor().decompressobj().decompress(path.read_bytes())


def drafts(workspace):
    with workspace.store() as store:
        return list(contents.drafts(store))


def verified(workspace):
    """What a benchmark of the workspace would say, whatever its ids."""
    with workspace.store() as store:
        return Counter(
            (case.question.record.text, gold_answer(case.question.record), len(case.evidence))
            for case in cases(store)
            if case.ready and case.verified
        )


@pytest.fixture(scope="module")
def life(tmp_path_factory):
    return make_life(tmp_path_factory.mktemp("life") / "ws", 12, 3, 1, seed=SECRET)


def test_a_life_is_restored_whole_and_without_its_secret(life, run, tmp_path):
    folder, restored = export(life, tmp_path / "out"), Workspace(tmp_path / "ws")
    manifest = (folder / "corpus.json").read_bytes()
    assert json.loads(manifest)["format_version"] == 4
    assert not {"order", "deal"} & json.loads(manifest)["meta"].keys()
    assert str(SECRET).encode() not in manifest + b"".join(map(unpacked, folder.glob("*.zst")))
    assert run("import", "corpus", folder, "--workspace", restored.root).code == 0
    assert drafts(restored) == drafts(life) and verified(restored).total() == 12
    with restored.store() as store, life.store() as original:
        assert (store.meta(SECRET_KEY), original.meta(SECRET_KEY)) == (None, str(SECRET))
    again = run("import", "corpus", folder, "--workspace", restored.root, "--json")
    assert (again.code, again.json["questions"], again.json["filler"]) == (0, 0, {})


def test_an_empty_table_is_valid_zstd(tmp_path):
    table = export(new_workspace(tmp_path / "ws"), tmp_path / "out") / "rejects.jsonl.zst"
    assert table.read_bytes().startswith(b"\x28\xb5\x2f\xfd") and unpacked(table) == b""


def test_status_counts_shapes_and_each_shared_session_once(life, run):
    status = run("status", "--workspace", life.root, "--json").json
    with life.store() as store:
        found = list(cases(store))
    sessions = [item.record.id for case in found for item in case.evidence]
    assert status["evidence"] == len(set(sessions)) < len(sessions)
    assert status["shapes"] == Counter(case.question.record.shape for case in found)
    assert (status["lives"], status["verified"]) == (1, 12)
    assert "12 are verified" in run("status", "--workspace", life.root).out


@pytest.mark.parametrize("lives", [0, 1])
def test_different_items_under_the_same_ids_are_merged_with_their_reviews(run, tmp_path, lives):
    ours = make_life(tmp_path / "ours", 6, 3, 1, lives)
    theirs = new_workspace(tmp_path / "theirs")
    generate(theirs, Order(6, 3, 1, "auto", 0, lives), write)
    with theirs.store() as store:
        # Another model's run: every draft differs, and every id is the same.
        for item in [*store.lives(), *store.questions(), *store.evidence(), *store.filler()]:
            store.put(item.record.model_copy(update={"model": "another"}), item.flags, item.recipe)
        person = Reviewer(name="ana", kind="person")
        for item in [*store.questions(), *store.evidence(), *store.filler()]:
            edit = item.record.model_copy(update={"model": "edited"})
            body = {"body": edit.model_dump_json(), "body_hash": edit.content_hash()}
            store.decide(
                Decision(item_id=edit.id, content_hash=item.hash, action="accept", reviewer=person, **body)
            )
        for case in list(cases(store)):
            stale = store.get(f"verification_{case.question.record.id}").record
            store.put(stale.model_copy(update={"basis": case.basis}))
    assert {row[0] for row in drafts(ours)} == {row[0] for row in drafts(theirs)}
    before, both = drafts(ours), verified(ours) + verified(theirs)
    folder = export(theirs, tmp_path / "out")
    assert run("import", "corpus", folder, "--workspace", ours.root, "--json").json["questions"] == 6
    assert verified(ours) == both and both.total() == 12 and set(before) < set(drafts(ours))
    with ours.store() as store:
        assert sum(item.edited for item in store.questions()) == 6
        assert all(store.find(q.record.thread or q.record.background_id) for q in store.questions())

    merged = drafts(ours)
    run("import", "corpus", folder, "--workspace", ours.root)
    assert drafts(ours) == merged
    run("import", "corpus", export(ours, tmp_path / "back"), "--workspace", theirs.root)
    assert verified(theirs) == both
