import asyncio
import json
import re
from collections import Counter, defaultdict
from datetime import timedelta
from decimal import Decimal
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longmemgen.corpus.decisions import Decision, Reviewer
from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.ready import cases, life_sessions
from longmemgen.flows.pipeline import STAGES
from longmemgen.generate.life_table import after_decision
from longmemgen.generate.order import Order
from longmemgen.generate.plan import Planner
from longmemgen.llm.model import Model
from longmemgen.llm.prompts import Prompts
from longmemgen.shapes import SHAPES
from longmemgen.shapes.derive import derive, evidence_keys, gold_answer
from tests.support.lives import generate, make_life, new_workspace
from tests.support.writer import ScriptedBackend, with_strays, write

PERSON = Reviewer(name="tester", kind="person")


def order(questions=20, fillers=4, review="auto", **more):
    return Order(questions, fillers, 0, review, 0, **{"lives": 1} | more)


def decide(store, item, action, record=None):
    body = {"body": record.model_dump_json(), "body_hash": record.content_hash()} if record else {}
    after = store.decide(
        Decision(item_id=item.record.id, content_hash=item.hash, action=action, reviewer=PERSON, **body)
    )
    return after_decision(store, item, after)


def contents(workspace):
    with workspace.store() as store:
        return set(store.db.execute("SELECT id, hash, state FROM items"))


def told_before(store, question):
    """Read off the sessions that a history would hold, and not off the table."""
    sessions = [
        item.record for item in life_sessions(store, question.life).values() if item.state == "accepted"
    ]
    return [each.fact for session in sessions if session.day <= question.asked for each in session.tellings]


def naive(question, facts):
    """The commonest shapes, worked out with none of the product's code. None for the others."""
    query, where = question.derivation, question.derivation.where
    replaced = {fact.replaces for fact in facts}
    rows = [
        fact
        for fact in facts
        if (fact.kind, fact.owner, fact.status, fact.act) == (where.kind, where.owner, where.status, "tells")
        and fact.key not in replaced
        and (not where.since or where.since <= (fact.happened or fact.told) <= where.until)
        and (not where.things or (fact.thing or fact.value) in where.things)
    ]
    rows.sort(key=lambda fact: fact.happened or fact.told)

    def dollars(fact):
        return Decimal(fact.value[1:].replace(",", ""))

    ways = {
        "count": lambda: str(len(rows)),
        "sum": lambda: f"${sum(map(dollars, rows)):,}",
        "largest": lambda: max(rows, key=dollars).thing,
        "smallest": lambda: min(rows, key=dollars).thing,
        "latest": lambda: rows[-1].value,
        "previous": lambda: rows[-2].value,
        "change_count": lambda: str(len(rows) - 1),
        "as_of": lambda: [fact for fact in rows if fact.happened <= query.day][-1].value,
        "order": lambda: ", then ".join(fact.thing or fact.value for fact in rows) if rows[2:] else None,
        "lookup": lambda: rows[0].value,
    }
    return ways.get(query.operation, lambda: None)()


@settings(max_examples=4)
@given(seed=st.integers(0, 999))
def test_all_gold_is_that_of_everything_told_before_the_question_whatever_reviewers_reject(
    tmp_path_factory, seed
):
    workspace, rng = make_life(tmp_path_factory.mktemp("life"), 60, 0, 0, seed=seed), Random(seed)
    with workspace.store(durable=False) as store:
        for item in rng.sample(list(store.evidence()), 6):
            decide(store, item, "reject")
        derivable = [item.record for item in store.questions() if not item.flags]
        assert len(derivable) > 40
        for question in derivable:
            facts = told_before(store, question)
            assert derive(question.derivation, facts, question.asked) == gold_answer(question)
            assert naive(question, facts) in (None, gold_answer(question))


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    workspace = make_life(tmp_path_factory.mktemp("large"), 135, 5, 0, partner="friend")
    with workspace.store() as store:
        return (
            next(store.lives()).record,
            [case.question.record for case in cases(store) if case.ready],
            list(store.evidence()),
        )


def test_a_life_has_every_shape_and_aggregates_over_dozens_of_facts(large):
    life, questions, sessions = large
    assert {each.shape for each in questions} == {
        name for name, shape in SHAPES.items() if shape.family == "classic"
    }
    assert max(len(evidence_keys(each.derivation, each.facts, each.asked)) for each in questions) > 12
    assert all(life.start <= item.record.day < life.end for item in sessions)
    assert any(event.cause is not None for event in life.events)


def test_most_questions_come_at_the_end_and_some_twice_with_different_answers(large):
    life, questions, _ = large
    days = Counter(each.asked for each in questions)
    assert days[life.end] > 0.8 * len(questions) and len(days) >= 4
    twice = [text for text, times in Counter(each.text for each in questions).items() if times == 2]
    assert twice
    for text in twice:
        assert len({gold_answer(each) for each in questions if each.text == text}) == 2


@pytest.fixture
def small(tmp_path):
    return make_life(tmp_path, 20, 4, 0)


def test_rejecting_a_session_changes_a_count_and_sends_it_back_and_undoing_restores_it(small):
    with small.store() as store:
        case = next(case for case in cases(store) if case.question.record.shape == "count")
        question = case.question.record
        counted = evidence_keys(question.derivation, question.facts, question.asked)
        session = next(
            item for item in case.evidence if {each.fact.key for each in item.record.tellings} & counted
        )
        assert question.id in decide(store, session, "reject")
        now = store.get(question.id)
        assert now.state == "pending" and int(gold_answer(now.record)) < int(gold_answer(question))
        decide(store, store.get(session.record.id), "accept")
        assert (store.get(question.id).hash, store.get(question.id).state) == (case.question.hash, "accepted")


