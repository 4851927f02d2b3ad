import io
import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from longmemgen.corpus.errors import BadInput
from longmemgen.formats import json_stream
from longmemgen.formats.files import read_records
from longmemgen.ingest import sampling
from tests.support.cases import CASES
from tests.support.chats import imported, lines, messages, save, sharegpt
from tests.support.cli import COMMAND
from tests.support.hub import hub  # noqa: F401

ASKED, REPLY = {"role": "user", "content": "Why?"}, {"role": "assistant", "content": "Because."}


def texts(run, path, root, *flags):
    result = run("import", "sharegpt", path, "--workspace", root, *flags)
    assert result.code == 0, result.err
    return [[turn["content"] for turn in json.loads(row.turns)] for row in imported(root)]


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("parts.jsonl", "Its starch firms up again."),
        ("chosen.jsonl", "Second Rise."),
        ("export.json", "Scrub it with a stiff brush."),
        ("one-chat.json", "Yes, in small tubs."),
    ],
)
def test_each_form_gives_its_one_session(run, tmp_path, name, reply):
    assert [turns[1:] for turns in texts(run, CASES / name, tmp_path)] == [[reply]]


@pytest.mark.parametrize(
    "record",
    [
        {"prompt": "Why?", "chosen": "Because.", "rejected": "No."},
        {"prompt": "Why?", "chosen": [ASKED, REPLY]},
        {"prompt": [ASKED], "chosen": [REPLY]},
        {"chosen": "\n\nHuman: Why?\n\nAssistant: Because."},
        [ASKED, REPLY],
        {
            "uuid": "a1",
            "chat_messages": [
                {"sender": "human", "text": "Why?", "content": []},
                {
                    "sender": "assistant",
                    "content": [{"type": "thinking"}, {"type": "text", "text": "Because."}],
                },
            ],
        },
    ],
)
@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_preference_pairs_lists_and_exports_are_chats(run, tmp_path, record, name):
    assert texts(run, save(tmp_path / name, [record, record]), tmp_path / "ws") == [["Why?", "Because."]]


def test_an_export_whose_tree_is_a_circle_still_ends(run, tmp_path):
    nodes = {"a": {"parent": "b", "message": ASKED}, "b": {"parent": "a", "message": REPLY}}
    path = save(tmp_path / "a.json", [{"mapping": nodes, "current_node": "b"}])
    assert texts(run, path, tmp_path / "ws") == [["Why?", "Because."]]


def test_an_import_that_can_use_nothing_fails_unless_it_is_a_rerun(run, tmp_path):
    refused = run("import", "sharegpt", CASES / "html.json", "--workspace", tmp_path / "ws")
    assert refused.code == 2 and "1: scraped HTML" in refused.err and not (tmp_path / "ws").exists()
    about_html = {"messages": [{**ASKED, "content": "<p>Why?</p>"}, {**REPLY, "content": "Use `<p>`."}]}
    path = save(tmp_path / "a.json", [about_html, *json.loads((CASES / "html.json").read_text())])
    assert len(texts(run, path, tmp_path / "ws")) == len(texts(run, path, tmp_path / "ws")) == 1


@pytest.mark.parametrize("by_blocks", [False, True])
def test_a_seed_samples_the_whole_source(run, tmp_path, monkeypatch, by_blocks):
    if by_blocks:
        monkeypatch.setattr(sampling, "_LARGE", 0)
        monkeypatch.setattr(sampling, "_BLOCK", 700)
    for part in range(2):
        save(tmp_path / "in" / f"{part}.jsonl", [sharegpt(100 * part + n) for n in range(100)])

    def sample(root, limit, seed):
        texts(run, tmp_path / "in", tmp_path / root, "--limit", limit, "--seed", seed)
        return {int(row.id.removeprefix("sharegpt_chat")) for row in imported(tmp_path / root)}

    first = sample("a", 40, 1)
    assert len(first) == 40 and {n // 50 for n in first} == {0, 1, 2, 3}
    assert sample("a", 40, 1) == first != sample("b", 40, 2)
    assert sample("a", 500, 1) == set(range(200))


def test_one_large_row_among_small_ones_is_refused_in_parquet(tmp_path):
    rows = [{"messages": messages(n)} for n in range(50)]
    rows[7]["messages"][0]["content"] = "x" * (3 << 20)
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    with pytest.raises(BadInput, match="row 8 is larger than 2 MB"):
        list(read_records(tmp_path / "a.parquet", max_bytes=2 << 20))


@given(st.lists(st.text('\\"{}[]é', max_size=12), max_size=8), st.integers(1, 9))
def test_a_value_is_measured_to_its_last_byte_without_parsing(strings, chunk):
    value = json.dumps({"a": [{"b": each} for each in strings]}).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "_CHUNK", chunk)
        cursor = json_stream._Cursor(io.BytesIO(value + b', {"a": 1}'), 1 << 20)
        assert cursor._measure("here") == len(value)


def test_large_records_within_the_limit_are_read_and_one_past_it_is_not_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "_LARGE", 1 << 14)
    records = [{f"key{n}": ['"}\\'] * size} for n, size in enumerate([20_000, 3, 50_000])]
    assert [each for _, each in read_records(save(tmp_path / "a.json", records))] == records
    (tmp_path / "b.json").write_text('{"a": [' + "1, " * 100_000 + "no JSON " * 300_000)
    with pytest.raises(BadInput, match="larger than 2 MB"):
        list(read_records(tmp_path / "b.json", max_bytes=2 << 20))


def test_a_sample_from_the_hub_fetches_little_of_it(run, tmp_path, hub, monkeypatch):  # noqa: F811
    monkeypatch.setattr(sampling, "_LARGE", 1 << 20)
    chats = [{"id": n, "data": [f"Hi {n}", "word " * 6000]} for n in range(600)]
    files = {"train_0.jsonl": lines(chats[:300]), "train_1.jsonl": lines(chats[300:])}
    hub.add("lab/chats", files)
    assert len(texts(run, "hf://lab/chats", tmp_path, "--limit", 20, "--seed", 0)) == 20
    assert {int(row.id.removeprefix("sharegpt_")) // 300 for row in imported(tmp_path)} == {0, 1}
    assert hub.served < sum(map(len, files.values())) / 4


@pytest.mark.skipif(sys.platform == "win32", reason="has no limit on a file's size")
def test_a_full_disk_is_not_taken_for_a_damaged_store(tmp_path):
    import resource

    def full():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    done = subprocess.run([*COMMAND, "init", "--workspace", tmp_path], capture_output=True, preexec_fn=full)
    assert b"Free space" in done.stderr and b"copy" not in done.stderr
