import gzip
import json
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from longmemgen.corpus.errors import BadInput
from longmemgen.formats.longmemeval import read_instances, read_key
from tests.support.instances import START, chat, record, write, write_blind


def read(path, **options):
    return [replace(instance, place="") for instance in read_instances(path, **options)]


def test_every_format_gives_the_same_instances(tmp_path):
    records = [record("a"), record("b_abs", evidence=(1, 2))]
    (tmp_path / "a.jsonl").write_text("\r\n\r\n".join(map(json.dumps, records)), encoding="utf-8-sig")
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "a.parquet")  # absent labels become nulls
    instances = read(write(tmp_path / "a.json", *records))
    assert instances == read(tmp_path / "a.jsonl") == read(tmp_path / "a.parquet")
    assert [(each.abstention, each.evidence_positions()) for each in instances] == [
        (False, [3]),
        (True, [1, 2]),
    ]


def test_other_spellings_read_like_the_usual_ones(tmp_path):
    odd = record(7, size=1, evidence=(0,), answer=3, question_type="Multi-Session")
    odd.update(haystack_sessions=[[{"role": "Human", "content": "Hi", "has_answer": "TRUE"}]])
    odd.update(haystack_dates=[START.isoformat()])
    (instance,) = read(write(tmp_path / "a.json", odd))
    assert (instance.question_id, instance.question_type) == ("7", "multi-session")
    assert (instance.answer, instance.answer_is_text) == ("3", False)
    assert instance.sessions == [[{"role": "user", "content": "Hi", "has_answer": True}]]
    assert instance.session_times() == [START]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"question": None}, "no question;"),
        ({"haystack_dates": "today"}, "haystack_dates: expected a list, found text"),
        ({"haystack_session_ids": [{}]}, r"haystack_session_ids\[0\]: expected text, found an object"),
        ({"haystack_sessions": [["Hi"]]}, r"haystack_sessions\[0\]\[0\]: found text"),
        ({"haystack_sessions": [[{"role": "user"}]]}, "found nothing as content"),
        ({"haystack_sessions": [chat("Hi", "maybe")]}, "has_answer is 'maybe'"),
    ],
)
def test_a_wrong_shape_is_refused_with_its_place(tmp_path, changes, message):
    path = write(tmp_path / "a.json", record("a"), record("b", **changes))
    with pytest.raises(BadInput, match=f"record 2.*{message}"):
        read(path, lenient=True)


@pytest.mark.parametrize("second", [record("a"), record("b", haystack_dates=[])])
def test_repeated_ids_and_unequal_lists_pass_only_when_lenient(tmp_path, second):
    path = write(tmp_path / "a.json", record("a"), second)
    assert len(read(path, lenient=True)) == 2
    with pytest.raises(BadInput, match="record 2"):
        read(path)


def test_a_file_without_questions_is_refused(tmp_path):
    with pytest.raises(BadInput):
        read(write(tmp_path / "a.json"))


def test_a_key_restores_what_a_blind_file_hides_even_after_compression(tmp_path):
    path = tmp_path / "a.json.gz"
    path.write_bytes(gzip.compress(write_blind(tmp_path / "a.json", record("a_abs")).read_bytes()))
    assert read(path)[0].blind
    (instance,) = read(path, key=read_key(path))
    assert (instance.question_id, instance.answer, instance.abstention) == ("opaque", "Biscuit", True)
    assert [turn["has_answer"] for turn in instance.sessions[3]] == [True, False]


def test_another_files_key_is_refused(tmp_path):
    path = write_blind(tmp_path / "a.json", record())
    path.write_text(path.read_text().replace("opaque", "other"))
    with pytest.raises(BadInput, match="the key has no question 'other'"):
        read(path, key=read_key(path))
