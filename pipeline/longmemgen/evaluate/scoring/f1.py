"""Token F1, LoCoMo's own metric."""

import string
from collections import Counter
from statistics import fmean

import Stemmer

from longmemgen.evaluate.gold import Gold
from longmemgen.formats.locomo import accepted_answers
from longmemgen.text.words import UNSPACED, spaced, split_words

_DROPPED = frozenset({"a", "an", "the", "and"})
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_STEMMER = Stemmer.Stemmer("porter")


def token_f1(gold: Gold, hypothesis: str) -> float:
    return max(_by_type(gold, answer, hypothesis) for answer in accepted_answers(gold.answer or ""))


def _by_type(gold: Gold, answer: str, hypothesis: str) -> float:
    if gold.question_type == "open-domain":  # its answers give a reason after a semicolon
        answer = answer.split(";")[0]
    if gold.question_type == "multi-hop":  # its answers are lists, and each part counts alone
        parts = [part for part in answer.split(",") if part.strip()] or [answer]
        return fmean(max(_f1(part, guess) for guess in hypothesis.split(",")) for part in parts)
    return _f1(answer, hypothesis)


def _f1(answer: str, guess: str) -> float:
    wanted, given = _stems(answer), _stems(guess)
    shared = (wanted & given).total()
    return 2 * shared / (wanted.total() + given.total()) if shared else 0.0


def _stems(text: str) -> Counter[str]:
    return Counter(
        _STEMMER.stemWords(split_words(spaced(text).lower().translate(_NO_PUNCTUATION), UNSPACED, _DROPPED))
    )
