"""LongMemEval's format as nested Parquet, in row groups small enough to stream and to view on the Hub."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import accumulate, chain
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

_Row = tuple[dict[str, Any], list[bytes | memoryview]]  # the other fields, and each session's JSON

_GROUP_BYTES = 32 << 20
_CACHE_BYTES = 256 << 20


def schema(blind: bool = False, canary: bool = False) -> Any:
    """Every turn has `has_answer`, since a column has one type. A blind file has no labels at all."""
    text, texts = pa.string(), pa.list_(pa.string())
    turn = [("role", text), ("content", text), *([] if blind else [("has_answer", pa.bool_())])]
    fields = {
        "question_id": text,
        "question_type": text,
        "question": text,
        "answer": text,
        "question_date": text,
        "haystack_session_ids": texts,
        "haystack_dates": texts,
        "haystack_sessions": pa.list_(pa.list_(pa.struct(turn))),
        "answer_session_ids": texts,
        **({"canary": text} if canary else {}),
    }
    hidden = ("question_type", "answer", "answer_session_ids") if blind else ()
    return pa.schema({name: kind for name, kind in fields.items() if name not in hidden})


class _ArrowSessions:
    """Converts each session to Arrow once, while they fit in the cache."""

    def __init__(self, turn: Any) -> None:
        self._turn = turn
        self._arrays: dict[bytes | memoryview, Any] = {}
        self._size = 0

    def column(self, rows: list[_Row]) -> Any:
        if self._size > _CACHE_BYTES:
            self._arrays, self._size = {}, 0
        texts = [text for _, sessions in rows for text in sessions]
        new = dict.fromkeys(text for text in texts if text not in self._arrays)
        parsed = [[{"has_answer": False} | turn for turn in orjson.loads(text)] for text in new]
        converted = pa.array(parsed, pa.list_(self._turn))
        self._arrays.update(zip(new, (session.values for session in converted), strict=True))
        self._size += converted.nbytes
        arrays = [self._arrays[text] for text in texts]
        sessions = pa.ListArray.from_arrays([0, *accumulate(map(len, arrays))], pa.concat_arrays(arrays))
        return pa.ListArray.from_arrays([0, *accumulate(len(each) for _, each in rows)], sessions)


def write_parquet(file: object, rows: Iterable[_Row]) -> None:
    groups = _row_groups(rows)
    first = next(groups)
    shape = schema(blind="answer" not in first[0][0], canary="canary" in first[0][0])
    sessions = _ArrowSessions(shape.field("haystack_sessions").type.value_type.value_type)
    # A version 1 manifest's bytes depend on these settings. Snappy saves a quarter of the time of
    # compression, and makes the file nearly half as large again.
    settings = {"compression": "zstd", "use_dictionary": False, "write_statistics": False}
    with pq.ParquetWriter(file, shape, **settings) as writer, ThreadPoolExecutor(1) as compressor:
        written: Future[None] | None = None
        for group in chain([first], groups):
            columns = {name: [fields[name] for fields, _ in group] for name in group[0][0]}
            table = pa.table({**columns, "haystack_sessions": sessions.column(group)}, shape)
            if written:
                written.result()
            written = compressor.submit(writer.write_table, table)
        if written:
            written.result()


def _row_groups(rows: Iterable[_Row]) -> Iterator[list[_Row]]:
    group: list[_Row] = []
    size = 0
    for row in rows:
        own = sum(map(len, row[1]))
        if group and size + own > _GROUP_BYTES:
            yield group
            group, size = [], 0
        group.append(row)
        size += own
    yield group
