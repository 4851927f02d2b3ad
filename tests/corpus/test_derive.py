from datetime import date, datetime, timedelta

import pytest
from dateutil import parser
from hypothesis import given
from hypothesis import strategies as st

from longmemgen.corpus.records import Derivation, Fact
from longmemgen.shapes.derive import NotDerivable, derive
from longmemgen.text.dates import WEEKDAYS, date_phrase, format_stamp, parse_stamp
from longmemgen.text.quantities import with_digits

DAY = date(2023, 12, 20)
days = st.dates(date(2020, 1, 1), date(2030, 1, 1))


def answer(operation, *values, after=(), asked=None, **options):
    """`after` gives each fact's day, counted from DAY."""
    dated = [DAY + timedelta(days=n) for n in after] or [None] * len(values)
    facts = [
        Fact(key=key, statement=f"I like {value}.", value=value, happened=day, told=day)
        for key, (value, day) in enumerate(zip(values, dated, strict=True), 1)
    ]
    return derive(Derivation(operation=operation, **options), facts, asked)


@pytest.mark.parametrize(
    ("operation", "values", "expected"),
    [
        ("lookup", ["Loch Awe"], "Loch Awe"),
        ("latest", ["garage", "boat club"], "boat club"),
        ("count", ["plum", "fig", "quince"], "3"),
        ("sum", ["$1,200", "85 dollars"], "$1,285"),
        ("sum", ["$0.10", "$0.20"], "$0.30"),
        ("sum", ["twenty-five minutes", "5 minutes"], "30 minutes"),
        ("sum", ["1 hour", "one hour"], "2 hours"),
        ("difference", ["2 hours", "3 hours"], "1 hour"),
        ("difference", ["15%", "10%"], "5%"),
        ("difference", ["5.5 km", "3 km"], "2.5 km"),
    ],
)
def test_answers_follow_from_the_values(operation, values, expected):
    assert answer(operation, *values) == expected


def test_time_is_counted_across_a_years_end():
    assert answer("time_between", "a", "b", after=(21, 0)) == "21 days"
    assert answer("time_between", "a", "b", after=(21, 0), unit="weeks") == "3 weeks"
    assert answer("time_since", "a", after=(0,), asked=date(2024, 1, 3), unit="weeks") == "2 weeks"


def test_order_and_latest_follow_the_days_not_the_list():
    assert answer("order", "fair", "workshop", after=(5, 1)) == "workshop"
    assert answer("order", "a", "b", "c", after=(9, 1, 5)) == "b, then c, then a"
    assert answer("latest", "new", "old", after=(5, 1)) == "new"


@pytest.mark.parametrize(
    ("operation", "values", "options", "reason"),
    [
        ("sum", ["$5", "3 hours"], {}, "different units"),
        ("sum", ["$5", "a few dollars"], {}, "not a number"),
        ("sum", ["$5k", "$3k"], {}, "not a number"),
        ("latest", ["three cats", "3 cats"], {}, "does not change"),
        ("count", ["Fig jam", "fig  jam"], {}, "same thing"),
        ("difference", ["$5", "$5"], {}, "equal"),
        ("difference", ["$5"], {}, "exactly 2 facts"),
        ("order", ["a", "b"], {"after": (1, 1)}, "one day"),
        ("time_between", ["a", "b"], {}, "needs the day"),
        ("time_between", ["a", "b"], {"after": (0, 10), "unit": "weeks"}, "whole number of weeks"),
        ("absent", ["a"], {}, "premise"),
    ],
)
def test_facts_without_one_answer_are_refused(operation, values, options, reason):
    with pytest.raises(NotDerivable, match=reason):
        answer(operation, *values, **options)


@given(st.lists(st.integers(1, 10**7), min_size=2, max_size=6))
def test_sums_of_money_are_exact_to_the_cent(cents):
    total = answer("sum", *(f"${n // 100:,}.{n % 100:02}" for n in cents))
    dollars, _, rest = total.lstrip("$").replace(",", "").partition(".")
    assert 100 * int(dollars) + int(rest or 0) == sum(cents)


@given(told=days, back=st.integers(0, 8) | st.integers(0, 500))
def test_a_date_phrase_leads_a_reader_back_to_the_day(told, back):
    phrase = with_digits(date_phrase(told - timedelta(days=back), told))
    if phrase.startswith("last"):
        weekday = WEEKDAYS.index(phrase.split()[1])
        # The most recent such day, and that day of the week before, whether weeks start on Monday or Sunday.
        readings = {
            (told.weekday() - weekday - 1) % 7 + 1,
            told.weekday() + 7 - weekday,
            (told.weekday() + 1) % 7 + 7 - (weekday + 1) % 7,
        }
    elif phrase.startswith("on"):
        named = (parser.parse(phrase[3:], default=datetime(2024, 1, 1)).date(), "," in phrase)
        day = next(
            day
            for day in (told - timedelta(days=n) for n in range(800))
            if (day.month, day.day) == (named[0].month, named[0].day) and (not named[1] or day == named[0])
        )
        readings = {(told - day).days}
    else:
        readings = {{"today": 0, "yesterday": 1}.get(phrase) if phrase.isalpha() else int(phrase[0])}
    assert readings == {back}


@given(st.datetimes(datetime(1990, 1, 1), datetime(2100, 1, 1)))
def test_stamps_round_trip_in_any_spelling(moment):
    moment = moment.replace(second=0, microsecond=0)
    for text in (format_stamp(moment), moment.isoformat(), f"{moment:%d %B %Y, %I:%M %p}"):
        assert parse_stamp(text) == moment


@pytest.mark.parametrize(
    ("text", "cause"),
    [("03/04/2023", "day-first or month-first"), ("May 2023", "not a whole date"), ("soon", "not a date")],
)
def test_a_stamp_without_one_meaning_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_stamp(text)
