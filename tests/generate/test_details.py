"""Details and joined questions: drawn from the written chats, and true of the whole history."""

import json
import shutil
from collections import Counter

import pytest

from longmemgen.corpus.ready import cases
from longmemgen.corpus.workspace import Workspace
from longmemgen.generate.order import Order
from longmemgen.shapes import SHAPES, FactTable
from longmemgen.shapes.derive import family_of, gold_answer
from tests.generate.test_lives import decide
from tests.support.lives import generate, new_workspace
from tests.support.writer import write

FAMILIES = "families = { classic = 1, detail = 2, joined = 2 }"
ORDER = Order(20, 12, 0, "auto", 0, 1)


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    workspace = new_workspace(tmp_path_factory.mktemp("life"), families=FAMILIES)
    assert generate(workspace, ORDER)[0].ready == 20
    return workspace


@pytest.fixture
def workspace(master, tmp_path):
    return Workspace(shutil.copytree(master.root, tmp_path / "copy"))


def of_family(workspace, family):
    with workspace.store() as store:
        return [case for case in cases(store) if family_of(case.question.record) == family]


def test_lives_have_the_four_families_in_their_shares_and_strangers_only_classic(run, tmp_path):
    for lives, shares in ((2, [8, 10, 10, 12]), (0, [40, 0, 0, 0])):
        generate(
            workspace := new_workspace(tmp_path / str(lives), families=""), Order(40, 6, 0, "auto", 0, lives)
        )
        found = run("status", "--json", "--workspace", workspace.root).json["families"]
        assert found == dict(zip(("classic", "detail", "derived", "joined"), shares, strict=True))


def test_details_come_from_either_side_of_any_chat_and_leave_it_unmarked(workspace):
    details = of_family(workspace, "detail")
    assert {case.question.record.type for case in details} == {
        "single-session-user",
        "single-session-assistant",
    }
    assert len({case.evidence[0].record.id for case in details}) == len(details)
    with workspace.store() as store:
        for case in details:
            [fact], stored = case.question.record.facts, store.get(case.evidence[0].record.id).record
            assert (
                gold_answer(case.question.record)
                in fact.statement
                in stored.turns[fact.quoted.span.turn].content
            )
            assert fact not in [each.fact for each in stored.tellings]


def test_no_detail_asks_again_for_what_a_joined_question_does(tmp_path):
    workspace = new_workspace(tmp_path, families="families = { detail = 4, joined = 1 }")
    assert generate(workspace, Order(15, 0, 0, "auto", 0, 1))[0].ready == 15
    quoting = (*of_family(workspace, "detail"), *of_family(workspace, "joined"))
    quotes = [fact.quoted for case in quoting for fact in case.question.record.facts if fact.quoted]
    assert len({(each.session, each.span.turn) for each in quotes}) == 15


def test_details_wait_until_reviewers_have_decided_on_the_sessions(tmp_path):
    workspace, order = (
        new_workspace(tmp_path, families="families = { detail = 1, joined = 1 }"),
        Order(6, 3, seed=0, lives=1),
    )
    summary, calls = generate(workspace, order)
    assert (calls["details/draw"], summary.problems) == (0, ()) and summary.sessions_waiting >= 6
    with workspace.store() as store:
        for item in list(store.evidence()):
            decide(store, item, "accept")
    summary, calls = generate(workspace, order)
    assert (summary.questions_waiting, calls["details/rival"], calls["verify/answer"]) == (6, 6, 0)


def test_a_joined_question_has_a_rival_chat_and_is_tried_without_its_pointer(workspace):
    joined = of_family(workspace, "joined")
    assert {case.question.record.shape for case in joined} == {"by_role", "by_event"}
    for question in (case.question.record for case in joined):
        table, shape = FactTable(question.facts, question.derivation, question.asked), SHAPES[question.shape]
        pointers, chat = shape.pointed(table)
        assert len(table.passing) >= 2 and shape.needed(table) == pointers[:1]
        [quoted] = [fact for fact in question.facts if fact.quoted]
        assert question.session_id(quoted) == question.session_id(chat) != question.session_id(pointers[0])


def test_a_question_with_a_second_answer_is_dropped_even_if_that_comes_with_a_larger_order(workspace):
    before = {case.question.record.id for case in of_family(workspace, "detail")}

    def checker(body):
        if body["prompt"] == "sessions/whole":  # the new chats come closest to an old question
            chat = json.loads(write(body))
            chat["rounds"][0]["assistant"] += " " + " ".join(
                sorted(old_cases[0].question.record.text.split()) * 3
            )
            return json.dumps(chat)
        request = body["messages"][-1]["content"]
        old = any(case.question.record.text in request for case in old_cases)
        return '{"quote": "so it is"}' if body["prompt"] == "details/rival" and old else write(body)

    old_cases = of_family(workspace, "detail")
    assert generate(workspace, Order(20, 150, 0, "auto", 0, 1), checker)[0].ready == 20
    dropped = [case.question for case in of_family(workspace, "detail") if case.question.state == "rejected"]
    assert dropped and {item.record.id for item in dropped} <= before
    assert generate(workspace, Order(20, 150, 0, "auto", 0, 1))[1] == {}


