import json

import pytest

from longmemgen.corpus.ready import cases
from longmemgen.generate.plan import Order
from longmemgen.shapes.derive import gold_answer
from tests.generate.test_plan import decide, pending
from tests.support.lives import generate, new_workspace
from tests.support.writer import write


def verified(tmp_path, checker, kind="multi-session"):
    """One question, taken through the first gate, and what `checker(question, chats)` makes of it."""
    workspace = new_workspace(tmp_path, f'sessions = "whole"\nshares = {{ "{kind}" = 1 }}')
    order = Order(1, 0, seed=0)
    generate(workspace, order)
    decide(workspace, pending)
    with workspace.store() as store:
        question = next(store.questions()).record
    shown = []

    def reply(body):
        if body["prompt"] != "verify/answer":
            return write(body)
        shown.append(body["messages"][-1]["content"])
        return json.dumps({"answer": checker(question, shown[-1])})

    generate(workspace, order, reply)
    with workspace.store() as store:
        return next(cases(store)), shown


def careful(question, chats):
    return gold_answer(question) if all(fact.name in chats for fact in question.facts) else None


def test_a_question_passes_if_the_checker_needs_its_sessions_and_never_sees_the_key(tmp_path):
    case, shown = verified(tmp_path, careful)
    assert (case.verified, case.verification.guessed, case.verification.spare) == (True, False, ())
    assert (
        shown[0].count("## Chat")
        == len(case.evidence)
        > shown[2].count("## Chat")
        > shown[1].count("## Chat")
        == 0
    )
    assert not any(item.flags for item in case.evidence)


@pytest.mark.parametrize(
    ("checker", "why"),
    [
        (lambda question, chats: "99", "the checker answered: 99"),
        (lambda question, chats: gold_answer(question), "right with no history"),
        (lambda question, chats: gold_answer(question) if "## Chat" in chats else None, "right without fact"),
    ],
)
def test_each_failure_is_put_before_the_reviewer_of_the_sessions(tmp_path, checker, why):
    case, _ = verified(tmp_path, checker)
    assert not case.verified
    assert all(why in item.flags[-1].message for item in case.evidence)


def test_an_abstention_is_only_checked_with_its_sessions(tmp_path):
    case, shown = verified(tmp_path, lambda question, chats: None, "abstention")
    assert (case.verified, case.verification.guessed, len(shown)) == (True, None, 1)


def test_auto_review_replaces_what_the_checker_cannot_answer(tmp_path):
    def reply(body):
        unfair = body["prompt"] == "verify/answer" and "how many there are" in body["messages"][-1]["content"]
        return '{"answer": "99"}' if unfair else write(body)

    workspace = new_workspace(tmp_path)
    summary, _ = generate(workspace, Order(6, 0, review="auto", seed=0), reply)
    with workspace.store() as store:
        found = {case.question.record.shape: (case.ready, case.verified) for case in cases(store)}
    assert (
        summary.ready == 6 and found.pop("count") == (False, False) and set(found.values()) == {(True, True)}
    )


def test_a_checker_that_always_says_yes_fails_a_two_way_pair(tmp_path):
    def reply(body):
        two_way = body["prompt"] == "verify/answer" and "yes or no" in body["messages"][-1]["content"]
        return '{"answer": "Yes"}' if two_way else write(body)

    workspace = new_workspace(tmp_path, 'sessions = "whole"\nshares = { temporal-reasoning = 1 }')
    generate(workspace, Order(20, 0, review="auto", seed=0), reply)
    with workspace.store() as store:
        pairs = [case for case in cases(store) if case.question.record.twin]
    assert {gold_answer(case.question.record) for case in pairs} == {"Yes", "No"}
    assert not any(case.verification.reached or case.verification.guessed for case in pairs)
