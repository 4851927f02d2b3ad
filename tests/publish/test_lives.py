import json

import pytest

from longmemgen.corpus.workspace import Workspace
from tests.publish.test_blind import BLIND, readable
from tests.support.building import offline
from tests.support.lives import make_life


@pytest.fixture
def workspace(tmp_path):
    return offline(make_life(tmp_path / "workspace", questions=30, fillers=20, stand_ins=20, lives=2))


def files_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}


def test_a_release_has_shared_histories_that_its_corpus_rebuilds(publish, run, workspace, tmp_path):
    done = publish("1.0.0", "--dry-run", "--out", out := tmp_path / "release", "--json")
    assert done.code == 0 and "found errors" not in done.err, done.err
    canary, card = json.loads((out / "release.json").read_text())["canary"], (out / "README.md").read_text()
    lives = [json.loads(line) for line in (out / "shared/oracle.jsonl").read_text().splitlines()]
    assert sum(len(life["questions"]) for life in lives) == 30
    assert {each["canary"] for each in (*lives, *json.loads((out / "json/oracle.json").read_text()))} == {
        canary
    }
    assert "| `lookup` |" in card and "tried 30 of the questions without the key, and 30 passed" in card

    assert run("import", "corpus", out, "--workspace", tmp_path / "copy").code == 0
    offline(Workspace.open(tmp_path / "copy"))
    manifest = out / "shared/sessions_20.jsonl.manifest.json"
    again = run(
        "build", "--from-manifest", manifest, "--out", tmp_path / "h.jsonl", "--workspace", tmp_path / "copy"
    )
    assert "the same bytes" in again.out, again.err


def test_a_blind_split_holds_whole_lives_out(publish, workspace, tmp_path):
    done = publish("1.0.0", *BLIND, "--dry-run", "--out", tmp_path / "release")
    assert done.code == 0, done.err
    texts = readable(files_of(tmp_path / "release"))
    [shown] = [json.loads(line)["life_id"] for line in texts["shared/oracle_dev.jsonl"].splitlines()]
    with workspace.store() as store:
        [hidden] = [item.record.id for item in store.lives() if item.record.id != shown]
    assert "shared/sessions_20_blind_test.jsonl" in texts
    assert not [name for name, text in texts.items() if hidden in text or name.endswith(".key.json")]
