"""Histories as nested Parquet, in row groups small enough to stream and to view on the Hub."""

from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from longmemgen.history.render import History

if TYPE_CHECKING:
    from longmemgen.history.writer import Sink

_GROUP_BYTES = 32 << 20
_CACHE_BYTES = 256 << 20


def schema(blind: bool = False) -> Any:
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
    }
    hidden = ("question_type", "answer", "answer_session_ids") if blind else ()
    return pa.schema({name: kind for name, kind in fields.items() if name not in hidden})


class _Sessions:
    """Converts each session to Arrow once, while they fit in the cache."""

    def __init__(self, turn: Any) -> None:
        self._turn = turn
        self._arrays: dict[int, Any] = {}
        self._size = 0

    def column(self, histories: list[History]) -> Any:
        if self._size > _CACHE_BYTES:
            self._arrays, self._size = {}, 0
        # The pool keeps every text alive for the whole build, so its identity is a sound and cheap key.
        texts = [text for history in histories for text in history.sessions]
        new = {id(text): text for text in texts if id(text) not in self._arrays}
        parsed = [[{"has_answer": False} | turn for turn in orjson.loads(text)] for text in new.values()]
        converted = pa.array(parsed, pa.list_(self._turn))
        self._arrays.update(zip(new, (session.values for session in converted), strict=True))
        self._size += converted.nbytes
        arrays = [self._arrays[id(text)] for text in texts]
        sessions = pa.ListArray.from_arrays([0, *accumulate(map(len, arrays))], pa.concat_arrays(arrays))
        return pa.ListArray.from_arrays([0, *accumulate(len(each.sessions) for each in histories)], sessions)


def write_parquet(sink: "Sink", histories: Iterable[History], *, blind: bool) -> None:
    shape = schema(blind)
    sessions = _Sessions(shape.field("haystack_sessions").type.value_type.value_type)
    with pq.ParquetWriter(
        sink, shape, compression="zstd", use_dictionary=False, write_statistics=False
    ) as file:
        for group in _row_groups(histories):
            rows = [{**history.head, **history.tail} for history in group]
            columns = {name: [row[name] for row in rows] for name in rows[0]}
            file.write_table(pa.table({**columns, "haystack_sessions": sessions.column(group)}, shape))


def _row_groups(histories: Iterable[History]) -> Iterator[list[History]]:
    group: list[History] = []
    size = 0
    for history in histories:
        own = sum(map(len, history.sessions))
        if group and size + own > _GROUP_BYTES:
            yield group
            group, size = [], 0
        group.append(history)
        size += own
    yield group
