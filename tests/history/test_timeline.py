from collections import Counter
from datetime import date, timedelta
from itertools import pairwise
from statistics import fmean, median

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from longmemgen.corpus.workspace import Workspace
from longmemgen.history.seeded import draws
from longmemgen.history.timeline import DAY, around
from tests.support.building import built, moments, offline
from tests.support.corpus import make_workspace
from tests.support.instances import record, write

EVE = date(2022, 12, 31)
MAY = date(2023, 5, 1), date(2023, 5, 31)


@given(
    offsets=st.lists(st.integers(-2, 2), min_size=2, max_size=7).map(sorted),
    anchored=st.lists(st.booleans(), min_size=7, max_size=7),
    filler=st.integers(0, 3000),
    seed=st.integers(0, 2**32),
)
@example(offsets=[0] * 7, anchored=[True] * 7, filler=5000, seed=0)
@example(offsets=[0, 0], anchored=[False] * 7, filler=50_000, seed=0)
def test_every_session_gets_its_own_minute_and_anchors_keep_their_day(offsets, anchored, filler, seed):
    days = [EVE + timedelta(days=n) if fixed else None for n, fixed in zip(offsets, anchored, strict=False)]
    timeline = around(days[:-1], days[-1], MAY, draws(seed))
    fixed = [*timeline.evidence, timeline.question]
    assert all(earlier < later for earlier, later in pairwise(fixed))
    assert all(day is None or time // DAY == day.toordinal() for day, time in zip(days, fixed, strict=True))
    times = [*fixed, *(timeline.place() for _ in range(filler))]
    assert len(set(times)) == len(times) and max(times) == timeline.question
    assert all(7 * 60 <= time % DAY < 23 * 60 for time in times)


@given(back=st.integers(-3, 40), span=st.integers(0, 30), seed=st.integers(0, 2**32))
def test_filler_that_names_a_day_comes_on_or_after_it(back, span, seed):
    timeline = around([EVE - timedelta(days=span)], EVE, MAY, draws(seed))
    named = EVE.toordinal() - back
    times = [timeline.place(named) for _ in range(20)]
    if back > 0:
        assert len(set(times)) == 20 and all(named * DAY <= time < timeline.question for time in times)
    elif back < 0:
        assert set(times) == {None}


def test_the_pace_is_the_same_on_both_sides_of_evidence():
    before = after = 0
    for seed in range(200):
        timeline = around([EVE - timedelta(days=200), EVE], EVE + timedelta(days=20), MAY, draws(seed))
        days = [(timeline.place() - timeline.evidence[1]) / DAY for _ in range(500)]
        before, after = before + sum(-1 <= n < 0 for n in days), after + sum(0 < n <= 1 for n in days)
    assert 0.7 < before / after < 1.3  # the gaps themselves differ tenfold


def test_sessions_come_a_few_a_day_where_the_span_allows():
    anchors = [EVE - timedelta(days=n) for n in (360, 355, 354, 200, 198, 60)]
    timelines = (around(anchors, EVE, MAY, draws(seed)) for seed in range(30))
    crowds = [Counter(each.place() // DAY for _ in range(500)) for each in timelines]
    assert median(median(n for n in crowd.values() for _ in range(n)) for crowd in crowds) <= 5


def test_evidence_just_before_the_question_is_not_the_last_session():
    places = []
    for seed in range(300):
        timeline = around([EVE], EVE, MAY, draws(seed))
        places.append(fmean(timeline.place() < timeline.evidence[0] for _ in range(50)))
    assert 0.45 < fmean(places) < 0.55


@pytest.mark.parametrize(
    "stamps",
    [
        ["2022/12/31 (Sat) 23:59"] * 3,
        ["2022/12/31 (Sat) 23:59", "2023/01/01 (Sun) 00:00", "2023/01/01 (Sun) 00:00"],
        ["2023/05/20 (Sat) 18:00", "2023/05/20 (Sat) 23:59", "2023/05/20 (Sat) 09:00"],
    ],
)
def test_imported_dates_anchor_a_day_and_not_a_time(run, tmp_path, stamps):
    root = offline(make_workspace(tmp_path / "workspace", questions=0)).root
    source = record(size=2, evidence=(0, 1), haystack_dates=stamps[:2], question_date=stamps[2])
    assert run("import", "longmemeval", write(tmp_path / "in.json", source), "--workspace", root).code == 0
    [history] = built(Workspace.open(root), tmp_path / "out.json", sessions=70)
    assert all(earlier < later for earlier, later in pairwise(moments(history)))
    by_id = dict(zip(history["haystack_session_ids"], history["haystack_dates"], strict=True))
    given_days = [*(by_id[name] for name in source["answer_session_ids"]), history["question_date"]]
    assert [each[:10] for each in given_days] == [each[:10] for each in stamps]
    assert given_days == sorted(given_days)


def test_evidence_on_the_questions_day_is_no_earlier_in_the_day_than_filler():
    earlier = []
    for seed in range(300):
        timeline = around([EVE, EVE], EVE, MAY, draws(seed))
        earlier += [timeline.place() % DAY < time % DAY for time in timeline.evidence for _ in range(20)]
    assert 0.45 < fmean(earlier) < 0.55


def test_the_questions_time_does_not_tell_whether_evidence_is_on_its_day():
    for back in (0, 3):
        times = [around([EVE - timedelta(days=back)], EVE, MAY, draws(n)).question % DAY for n in range(300)]
        assert min(times) >= 22 * 60 + 30 and max(Counter(times).values()) < 40
