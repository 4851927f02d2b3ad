"""Finding a value in free text, however its numbers, case and punctuation are written."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise

from longmemgen.text.dates import MONTHS, WEEKDAYS
from longmemgen.text.quantities import CURRENCY, inflected, parse_quantity, with_digits

_MONTH = "|".join(MONTHS)
_SHORT_MONTHS = {name[:size].lower(): name.lower() for name in MONTHS for size in (3, 4, 9)}
_ANY_MONTH = "|".join(sorted(_SHORT_MONTHS, key=len, reverse=True))
_MONEY = re.compile(rf"({CURRENCY})\s*([\d.,]*\d)")
_MONEY_WORDS = {"$": "dollars", "€": "euros", "£": "pounds", "₹": "rupees", "¥": "yen"}
_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=\d),(?=(?:\d\d,)*\d{3}\b)", ""),
        (r"(?<=\d)[.:]00\b", ""),
        (r"(?<=\d )bucks\b", "dollars"),
        (r"(?<=\d )quid\b", "pounds"),
        (r"%", " percent"),
        (r"&", " and "),
        (r"\b([ap])\.m\b", r"\1m"),
        (r"(?<=\d)(?:st|nd|rd|th)\b", ""),
        (r"['’]s\b", ""),
    )
]
_DAY_OF_MONTH = re.compile(rf"\b(?:({_ANY_MONTH})\.? (?:the )?(\d\d?)|(\d\d?) (?:of )?({_ANY_MONTH}))\b")
# C++ and C# are not C.
_TOKEN = re.compile(r"\d+(?:[.:]\d+)*|[^\W\d_]+(?:[+#]+(?!\w))?")
_DETERMINERS = frozenset({"a", "an", "the", "my", "our", "your"})
_COMMON = """a about after ago all altogether am an and any are as at be been before between by can could
    current currently d day did do does first for from get got had has have how i in is it ll long m
    many me more much my new now of on one or our passed recently s should since so some something t than
    that the there thing this time to total ve was we week were what when where which who why will with
    would you your"""
_SENTENCE_END = re.compile(r"(?<![ap]\.m)(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St))[.!?]+[\"'”’)]*\s+|\n+")
_DAY = "|".join(WEEKDAYS)
_PAST_DATE = re.compile(
    rf"""\b(?:yesterday|today|tonight|this\ (?:morning|afternoon|evening)|the\ other\ day
    |(?:(?:in|over|during)\ )?(?:the\ |this\ )?(?:last|past)\ (?:night|weekend|week|month|year|spring|summer
        |autumn|fall|winter|{_DAY}|{_MONTH})(?![\w'’])
    |(?:earlier\ )?this\ (?:weekend|week|month)(?![\w'’])
    |(?:about\ |a\ few\ |a\ couple\ of\ )?(?:(?!many\b)\w+\ )?(?:day|week|month|year)s?\ ago
        (?<!many\ days\ ago)(?<!many\ weeks\ ago)
    |on\ (?:{_DAY})\b(?!\ (?:morning|afternoon|evening|night)s)(?:\ (?:morning|afternoon|evening|night))?
    |(?:on\ )?(?:the\ )?\d\d?(?:st|nd|rd|th)?\ (?:of\ )?(?-i:{_MONTH})\b(?:,?\ \d{{4}})?
    |(?:on\ |in\ )?(?-i:{_MONTH})\ \d\d?(?:st|nd|rd|th)?\b(?:,?\ \d{{4}})?
    |in\ (?-i:{_MONTH})\b(?:\ \d{{4}})?|in\ (?:19|20)\d\d)\b""",
    re.IGNORECASE | re.VERBOSE,
)


_CALENDAR_NAMES = frozenset((*WEEKDAYS, *MONTHS))


@lru_cache(maxsize=2048)
def tokens(text: str) -> tuple[str, ...]:
    if not text.isascii():
        text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    text = _MONEY.sub(lambda m: f"{m[2]} {_MONEY_WORDS.get(m[1][-1], m[1])} ", with_digits(text)).casefold()
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    text = _DAY_OF_MONTH.sub(lambda day: f"{_SHORT_MONTHS[day[1] or day[4]]} {day[2] or day[3]}", text)
    return tuple(map(_singular, _TOKEN.findall(text)))


@lru_cache(maxsize=1 << 16)
def _singular(word: str) -> str:
    return inflected(word, 1) if len(word) > 3 and word.endswith(("s", "feet")) else word


def holds(text: str, value: str) -> bool:
    """Whether `text` has the words of `value` in a row.

    Articles and possessives before a word do not count.
    """
    if len(value) == 1 and value.isupper():  # a grade or a letter, not the article
        return bool(re.search(rf"(?<=\w )\b{value}\b(?![+#'’])", text))
    *start, last = tokens(value) or ("",)
    wanted = " ".join([*(word for word in start if word not in _DETERMINERS), last])
    said = " ".join(word for word in tokens(text) if word == last or word not in _DETERMINERS)
    return bool(last) and f" {wanted} " in f" {said} "


def same(value: str, other: str) -> bool:
    """Whether two values name one thing or one amount."""
    one, two = parse_quantity(value), parse_quantity(other)
    if one and two:
        return (one.amount, one.dimension) == (two.amount, two.dimension)
    return value == other or (holds(value, other) and holds(other, value))


def content_words(text: str) -> set[str]:
    return set(tokens(text)).difference(_COMMON_TOKENS)


def sentence_bounds(text: str) -> list[tuple[int, int]]:
    cuts = [0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    return [(start, end) for start, end in pairwise(cuts) if text[start:end].strip()]


def past_dates(text: str, names: Iterable[str] = ()) -> Iterator[str]:
    """The words that date something, but for those in a title or in one of `names`."""
    for name in names:
        text = re.sub(re.escape(name), "_", text, flags=re.IGNORECASE) if name else text
    for match in _PAST_DATE.finditer(text):
        starts_sentence = not re.search(r"[^\s.!?:]\s*$|[\"“‘']$", text[: match.start()])
        words = match[0].split()[starts_sentence:]
        if not any(word[0].isupper() and word.strip(",") not in _CALENDAR_NAMES for word in words):
            yield match[0]


_COMMON_TOKENS = frozenset(tokens(_COMMON))
