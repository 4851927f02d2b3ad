"""Parquet as pyarrow writes it, so that a version 1 manifest keeps its bytes. It must not change."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import accumulate, chain
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from longmemgen.formats.longmemeval_parquet import Row, row_groups, schema

_CACHE_BYTES = 256 << 20


class _ArrowSessions:
    """Converts each session to Arrow once, while they fit in the cache."""

    def __init__(self, turn: Any) -> None:
        self._turn = turn
        self._arrays: dict[bytes | memoryview, Any] = {}
        self._size = 0

    def column(self, rows: list[Row]) -> Any:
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


def write_parquet(file: object, rows: Iterable[Row]) -> None:
    groups = row_groups(rows)
    first = next(groups)
    shape = schema(blind="answer" not in first[0][0], canary="canary" in first[0][0])
    sessions = _ArrowSessions(shape.field("haystack_sessions").type.value_type.value_type)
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
