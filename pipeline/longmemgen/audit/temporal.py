"""Does any reading of the evidence's dates give the length of time that the answer states?

Each evidence session offers days: its own, and those that its labelled turns name. A vague phrase offers a
range. The answer is contradicted only when no two of these, and no duration stated outright, come near it.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import combinations
from typing import NamedTuple

from longmemgen.audit.findings import Finding, quoted
from longmemgen.formats.longmemeval import Instance
from longmemgen.text.dates import MONTHS, WEEKDAYS
from longmemgen.text.quantities import with_digits

_DAYS_IN = {"day": 1.0, "night": 1.0, "week": 7.0, "month": 30.44, "year": 365.25}
_UNIT = f"({'|'.join(_DAYS_IN)})s?"
_MONTH_NAMES = [name[:3].lower() for name in MONTHS]
_MONTH = rf"({'|'.join(f'{name[:3]}(?:{name[3:]})?'.lower() for name in MONTHS)}|sept)\b\.?"
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_VAGUE = {"a": (1, 1), "an": (1, 1), "couple": (2, 3), "few": (2, 5), "several": (3, 8)}
_MOST_MENTIONS = 60  # with more, some pair fits any answer

_ASKS = re.compile(rf"\bhow (?:many {_UNIT}|long)\b")
_ADDS_UP = re.compile(r"\b(?:total|combined|altogether|average|each|per|old)\b")
_UP_TO_NOW = re.compile(r"\b(?:ago|since|have|has|been|now|today|until|till|left|back)\b")
_BARE = re.compile(r"\W*(\d{1,6}(?:\.\d+)?)\W*")
_LENGTH = re.compile(
    rf"\b(\d{{1,6}}(?:\.\d+)?|{'|'.join(_VAGUE)})(?: of)?( and a half)?[ -]{_UNIT}\b( and a half)?"
)
_LOOKS_BACK = re.compile(r"\b(?:for|past|last|been)(?: \w+)? $")
_NEARBY = re.compile(r"\b(last|past|this|next) (weekend|week|month|year|spring|summer|fall|autumn|winter)\b")
_WEEKDAY = re.compile(rf"\b({'|'.join(WEEKDAYS).lower()})\b")
_CALENDAR = re.compile(rf"\b{_MONTH} (?:the )?{_DAY}\b|\b{_DAY} (?:of )?{_MONTH}|\b(\d\d?)/(\d\d?)\b")
_WHOLE_MONTH = re.compile(
    rf"\b(?:in|since|last|early|mid|late|from|until|[a-z]+ of)[ -]{_MONTH}(?! \d\d?(?!\d))"
)
_NAMED_DAYS = {"yesterday": -1, "last night": -1, "day before yesterday": -2, "tomorrow": 1}
# Days that a reader knows or works out and this check does not.
_UNKNOWN_DAY = re.compile(
    r"\b(?:christmas|thanksgiving|easter|halloween|new year|black friday|valentine"
    r"|(?:labor|memorial|independence|mother's|father's) day|on the \d\d?(?:st|nd|rd|th)(?! of)"
    r"|(?:in|since) (?:19|20)\d\d|\d{4}-\d\d-\d\d)\b"
)


class DayRange(NamedTuple):
    """In days: a length of time, or a date as its ordinal."""

    low: float
    high: float

    def gap(self, other: "DayRange") -> "DayRange":
        nearest = max(0, self.low - other.high, other.low - self.high)
        return DayRange(nearest, max(self.high - other.low, other.high - self.low))


def check_temporal(instance: Instance) -> Iterator[Finding]:
    """Needs an instance whose lists are of equal length, and whose dates can be read."""
    question = instance.question.lower()
    asks = _ASKS.search(question)
    if instance.question_type != "temporal-reasoning" or instance.abstention or not asks:
        return
    claimed = _claimed(instance.answer or "", asks[1])
    if claimed is None or _ADDS_UP.search(question):
        return
    times, asked = instance.session_times(), instance.asked_at().date()
    said = [(times[at].date(), _said(instance, at)) for at in instance.evidence_positions()]
    readings = _readings(said, asked if _UP_TO_NOW.search(question) else None)
    if readings and all(reading.gap(claimed).low > 0 for reading in readings):
        low, high = (round(days) for days in min(readings, key=lambda reading: reading.gap(claimed).low))
        nearest = f"{low} days" if low == high else f"{low} to {high} days"
        unit = f" ({asks[1]}s)" if asks[1] and _BARE.fullmatch(instance.answer or "") else ""
        detail = f"the answer is {quoted(instance.answer, 40)}{unit}; the nearest reading is {nearest}"
        yield Finding("temporal-contradiction", detail)


def _claimed(answer: str, unit: str | None) -> DayRange | None:
    """The answer's first sentence in days, give or take the one unit that rounding can cost."""
    sentence = re.split(r"\.\s|\(|\bor\b", with_digits(answer[:300].lower()))[0]
    if unit and (bare := _BARE.fullmatch(sentence)):
        sentence = f"{bare[1]} {unit}"
    parts = list(_LENGTH.finditer(sentence))
    if not parts:
        return None
    slack = min(_DAYS_IN[part[3]] for part in parts)
    lengths = [_length(part) for part in parts]
    return DayRange(sum(each.low for each in lengths) - slack, sum(each.high for each in lengths) + slack)


