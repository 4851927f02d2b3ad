"""The order in which a question takes its filler. A history of any length takes a prefix of it."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, cycle

import numpy as np
from numpy.typing import NDArray

from longmemgen.corpus.records import Source
from longmemgen.history.mix import turn_order
from longmemgen.history.seeded import scramble

# One group in six aims at this percentage of the evidence's likeness, which keeps evidence off the bottom
# under other measures. A wider spread would expose it as the group in the middle.
_LOOSE = 88
_LARGEST_GROUP = 6
_SLACK = 15  # thousandths by which a group may miss its aim and still count as a match


@dataclass(frozen=True)
class FillerTable:
    """What the sampler knows of the pool. Sessions are numbers."""

    keys: NDArray[np.uint64]  # from the text, so a session keeps its luck when others come and go
    shares: list[dict[Source, NDArray[np.int64]]]  # for each share of the mix, its sources' sessions
    neighbours: list[list[int]]
    likeness: list[list[int]]
    siblings: list[tuple[int, int]]  # the closest, or the session itself, and the likeness to it

    @cached_property
    def kin(self) -> NDArray[np.int64]:
        return np.array(self.siblings, np.int64).reshape(-1, 2)

    @cached_property
    def closest(self) -> NDArray[np.int64]:
        """Each session's likeness to its nearest neighbours."""
        width = _LARGEST_GROUP - 1
        return np.array([(row + [0] * width)[:width] for row in self.likeness], np.int64).reshape(-1, width)


@dataclass(frozen=True)
class FillerNeeds:
    """What one question asks of its filler."""

    excluded: NDArray[np.int64]
    links: tuple[int, ...]  # how alike its evidence sessions are; none for a single one
    sources: frozenset[Source]  # of its evidence


def available(table: FillerTable, needs: FillerNeeds) -> list[int]:
    """How many sessions each share can give a question."""
    free = np.ones(len(table.keys), bool)
    free[needs.excluded] = False
    return [sum(int(free[members].sum()) for members in share.values()) for share in table.shares]


def filler(
    table: FillerTable, needs: FillerNeeds, mix: tuple[int, ...], numbers: Iterator[int]
) -> Iterator[int]:
    """Yield sessions at the mix, in look-alike groups, until a share runs out."""
    taken = bytearray(len(table.keys))
    np.frombuffer(taken, np.uint8)[needs.excluded] = 1
    salt = next(numbers)
    streams = [
        chain(*(_groups(table, needs, *source, salt, taken) for source in share.items()))
        for share in table.shares
    ]
    for share in cycle(turn_order(mix)):
        if (session := next(streams[share], None)) is None:
            return
        yield session


def _groups(
    table: FillerTable,
    needs: FillerNeeds,
    source: Source,
    members: NDArray[np.int64],
    salt: int,
    taken: bytearray,
) -> Iterator[int]:
    shuffled = members[np.argsort(scramble(table.keys[members], salt))]
    links = needs.links[: _LARGEST_GROUP - 1]
    aim, loose = list(links), [link * _LOOSE // 100 for link in links]
    if links and source in needs.sources:
        matched = _lazily(_able_first(table, shuffled, aim))
        related = chain(_lazily(_with_sibling(table, shuffled, aim)), matched)
        turns = [(aim, related), (aim, matched)] * 2
        turns += [(aim, related), (loose, _lazily(_able_first(table, shuffled, loose)))]
    else:
        # Elsewhere every session gets its turn, with the best partners that it has.
        turns = [(aim, _lazily(shuffled))]
    first = salt % len(turns)
    for targets, queue in cycle(turns[first:] + turns[:first]):
        for seed in queue:
            if not taken[seed]:
                break
        else:
            return
        taken[seed] = 1
        yield seed
        for target in targets:
            if (partner := _partner(table, seed, target, taken)) is not None:
                taken[partner] = 1
                yield partner


def _shortfall(table: FillerTable, sessions: NDArray[np.int64], aim: Sequence[int]) -> NDArray[np.int64]:
    """By how many times the slack each session's neighbours are too far for such a group."""
    shortfall = np.zeros(len(sessions), np.int64)
    for rank, target in enumerate(aim):
        np.maximum(shortfall, target - table.closest[sessions, rank], out=shortfall)
    return shortfall // _SLACK


def _able_first(table: FillerTable, shuffled: NDArray[np.int64], aim: Sequence[int]) -> NDArray[np.int64]:
    return shuffled[np.argsort(_shortfall(table, shuffled, aim).astype(np.uint8), kind="stable")]


def _with_sibling(table: FillerTable, shuffled: NDArray[np.int64], aim: Sequence[int]) -> NDArray[np.int64]:
    """Evidence sessions are siblings, and so alike in ways that words do not measure. These are too."""
    sibling, likeness = table.kin[shuffled].T
    fitting = shuffled[(sibling != shuffled) & (abs(likeness - aim[0]) <= _SLACK)]
    return np.compress(_shortfall(table, fitting, aim) == 0, fitting)


def _lazily(sessions: NDArray[np.int64]) -> Iterator[int]:
    for start in range(0, len(sessions), 128):
        yield from sessions[start : start + 128].tolist()


def _partner(table: FillerTable, seed: int, target: int, taken: bytearray) -> int | None:
    """A sibling that fits, or else the free neighbour whose likeness is nearest to the target."""
    sibling, closeness = table.siblings[seed]
    if abs(closeness - target) <= _SLACK and not taken[sibling]:
        return sibling
    neighbours, likeness = table.neighbours[seed], table.likeness[seed]
    below = bisect_left(likeness, -target, key=int.__neg__)
    above, end = below - 1, len(neighbours)
    while above >= 0 and taken[neighbours[above]]:
        above -= 1
    while below < end and taken[neighbours[below]]:
        below += 1
    if above >= 0 and (below == end or likeness[above] - target < target - likeness[below]):
        return neighbours[above]
    return neighbours[below] if below < end else None
