import bz2
import gzip
import io
import json
import lzma
import math
import os
import subprocess
import sys
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from longmemgen.corpus.errors import BadInput
from longmemgen.formats.files import read_records, whole_or_absent, write_zstd_lines
from longmemgen.formats.json_stream import json_values

RECORDS = [{"id": n, "text": f'caf\u00e9 {{"id": {n}}} \u2028 \U0001f600 ' * 40} for n in range(30)]
ARRAY = json.dumps(RECORDS, ensure_ascii=False)
LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]


def parquet():
    sink = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(RECORDS), sink, row_group_size=7)
    return sink.getvalue()


@pytest.fixture
def read(tmp_path):
    def from_bytes(data, **limits):
        (tmp_path / "data").write_bytes(data)
        return [record for _, record in read_records(tmp_path / "data", **limits)]

    return from_bytes


FORMS = {
    "array": ARRAY.encode(),
    "indented": json.dumps(RECORDS, indent=4).encode(),
    "lines with CRLF and gaps": ("\r\n" + "\r\n\r\n".join(LINES)).encode(),
    "indented objects in a row": "\n".join(json.dumps(record, indent=2) for record in RECORDS).encode(),
    "files with a BOM, joined": b"".join(f"{line}\n".encode("utf-8-sig") for line in LINES),
    "UTF-16": ARRAY.encode("utf-16"),
    "UTF-16 with no BOM": ARRAY.encode("utf-16-be"),
    "Parquet": parquet(),
}
PACKERS = [gzip.compress, lzma.compress, bz2.compress, zstandard.compress]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_the_same_plain_or_compressed(read, form):
    for pack in (bytes, *PACKERS):
        assert read(pack(FORMS[form])) == RECORDS


def test_zstd_frames_in_a_row_are_all_read(read):
    assert read(b"".join(zstandard.compress(f"{line}\n".encode()) for line in LINES)) == RECORDS


@pytest.mark.parametrize("pack", PACKERS)
def test_a_cut_archive_is_refused_even_between_records(read, pack):
    with pytest.raises(BadInput, match="cut short"):
        read(pack("\n".join(LINES).encode())[:-3])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (ARRAY[:-1].encode(), "cut short after record 30"),
        (ARRAY[:-50].encode(), "record 30: not valid JSON"),
        (b'{"a": 1}\n\n{"a": 2\n{"a": 3}\n', "line 3: not valid JSON"),
        (b'[{"a": 1} {"a": 2}]', "record 1: .*no comma"),
        (b'[{"a": 1}]\n[{"a": 2}]', "line 2: .*more follows"),
        (b'{"a": 1}\n{"a": "caf\xe9"}', "line 2 is not UTF-8"),
        (b"[1, 2]", "record 1: expected an object"),
        (b'{"a":' + b"[" * 1_000_000, "nests deeper"),
        (b'{"a": ' + b"9" * 5000 + b"}", "thousands of digits"),
        (b'{"a": "' + b"x" * (2 << 20) + b'"}', "larger than 1 MB"),
        (parquet()[:-20], "cut short as Parquet"),
        (parquet()[:40] + b"\xff" * 200 + parquet()[240:], "damaged"),
        (ARRAY.encode("utf-16")[:-1], "cut short"),
        ('[{"a": "\ude00"}]'.encode("utf-16", "surrogatepass"), "not valid utf-16"),
        ("\n<html>".encode("utf-16"), "web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!doctype html>", "web page"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named_with_its_place(read, data, message):
    with pytest.raises(BadInput, match=message):
        read(data, max_bytes=1 << 20)


@pytest.mark.parametrize("data", [b"", b" \n", b"[]", b"\xef\xbb\xbf"])
def test_an_empty_file_has_no_records(read, data):
    assert read(data) == []


def test_what_python_writes_is_read_though_it_is_not_strict_json(read):
    assert read(b'[{"score": Infinity, "id": %d},]' % 2**70) == [{"score": math.inf, "id": 2**70}]
    assert math.isnan(read(json.dumps({"score": math.nan}).encode())[0]["score"])


def test_compression_is_told_by_content_and_not_by_name(tmp_path):
    skippable = b"\x50\x2a\x4d\x18\x04\0\0\0size"  # as pzstd starts a file
    for data in (ARRAY.encode(), skippable + zstandard.compress(ARRAY.encode())):
        (path := tmp_path / "data.json.gz").write_bytes(data)
        assert [record for _, record in read_records(path)] == RECORDS


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parquet_is_read_from_a_pipe(tmp_path, pack):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=(pack(parquet()),), daemon=True).start()
    assert [record for _, record in read_records(pipe)] == RECORDS


def test_half_an_emoji_becomes_a_replacement_character(read):
    data = rb'{"a": "\ud83d \ud83d\ude00 \ude00 \\ud83d"}'
    assert read(data) == [{"a": "\ufffd \U0001f600 \ufffd \\ud83d"}]


texts = st.builds(str.__mul__, st.text('a\u00e9\U0001f600"{}[],\\\n', max_size=8), st.sampled_from([1, 900]))
objects = st.recursive(
    st.dictionaries(st.sampled_from("ab"), texts | st.integers(-9, 10**12) | st.none()),
    lambda inner: st.dictionaries(st.sampled_from("ab"), inner | st.lists(inner, max_size=3)),
    max_leaves=6,
)


@given(st.lists(objects, max_size=6), st.sampled_from([None, 2]), st.booleans())
def test_records_are_found_whatever_they_hold(records, indent, escaped):
    style = {"indent": indent, "ensure_ascii": escaped}
    for text in (json.dumps(records, **style), "\n".join(json.dumps(each, **style) for each in records)):
        assert [value for _, value in json_values(io.BytesIO(text.encode()), "f", 1 << 20)] == records


@pytest.mark.parametrize("records", [[], RECORDS])
def test_written_lines_are_one_checked_zstd_frame(tmp_path, records):
    assert write_zstd_lines(path := tmp_path / "rows", records) == len(records)
    assert zstandard.get_frame_parameters(path.read_bytes()).has_checksum
    assert [record for _, record in read_records(path)] == records


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    (out := tmp_path / "out").write_text("earlier")
    with pytest.raises(ZeroDivisionError), whole_or_absent(out) as stream:
        stream.write(b"%d" % (1 // 0))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_the_next_write_clears_what_a_killed_one_left_but_not_a_live_one(tmp_path):
    out = tmp_path / "out[1].json"
    script = (
        "import os, pathlib, sys; from longmemgen.formats.files import whole_or_absent\n"
        "with whole_or_absent(pathlib.Path(sys.argv[1])) as s: s.write(b'x'); s.flush(); os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", script, out], check=False)
    assert [path.suffix for path in tmp_path.iterdir()] == [".partial"]
    with whole_or_absent(out) as slow:
        slow.write(b"slow")
        slow.flush()
        with whole_or_absent(out) as quick:
            quick.write(b"quick")
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(out, "slow")]
