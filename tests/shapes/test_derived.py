"""The derived shapes: whole threads, worded by the scripted model, against replays that share no code."""

import asyncio
from collections import Counter
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache
from random import Random

import pytest
from babel.dates import format_date, get_day_names

from longmemgen.corpus.lives import Life, Person, QuestionSlot
from longmemgen.corpus.ontology import Attribute
from longmemgen.corpus.records import Question, Rejected
from longmemgen.generate.blueprints import SHORTEST_SPAN, plan_table
from longmemgen.generate.settings import Settings
from longmemgen.generate.tables import TableJob
from longmemgen.llm.model import Model
from longmemgen.llm.prompts import Prompts
from longmemgen.scenario.documents import rendered
from longmemgen.shapes import SHAPES, FactTable, NotDerivable
from longmemgen.shapes.derive import derive, evidence_keys, gold_answer
from longmemgen.shapes.sketch import Calendar, Sketch
from tests.support.writer import ScriptedBackend

DERIVED = [name for name, shape in SHAPES.items() if shape.family == "derived"]
PROMPTS, END = Prompts.load(), Settings().period[1]


def table_job(name, number, language="en"):
    """Every other thread has the shortest span."""
    shape, rng = SHAPES[name], Random(f"{name} {number}")
    start = END - (SHORTEST_SPAN if number % 2 else timedelta(days=900))
    sketch = Sketch(start, END, Calendar.between(start, END, rng), rng, 101, language=language)
    serials = range(number * shape.per_thread, (number + 1) * shape.per_thread)
    plan = plan_table(
        sketch, shape.subjects[0], [QuestionSlot(stem=f"q{n}", shape=name, serial=n) for n in serials]
    )
    life = Life(id="life", person=Person(name="A", profile=f"No. {number}.", voice="-"), start=start, end=END)
    scenario = Settings().scenario.model_copy(update={"language": language})
    settings = Settings(takes=1, scenario=scenario)
    return TableJob("thread", "", settings, plan, Attribute("Life/day", "days"), None, life, "matters")


@cache
def questions(name, threads=30, language="en"):
    model = Model(ScriptedBackend(), PROMPTS)
    results = [each for n in range(threads) for each in asyncio.run(table_job(name, n, language).run(model))]
    assert [each.flags for each in results if isinstance(each, Rejected)] == []
    return [each.record for each in results if isinstance(each.record, Question)]


def doing(question, act):
    return [fact for fact in question.facts if fact.act == act]


def came_true(question):
    return {fact.refers[0] for fact in doing(question, "triggers") if fact.status == "done"}


def cascade(question, fired=None):
    fired = came_true(question) if fired is None else fired
    before = {fact.key: fact.value for fact in doing(question, "tells")}
    now = dict(before)
    for rule in doing(question, "rules"):
        if len(rule.refers) == 2 and now[rule.refers[1]] != before[rule.refers[1]]:
            now[rule.refers[0]] = before[rule.refers[1]]
        elif len(rule.refers) == 1 and rule.key in fired:
            now[rule.refers[0]] = rule.value if rule.thing else None
    [key] = [fact.key for fact in doing(question, "tells") if fact.thing in question.derivation.marks]
    return now[key] or f"It is no longer {before[key]}, and what it is now was never told."


def hop(question, day_of=lambda fact: fact.happened):
    linked, group = {}, None
    for fact in sorted(question.facts, key=day_of):
        if fact.value in question.derivation.marks:
            return linked.get(linked.get(group))
        if fact.act == "tells":
            group = fact.value
        elif fact.act == "links":
            linked[fact.thing] = fact.value
    return None


def heads(question):
    links = doing(question, "links")
    return [fact for fact in links if fact.thing in {each.value for each in links}]


def retold(question):
    held, where = {}, question.derivation.where
    for fact in sorted(question.facts, key=lambda fact: fact.told):
        if fact.act == "tells" and (not where.since or where.since <= fact.happened <= where.until):
            held[fact.key] = int(fact.value[1:])
        held.pop(fact.replaces, None)
    return f"${sum(held.values())}" if question.derivation.summed else str(len(held))


def offered(question):
    return [line[2:] for line in question.text.splitlines()[1:]]


def request(question, over=None):
    over = came_true(question) if over is None else over
    limits = {rule.value for rule in doing(question, "rules") if rule.key not in over}
    for slot in offered(question):
        weekday, hour = slot.split(",")[0], slot[-5:]
        early = any(hour < limit for limit in limits & {"10:00", "11:00"})
        if (
            weekday not in limits
            and not early
            and not any(hour > each for each in limits & {"15:00", "16:00"})
        ):
            return slot
    return None


def documents(question):
    """From the text that is pasted."""
    query, found = question.derivation, []
    for fact in doing(question, "pastes"):
        for day, label, paid in (row.split(" | ") for row in rendered(fact.document, "en").splitlines()[1:]):
            if label in query.marks:
                within = query.where.since <= datetime.strptime(day, "%b %d, %Y").date() <= query.where.until
                found += [Decimal(paid)] * within
    return f"${sum(found)}" if query.summed else str(len(found))


def share_right(name, guess):
    return sum(guess(each) == gold_answer(each) for each in questions(name)) / len(questions(name))


