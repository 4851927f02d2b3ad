"""A session's form: what a reader could measure of it without knowing what it is about."""

import re
from collections.abc import Sequence
from math import isqrt

_FIRST_PERSON = re.compile(r"\b(?:i|my|me|we|our)\b")
_TIME = re.compile(r"\b(?:today|yesterday|ago|last|week|weekend|month|recently|just|[a-z]{3,6}day)\b")
_NUMBER = re.compile(r"\d+")
MEASURES = 8


def form_of(turns: Sequence[dict[str, str]]) -> list[int]:
    """Square roots, scaled so that personal chats spread about as widely in each."""
    said = [turn["content"] for turn in turns if turn["role"] == "user"] or [""]
    text = " ".join(said).lower()
    scaled = (
        10 * sum(len(turn["content"]) for turn in turns),
        (25 * min(len(turns), 20)) ** 2,
        16 * len(text),
        36 * len(said[0]),
        36 * max(map(len, said)),
        600 * len(_FIRST_PERSON.findall(text)),
        600 * len(_TIME.findall(text)),
        300 * len(_NUMBER.findall(text)),
    )
    return [min(isqrt(each), 4000) for each in scaled]
