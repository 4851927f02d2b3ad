"""Term counts and BM25.

A library would index each history anew. Histories share most of their sessions, so here each distinct text is
split once, and only the query's terms are weighed. `make bench ONLY=retrieve` measures what that saves.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from longmemgen.text.words import search_terms

Floats = NDArray[np.float64]

_K1, _B, _EPSILON = 1.5, 0.75, 0.25
_CACHE_BYTES = 160 << 20


@dataclass(frozen=True)
class TermCounts:
    """A sparse table of texts by terms: entry `i` says that text `rows[i]` has `counts[i]` of `terms[i]`."""

    size: int
    rows: NDArray[np.int32]
    terms: NDArray[np.int32]
    counts: NDArray[np.int32]

    def where(self, kept: NDArray[np.bool_]) -> "TermCounts":
        return TermCounts(self.size, self.rows[kept], self.terms[kept], self.counts[kept])


class _TermNumbers(dict[str, int]):
    def __missing__(self, term: str) -> int:
        number = self[term] = len(self)
        return number


class TermCounter:
    """Keep one for a whole file. It remembers the texts that it has split, up to a fixed amount of memory."""

    def __init__(
        self, split: Callable[[str], Iterable[str]] = search_terms, first: Iterable[str] = ()
    ) -> None:
        """The terms of `first` get the lowest numbers, so that a caller can tell them from the rest."""
        self._split = split
        self._numbers = _TermNumbers((term, n) for n, term in enumerate(sorted(set(first))))
        self._cache: dict[int, bytes] = {}
        self._room = _CACHE_BYTES

    def count(self, texts: Sequence[str]) -> TermCounts:
        packed = [self._packed(text) for text in texts]
        pairs = np.frombuffer(b"".join(packed), dtype=np.int32).reshape(-1, 2)
        rows = np.repeat(np.arange(len(texts), dtype=np.int32), [len(each) // 8 for each in packed] or 0)
        return TermCounts(len(texts), rows, pairs[:, 0].copy(), pairs[:, 1].copy())

    def _packed(self, text: str) -> bytes:
        key = hash(text)  # 64 bits, so that the cache need not keep the text itself
        packed = self._cache.get(key)
        if packed is None:
            counted = Counter(self._split(text))
            pairs = np.empty((len(counted), 2), dtype=np.int32)
            pairs[:, 0] = list(map(self._numbers.__getitem__, counted))
            pairs[:, 1] = list(counted.values())
            packed = pairs.tobytes()
            if self._room > 0:
                self._cache[key] = packed
                self._room -= len(packed) + 150
        return packed


def bm25(query: TermCounts, texts: TermCounts, variant: Literal["okapi", "lucene"]) -> Floats:
    """A score for each text. "okapi" gives those of rank_bm25, which LongMemEval's own retrieval script uses,
    and "lucene" those of bm25s."""
    if not len(texts.terms):
        return np.zeros(texts.size)
    holders = np.bincount(texts.terms)
    repeats = np.bincount(query.terms, query.counts, len(holders))
    hits = texts.where((repeats > 0)[texts.terms])
    lengths = np.bincount(texts.rows, texts.counts, texts.size)
    saturated = hits.counts / (hits.counts + _K1 * (1 - _B + _B * lengths[hits.rows] / lengths.mean()))

    def odds(held: NDArray[np.intp]) -> Floats:
        return (texts.size - held + 0.5) / (held + 0.5)

    if variant == "lucene":
        weights = np.log1p(odds(holders[hits.terms]))
    else:
        floor = _EPSILON * np.log(odds(holders[holders > 0])).mean()  # for terms that most texts hold
        idf = np.log(odds(holders[hits.terms]))
        weights = (_K1 + 1) * np.where(idf < 0, floor, idf)
    return np.bincount(hits.rows, weights * saturated * repeats[hits.terms], texts.size).astype(np.float64)
