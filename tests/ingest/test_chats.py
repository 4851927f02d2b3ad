import json
import lzma

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from longmemgen.formats import hub as hub_files
from longmemgen.formats.chats import Unusable, read_chat
from longmemgen.ingest import batch
from tests.support.chats import imported, instance, lines, messages, save, sharegpt, tree
from tests.support.cli import SHARED, needs_shared
from tests.support.hub import hub  # noqa: F401

TURNS = messages(1)
TEXTS = [turn["content"] for turn in TURNS]
SYSTEM, REPLY = {"role": "system", "content": "Be brief."}, {"role": "assistant", "content": "As I said."}


@pytest.fixture
def root(tmp_path):
    return tmp_path / "new" / "workspace"


@pytest.fixture
def take(run, root):
    return lambda *args: run("import", *args, "--workspace", root, "--json")


@pytest.mark.parametrize(
    "record",
    [
        sharegpt(1),
        {"id": 3, "data": TEXTS},
        {"prompt_id": "a", "messages": TURNS},
        {"Messages": [{"Role": turn["role"].upper(), "Content": turn["content"]} for turn in TURNS]},
        {"messages": [{**turn, "content": [{"type": "text", "text": turn["content"]}]} for turn in TURNS]},
        {"conversation": [{"human": TEXTS[at], "assistant": TEXTS[at + 1]} for at in (0, 2)]},
        {"conversations": None, "messages": [SYSTEM, REPLY, *TURNS, {"role": "user", "content": "Go on"}]},
        {
            "messages": [
                *TURNS[:2],
                {"role": "user", "content": " "},
                {"role": "gpt", "content": None},
                *TURNS[2:],
            ]
        },
    ],
)
def test_every_real_form_gives_the_same_chat(record):
    assert read_chat(record).turns == TURNS


