import io
import json
import re
import sqlite3
import sys
from pathlib import Path

import pytest

from longmemgen.corpus.records import Flag
from tests.support.review import add_imported


def queued(review, *args):
    found = review("list", "--json", *args).json
    return [row["id"] for rows in found.values() for row in rows]


def shown(review, item_id):
    return review("show", item_id, "--json").json


def test_accepting_a_question_and_its_sessions_makes_it_ready(review, ids, ready):
    question = ids["knowledge-update"]
    review("accept", question, f"answer_{question}_1")
    assert question not in ready()
    review("accept", f"answer_{question}_2")
    assert question in ready()
    assert not [each for each in queued(review) if question in each]


def test_a_decision_records_who_and_what_made_it(review, ids):
    question = ids["multi-session"]
    review("reject", question, "--reason", "vague", "--reviewer", "r1", "--reviewer-kind", "model")
    (decision,) = shown(review, question)["decisions"]
    assert (decision["reviewer"], decision["reason"]) == ({"name": "r1", "kind": "model"}, "vague")


def test_one_bad_id_among_several_changes_nothing(review, ids, store):
    assert "nope" in review("accept", ids["multi-session"], "nope", code=2).err
    assert store.get(ids["multi-session"]).state == "pending"


def test_undo_goes_back_one_step_at_a_time_and_the_log_only_grows(review, ids, store):
    question = ids["single-session-user"]
    before = store.get(question)
    review("edit", question, "--text", "What did I name it?")
    review("reject", question, "--reason", "vague")
    review("undo", question)
    assert (store.get(question).state, store.get(question).edited) == ("pending", True)
    review("undo", question)
    assert store.get(question) == before
    assert "no decision to undo" in review("undo", question, code=2).err
    assert len(store.decisions(question)) == 4
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        store.db.execute("DELETE FROM decisions")


def test_content_that_is_written_again_is_reviewed_again(review, ids, store):
    question = ids["single-session-user"]
    review("accept", question)
    store.put(store.get(question).record.model_copy(update={"text": "What did I name it?"}))
    assert question in queued(review)


def test_queues_leave_out_filler_and_sessions_that_no_longer_matter(review, ids, store):
    total, update = ids["multi-session"], ids["knowledge-update"]
    review("reject", update, "--reason", "vague")
    review("edit", total, "--fact", "1.value=$41", "--remove-fact", "3")
    listed = queued(review, "--queue", "sessions")
    assert [each for each in listed if total in each or update in each] == [f"answer_{total}_2"]
    filler = next(store.filler()).record.id
    assert filler not in queued(review, "--state", "all")
    assert "[0] user" in review("show", filler).out
    review("reject", filler, "--reason", "dull")
    assert store.get(filler).state == "rejected"


def test_editing_facts_recomputes_the_answer(review, ids):
    question = ids["multi-session"]
    added = ("--fact", "4.statement=I paid $5 for a bell.", "--fact", "4.value=$5")
    review("edit", question, *added, "--remove-fact", "3")
    assert shown(review, question)["answer"] == "$70"
    review("edit", question, "--answer", "About seventy dollars")
    assert shown(review, question)["derived"] is False
    review("edit", question, "--answer", "")
    assert shown(review, question)["answer"] == "$70"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--fact", "1.value=a lot"], "not a number"),
        (["--fact", "1.colour=red"], "not understood"),
        (["--fact", "1.happened=03/04/2023"], "day-first or month-first"),
        (["--remove-fact", "9"], "no fact"),
        (["--text", " "], "text"),
        (["--turn", "0=Hello"], "has no turn"),
        (["--abstain", ""], "premise"),
    ],
)
def test_a_bad_edit_names_its_cause_and_saves_nothing(review, ids, store, flags, cause):
    assert cause in review("edit", ids["multi-session"], *flags, code=2).err
    assert store.decisions(ids["multi-session"]) == []


def test_editing_a_question_reruns_its_checks_and_those_of_its_sessions(review, ids, store):
    question = store.get(ids["single-session-user"]).record
    session, value = f"answer_{question.id}_1", question.facts[0].value
    reading = Flag(code="extra-fact", message="A model found another name.")
    store.set_flags(session, [reading])
    review("edit", question.id, "--text", f"What is my {value} called?", "--abstain", value)
    assert "premise-stated" in [flag.code for flag in store.get(question.id).flags]
    assert [flag.code for flag in store.get(session).flags] == ["premise-stated", "extra-fact"]
    review("undo", f"{question.id}_abs")
    assert (store.get(question.id).flags, store.get(session).flags) == ((), (reading,))