def test_a_refused_joined_question_is_drawn_again_from_the_same_chat(master, tmp_path):
    refused = []

    def once(body):
        if body["prompt"] == "details/rival" and "Known from other" in str(body["messages"]) and not refused:
            refused.append(body)
            return '{"quote": "so it is"}'
        return write(body)

    summary, calls = generate(again := new_workspace(tmp_path, families=FAMILIES), ORDER, once)
    assert refused and summary.ready == 20 and calls["lives/outline"] == 1
    assert len(of_family(again, "joined")) == len(of_family(master, "joined"))


def test_a_joined_question_that_a_reviewer_rejects_needs_no_new_chats(workspace):
    with workspace.store() as store:
        first = next(case for case in cases(store) if family_of(case.question.record) == "joined")
        decide(store, first.question, "reject")
    summary, calls = generate(workspace, ORDER)
    assert summary.ready == 20 and calls["details/draw"] == 1 and not calls["sessions/whole"]


def test_a_joined_question_that_no_rival_chat_answers_is_refused(tmp_path):
    def unrivalled(body):
        reply = write(body)
        return (
            json.dumps(json.loads(reply) | {"others": ["nowhere said"]})
            if body["prompt"] == "details/draw"
            else reply
        )

    workspace = new_workspace(tmp_path, 'sessions = "whole"\nfailures_per_item = 1', FAMILIES)
    generate(workspace, Order(5, 2, 0, "auto", 0, 1), unrivalled)
    assert of_family(workspace, "detail") and not of_family(workspace, "joined")


def test_a_quote_that_is_not_in_the_turn_is_refused(tmp_path):
    def inventing(body):
        made_up = {"question": "What was it?", "quote": "Bake at 200 degrees.", "value": "200"}
        return json.dumps(made_up) if body["prompt"] == "details/draw" else write(body)

    workspace = new_workspace(tmp_path, families="families = { detail = 1 }")
    summary, _ = generate(workspace, Order(2, 3, 0, "auto", 0, 1), inventing)
    with workspace.store() as store:
        assert {reject.flags[0].code for reject, _ in store.rejects()} == {"quote-missing"}
    assert summary.ready == 0 and "0 of 2 detail" in summary.problems[0]


def test_an_edit_of_the_session_returns_the_question_to_review_and_undoing_it_restores_it(run, workspace):
    case = of_family(workspace, "detail")[0]
    name, session, turn = (
        case.question.record.id,
        case.evidence[0].record,
        case.question.record.facts[0].quoted.span.turn,
    )

    def review(*words):
        result = run("review", *words, "--workspace", workspace.root)
        with workspace.store() as store:
            return result.code, store.get(name).state, [flag.code for flag in store.get(name).flags]

    assert review("edit", session.id, "--turn", f"{turn}=Well. {session.turns[turn].content}") == (
        0,
        "pending",
        [],
    )
    assert review("undo", session.id) == (0, "accepted", [])
    reworded = session.turns[turn].content.replace(case.question.record.facts[0].statement, "other things")
    assert review("edit", session.id, "--turn", f"{turn}={reworded}") == (0, "pending", ["quote-missing"])
    assert review("accept", name, "--despite-flags")[:2] == (2, "pending")


@pytest.mark.parametrize(
    "flags", [("--preset", "oracle"), ("--sessions", 30), ("--shared",), ("--shared", "--blind")]
)
def test_builds_label_the_quote_and_pass_the_audit(run, workspace, tmp_path, flags):
    out, more = (
        tmp_path / "out.jsonl",
        ("--mix", "simulated=100", "--screen", "words", "--workspace", workspace.root),
    )
    assert run("build", *flags, *more, "--out", out).code == 0
    blind = "--blind" in flags
    audit = run("audit", out, "--json", *(("--key", f"{out}.key.json") if blind else ())).json
    assert not audit["errors"]
    entries = json.loads(out.with_name(f"{out.name}.{'key' if blind else 'facts'}.json").read_text())[
        "questions"
    ]
    facts = [entry["facts"] if blind else entry for entry in entries.values()]
    assert Counter(each["family"] for each in facts) == {"classic": 4, "detail": 8, "joined": 8}
    assert all(one["span"] for each in facts for one in each["facts"])


def test_a_joined_question_quotes_the_reply_that_was_told_to_settle_the_like_chats_request(tmp_path):
    told = []

    def noting(body):
        told.append("This reply settles what is asked" in body["messages"][-1]["content"])
        return write(body)

    generate(workspace := new_workspace(tmp_path, families=FAMILIES), ORDER, noting)
    chats = set()
    for case in of_family(workspace, "joined"):
        question, sessions = case.question.record, {item.record.id: item.record for item in case.evidence}
        [quoted] = [fact for fact in question.facts if fact.quoted]
        assert quoted.quoted.span.turn == sessions[question.session_id(quoted)].span.turn + 1
        chats |= {fact.key for fact in question.facts if fact.act == "tells"}
    assert sum(told) == len(chats) > 0