def _said(instance: Instance, at: int) -> str:
    turns = instance.sessions[at]
    chosen = [turn for turn in turns if turn.get("has_answer")] or [t for t in turns if t["role"] == "user"]
    return with_digits(" ".join(turn["content"] for turn in chosen).lower())


def _readings(said: list[tuple[date, str]], asked: date | None) -> list[DayRange]:
    """Every length of time that the evidence could mean. Empty when it cannot be told."""
    if any(_UNKNOWN_DAY.search(text) for _, text in said):
        return []
    days = [day for told, text in said for day in _days(text, told)]
    lengths = [_length(match) for _, text in said for match in _LENGTH.finditer(text)]
    if len(days) + len(lengths) > _MOST_MENTIONS:
        return []
    if asked and said:
        days.append(DayRange(asked.toordinal(), asked.toordinal()))
    gaps = [one.gap(other) for one, other in combinations(days, 2)]
    if not any(gap.high for gap in gaps):
        return []  # everything is on one day, so the answer rests on something other than dates
    for one, other in combinations(list(lengths), 2):
        lengths += [one.gap(other), DayRange(one.low + other.low, one.high + other.high)]
    return gaps + lengths


def _length(match: re.Match[str]) -> DayRange:
    low, high = _VAGUE.get(match[1]) or (float(match[1]),) * 2
    half = 0.5 if match[2] or match[4] else 0
    return DayRange((low + half) * _DAYS_IN[match[3]], (high + half) * _DAYS_IN[match[3]])


def _days(text: str, told: date) -> Iterator[DayRange]:
    today = told.toordinal()
    for low, high in (DayRange(0, 0), *_offsets(text, told)):
        yield DayRange(today + low, today + high)
    for match in _CALENDAR.finditer(text):
        if match[5]:
            one, other = int(match[5]), int(match[6])
            yield from _nearest(one, other, told) or _nearest(other, one, told)
        else:
            month = _MONTH_NAMES.index((match[1] or match[4])[:3]) + 1
            yield from _nearest(month, int(match[2] or match[3]), told, text[match.end() :][:8])
    for match in _WHOLE_MONTH.finditer(text):
        for first in _nearest(_MONTH_NAMES.index(match[1][:3]) + 1, 1, told, text[match.end() :][:8]):
            yield DayRange(first.low, first.low + 30)


def _offsets(text: str, told: date) -> Iterator[DayRange]:
    """The days that `text` names, counted from the day it was said."""
    yield from (DayRange(offset, offset) for words, offset in _NAMED_DAYS.items() if words in text)
    for match in _WEEKDAY.finditer(text):
        back = (told.weekday() - WEEKDAYS.index(match[1].title())) % 7
        yield from (DayRange(week - back, week - back) for week in (-7, 0, 7))
    for match in _NEARBY.finditer(text):
        size = 7 if match[2] == "weekend" else _DAYS_IN.get(match[2], 200)
        yield {"this": DayRange(-size, size), "next": DayRange(1, 2 * size)}.get(
            match[1], DayRange(-2 * size, -1)
        )
    for match in _LENGTH.finditer(text):
        (low, high), slack = _length(match), _DAYS_IN[match[3]] // 2
        before, after = text[max(0, match.start() - 30) : match.start()], text[match.end() :][:10]
        if after.startswith((" ago", " back", " now", " earlier", " before")) or _LOOKS_BACK.search(before):
            yield DayRange(-high - slack, -low + slack)
        elif before.endswith(" in ") or after.startswith((" from", " later", " away")):
            yield DayRange(low - slack, high + slack)


def _nearest(month: int, day: int, told: date, following: str = "") -> list[DayRange]:
    """That day in the year that `following` names; else its last occurrence, and its next if that is near."""
    named = re.match(r",? (\d{4})\b", following)
    found = []
    for year in [int(named[1])] if named else range(told.year - 1, told.year + 2):
        with suppress(ValueError):
            found.append(date(year, month, day).toordinal())
    return [DayRange(each, each) for each in found if named or -366 < each - told.toordinal() < 183]
