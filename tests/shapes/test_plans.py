"""What code plans for each shape, worded by the scripted model."""

import asyncio
import re
from collections import Counter
from functools import cache

import pytest
from dateutil.relativedelta import relativedelta

from longmemgen.corpus.lives import QuestionSlot
from longmemgen.corpus.ontology import Attribute, Ontology
from longmemgen.corpus.records import Background, Rejected
from longmemgen.generate.blueprints import plan_alone
from longmemgen.generate.schedule import Schedule
from longmemgen.generate.settings import Settings
from longmemgen.generate.tables import TableJob
from longmemgen.llm.model import Model
from longmemgen.llm.prompts import Prompts
from longmemgen.shapes import SHAPES
from longmemgen.shapes.derive import (
    NotDerivable,
    derive,
    evidence_keys,
    gold_answer,
    near_misses,
    typed_answer,
)
from tests.support.generation import QUESTIONS
from tests.support.writer import ScriptedBackend

PLANNED = [name for name, shape in SHAPES.items() if shape.subjects and shape.family == "classic"]
ABSTAINING = [f"absent:{name}" for name in PLANNED if SHAPES[name].abstains]
SETTINGS, PROMPTS = Settings(takes=1), Prompts.load()
SCHEDULE = Schedule(Ontology.load(), QUESTIONS, "test")


@cache
def drafts(shape, count=24):
    def draft(serial):
        plan = plan_alone(QuestionSlot(stem=f"q{serial}", shape=shape, serial=serial), SCHEDULE, SETTINGS)
        background = Background(id="b", attribute="Life/day", text=f"I am number {serial}.")
        job = TableJob(plan.questions[0].id, "", SETTINGS, plan, Attribute("Life/day", "days"), background)
        [result] = asyncio.run(job.run(Model(ScriptedBackend(), PROMPTS)))
        return result

    results = [draft(serial) for serial in range(count)]
    assert [each.flags for each in results if isinstance(each, Rejected)] == []
    return [each.record for each in results]


def evidence(question):
    keys = evidence_keys(question.derivation, question.facts, question.asked)
    return [fact for fact in question.facts if fact.key in keys]


@pytest.mark.parametrize("shape", PLANNED)
def test_the_evidence_alone_gives_the_gold_and_near_misses_do_not_change_it(shape):
    for question in drafts(shape):
        assert derive(question.derivation, evidence(question), question.asked) == gold_answer(question)
        assert near_misses(question)
        first, last = SETTINGS.period
        assert all(first <= fact.told < question.asked <= last for fact in question.facts)


@pytest.mark.parametrize("shape", PLANNED)
def test_no_constant_answers_a_fifth_and_two_way_shapes_are_balanced(shape):
    golds = [typed_answer(each.derivation, each.facts, each.asked) for each in drafts(shape)]
    guesses = Counter(
        re.sub(r" \w+s$", "", gold.text) if gold.form == "amount" else gold.text
        for gold in golds
        if gold.form != "withheld"
    )
    if golds[0].form == "choice":
        first_named = Counter(
            gold.text == each.derivation.where.things[0]
            for gold, each in zip(golds, drafts(shape), strict=True)
            if shape == "first_of_two"
        )
        assert sorted((first_named or guesses).values()) == [12, 12]
        assert all(
            derive(each.twin.derivation, each.facts, each.asked) != gold_answer(each)
            for each in drafts(shape)
        )
    else:
        assert max(guesses.values(), default=0) <= len(golds) / 5


@pytest.mark.parametrize("shape", ABSTAINING)
def test_any_shape_that_asks_for_a_fact_has_an_abstention(shape):
    for question in drafts(shape, 2):
        assert (question.public_id[-4:], question.type) == ("_abs", SHAPES[question.derivation.like].type)
        assert question.derivation.premise in gold_answer(question)


def test_the_order_of_telling_says_nothing_of_the_order_of_events():
    agree = [
        (one.told < other.told) == (one.happened < other.happened)
        for question in drafts("order", 60)
        for one, other in zip(evidence(question), evidence(question)[1:], strict=False)
    ]
    assert 0.4 < sum(agree) / len(agree) < 0.6


def test_taking_the_newest_mention_or_counting_the_mentions_fails():
    assert not any(
        max(each.facts, key=lambda fact: fact.told).value == gold_answer(each) for each in drafts("latest")
    )
    assert not any(str(len(each.facts)) == gold_answer(each) for each in drafts("count"))


def test_the_earliest_value_is_told_without_delay_and_later_ones_may_be_told_late():
    lags = [
        [(fact.told - fact.happened).days for fact in sorted(evidence(each), key=lambda fact: fact.happened)]
        for each in drafts("change_count")
    ]
    assert max(first for first, *_ in lags) < 40 < max(map(max, lags))


def test_a_session_may_tell_several_facts_and_a_question_may_have_more_than_six():
    assert any(len({fact.session for fact in each.facts}) < len(each.facts) for each in drafts("count"))
    assert max(len(evidence(each)) for each in drafts("count")) == 9


def some(shape, wanted):
    found = [each for each in drafts(shape) if wanted(each.derivation)]
    assert 0 < len(found) < len(drafts(shape))
    return found


def test_another_persons_value_is_their_last_and_not_the_users():
    for each in some("latest", lambda query: query.where.owner != "me"):
        _, new = sorted((fact for fact in each.facts if fact.owner != "me"), key=lambda fact: fact.happened)
        assert gold_answer(each) == new.value


def test_what_is_owned_now_leaves_out_what_is_anothers_or_only_wished_for():
    owned = [each for each in drafts("batches") if not any(fact.happened for fact in each.facts)]
    assert {int(gold_answer(each)) for each in owned} == {2, 3, 4, 5, 6}
    assert all(int(gold_answer(each)) == len(each.facts) - 2 for each in owned)


def test_an_order_may_be_of_events_that_the_question_does_not_name():
    for each in some("order", lambda query: not query.where.things):
        own = [fact for fact in each.facts if (fact.owner, fact.status) == ("me", "done")]
        names = [fact.name for fact in sorted(own, key=lambda fact: fact.happened)]
        assert gold_answer(each) == ", then ".join(names)
        assert not any(name in each.text for name in names)


def test_a_short_list_may_be_asked_for_whole():
    for each in some("nth_item", lambda query: query.nth is None):
        gold = typed_answer(each.derivation, each.facts, each.asked)
        assert (gold.form, gold.text) == ("list", each.facts[0].value) and 3 <= len(gold.parts) <= 5


def test_a_start_may_be_told_as_a_length_so_far():
    for each in some("duration", lambda query: len(query.marks) == 1):
        event, running, _ = each.facts
        (so_far, unit), (by_then, _) = running.value.split(), gold_answer(each).split()
        assert so_far != by_then
        assert event.happened + relativedelta(**{unit: int(so_far) - int(by_then)}) == running.told
        with pytest.raises(NotDerivable, match="whole number of days"):
            derive(each.derivation.model_copy(update={"unit": "days"}), each.facts, each.asked)
