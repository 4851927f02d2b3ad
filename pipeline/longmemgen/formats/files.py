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
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, Literal, Protocol

import orjson

from longmemgen.corpus.errors import BadInput
from longmemgen.formats.json_stream import json_values, too_large

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_RECORD_BYTES = 256 << 20  # a history of over 20,000 sessions
_BUFFER = 1 << 20
# By content, where fsspec and xopen trust the name: a pipe has none, and a browser may unpack a .gz.
_UNPACKERS: dict[bytes | tuple[bytes, ...], Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    b"BZh": bz2.open,
    (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"): partial(  # as zstd and pzstd write, also with --long=31
        zstd.open, options={zstd.DecompressionParameter.window_log_max: 31}
    ),
}
_NOT_DATA = {
    b"PK\x03\x04": "is a zip archive. Unpack it first",
    b"version https://git-lfs": "is a Git LFS pointer, not the data. Run `git lfs pull`",
    b"<": "is a web page or XML, not JSON. Download the raw file",
}


class Readable(Protocol):
    """A path, or a file on the Hub. Messages name it by `str`."""

    def open(self, mode: Literal["rb"], /) -> io.BufferedReader: ...


@contextmanager
def _unpacked(path: Readable) -> Iterator[io.BufferedReader]:
    try:
        raw = path.open("rb")
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror or error}. Check the path.") from None
    with raw:
        try:
            unpack = next((each for magic, each in _UNPACKERS.items() if raw.peek(6).startswith(magic)), None)
            yield io.BufferedReader(unpack(raw), _BUFFER) if unpack else raw
        except UnicodeDecodeError as error:
            raise BadInput(
                f"{path} is not valid {error.encoding} ({error.reason}). Save it as UTF-8."
            ) from None
        except (EOFError, OSError, lzma.LZMAError, zlib.error, zstd.ZstdError) as error:
            if getattr(error, "errno", None):  # the disk's fault, not the file's
                raise
            raise BadInput(f"{path} is damaged or cut short ({error}). Fetch it again.") from None


def _as_utf8(stream: io.BufferedReader) -> IO[bytes]:
    encoding = json.detect_encoding(stream.peek(4)[:4])
    return stream if encoding == "utf-8" else codecs.EncodedFile(stream, "utf-8", encoding)


@contextmanager
def open_bytes(path: Readable) -> Iterator[IO[bytes]]:
    """Open a plain, gzip, xz, bzip2 or zstd file. Text comes as UTF-8 with no BOM."""
    with _unpacked(path) as stream:
        yield _as_utf8(stream)


def read_records(
    path: Readable, *, max_bytes: int = MAX_RECORD_BYTES
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Stream the objects of a JSON, JSON Lines or Parquet file, each with its place for messages."""
    for place, record in read_values(path, max_bytes=max_bytes):
        if not isinstance(record, dict):
            found = "a list" if isinstance(record, list) else repr(record)[:30]
            raise BadInput(f"{place}: expected an object, found {found}. Write each record in braces.")
        yield place, record


def read_values(path: Readable, *, max_bytes: int, lists: bool = False) -> Iterator[tuple[str, Any]]:
    """With `lists`, the file may hold one array after another, and `json_values` marks the end of each."""
    with _unpacked(path) as stream:
        head = stream.peek(512)[:512]
        for magic, complaint in _NOT_DATA.items():
            if head.lstrip(b" \t\r\n\0\xef\xbb\xbf\xfe\xff").startswith(magic):  # past any BOM
                raise BadInput(f"{path} {complaint}.")
        if head.startswith(b"PAR1"):
            yield from _parquet_rows(stream, str(path), max_bytes)
        else:
            yield from json_values(_as_utf8(stream), str(path), max_bytes, lists=lists)


def _parquet_rows(stream: Any, name: str, max_bytes: int) -> Iterator[tuple[str, Any]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    number = 0
    with ExitStack() as stack:
        # Parquet is read from its end, which a pipe cannot do and an unpacker does only by starting again.
        if not stream.seekable() or isinstance(stream.raw, io.BufferedIOBase):
            spool = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, spool)
            stream = spool
        try:
            table = pq.ParquetFile(stream, buffer_size=4 * _BUFFER, pre_buffer=False)
            for at in range(table.num_row_groups):
                group = table.metadata.row_group(at)
                if group.total_byte_size > max_bytes * max(group.num_rows, 1):
                    raise too_large(f"{name}, row {number + 1}", max_bytes)
                for batch in table.iter_batches(_batch_rows(group), row_groups=[at], use_threads=False):
                    # One large row can hide among small ones, or in a dictionary.
                    for row in range(len(batch)) if batch.nbytes > max_bytes else ():
                        if batch.slice(row, 1).nbytes > max_bytes:
                            raise too_large(f"{name}, row {number + row + 1}", max_bytes)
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


def write_zstd_lines(path: Path, records: Iterable[object]) -> int:
    """Write compressed JSON Lines. Returns how many."""
    flag = zstd.CompressionParameter
    with zstd.ZstdFile(path, "wb", options={flag.compression_level: 6, flag.checksum_flag: 1}) as stream:
        stream.write(b"")  # or no records would leave no frame, which is no zstd file
        return sum(1 for each in records if stream.write(orjson.dumps(each) + b"\n"))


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
    draft = path.with_name(f"{stem}.{secrets.token_hex(4)}.partial")
    try:
        with draft.open("wb") as stream, draft.open("rb") as held:
            with suppress(OSError):  # some file systems have no locks
                _lock(held)
            yield stream
            if not stream.closed:
                stream.flush()
                os.fsync(stream.fileno())
            if sys.platform == "win32":  # which cannot rename an open file
                stream.close()
                held.close()
            draft.replace(path)
    except OSError as error:
        if error.filename == str(draft) or error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def _lock(stream: IO[bytes]) -> None:
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove_if_abandoned(draft: Path) -> None:
    """A writer that was killed leaves gigabytes behind. One that lives holds a lock, or is about to."""
    with suppress(OSError):
        status = draft.stat()
        if status.st_size or time.time() - status.st_mtime > 1:
            with draft.open("rb") as stream:
                _lock(stream)
            draft.unlink()
