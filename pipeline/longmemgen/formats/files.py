"""Streamed records in, whole files out."""

import codecs
import gzip
import io
import lzma
import os
import secrets
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, cast

import ijson
import orjson
import zstandard

from longmemgen.corpus.errors import BadInput

_BUFFER = 1 << 20


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    """Open a plain, gzip, xz or zstd file, told apart by content, and skip a UTF-8 byte-order mark."""
    with ExitStack() as stack:
        try:
            raw = stack.enter_context(path.open("rb"))
        except OSError as error:
            raise BadInput(f"{path} cannot be read: {error.strerror}. Check the path.") from None
        magic = raw.peek(6)
        inner: Any = raw
        if magic.startswith(b"\x1f\x8b"):
            inner = gzip.GzipFile(fileobj=raw)
        elif magic.startswith(b"\xfd7zXZ"):
            inner = stack.enter_context(lzma.LZMAFile(raw))
        elif magic.startswith(b"\x28\xb5\x2f\xfd"):
            inner = zstandard.ZstdDecompressor().stream_reader(raw, read_across_frames=True)
        try:
            stream = stack.enter_context(io.BufferedReader(inner, _BUFFER))
            if stream.peek(3).startswith(codecs.BOM_UTF8):
                stream.read(3)
            yield cast(io.BufferedReader, stream)
        except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error, zstandard.ZstdError) as error:
            raise BadInput(f"{path} is damaged or cut short ({error}). Fetch it again.") from None


def read_records(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Stream the objects of a JSON array, JSON Lines or Parquet file, each with its place for messages."""
    with open_bytes(path) as stream:
        head = stream.peek(_BUFFER).lstrip()
        reader = _parquet if head.startswith(b"PAR1") else _array if head.startswith(b"[") else _lines
        for place, record in reader(path, stream):
            if not isinstance(record, dict):
                raise BadInput(f"{place}: expected an object, found {type(record).__name__}.")
            yield place, record


def _array(path: Path, stream: IO[bytes]) -> Iterator[tuple[str, Any]]:
    number = 0
    try:
        for number, record in enumerate(ijson.items(stream, "item", use_float=True, buf_size=_BUFFER), 1):
            yield f"{path}, record {number}", record
    except (ijson.JSONError, UnicodeDecodeError) as error:
        cause = str(error).splitlines()[0]
        raise BadInput(f"{path}, record {number + 1}: not valid JSON ({cause}). Repair the file.") from None


def _lines(path: Path, stream: IO[bytes]) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(stream, 1):
        if not line.isspace():
            try:
                yield f"{path}, line {number}", orjson.loads(line)
            except orjson.JSONDecodeError as error:
                raise BadInput(f"{path}, line {number}: not valid JSON ({error.msg}). Repair it.") from None


def _parquet(path: Path, _: IO[bytes]) -> Iterator[tuple[str, Any]]:
    import pyarrow.parquet as pq

    rows = (row for batch in pq.ParquetFile(path).iter_batches(batch_size=4) for row in batch.to_pylist())
    for number, row in enumerate(rows, 1):
        yield f"{path}, row {number}", row


@contextmanager
def whole_or_absent(path: Path) -> Iterator[IO[bytes]]:
    """Write beside `path`, and rename into place only when the block completes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