@pytest.mark.parametrize("name", DERIVED)
def test_the_gold_is_that_of_a_naive_replay(name):
    assert share_right(name, globals()[name]) == 1


@pytest.mark.parametrize("name", DERIVED)
def test_the_evidence_gives_the_gold_with_any_of_the_other_facts_but_not_without_a_needed_session(name):
    rng = Random(0)
    for question in questions(name):
        query, facts, gold = question.derivation, question.facts, gold_answer(question)
        keys = evidence_keys(query, facts, END)
        kept = keys | {fact.key for fact in facts if rng.random() < 0.5}
        kept |= {key for fact in facts if fact.key in kept for key in fact.refers}
        assert len(keys) > 1 and all(fact.told < END for fact in facts)
        assert derive(query, [fact for fact in facts if fact.key in kept], END) == gold
        needed = SHAPES[name].needed(FactTable(facts, query, END))
        assert needed
        for gone in needed:
            try:
                assert derive(query, [fact for fact in facts if fact.session != gone.session], END) != gold
            except NotDerivable:
                continue


@pytest.mark.parametrize("name", DERIVED)
def test_no_constant_answers_over_a_fifth_and_a_question_costs_about_four_sessions_or_fewer(name):
    own = questions(name)
    guesses = Counter(
        offered(each).index(gold_answer(each)) if name == "request" else gold_answer(each) for each in own
    )
    assert max(guesses.values()) <= len(own) / 5
    assert (
        sum(len({fact.session for fact in each.facts}) for each in own) / len(own)
        < 4.2 * SHAPES[name].per_thread
    )


def test_the_newest_mention_fails():
    def newest(question, among):
        return max(among, key=lambda fact: fact.told).value

    assert (
        share_right("cascade", lambda q: newest(q, [f for f in q.facts if f.thing in q.derivation.marks]))
        < 0.5
    )
    assert share_right("hop", lambda q: newest(q, heads(q))) < 0.3


def test_a_hop_is_not_the_last_name_before_its_event_nor_the_one_of_the_day_it_was_told():
    def last_name(question):
        [day] = [fact.happened for fact in question.facts if fact.value in question.derivation.marks]
        return max((f for f in heads(question) if f.happened < day), key=lambda f: f.happened).value

    assert share_right("hop", last_name) < 0.4
    assert share_right("hop", lambda q: hop(q, lambda fact: fact.told)) < 0.8


def test_each_of_a_hops_three_relations_changes_some_answers():
    def without_changes(question, relation):
        first = {fact.thing: fact for fact in sorted(relation, key=lambda fact: fact.happened, reverse=True)}
        kept = [fact for fact in question.facts if fact not in relation or fact in first.values()]
        return hop(question.model_copy(update={"facts": kept}))

    def bases(question):
        return [fact for fact in doing(question, "links") if fact not in heads(question)]

    for relation in (lambda q: doing(q, "tells"), bases, heads):
        assert share_right("hop", lambda q, relation=relation: without_changes(q, relation(q))) < 0.95


def test_a_stored_hop_of_two_relations_ends_at_the_second():
    for each in questions("hop"):
        second = derive(each.derivation, [fact for fact in each.facts if fact not in heads(each)], END)
        assert [second] == [fact.thing for fact in heads(each) if fact.value == gold_answer(each)]


def test_a_rule_neither_always_fires_nor_never():
    def every(question):
        return {fact.key for fact in question.facts}

    assert share_right("cascade", lambda q: cascade(q, every(q))) < 0.6
    assert share_right("cascade", lambda q: cascade(q, set())) < 0.6
    assert share_right("request", lambda q: request(q, set())) < 0.35
    assert share_right("request", lambda q: request(q, {f.refers[0] for f in doing(q, "triggers")})) == 0


def test_counting_the_mentions_fails():
    for acts in (["tells"], ["tells", "retells"], ["tells", "retells", "retracts"]):
        assert share_right("retold", lambda q, acts=acts: str(sum(f.act in acts for f in q.facts))) == 0
    assert share_right("documents", lambda q: str(len(doing(q, "pastes")))) < 0.1


def test_a_mention_of_what_was_never_told_leaves_no_gold():
    question = questions("retold")[0]
    [gone] = doing(question, "retells")[0].refers
    with pytest.raises(NotDerivable, match="never told"):
        derive(question.derivation, [fact for fact in question.facts if fact.key != gone], END)


def test_a_thread_pastes_hundreds_of_rows_in_the_scenarios_language():
    pasted = [fact.document for fact in doing(questions("documents", 1, "de")[0], "pastes")]
    assert sum(len(rendered(each, "de").splitlines()) for each in pasted) > 280
    entry = pasted[0].entries[0].model_copy(update={"amount": Decimal("1234.5")})
    text = rendered(pasted[0].model_copy(update={"entries": (entry,), "places": 2}), "de")
    assert f"{entry.day:%d.%m.%Y} | {entry.label} | 1.234,50" in text.splitlines()


def test_slots_and_limits_are_in_the_scenarios_language():
    for question in questions("request", 2, "ko"):
        days = [datetime.fromisoformat(mark) for mark in question.derivation.marks]
        assert format_date(days[0], "long", "ko") in offered(question)[0]
        assert doing(question, "rules")[0].value in get_day_names("wide", locale="ko").values()
        assert request(question) == gold_answer(question)
