"""Can a model that has seen other histories of the file tell evidence by its form?"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from longmemgen.corpus.hashing import seed_from
from longmemgen.formats.longmemeval import HistoryTurn
from longmemgen.text.bm25 import Floats
from longmemgen.text.dates import MONTHS, WEEKDAYS
from longmemgen.text.words import split_words

FEWEST_HISTORIES = 20
_FOLDS = 5
_MOST_SESSIONS = 250_000  # later histories are left out; M has as many
_FILLER_TAUGHT = 50  # of each history
_FIRST_PERSON = ("i", "my", "me", "we", "our")
_DATE_WORDS = ("today", "yesterday", "ago", "last", "week", "weekend", "month", "recently", "just")
_CALENDAR_WORDS = tuple(name.lower() for name in (*WEEKDAYS, *MONTHS) if name != "May")
_NUMBER = re.compile(r"\d+")


class FormClassifier:
    """Gradient-boosted trees over each session's form. Every history is scored by trees that never saw it."""

    def __init__(self) -> None:
        self._forms: dict[int, tuple[float, ...]] = {}
        self._histories: list[tuple[int, Sequence[int], list[int], NDArray[np.float32]]] = []
        self._room = _MOST_SESSIONS

    def features(
        self, keys: Sequence[int], sessions: Sequence[list[HistoryTurn]], minutes: Floats, twins: Floats
    ) -> NDArray[np.float32] | None:
        """A row for each session, or None once the sample is full."""
        if self._room <= 0:
            return None
        for key, turns in zip(keys, sessions, strict=True):
            if key not in self._forms:
                self._forms[key] = _form(turns)
        gaps = np.diff(minutes, prepend=np.nan, append=np.nan)
        usual = max(float(np.median(np.abs(np.diff(minutes)))), 1)
        places = np.linspace(0, 1, len(keys))
        likeness = [twins, np.searchsorted(np.sort(twins), twins) / len(keys)]
        timing = [gaps[:-1], gaps[1:], gaps[:-1] / usual, gaps[1:] / usual, minutes % 1440, places]
        columns = [np.array([self._forms[key] for key in keys]), *timing, *likeness]
        return np.column_stack(columns).astype(np.float32)

    def add(self, family: str, keys: Sequence[int], evidence: list[int], rows: NDArray[np.float32]) -> None:
        """Questions of one `family` share their evidence, so they must not teach each other."""
        if self._room > 0:
            self._histories.append((seed_from(family) % _FOLDS, keys, evidence, rows))
            self._room -= len(keys)

    def scores(self, reuse: Counter[int]) -> Iterator[tuple[Floats, list[int]]]:
        """Each history's scores, with its evidence. `reuse` counts the histories that hold a session."""
        if len(self._histories) < FEWEST_HISTORIES:
            return
        from sklearn.ensemble import HistGradientBoostingClassifier
        from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

        rng, tables, lessons = np.random.default_rng(0), [], []
        for fold, keys, evidence, rows in self._histories:
            table = np.column_stack([rows, np.array([reuse[key] for key in keys], np.float32)])
            taught = np.union1d(evidence, rng.permutation(len(keys))[:_FILLER_TAUGHT])
            tables.append((fold, table, evidence))
            lessons.append((fold, table[taught], np.isin(taught, evidence)))
        for held_out in range(_FOLDS):
            tested = [(table, evidence) for fold, table, evidence in tables if fold == held_out]
            others = [(table, labels) for fold, table, labels in lessons if fold != held_out]
            if not (tested and others):
                continue
            trees = HistGradientBoostingClassifier(max_leaf_nodes=15, early_stopping=False, random_state=0)
            # On so few rows, more threads only wait for each other.
            with threadpool_limits(1):
                trees.fit(*map(np.concatenate, zip(*others, strict=True)))
                scores = trees.decision_function(np.concatenate([table for table, _ in tested]))
            ends = np.cumsum([len(table) for table, _ in tested])[:-1]
            yield from zip(np.split(scores, ends), (evidence for _, evidence in tested), strict=True)


def _form(turns: Sequence[HistoryTurn]) -> tuple[float, ...]:
    said = [turn["content"] for turn in turns if turn["role"] == "user"]
    text = " ".join(said)
    words, size = Counter(split_words(text)), max(len(text), 1)
    counts = [sum(words[word] for word in each) for each in (_FIRST_PERSON, _DATE_WORDS, _CALENDAR_WORDS)]
    counts.append(len(_NUMBER.findall(text)))
    lengths = sum(len(turn["content"]) for turn in turns), size, len(said[0]) if said else 0
    return len(turns), *lengths, max(map(len, said), default=0), *counts, counts[0] / size
