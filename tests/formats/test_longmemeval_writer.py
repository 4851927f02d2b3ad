import io
import json
from unittest.mock import patch

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from longmemgen.formats import longmemeval_parquet
from longmemgen.formats.longmemeval import read_instances
from longmemgen.formats.longmemeval_writer import session_json, write_instances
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


TURNS = st.fixed_dictionaries(
    {"role": st.sampled_from(["user", "assistant"]), "content": st.text(max_size=20)},
    optional={"has_answer": st.booleans()},
)


@given(
    sessions=st.lists(st.lists(TURNS, max_size=5), min_size=1, max_size=4),
    histories=st.lists(st.lists(st.integers(0, 3), max_size=4), min_size=1, max_size=20),
    text=st.none() | st.text(max_size=5),
    stretch=st.sampled_from([1, 70]),  # past the longest run that one byte counts
    blind=st.booleans(),
    limit=st.sampled_from([0, 2000]),
)
def test_two_libraries_read_our_parquet(sessions, histories, text, stretch, blind, limit):
    texts = [session_json(turns * stretch) for turns in sessions]
    schema = longmemeval_parquet.schema(blind, canary=True)
    rows = []
    for chosen in histories:
        listed = [str(at) for at in chosen] * stretch
        fields = {
            name: listed if name.endswith("s") else text
            for name in schema.names
            if name != "haystack_sessions"
        }
        rows.append((fields, [texts[at % len(texts)] for at in chosen]))
    file = io.BytesIO()
    with patch.multiple(longmemeval_parquet, _GROUP_BYTES=limit, _CACHE_BYTES=limit):
        longmemeval_parquet.write_parquet(file.write, rows)

    def turns(text):
        return [{"has_answer": False} | turn for turn in json.loads(text)]

    records = [fields | {"haystack_sessions": list(map(turns, chosen))} for fields, chosen in rows]
    expected = pa.Table.from_pylist(records, schema)
    assert pq.read_table(file).equals(expected)
    assert pl.read_parquet(file.getvalue()).to_dicts() == expected.to_pylist()