def test_editing_a_fact_reaches_the_other_questions_on_it_and_its_session_is_written_again(small):
    with small.store() as store:
        items = list(store.questions())
        uses = Counter(
            fact for item in items for fact in item.record.facts if fact.happened and fact.owner == "me"
        )
        fact = uses.most_common(1)[0][0]
        edited, *others = [item for item in items if fact in item.record.facts]
        moved = fact.model_copy(update={"happened": fact.happened - timedelta(days=400)})
        record = edited.record.model_copy(
            update={"facts": tuple(moved if f == fact else f for f in edited.record.facts)}
        )
        assert others and {item.record.id for item in others} <= set(decide(store, edited, "accept", record))
        assert all(fact not in store.get(item.record.id).record.facts for item in others)
        assert edited.record.session_id(fact) not in life_sessions(store, record.life)
    assert generate(small, order())[0].ready >= 20
    with small.store() as store:
        assert moved in [each.fact for each in store.get(edited.record.session_id(fact)).record.tellings]


def test_a_larger_order_extends_a_life_and_leaves_the_rest_alone(small):
    before = contents(small)
    summary, calls = generate(small, order(30, 6))
    assert (summary.ready, summary.fillers, calls["lives/person"]) == (30, 6, 0)
    assert before < contents(small)
    assert generate(small, order(30, 6))[1] == {}


def test_a_life_stops_at_both_gates(tmp_path):
    workspace, wanted = new_workspace(tmp_path), order(8, 2, "human")
    summary, calls = generate(workspace, wanted)
    assert (summary.questions_waiting, summary.sessions_waiting, calls["verify/answer"]) == (8, 0, 0)
    for pending in ("questions", "evidence"):
        with workspace.store() as store:
            for item in list(getattr(store, pending)()):
                decide(store, item, "accept")
        summary, _ = generate(workspace, wanted)
        assert bool(summary.sessions_waiting) == (pending == "questions")
    assert (summary.ready, summary.problems) == (8, ())


def strays(body):
    if body["prompt"] == "sessions/read" and Random(str(body["messages"])).random() < 0.35:
        return with_strays(body, {"quote": "I also ran a marathon", "subject": "runs"})
    return write(body)


def test_a_session_with_a_stray_fact_is_written_again_or_dropped_and_kills_change_nothing(tmp_path):
    clean, rough = new_workspace(tmp_path / "clean"), new_workspace(tmp_path / "rough")
    summary, _ = generate(clean, order(lives=2), strays)
    assert (summary.ready, summary.fillers, summary.problems) == (20, 4, ())
    with clean.store() as store:
        flagged = {item.state for item in store.evidence() if item.flags}
        assert flagged == {"rejected"} and any(
            item.record.take and not item.flags for item in store.evidence()
        )
    for stop in (1, 7, 40, 60, 25, 11, None):
        generate(rough, order(lives=2), strays, Random(stop), stop)
    assert contents(rough) == contents(clean)


def test_a_life_whose_call_never_returns_holds_up_no_other(tmp_path):
    workspace, model = new_workspace(tmp_path), Model(ScriptedBackend(), Prompts.load())
    with workspace.store(durable=False) as store:
        planner = Planner(STAGES, workspace, store, order(12, 0, lives=3))
        planner.take()
        while due := planner.take():
            planner.finish(due[1], asyncio.run(due[1].run(model)))
        assert sum(case.ready for case in cases(store)) == 8


def test_too_many_questions_for_the_lives_are_refused(tmp_path):
    with pytest.raises(BadInput, match="at most 300 questions"):
        generate(new_workspace(tmp_path), order(301))


def test_the_people_of_an_outline_reach_their_thread_and_are_taken_in_the_next_chapter(tmp_path):
    asked = defaultdict(list)

    def naming(body):
        asked[body["prompt"]].append(request := body["messages"][-1]["content"])
        if body["prompt"] != "lives/outline":
            return write(body)
        reply, slots = json.loads(write(body)), re.findall(r"(?m)^\d+\..*", request.split("Slots:")[1])
        for subject, slot in zip(reply["subjects"], slots, strict=True):
            subject["people"] = ["Ama", "Bo", "Cy"] if "New people: 3." in slot else []
        return json.dumps(reply)

    workspace = new_workspace(tmp_path, families="families = { joined = 1 }")
    for size in (2, 9):
        generate(workspace, order(size), naming)
    assert "these names: Ama, Bo, Cy." in "".join(asked["facts/thread"])
    assert ["(Ama, Bo, Cy)" in each for each in asked["lives/outline"]] == [False, True]


def test_a_chat_is_warned_off_the_subject_that_its_task_comes_near_however_many_there_are(tmp_path):
    subjects, chats = [], []

    def straying(body):
        reply = write(body)
        if body["prompt"] == "lives/outline":
            subjects.extend(each["subject"] for each in json.loads(reply)["subjects"])
        elif body["prompt"] == "lives/agenda":
            return json.dumps({"tasks": [f"Ask about {subjects[-1]}." for _ in json.loads(reply)["tasks"]]})
        elif body["prompt"] == "sessions/whole":
            chats.append(re.search(r"value or count of: .*", body["messages"][-1]["content"])[0])
        return reply

    generate(new_workspace(tmp_path), order(40), straying)
    assert len(subjects) > 15 and all(subjects[-1] in each for each in chats)