@given(st.lists(st.tuples(st.sampled_from(["human", "gpt", "system"]), st.sampled_from(["", " ", "a"]))))
def test_a_chat_always_has_the_shape_of_evidence(spoken):
    said = [role for role, text in spoken if text == "a" and role != "system"]
    try:
        turns = read_chat({"conversations": [{"from": role, "value": text} for role, text in spoken]}).turns
    except Unusable:
        assert "gpt" not in said[said.index("human") :] if "human" in said else True
    else:
        assert [turn["role"] for turn in turns] == ["user", "assistant"] * (len(turns) // 2)


def test_skips_are_reported_with_reason_and_place(take, root, tmp_path):
    def saying(text, role="gpt"):
        return {"conversations": [{"from": "human", "value": "Hi"}, {"from": role, "value": text}]}

    records = [
        sharegpt(1),
        sharegpt(1, id="copy"),
        saying(""),
        saying("jo@example.org"),
        saying("{}", "tool"),
        {},
    ]
    result = take("sharegpt", save(tmp_path / "chats.jsonl", records))
    assert {reason: place[-6:] for reason, place in result.json["examples"].items()} == {
        "duplicate filler": "line 2",
        "no user turn with a reply": "line 3",
        "personal data: e-mail address": "line 4",
        "a tool call or an unknown role": "line 5",
        "no list of turns": "line 6",
    }
    assert [row.id for row in imported(root)] == ["sharegpt_chat1"]
    assert "rights are unclear" in result.err


def test_ids_are_unique_and_never_look_like_evidence(take, root, tmp_path):
    names = ["a", "a", "my_Answer_1", None, "ultrachat_b", "two\nlines", 0]
    take(
        "ultrachat",
        save(tmp_path / "one.json", [{"id": n, "messages": messages(at)} for at, n in enumerate(names)]),
    )
    take("ultrachat", save(tmp_path / "two.json", [{"id": "a", "messages": messages("other")}]))
    ids = [row.id for row in imported(root)]
    assert len(set(ids)) == 8
    assert {"ultrachat_a", "ultrachat_b", "ultrachat_0"} < set(ids)
    assert all(
        name.startswith("ultrachat_") and name.isprintable() and "answer" not in name.lower() for name in ids
    )


def test_any_chats_come_in_under_a_name_that_snapshots_keep(take, run, root, tmp_path):
    private = {"data": ["Hi", "Write to jo@example.org"]}
    records = [sharegpt(1, id=7), sharegpt(2, id="a_1"), sharegpt(3, id=None), private]
    report = take("chats", save(tmp_path / "chats.json", records), "--as", "WildChat").json
    assert (report["filler"], report["skipped"]) == ({"wildchat": 3}, {"personal data: e-mail address": 1})
    rows = imported(root)
    assert [(row.id, row.group) for row in rows[:2]] == [("wildchat_7", None), ("wildchat_a_1", "wildchat_a")]
    assert rows[2].id.startswith("wildchat_")
    assert run("export", "--workspace", root, "--out", tmp_path / "snapshot").code == 0
    assert run("import", "corpus", tmp_path / "snapshot", "--workspace", tmp_path / "copy").code == 0
    assert imported(tmp_path / "copy") == rows
    assert run("status", "--workspace", tmp_path / "copy", "--json").json["sessions"]["wildchat"] == 3
    history = save(tmp_path / "history.json", [instance("q", filler=["wildchat_9"])])
    assert take("longmemeval", history).json["filler"] == {"wildchat": 1}


@pytest.mark.parametrize("name", ["", "a b", "a=1", "../a", "my-answers", "x" * 99, "Simulated", "tasks"])
def test_a_bad_or_reserved_name_is_refused(take, root, tmp_path, name):
    result = take("chats", save(tmp_path / "chats.json", [sharegpt(1)]), "--as", name)
    assert (result.code, root.exists()) == (2, False)
    assert "name" in result.err


def test_a_repeated_import_changes_nothing_even_with_a_limit(take, root, tmp_path):
    file = save(tmp_path / "chats.json", [sharegpt(0), *map(sharegpt, range(9))])
    assert take("sharegpt", file, "--limit", 4).json["filler"] == {"sharegpt": 4}
    before = tree(root)
    assert take("sharegpt", file, "--limit", 4).json["filler"] == {}
    assert tree(root) == before
    assert take("sharegpt", file, "--limit", 6).json["filler"] == {"sharegpt": 2}


def test_a_broken_file_changes_nothing(take, root, tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "_PART_CHARACTERS", 2000)
    good, broken = save(tmp_path / "good.json", [*map(sharegpt, range(9))]), tmp_path / "broken.jsonl"
    broken.write_bytes(lines(map(sharegpt, range(10, 30)))[:-9])
    result = take("sharegpt", good, broken)
    assert (result.code, root.parent.exists()) == (2, False)
    assert "broken.jsonl, line 20" in result.err
    take("sharegpt", good)
    before = tree(root)
    assert take("sharegpt", broken).code == 2
    assert tree(root) == before


@pytest.mark.parametrize(
    ("records", "message"), [([], "holds no chats"), ([{"prompt": "Hi"}], "it has prompt")]
)
def test_a_file_of_another_kind_is_refused(take, tmp_path, records, message):
    result = take("ultrachat", save(tmp_path / "other.json", records))
    assert result.code == 2
    assert message in result.err


def test_a_folder_is_read_in_order_without_its_metadata(take, root, tmp_path):
    folder = tmp_path / "chats"
    save(folder / "part_10.json", [sharegpt(10)])
    save(folder / "dataset_info.json", [{"description": "chats"}])
    save(folder / ".cache" / "copy.json", [sharegpt(99)])
    (folder / "part_2.JSONL.xz").write_bytes(lzma.compress(lines([sharegpt(2)])))
    pq.write_table(pa.Table.from_pylist([sharegpt(3)]), folder / "part_3.parquet")
    assert take("sharegpt", folder).code == 0
    assert [row.id for row in imported(root)] == [f"sharegpt_chat{n}" for n in (2, 3, 10)]


def test_the_hub_is_streamed_and_its_revision_recorded(take, run, root, hub, monkeypatch):  # noqa: F811
    monkeypatch.setattr(hub_files, "_RANGE", 1 << 16)
    record = json.dumps({"data": ["Hi NUMBER", "word " * 2000]}) + "\n"
    data = "".join(record.replace("NUMBER", str(n)) for n in range(800)).encode()
    sha = hub.add("lab/chats", {"README.md": b"#", "train_0.jsonl": data, "train_1.jsonl": b"never read"})
    assert take("ultrachat", "hf://lab/chats", "--limit", 5).json["filler"] == {"ultrachat": 5}
    assert hub.served < len(data) / 4
    (origin,) = run("status", "--workspace", root, "--json").json["imports"]
    assert (origin["source"], origin["revision"]) == ("hf://lab/chats", sha)


@pytest.mark.parametrize("path", ["/data/train-0.parquet", "/data", "/data/train-*", ""])
def test_a_hub_source_takes_a_revision_and_a_path(take, root, hub, path):  # noqa: F811
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist([sharegpt(1)]), sink)
    sha = hub.add("lab/chats", {"data/train-0.parquet": sink.getvalue().to_pybytes()})
    hub.add("lab/chats", {})
    assert take("sharegpt", f"hf://datasets/lab/chats@{sha}{path}").code == 0
    assert json.loads(imported(root)[0].turns) == TURNS


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("hf://lab/none", "is not on the Hub"),
        ("hf://lab/chats@v9", "no such revision"),
        ("hf://lab/chats/b.json", "The repository holds a.json"),
        ("hf://lab", "hf://OWNER/NAME"),
        ("lab/chats", "write hf://lab/chats"),
    ],
)
def test_a_wrong_source_says_what_to_do(take, hub, source, message):  # noqa: F811
    hub.add("lab/chats", {"a.json": b"[]"})
    result = take("sharegpt", source)
    assert result.code == 2
    assert message in result.err


def test_a_hub_that_fails_in_mid_file_is_not_blamed_on_the_file(take, hub):  # noqa: F811
    hub.add("lab/chats", {"a@b 1.json": lines([sharegpt(1)])})
    hub.failing["resolve"] = 403
    assert "closed to you" in take("sharegpt", "hf://lab/chats").err
    hub.failing.clear()
    assert take("sharegpt", "hf://lab/chats").json["filler"] == {"sharegpt": 1}


@needs_shared
@pytest.mark.parametrize(("pool", "records"), [("sharegpt", 1256), ("ultrachat", 1000)])
def test_real_chats_are_all_kept_or_accounted_for(take, pool, records):
    report = take(pool, SHARED / pool).json
    assert report["filler"][pool] + sum(report["skipped"].values()) == records
    assert report["filler"][pool] > 0.9 * records
