from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from scipy.stats.contingency import crosstab, expected_freq

from longmemgen.corpus.decisions import Reviewer
from longmemgen.corpus.ontology import Ontology
from longmemgen.corpus.reviewed import review_figures
from longmemgen.corpus.statistics import cohen_kappa, wilson
from longmemgen.review.session import ReviewSession


@given(st.lists(st.tuples(st.booleans(), st.booleans()), max_size=30))
def test_kappa_is_the_share_of_expected_disagreement_that_is_absent(pairs):
    if len({verdict for pair in pairs for verdict in pair}) < 2:
        assert cohen_kappa(pairs) is None
    else:
        seen = crosstab(*zip(*pairs, strict=True), levels=([False, True], [False, True])).count
        differ, by_chance = (len(pairs) - table.trace() for table in (seen, expected_freq(seen)))
        assert cohen_kappa(pairs) == pytest.approx(1 - differ / by_chance)


@given(st.integers(0, 200), st.integers(1, 200))
def test_the_interval_matches_scipy(hits, misses):
    expected = binomtest(hits, hits + misses).proportion_ci(method="wilson")
    assert wilson(hits / (hits + misses), hits + misses) == pytest.approx(tuple(expected))


def test_agreement_pairs_each_blind_opinion_with_the_one_before(review, ids):
    a, b, c, d, e, *_ = ids.values()
    review("accept", a, b, c, "--reviewer", "r1")
    review("reject", d, "--reason", "vague", "--reviewer", "r1")
    review("accept", a, b, "--reviewer", "r2", "--purpose", "overlap")
    review("reject", c, d, "--reason", "vague", "--reviewer", "r2", "--purpose", "overlap")
    for item_id in (a, e):
        review("accept", item_id, "--reviewer", "r2", "--purpose", "overlap", code=2)
    review("accept", c, "--reviewer", "r3")
    pair = {"reviewers": ["r1", "r2"], "items": 4, "agreed": 3, "kappa": 0.5}
    assert review("stats", "--json").json["agreement"]["pairs"] == [pair]


def test_yield_counts_every_take_and_leaves_out_checks_and_undone_decisions(store, ids):
    session = ReviewSession(store, Ontology.load(), Reviewer(name="r1", kind="model"), seconds=4)
    first, second, third = (store.get(f"answer_{ids['multi-session']}_{key}") for key in (1, 2, 3))
    session.decide(first, "retake")
    store.put(first.record.model_copy(update={"take": 1}))
    replace(session, seconds=10).decide(store.get(first.record.id), "accept")
    session.decide(session.edit(second, {"span": {"quote": "I paid $25"}}), "accept")
    session.undo(session.decide(third, "reject", "dull"))
    found = review_figures(store)["sessions"]
    assert found["accepted_by"] == {"person": 0, "model": 2, "check": 1}
    assert [found[name] for name in ("reviewed", "kept", "edit_rate", "seconds_per_item")] == [3, 2, 0.5, 8]
    assert review_figures(store, only={second.record.id})["sessions"]["reviewed"] == 1
