"""Okapi BM25, with the scores of `rank_bm25`, which LongMemEval's own retrieval script uses."""

from collections.abc import Sequence

import numpy as np

from longmemgen.audit.terms import Counts, Floats, Split, TermCounter

_K1, _B, _EPSILON = 1.5, 0.75, 0.25


class BM25:
    """Keep one for a whole file: a library would index each history anew, and split every text again."""

    def __init__(self, split: Split = "words") -> None:
        self._counter = TermCounter(split)

    def scores(self, query: str, texts: Sequence[str]) -> Floats:
        """One score for each of `texts`, which are the whole collection."""
        return bm25_scores(self._counter.count([query]), self._counter.count(texts))


def bm25_scores(query: Counts, texts: Counts) -> Floats:
    if not len(texts.terms):
        return np.zeros(texts.size)
    frequency = np.bincount(texts.terms)
    holders = frequency[frequency > 0]
    floor = _EPSILON * _idf(holders, texts.size).mean()  # for terms that most texts hold
    repeats = np.zeros(len(frequency), dtype=np.int32)
    known = query.terms < len(frequency)
    repeats[query.terms[known]] = query.counts[known]

    hits = np.flatnonzero(repeats[texts.terms])
    rows, terms, counts = texts.rows[hits], texts.terms[hits], texts.counts[hits]
    idf = _idf(frequency[terms], texts.size)
    lengths = np.bincount(texts.rows, texts.counts, texts.size)
    saturated = counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * lengths[rows] / lengths.mean()))
    gains = np.where(idf < 0, floor, idf) * saturated * repeats[terms]
    return np.bincount(rows, gains, texts.size).astype(np.float64)


def _idf(holders: np.ndarray, size: int) -> Floats:
    return np.asarray(np.log(size - holders + 0.5) - np.log(holders + 0.5))
