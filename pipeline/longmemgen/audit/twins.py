"""How closely each session of a history resembles another."""

import numpy as np
from scipy.sparse import csr_array

from longmemgen.audit.terms import Counts, Floats, TermCounter

_BLOCK = 1 << 22  # similarities held at once


def twin_counter() -> TermCounter:
    """A counter of lower-cased words that marks English stop words and single characters as skipped."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return TermCounter("words", skip=[*ENGLISH_STOP_WORDS, *"abcdefghijklmnopqrstuvwxyz0123456789_"])


def twin_scores(texts: Counts, skipped: int) -> Floats:
    """Each text's highest cosine with another, on TF-IDF with sublinear counts, fitted to these texts."""
    best = np.zeros(texts.size)
    kept = texts.terms >= skipped
    rows, terms = texts.rows[kept], texts.terms[kept]
    if not len(terms):
        return best
    holders = np.bincount(terms)[terms]
    weights = (1 + np.log(texts.counts[kept])) * (1 + np.log((1 + texts.size) / (1 + holders)))
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]

    shared = holders > 1  # a term of one text adds to no cosine
    columns = np.cumsum(np.bincount(terms) > 1)[terms[shared]]
    shape = (texts.size, int(columns.max(initial=0)) + 1)
    starts = np.searchsorted(rows[shared], np.arange(texts.size + 1))
    vectors = csr_array((weights[shared], columns, starts), shape=shape)
    step = max(1, min(_BLOCK // texts.size, 256 + texts.size // 16))
    for start in range(0, texts.size, step):
        # Cosines are symmetric, so each block is compared only with itself and what follows.
        cosines = (vectors[start:] @ vectors[start : start + step].T).toarray()
        np.fill_diagonal(cosines, 0)
        np.maximum(best[start:], cosines.max(axis=1), out=best[start:])
        np.maximum(best[start : start + step], cosines.max(axis=0), out=best[start : start + step])
    return best
