"""What only layout 1 has, so that a version 1 manifest keeps its bytes. It must not change."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import groupby, pairwise
from typing import Any

from longmemgen.history.seeded import Urn
from longmemgen.history.timeline import DAY, fill_days

_LAST_RANK = DAY - 1
_MAY = date(2023, 5, 1).toordinal()
_LONGEST_LEAD = 90 * DAY

# What version 2 added to each file, in the form of pydantic's `exclude`.
_FACTS: dict[str, Any] = {
    **dict.fromkeys(("shape", "verification", "life"), True),
    "derivation": {"where", "day", "nth", "marks", "like"},
    "facts": {
        "__all__": {
            "near_miss": True,
            "fact": {"owner", "kind", "thing", "count", "status", "act", "replaces", "session"},
        }
    },
}
NEWER: dict[str, dict[str, Any]] = {
    "facts": {"questions": {"__all__": _FACTS}},
    "key": {"questions": {"__all__": {"facts": _FACTS}}},
    "manifest": {
        **dict.fromkeys(("histories", "left_out", "corrected"), True),
        "settings": {"layout", "period", "shared", "format", "opaque_ids", "canary"},
    },
}


class FirstTimeline:
    """Sessions fall at any hour, evenly within each gap between evidence, and whatever days they name."""

    def __init__(self, anchors: Sequence[date | None], asked: date | None, numbers: Iterator[int]) -> None:
        self._numbers = numbers
        urn = Urn(0, _LAST_RANK)
        self._ranks = ranks = [*sorted(urn.take(next(numbers)) for _ in anchors), _LAST_RANK]
        days = [day.toordinal() if day else None for day in (*anchors, asked)]
        self._anchored = any(days)
        if self._anchored:
            times = _times(fill_days(days, ranks, numbers), ranks, numbers)
            start = times[0] - min(ranks[0] * (times[1] - times[0]) // (ranks[1] - ranks[0]), _LONGEST_LEAD)
        else:
            start = _MAY * DAY
            times = [start + rank * 31 + next(numbers) % 31 for rank in ranks]
        *self.evidence, self.question = times
        self._gaps = [Urn(after + 1, before) for after, before in pairwise([start - 1, *times])]
        self._start, self._first = start, times[0]

    def place(self, _not_before: int = 0) -> int:
        draw, rank = divmod(next(self._numbers), _LAST_RANK)
        gap = self._gaps[bisect_left(self._ranks, rank)]
        return (gap if gap.left else self._overflow()).take(draw)

    def _overflow(self) -> Urn:
        if not self._anchored and (roomiest := max(self._gaps, key=lambda gap: gap.left)).left:
            return roomiest
        if not self._gaps[0].left:
            earlier = self._start - max(self._first - self._start, DAY)
            self._gaps[0], self._start = Urn(earlier, self._start), earlier
        return self._gaps[0]


def _times(days: Sequence[int], ranks: Sequence[int], numbers: Iterator[int]) -> list[int]:
    times: list[int] = []
    shift = 0
    for day, points in groupby(zip(days, ranks, strict=True), key=lambda point: point[0]):
        shared = [rank for _, rank in points]
        lowest, highest = max(shift, day * DAY - shared[0]), (day + 1) * DAY - 1 - shared[-1]
        shift = lowest + next(numbers) % (highest - lowest + 1)
        times += [shift + rank for rank in shared]
    return times
