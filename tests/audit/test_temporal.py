from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from longmemgen.audit.temporal import check_temporal
from longmemgen.formats.longmemeval import Instance
from longmemgen.text.dates import date_phrase
from tests.support.instances import chat

BETWEEN = "How many days passed between the move and the party?"
FAR = date(2023, 3, 1), date(2023, 5, 10)  # 70 days apart
SAME = date(2023, 5, 10), date(2023, 5, 10)


def warns(question, answer, days, whens):
    ids = [f"answer_{n}" for n in range(len(days))]
    instance = Instance(
        place="",
        question_id="q",
        question=question,
        question_date=str(max(days) + timedelta(days=20)),
        session_ids=ids,
        dates=[str(day) for day in days],
        sessions=[chat(f"It happened {when}.", True) for when in whens],
        question_type="temporal-reasoning",
        answer=answer,
        answer_session_ids=ids,
    )
    return bool(list(check_temporal(instance)))


@pytest.mark.parametrize(
    ("question", "right", "wrong", "days", "whens"),
    [
        (BETWEEN, "70 days. 71 days is also fine.", "50 days", FAR, ["today", "today"]),
        (BETWEEN.replace("days", "weeks"), "10", "14", FAR, ["today", "today"]),
        ("How long after the move was the party?", "Two months", "Five months", FAR, ["today", "today"]),
        (BETWEEN, "18 days", "25 days", SAME, ["on April 2nd", "on the 20th of April"]),
        (BETWEEN, "18 days", "25 days", SAME, ["on 4/2", "on 4/20"]),
        (BETWEEN, "21 days", "60 days", SAME, ["three weeks ago", "today"]),
        ("How many days ago did I move?", "21 days ago", "12 days ago", SAME[:1], ["yesterday"]),
    ],
)
def test_only_the_answer_that_the_dates_contradict_is_flagged(question, right, wrong, days, whens):
    assert not warns(question, right, days, whens)
    assert warns(question, wrong, days, whens)


@pytest.mark.parametrize("whens", [["on Christmas Eve", "today"], ["recently", "then"]])
def test_no_verdict_when_the_dates_cannot_be_told(whens):
    assert not warns(BETWEEN, "40 days", SAME, whens)


@given(first=st.dates(date(2021, 1, 1), date(2025, 1, 1)), steps=st.tuples(*[st.integers(0, 400)] * 3))
def test_a_true_answer_is_never_flagged(first, steps):
    gap, *delays = map(timedelta, steps)
    events = first, first + gap
    told = [event + delay for event, delay in zip(events, delays, strict=True)]
    assert not warns(BETWEEN, f"{gap.days} days", told, list(map(date_phrase, events, told)))
