"""Questions that ask the same thing in nearly the same words."""

from collections import Counter, defaultdict
from itertools import chain

from longmemgen.corpus.records import Flag, Question
from longmemgen.text.values import content_words

_SAME = 0.8  # the Jaccard similarity of content words from which two questions are one


class SeenQuestions:
    def __init__(self) -> None:
        self._with_word: dict[str, list[str]] = defaultdict(list)
        self._sizes: dict[str, int] = {}

    def add(self, question: Question) -> None:
        words = content_words(question.text)
        self._sizes[question.id] = len(words)
        for word in words:
            self._with_word[word].append(question.id)

    def check(self, question: Question) -> Flag | None:
        words = content_words(question.text)
        # A match lacks at most a fifth of these words, so it has one of the rarest fifth plus one.
        rarest = sorted(words, key=lambda word: len(self._with_word[word]))[: len(words) // 5 + 1]
        if not any(self._with_word[word] for word in rarest):
            return None
        shared = Counter(chain.from_iterable(self._with_word[word] for word in words))
        twins = (other for other, n in shared.items() if n >= _SAME * (len(words) + self._sizes[other] - n))
        twin = min(twins, default=None)
        return Flag(code="near-duplicate", message=f"It asks the same as {twin}.") if twin else None
