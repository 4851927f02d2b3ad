"""How alike sessions are to a retriever that compares their user turns by TF-IDF.

Likeness is a cosine in thousandths. It is summed in whole numbers, so every processor gets the same.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from longmemgen.corpus.hashing import seed_from
from longmemgen.history.pool import FillerPool, ReadyQuestion
from longmemgen.history.stored import Likeness
from longmemgen.text.words import words

# The closest neighbours, and then ever looser ones, so that any evidence finds its match among them.
_RANKS = (*range(10), 12, 15, 19, 25, 34, 48, 70, 105, 160, 250, 400, 700, 1200, 2000)
_BLOCK = 8192  # sessions that are compared with each other; the work grows with the pool, not its square
_ROWS = 512
_HISTORY = 45  # a retriever weighs a word by how rare it is in one history, of about this many sessions
_UNIT = 1000


class Vectors:
    def __init__(self, pool: FillerPool) -> None:
        self._pool = pool
        # The pool is in the order of its hashes, so its head is a random sample.
        self._sample = [self._count(at) for at in range(min(len(pool), _BLOCK))]
        holders = Counter(word for counts in self._sample for word in counts)
        self._rarity = {word: _rarity(count / len(self._sample)) for word, count in holders.items()}

    def of(self, sessions: Sequence[int]) -> csr_array:
        columns: dict[str, int] = {}
        places, values, starts = [], [], [0]
        unseen = _rarity(0)
        for at in sessions:
            counts = self._sample[at] if at < len(self._sample) else self._count(at)
            weights = [_damped(count) * self._rarity.get(word, unseen) for word, count in counts.items()]
            norm = math.isqrt(sum(weight * weight for weight in weights))
            places += [columns.setdefault(word, len(columns)) for word in counts]
            values += [(2 * _UNIT * weight + norm) // (2 * norm) for weight in weights]
            starts.append(len(places))
        data = (np.array(values, np.int32), np.array(places, np.int32), np.array(starts, np.int32))
        return csr_array(data, shape=(len(sessions), len(columns) + 1))

    def _count(self, at: int) -> Counter[str]:
        turns = self._pool.turns(at)
        return Counter(words(" ".join(turn["content"] for turn in turns if turn["role"] == "user")))


def _rarity(share: float) -> int:
    return round(100 * (1 + math.log((1 + _HISTORY) / (2 + (_HISTORY - 1) * share))))


def _damped(count: int) -> int:
    return 100 if count == 1 else round(100 * (1 + math.log(count)))


def measure(
    pool: FillerPool, evidence: dict[str, ReadyQuestion], progress: Callable[[int], None]
) -> Likeness:
    """Find each session's neighbours within its source, and how alike each set of evidence is."""
    vectors = Vectors(pool)
    siblings = [(at, 0) for at in range(len(pool))]
    others: list[list[int]] = [[] for _ in range(len(pool))]
    likeness: list[list[int]] = [[] for _ in range(len(pool))]
    done = 0
    for block in _blocks(pool):
        matrix, size = vectors.of(block), len(block)
        across, members = matrix.T.tocsr(), np.array(block)
        place = {at: column for column, at in enumerate(block)}
        ranks = [size - 1 - rank for rank in _RANKS if rank < size - 1]
        for start in range(0, size, _ROWS):
            cosines = (matrix[start : start + _ROWS] @ across).toarray() // _UNIT
            np.fill_diagonal(cosines[:, start:], -1)
            # One number holds likeness and place, so ties fall the same way under any sorting algorithm.
            best = np.sort(cosines * size + np.arange(size, dtype=np.int32), axis=1)[:, ranks]
            for at, row, to_all in zip(block[start : start + _ROWS], best, cosines, strict=True):
                kin = [each for each in pool.siblings(pool.originals[at]) if each != at and each in place]
                if kin:
                    closeness, sibling = max((int(to_all[place[each]]), each) for each in kin)
                    siblings[at] = sibling, closeness
                others[at], likeness[at] = members[row % size].tolist(), (row // size).tolist()
            progress(done := done + len(best))
    links = {name: _links(evidence[name], pool, vectors) for name in sorted(evidence)}
    return Likeness(pool=pool.key, neighbours=others, likeness=likeness, siblings=siblings, links=links)


def _blocks(pool: FillerPool) -> Iterator[list[int]]:
    sizes = Counter(entry.source for entry in pool.entries)
    blocks: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
    for at, entry in enumerate(pool.originals):
        blocks[entry.source, seed_from(entry.family) % (1 + sizes[entry.source] // _BLOCK)].append(at)
    for block in blocks.values():
        # Where one id stem holds a whole source, hashing by family does not split it.
        pieces = 1 + len(block) // (2 * _BLOCK)
        yield from (block[piece::pieces] for piece in range(pieces))


def _links(subject: ReadyQuestion, pool: FillerPool, vectors: Vectors) -> list[int]:
    """The likenesses that tie a question's evidence into one group, strongest first: a spanning tree."""
    matrix = vectors.of([pool.at[entry.digest] for entry in subject.as_filler])
    cosines: NDArray[np.int32] = (matrix @ matrix.T).toarray() // _UNIT
    reach, found = dict(enumerate(cosines[0].tolist())), []
    del reach[0]
    while reach:
        nearest = max(reach, key=reach.__getitem__)
        found.append(reach.pop(nearest))
        reach = {at: max(value, int(cosines[nearest, at])) for at, value in reach.items()}
    return sorted(found, reverse=True)
