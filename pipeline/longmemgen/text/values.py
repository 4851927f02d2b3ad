"""Finding a value in free text, however its numbers, case and punctuation are written."""

import re
import unicodedata
from functools import lru_cache
from itertools import combinations, pairwise

from longmemgen.text.dates import MONTHS, WEEKDAYS
from longmemgen.text.quantities import with_digits

_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=\d),(?=\d{3}\b)", ""),
        (r"(?<=\d)[.:]00\b", ""),
        (r"\$\s*([\d.]*\d)", r"\1 dollars"),
        (r"€\s*([\d.]*\d)", r"\1 euros"),
        (r"£\s*([\d.]*\d)", r"\1 pounds"),
        (r"%", " percent"),
        (r"&", " and "),
        (r"\b([ap])\.m\b", r"\1m"),
        (r"(?<=\d)(?:st|nd|rd|th)\b", ""),
        (r"['’]s\b", ""),
    )
]
_LONGEST_VALUE = 20  # words
_TOKEN = re.compile(r"\d+(?:[.:]\d+)*|[^\W\d_]+")
_DETERMINERS = frozenset({"a", "an", "the", "my", "our", "your"})
_COMMON = """a about after ago all altogether am an and any are as at be been before between by can could
    current currently d day did do does first for from get got had has have how i in is it ll long m
    many me more much my new now of on one or our passed recently s should since so some something t than
    that the there thing this time to total ve was we week were what when where which who why will with
    would you your"""
_SENTENCE_END = re.compile(r"(?<![ap]\.m)(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St))[.!?]+[\"'”’)]*\s+|\n+")
_DAY = "|".join(WEEKDAYS)
_MONTH = "|".join(MONTHS)
PAST_DATE = re.compile(
    rf"""\b(?:yesterday|today|tonight|this\ (?:morning|afternoon|evening)|the\ other\ day
    |(?:(?:in|over|during)\ )?(?:the\ |this\ )?(?:last|past)\ (?:night|weekend|week|month|year|spring|summer
        |autumn|fall|winter|{_DAY}|{_MONTH})(?![\w'’])
    |(?:earlier\ )?this\ (?:weekend|week|month)(?![\w'’])
    |(?:about\ |a\ few\ |a\ couple\ of\ )?(?:(?!many\b)\w+\ )?(?:day|week|month|year)s?\ ago
        (?<!many\ days\ ago)(?<!many\ weeks\ ago)
    |on\ (?:{_DAY})\b(?:\ (?:morning|afternoon|evening|night))?
    |(?:on\ |in\ )?(?-i:{_MONTH})\ \d\d?(?:st|nd|rd|th)?\b(?:,?\ \d{{4}})?
    |in\ (?-i:{_MONTH})\b(?:\ \d{{4}})?|in\ (?:19|20)\d\d)\b""",
    re.IGNORECASE | re.VERBOSE,
)


@lru_cache(maxsize=512)
def tokens(text: str) -> tuple[str, ...]:
    text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    text = with_digits(text).casefold()
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    return tuple(word.removesuffix("s") if len(word) > 3 else word for word in _TOKEN.findall(text))


def holds(text: str, value: str) -> bool:
    """Whether `text` has the words of `value` in a row. Articles and possessives do not count."""
    wanted = _joined(value)
    return bool(wanted.strip()) and wanted in _joined(text)


def as_stated(value: str, statement: str) -> str:
    """The longest run of the value's words that the statement has, for a model that paraphrased the rest."""
    words = value.split()[:_LONGEST_VALUE]
    runs = (words[start:end] for start, end in combinations(range(len(words) + 1), 2))
    named = (" ".join(run) for run in runs if content_words(run[0]) and content_words(run[-1]))
    stated = [run for run in named if holds(statement, run)]
    return value if holds(statement, value) else max(stated, key=len, default=value)


def _joined(text: str) -> str:
    return f" {' '.join(word for word in tokens(text) if word not in _DETERMINERS)} "


def content_words(text: str) -> set[str]:
    return set(tokens(text)).difference(_COMMON_TOKENS)


def sentence_bounds(text: str) -> list[tuple[int, int]]:
    cuts = [0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    return [(start, end) for start, end in pairwise(cuts) if text[start:end].strip()]


def without_dates(statement: str, keep: str) -> str:
    """Take out the dates that a model made up, unless they are part of the value `keep`."""
    # A possessive, as in "in January's sales", cannot go without breaking the sentence.
    bare = PAST_DATE.sub(lambda date: date[0] * statement.startswith(("'", "’"), date.end()), statement)
    bare = re.sub(r"\s+(?=[\s.,!])", "", bare).strip(" ,").replace(",.", ".")
    return bare[:1].upper() + bare[1:] if holds(bare, keep) else statement


_COMMON_TOKENS = frozenset(tokens(_COMMON))