def test_a_session_is_accepted_only_once_it_is_labelled(review, ids, store):
    session = f"answer_{ids['single-session-user']}_1"
    review("edit", session, "--turn", "2=I gave it a name.\nIt suits it.")
    assert "no turn is labelled" in review("accept", session, code=2).err
    assert "No turn holds" in review("edit", session, "--quote", "Rex", code=2).err
    review("edit", session, "--quote", "a NAME. it suits", "--accept", "--despite-flags")
    record = store.get(session).record
    assert record.span.quote == "a name.\nIt suits"
    assert [turn.has_answer for turn in record.turns] == [False, False, True, False]


def test_an_edit_binds_a_session_to_its_changed_fact(review, ids, ready):
    question = ids["single-session-user"]
    session = f"answer_{question}_1"
    review("accept", question, session)
    changed = review("edit", question, "--fact", "1.statement=I call it Rex.", "--fact", "1.value=Rex")
    assert "No session states fact 1" in changed.out
    assert "its fact has changed" in review("accept", session, code=2).err
    assert question not in ready()
    review("edit", session, "--turn", "0=Hello. I call it Rex.")
    assert question in ready()
    assert shown(review, session)["record"]["span"] == {"turn": 0, "quote": "I call it Rex."}


def test_a_label_follows_its_words_when_earlier_turns_go(review, ids, store, tmp_path):
    session = store.get(f"answer_{ids['single-session-user']}_1").record
    review("edit", session.id, "--quote", "is called")
    turns = [turn.model_dump(exclude={"has_answer"}) for turn in session.turns[2:]]
    (tmp_path / "edit.json").write_text(json.dumps({"turns": turns}))
    review("edit", session.id, "--from", tmp_path / "edit.json")
    assert shown(review, session.id)["record"]["span"] == {"turn": 0, "quote": "is called"}


def test_retake_keeps_the_hint_and_is_for_generated_sessions(review, ids, store):
    session = f"answer_{ids['single-session-user']}_1"
    review("retake", session, "--hint", "Say it later")
    assert (store.get(session).state, store.decisions(session)[-1].reason) == ("retake", "Say it later")
    review("retake", ids["single-session-user"], code=2)
    review("retake", "answer_tank_1", code=2)


def test_corrections_keep_an_imported_question_in_builds(review, store, ready):
    review("edit", "tank", "--answer", "30 gallons")
    review("edit", "answer_tank_1", "--turn", "0=Which plants suit a 30-gallon tank?")
    assert "tank" in ready()
    assert [turn.has_answer for turn in store.get("tank/answer_tank_1").record.turns] == [True, False, True]
    review("undo", "tank")
    assert "tank" in ready()
    assert shown(review, "tank")["answer"] == "20 gallons"
    assert "Builds leave it out" in review("reject", "tank", "--reason", "wrong").out
    assert "tank" not in ready()


def test_an_abstention_gets_its_answer_and_id_but_never_one_that_is_taken(review, store):
    review("edit", "tank", "--text", "How big is my pond?", "--abstain", "a pond")
    item = shown(review, "tank_abs")
    assert (item["id"], item["kind"]) == ("tank", "abstention")
    assert "never mentioned a pond" in item["answer"]
    review("undo", "tank")
    add_imported(store, "tank_abs")
    assert "tank_abs, which exists" in review("edit", "tank", "--abstain", "a pond", code=2).err
    assert "tank_abs/answer_tank_1" in review("show", "answer_tank_1", code=2).err


def test_what_show_prints_can_be_changed_and_piped_back(review, monkeypatch):
    item = shown(review, "tank")
    item["record"]["type"] = "knowledge-update"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(item).encode())))
    review("edit", "tank", "--from", "-")
    assert shown(review, "tank")["type"] == "knowledge-update"


def test_text_from_an_editor_is_saved_or_else_kept(review, monkeypatch, tmp_path):
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("EDITOR", "sed -i.old s/fish/reef/")
    review("edit", "tank")
    assert shown(review, "tank")["question"] == "How big is my reef tank?"
    monkeypatch.setenv("EDITOR", "sed -i.old s/single-session-user/riddle/")
    kept = re.search(r"kept in (\S+);", review("edit", "tank", code=2).err)[1]
    assert "riddle" in Path(kept).read_text()


def test_text_cannot_drive_the_terminal(review):
    review("edit", "tank", "--text", "\x1b[2J[bold]How big?")
    for printed in (review("show", "tank").out, review("list", "--state", "all").out):
        assert "\\x1b[2J[bold]How big?" in printed
