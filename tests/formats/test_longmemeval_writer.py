import pytest

from longmemgen.formats.longmemeval import read_instances
from longmemgen.formats.longmemeval_writer import write_instances
from tests.support.instances import chat, record


@pytest.mark.parametrize("name", ["out.json", "out.jsonl", "out.parquet"])
def test_what_is_written_reads_back(tmp_path, name, monkeypatch):
    # Several row groups, each of whose sessions is freed before the next group's are made.
    monkeypatch.setattr("longmemgen.formats.longmemeval_parquet._GROUP_BYTES", 200)
    said = [f"Café number {n:02}" for n in range(30)]
    records = (record(size=1, evidence=(0,)) | {"haystack_sessions": [chat(text, True)]} for text in said)
    numbered = (each | {"question_id": f"q{n}"} for n, each in enumerate(records))
    write_instances(tmp_path / name, numbered)
    assert [each.sessions[0][0]["content"] for each in read_instances(tmp_path / name)] == said
