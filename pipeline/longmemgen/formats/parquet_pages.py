"""A Parquet file from pages that are already compressed, which no library takes. See docs/speed.md.

It has what this product needs: optional strings, booleans, lists and structs, in plain version 1 pages.
The numbers are those of the format's parquet.thrift.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from longmemgen.corpus.errors import BadInput

_MAGIC = b"PAR1"
_I32, _I64, _BINARY, _LIST, _STRUCT = 5, 6, 8, 9, 12  # Thrift's compact types
_BOOLEAN, _BYTE_ARRAY = 0, 6
_OPTIONAL, _REPEATED = 1, 2
_UTF8, _LIST_OF = 0, 3
_PLAIN, _RLE, _ZSTD, _DATA_PAGE = 0, 3, 6, 0
_LARGEST_PAGE = 2**31 - 1
_CODEC = pa.Codec("zstd", 1)

_Value = tuple[int, bytes]  # a Thrift type and its encoding


class Frame(NamedTuple):
    """Zstandard data may be any number of these in a row."""

    packed: bytes
    size: int  # unpacked

    @classmethod
    def of(cls, data: bytes) -> "Frame":
        return cls(_CODEC.compress(data, asbytes=True), len(data))


class Page(NamedTuple):
    entries: int  # values, with nulls and empty lists
    frames: Sequence[Frame]  # the levels, and then the values


def run(length: int, level: int) -> bytes:
    """So many equal repetition or definition levels. Runs can be joined."""
    return _varint(length << 1) + bytes([level]) if length else b""


def sized(parts: Iterable[bytes]) -> bytes:
    """Each with its length before it, as Parquet holds strings and a page's levels."""
    return b"".join([len(part).to_bytes(4, "little") + part for part in parts])


def write_pages(
    write: Callable[[bytes], object], schema: Any, groups: Iterable[Sequence[Sequence[Page]]], writer: str
) -> None:
    """A group is a list of rows, and a row has a page for each leaf of the Arrow `schema`."""
    nodes = [node for field in schema for node in _nodes(field.name, field.type)]
    leaves = [(path, kind) for path, kind, _ in nodes if kind is not None]
    write(_MAGIC)
    offset, rows, described = len(_MAGIC), 0, []
    for group in groups:
        chunks, total = [], 0
        for (path, kind), pages in zip(leaves, zip(*group, strict=True), strict=True):
            start, size = offset, 0
            for page in pages:
                data, unpacked = _page(page)
                write(data)
                offset, size = offset + len(data), size + unpacked
            about = {
                1: _int(kind),
                2: _list(_I32, [_int(_PLAIN), _int(_RLE)]),
                3: _list(_BINARY, [_text(name) for name in path]),
                4: _int(_ZSTD),
                5: _int(sum(page.entries for page in pages), _I64),
                6: _int(size, _I64),
                7: _int(offset - start, _I64),
                9: _int(start, _I64),
            }
            chunks.append(_struct({2: _int(0, _I64), 3: _struct(about)}))
            total += size
        sizes = {2: _int(total, _I64), 3: _int(len(group), _I64)}
        described.append(_struct({1: _list(_STRUCT, chunks), **sizes}))
        rows += len(group)
    elements = [_struct({4: _text("schema"), 5: _int(len(schema))}), *(element for *_, element in nodes)]
    lists = {2: _list(_STRUCT, elements), 4: _list(_STRUCT, described)}
    _, footer = _struct({1: _int(1), 3: _int(rows, _I64), 6: _text(writer), **lists})
    write(footer + len(footer).to_bytes(4, "little") + _MAGIC)


def _page(page: Page) -> tuple[bytes, int]:
    """With its header, and the size of both unpacked."""
    frames, sizes = zip(*page.frames, strict=True)
    packed, size = sum(map(len, frames)), sum(sizes)
    if max(size, packed) > _LARGEST_PAGE:
        raise BadInput("A history of over 2 GB does not fit in Parquet. End the name in .jsonl.")
    data = _struct({1: _int(page.entries), 2: _int(_PLAIN), 3: _int(_RLE), 4: _int(_RLE)})
    _, header = _struct({1: _int(_DATA_PAGE), 2: _int(size), 3: _int(packed), 5: data})
    return b"".join([header, *frames]), len(header) + size


def _nodes(name: str, kind: Any, above: tuple[str, ...] = ()) -> Iterator[tuple[Sequence[str], Any, _Value]]:
    """Depth first: each node's path, its type if it is a leaf, and its element of the schema."""
    path, element = (*above, name), {3: _int(_OPTIONAL), 4: _text(name)}
    if pa.types.is_list(kind):
        yield path, None, _struct(element | {5: _int(1), 6: _int(_LIST_OF)})
        yield path, None, _struct({3: _int(_REPEATED), 4: _text("list"), 5: _int(1)})
        yield from _nodes("element", kind.value_type, (*path, "list"))
    elif pa.types.is_struct(kind):
        yield path, None, _struct(element | {5: _int(kind.num_fields)})
        for field in kind:
            yield from _nodes(field.name, field.type, path)
    elif pa.types.is_boolean(kind):
        yield path, _BOOLEAN, _struct(element | {1: _int(_BOOLEAN)})
    else:
        yield path, _BYTE_ARRAY, _struct(element | {1: _int(_BYTE_ARRAY), 6: _int(_UTF8)})


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _int(number: int, kind: int = _I32) -> _Value:
    return kind, _varint(2 * number)  # zigzag, of a number that is never negative


def _text(text: str) -> _Value:
    return _BINARY, _varint(len(data := text.encode())) + data


def _list(kind: int, items: Sequence[_Value]) -> _Value:
    head = bytes([min(len(items), 15) << 4 | kind]) + (_varint(len(items)) if len(items) >= 15 else b"")
    return _LIST, head + b"".join(data for _, data in items)


def _struct(fields: dict[int, _Value]) -> _Value:
    encoded, last = b"", 0
    for number, (kind, data) in sorted(fields.items()):
        encoded, last = encoded + bytes([number - last << 4 | kind]) + data, number
    return _STRUCT, encoded + b"\0"
