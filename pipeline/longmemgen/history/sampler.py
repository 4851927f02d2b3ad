"""The order in which a question takes its filler. A history of any length takes a prefix of it."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, cycle

import numpy as np
from numpy.typing import NDArray

from longmemgen.corpus.records import Source
from longmemgen.history.chance import scramble

# The three shares of the mix. A stand-in is drawn only when its real corpus has run out.
SHARES: tuple[tuple[Source, ...], ...] = (("sharegpt", "tasks"), ("ultrachat", "knowledge"), ("simulated",))
# Groups aim at these percentages of the evidence's likeness, in turn. The odd loose one keeps evidence off
# the bottom under other measures; a wider spread would expose it as the group in the middle.
_RUNGS = (100, 100, 100, 100, 100, 88)
_LARGEST_GROUP = 6
_SLACK = 15  # thousandths by which a group may fall short of its aim and still count as a match


@dataclass(frozen=True)
class Stock:
    """What the sampler knows of the pool. Sessions are numbers."""

    keys: NDArray[np.uint64]  # from the text, so a session keeps its luck when others come and go
    sources: dict[Source, NDArray[np.int64]]
    neighbours: list[list[int]]
    likeness: list[list[int]]

    @cached_property
    def closest(self) -> NDArray[np.int64]:
        """Each session's likeness to its nearest neighbours."""
        width = _LARGEST_GROUP - 1
        return np.array([(row + [0] * width)[:width] for row in self.likeness], np.int64).reshape(-1, width)


@dataclass(frozen=True)
class Wants:
    """What one question asks of its filler."""

    excluded: NDArray[np.int64]
    links: tuple[int, ...]  # how alike its evidence sessions are; none for a single one
    sources: frozenset[Source]  # of its evidence


@cache
def turn_order(mix: tuple[int, ...]) -> tuple[int, ...]:
    """The share that each of 100 draws goes to. Every prefix keeps each share within one of its quota."""
    counts, order = [0] * len(mix), []
    for total in range(1, 101):
        allowed = [share for share, percent in enumerate(mix) if 100 * counts[share] < total * percent]
        # Balinski and Young's quota method: of those not yet ahead, the one that falls behind soonest.
        share = min(allowed, key=lambda each: (counts[each] + 1) / mix[each])
        counts[share] += 1
        order.append(share)
    return tuple(order)


def available(stock: Stock, wants: Wants) -> list[int]:
    """How many sessions each share can give a question."""
    free = np.ones(len(stock.keys), bool)
    free[wants.excluded] = False
    return [sum(int(free[stock.sources[source]].sum()) for source in share) for share in SHARES]


def capacity(counts: Sequence[int], mix: tuple[int, ...]) -> tuple[int, int]:
    """How much filler these counts give at this mix, and the share that then runs out."""
    order = turn_order(mix)
    ends = []
    for share, (count, percent) in enumerate(zip(counts, mix, strict=True)):
        if percent:
            rounds, rest = divmod(count, percent)
            ends.append((100 * rounds + [at for at, each in enumerate(order) if each == share][rest], share))
    return min(ends)


def filler(stock: Stock, wants: Wants, mix: tuple[int, ...], chance: Iterator[int]) -> Iterator[int]:
    """Yield sessions at the mix, in look-alike groups, until a share runs out."""
    taken = bytearray(len(stock.keys))
    np.frombuffer(taken, np.uint8)[wants.excluded] = 1
    salt = next(chance)
    streams = [chain(*(_groups(stock, wants, source, salt, taken) for source in share)) for share in SHARES]
    for share in cycle(turn_order(mix)):
        if (session := next(streams[share], None)) is None:
            return
        yield session


def _groups(stock: Stock, wants: Wants, source: Source, salt: int, taken: bytearray) -> Iterator[int]:
    members = stock.sources[source]
    shuffled = members[np.argsort(scramble(stock.keys[members], salt))]
    links = wants.links[: _LARGEST_GROUP - 1]
    aims = {rung: [link * rung // 100 for link in links] for rung in _RUNGS}
    if links and source in wants.sources:
        queues = {rung: _lazily(_able_first(stock, shuffled, aim)) for rung, aim in aims.items()}
    else:
        # Elsewhere every session gets its turn, with the best partners that it has.
        queues = dict.fromkeys(aims, _lazily(shuffled))
    rungs = [(aims[rung], queues[rung]) for rung in _RUNGS]
    first = salt % len(rungs)
    for aim, queue in cycle(rungs[first:] + rungs[:first]):
        for seed in queue:
            if not taken[seed]:
                break
        else:
            return
        taken[seed] = 1
        yield seed
        for target in aim:
            if (partner := _partner(stock.neighbours[seed], stock.likeness[seed], target, taken)) is not None:
                taken[partner] = 1
                yield partner


def _able_first(stock: Stock, shuffled: NDArray[np.int64], aim: Sequence[int]) -> NDArray[np.int64]:
    """Put first the sessions whose neighbours are close enough for such a group, then the nearest misses."""
    shortfall = np.zeros(len(shuffled), np.int64)
    for rank, target in enumerate(aim):
        np.maximum(shortfall, target - stock.closest[shuffled, rank], out=shortfall)
    return shuffled[np.argsort((shortfall // _SLACK).astype(np.uint8), kind="stable")]


def _lazily(sessions: NDArray[np.int64]) -> Iterator[int]:
    for start in range(0, len(sessions), 128):
        yield from sessions[start : start + 128].tolist()


def _partner(neighbours: list[int], likeness: list[int], target: int, taken: bytearray) -> int | None:
    """The free neighbour whose likeness is nearest to the target."""
    below = bisect_left(likeness, -target, key=int.__neg__)
    above, end = below - 1, len(neighbours)
    while above >= 0 and taken[neighbours[above]]:
        above -= 1
    while below < end and taken[neighbours[below]]:
        below += 1
    if above >= 0 and (below == end or likeness[above] - target < target - likeness[below]):
        return neighbours[above]
    return neighbours[below] if below < end else None
