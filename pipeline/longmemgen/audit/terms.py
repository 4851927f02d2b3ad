"""Texts as term counts. Histories share most of their sessions, so each distinct text is split once."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Split = Literal["words", "spaces"]
Floats = NDArray[np.float64]
Ints = NDArray[np.int32]

_WORD = re.compile(r"\w+")
SPLITTERS: dict[Split, Callable[[str], list[str]]] = {
    "words": lambda text: _WORD.findall(text.lower()),
    "spaces": lambda text: text.split(" "),  # as LongMemEval's own retrieval script does
}
_CACHE_BYTES = 160 << 20


def user_text(turns: Iterable[Mapping[str, object]]) -> str:
    return " ".join([str(turn["content"]) for turn in turns if turn["role"] == "user"])


@dataclass(frozen=True)
class Counts:
    """A sparse table of texts by terms: entry `i` says that text `rows[i]` has `counts[i]` of `terms[i]`."""

    size: int
    rows: Ints
    terms: Ints
    counts: Ints


class _Vocabulary(dict[str, int]):
    def __missing__(self, term: str) -> int:
        number = self[term] = len(self)
        return number


class TermCounter:
    """Keep one for a whole file. It remembers the texts that it has split, up to a fixed amount of memory."""

    def __init__(self, split: Split = "words", *, skip: Iterable[str] = ()) -> None:
        self._split = SPLITTERS[split]
        self._numbers = _Vocabulary((term, n) for n, term in enumerate(sorted(set(skip))))
        self.skipped = len(self._numbers)  # the terms of `skip` are numbered first, below this
        self._cache: dict[int, bytes] = {}
        self._room = _CACHE_BYTES

    def count(self, texts: Sequence[str]) -> Counts:
        packed = [self._packed(text) for text in texts]
        pairs = np.frombuffer(b"".join(packed), dtype=np.int32).reshape(-1, 2)
        rows = np.repeat(np.arange(len(texts), dtype=np.int32), [len(each) // 8 for each in packed] or 0)
        return Counts(len(texts), rows, pairs[:, 0].copy(), pairs[:, 1].copy())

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
