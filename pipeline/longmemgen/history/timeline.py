"""When each session of a history takes place. Times are minutes since the start of the calendar.

Evidence gets random ranks on a scale of one day's minutes, and the question the last rank. Each filler
session draws a rank too, which names its gap, and then a free minute in that gap. Nothing here depends on
how many sessions follow, so a longer history keeps the dates of a shorter one.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import date
from functools import lru_cache
from itertools import groupby, pairwise

from longmemgen.history.seeded import Urn
from longmemgen.text.dates import WEEKDAYS

DAY = 1440
MOST_EVIDENCE = DAY // 2
_LAST_RANK = DAY - 1
_MAY = date(2023, 5, 1).toordinal()
_SPAN_DAYS = 30  # how far unanchored evidence may lie from the nearest anchor
_LONGEST_LEAD = 90 * DAY
_CLOCK = [f"{hour:02}:{minute:02}" for hour in range(24) for minute in range(60)]


class Timeline:
    """The times of the evidence and the question, and a supply of times for filler."""

    def __init__(self, anchors: Sequence[date | None], asked: date | None, numbers: Iterator[int]) -> None:
        self._numbers = numbers
        urn = Urn(0, _LAST_RANK)
        self._ranks = [*sorted(urn.take(next(numbers)) for _ in anchors), _LAST_RANK]
        days = [day.toordinal() if day else None for day in (*anchors, asked)]
        self._anchored = any(days)
        if self._anchored:
            times = _times(_fill_days(days, self._ranks, numbers), self._ranks, numbers)
            start = times[0] - _lead(times, self._ranks)
        else:
            start = _MAY * DAY
            times = [start + rank * 31 + next(numbers) % 31 for rank in self._ranks]
        *self.evidence, self.question = times
        self._gaps = [Urn(after + 1, before) for after, before in pairwise([start - 1, *times])]
        self._start, self._first = start, times[0]

    def place(self) -> int:
        """Give the next filler session a minute of its own."""
        draw, rank = divmod(next(self._numbers), _LAST_RANK)
        gap = self._gaps[bisect_left(self._ranks, rank)]
        if not gap.left:
            gap = self._overflow()
        return gap.take(draw)

    def _overflow(self) -> Urn:
        if not self._anchored and (roomiest := max(self._gaps, key=lambda gap: gap.left)).left:
            return roomiest
        if not self._gaps[0].left:
            earlier = self._start - max(self._first - self._start, DAY)
            self._gaps[0], self._start = Urn(earlier, self._start), earlier
        return self._gaps[0]


def _fill_days(days: Sequence[int | None], ranks: Sequence[int], numbers: Iterator[int]) -> list[int]:
    """Put each unanchored point between its anchored neighbours, in proportion to its rank."""
    known = [(rank, day) for rank, day in zip(ranks, days, strict=True) if day]
    (first_rank, first_day), (last_rank, last_day) = known[0], known[-1]
    known.insert(0, (-1, first_day - _SPAN_DAYS * first_rank // DAY))
    if last_rank < _LAST_RANK:
        known.append((_LAST_RANK, last_day + 1 + next(numbers) % 7))
    filled = []
    for rank in ranks:
        at = bisect_left(known, (rank, 0))
        (low, early), (high, late) = known[at - 1], known[at]
        filled.append(early + (late - early) * (rank - low) // (high - low))
    return filled


def _times(days: Sequence[int], ranks: Sequence[int], numbers: Iterator[int]) -> list[int]:
    """Choose a time on each day, with at least a minute for every rank between two points."""
    times: list[int] = []
    shift = 0  # a point's time less its rank; it never falls, and the scale of ranks leaves room for that
    for day, points in groupby(zip(days, ranks, strict=True), key=lambda point: point[0]):
        shared = [rank for _, rank in points]
        lowest, highest = max(shift, day * DAY - shared[0]), (day + 1) * DAY - 1 - shared[-1]
        shift = lowest + next(numbers) % (highest - lowest + 1)
        times += [shift + rank for rank in shared]
    return times


def _lead(times: Sequence[int], ranks: Sequence[int]) -> int:
    """The minutes before the first evidence. Filler is as dense there as just after, so no edge shows."""
    return min(ranks[0] * (times[1] - times[0]) // (ranks[1] - ranks[0]), _LONGEST_LEAD)


@lru_cache(maxsize=1 << 14)
def _day(ordinal: int) -> str:
    day = date.fromordinal(ordinal)
    return f"{day.year:04}/{day.month:02}/{day.day:02} ({WEEKDAYS[day.weekday()][:3]}) "


def stamps(times: Sequence[int]) -> list[str]:
    """Write times like `2023/05/20 (Sat) 02:21`."""
    return [_day(time // DAY) + _CLOCK[time % DAY] for time in times]
