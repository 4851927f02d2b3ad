"""Streamed records in, whole files out."""

import bz2
import codecs
import errno
import glob
import gzip
import io
import json
import lzma
import os
import secrets
import shutil
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Literal, Protocol

import zstandard

from longmemgen.corpus.errors import BadInput
from longmemgen.formats.json_stream import json_values

MAX_RECORD_BYTES = 256 << 20  # a history of over 20,000 sessions
_BUFFER = 1 << 20
_ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")  # pzstd starts with a frame that is to be skipped
_NOT_DATA = {
    b"PK\x03\x04": "is a zip archive. Unpack it first",
    b"version https://git-lfs": "is a Git LFS pointer, not the data. Run `git lfs pull`",
    b"<": "is a web page or XML, not JSON. Download the raw file",
}


class Readable(Protocol):
    """A path, or a file on the Hub. Messages name it by `str`."""

    def open(self, mode: Literal["rb"], /) -> io.BufferedReader: ...


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(target), len(rest))
        target[:size], self._rest = rest[:size], rest[size:]
        return size


def _pieces(stream: IO[bytes] | io.BufferedIOBase, size: int = _BUFFER) -> Iterator[bytes]:
    return iter(lambda: stream.read(size), b"")


def _unzstd(raw: IO[bytes]) -> Iterator[bytes]:
    """The library's own reader ends silently where a file was cut."""
    decompressor, frame = zstandard.ZstdDecompressor(max_window_size=1 << 31), None
    for piece in _pieces(raw, 2048):  # small, since one byte can stand for 32,000
        while piece:
            frame = frame or decompressor.decompressobj()
            yield frame.decompress(piece)
            piece, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    if frame:
        raise EOFError("it ends inside a zstd frame")


def _unpacked(raw: io.BufferedReader) -> io.BufferedReader:
    magic = raw.peek(6)
    if magic.startswith(b"\x1f\x8b"):
        chunks = _pieces(gzip.GzipFile(fileobj=raw))
    elif magic.startswith(b"\xfd7zXZ"):
        chunks = _pieces(lzma.LZMAFile(raw))  # noqa: SIM115
    elif magic.startswith(b"BZh"):
        chunks = _pieces(bz2.BZ2File(raw))
    elif magic.startswith(_ZSTD):
        chunks = _unzstd(raw)
    else:
        return raw
    return io.BufferedReader(_Chunks(chunks), _BUFFER)


def _as_utf8(stream: io.BufferedReader) -> io.BufferedReader:
    encoding = json.detect_encoding(stream.peek(4)[:4])
    if encoding == "utf-8":
        return stream
    return io.BufferedReader(_Chunks(map(str.encode, codecs.iterdecode(_pieces(stream), encoding))), _BUFFER)


@contextmanager
def open_bytes(path: Readable) -> Iterator[io.BufferedReader]:
    """Open a plain, gzip, xz, bzip2 or zstd file, told apart by content. Text comes as UTF-8 with no BOM."""
    try:
        raw = path.open("rb")
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror or error}. Check the path.") from None
    with raw:
        try:
            yield _as_utf8(_unpacked(raw))
        except UnicodeDecodeError as error:
            raise BadInput(
                f"{path} is not valid {error.encoding} ({error.reason}). Save it as UTF-8."
            ) from None
        except (EOFError, OSError, lzma.LZMAError, zlib.error, zstandard.ZstdError) as error:
            if getattr(error, "errno", None):  # the disk's fault, not the file's
                raise
            raise BadInput(f"{path} is damaged or cut short ({error}). Fetch it again.") from None


def read_records(
    path: Readable, *, max_bytes: int = MAX_RECORD_BYTES
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Stream the objects of a JSON, JSON Lines or Parquet file, each with its place for messages."""
    with open_bytes(path) as stream:
        head = stream.peek(512)[:512]
        for magic, complaint in _NOT_DATA.items():
            if head.lstrip().startswith(magic):
                raise BadInput(f"{path} {complaint}.")
        reader = _parquet_rows if head.startswith(b"PAR1") else json_values
        for place, record in reader(stream, str(path), max_bytes):
            if not isinstance(record, dict):
                found = "a list" if isinstance(record, list) else repr(record)[:30]
                raise BadInput(f"{place}: expected an object, found {found}. Write each record in braces.")
            yield place, record


def _parquet_rows(stream: IO[bytes], name: str, max_bytes: int) -> Iterator[tuple[str, Any]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    number = 0
    with ExitStack() as stack:
        if not stream.seekable():  # compressed or piped, and Parquet is read from its end
            spool = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, spool)
            stream = spool
        try:
            table = pq.ParquetFile(stream, buffer_size=4 * _BUFFER, pre_buffer=False)
            for at in range(table.num_row_groups):
                group = table.metadata.row_group(at)
                if group.total_byte_size > max_bytes * max(group.num_rows, 1):
                    raise BadInput(
                        f"{name}, row {number + 1} is larger than {max_bytes >> 20} MB, the limit for one "
                        "record. Give smaller rows."
                    )
                for batch in table.iter_batches(_batch_rows(group), row_groups=[at], use_threads=False):
                    for row in batch.to_pylist():
                        number += 1
                        yield f"{name}, row {number}", row
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise BadInput(f"{name} is damaged or cut short as Parquet ({cause}). Fetch it again.") from None


def _batch_rows(group: Any) -> int:
    """About 4 MB of rows. A dictionary hides the size of repeated texts, so each value counts as 1 KB."""
    values = max((group.column(at).num_values for at in range(group.num_columns)), default=0)
    return int(max(1, 4 * _BUFFER * group.num_rows // max(group.total_byte_size, 1024 * values, 1)))


@contextmanager
def whole_or_absent(path: Path) -> Iterator[IO[bytes]]:
    """Write beside `path`, and rename into place only when the block completes."""
    if path.exists() and not path.is_file():
        raise BadInput(f"{path} is a folder or a device. Give the name of a file.")
    path = path.resolve()  # a link goes on pointing at the output
    path.parent.mkdir(parents=True, exist_ok=True)
    stem = f".{path.name[:60]}"
    for earlier in path.parent.glob(f"{glob.escape(stem)}.{'[0-9a-f]' * 8}.partial"):
        _remove_if_abandoned(earlier)
    partial = path.with_name(f"{stem}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("wb") as stream, partial.open("rb") as held:
            with suppress(OSError):  # some file systems have no locks
                _lock(held)
            yield stream
            if not stream.closed:
                stream.flush()
                os.fsync(stream.fileno())
            if sys.platform == "win32":  # which cannot rename an open file
                stream.close()
                held.close()
            partial.replace(path)
    except OSError as error:
        if error.filename == str(partial) or error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


def _lock(stream: IO[bytes]) -> None:
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove_if_abandoned(partial: Path) -> None:
    """A writer that was killed leaves gigabytes behind. One that lives holds a lock, or is about to."""
    with suppress(OSError):
        status = partial.stat()
        if status.st_size or time.time() - status.st_mtime > 1:
            with partial.open("rb") as stream:
                _lock(stream)
            partial.unlink()
