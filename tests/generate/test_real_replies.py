import asyncio
from datetime import date
from pathlib import Path

import pytest
import yaml
from longmemgen.generate.selfchat import tidy

from longmemgen.corpus.ontology import Attribute
from longmemgen.corpus.records import Background, Session, Turn
from longmemgen.generate.blueprints import Blueprint
from longmemgen.generate.checks import check_session
from longmemgen.generate.questions import propose_question
from longmemgen.llm.model import Model
from longmemgen.llm.prompts import Prompts
from longmemgen.shapes.derive import gold_answer
from longmemgen.text.values import without_dates
from tests.support.writer import ScriptedBackend

REPLIES = yaml.safe_load(Path(__file__).with_name("real_replies.yaml").read_text(encoding="utf-8"))
DATED = {"unit": "weeks", "asked": date(2023, 5, 15), "days": ((date(2023, 5, 1), date(2023, 5, 2)),)}


def drafted(blueprint, *replies):
    replies = iter(replies)
    model = Model(ScriptedBackend(lambda _: next(replies)), Prompts.load())
    background = Background(id="b", attribute="Life/day", text="I live in Leeds.")
    return asyncio.run(propose_question("q", blueprint, Attribute("Life/day", "days"), background, model))


@pytest.mark.parametrize("case", REPLIES["drafts"])
def test_a_real_draft_gives_its_answer_or_its_flags(case):
    dates = DATED if case["shape"][0] == "temporal-reasoning" else {}
    result = drafted(Blueprint(*case["shape"], **dates), case["reply"])
    if "flags" in case:
        assert [flag.code for flag in result.flags] == case["flags"]
    else:
        assert gold_answer(result) == case["answer"]


def test_a_false_premise_must_replace_words_of_the_question():
    blueprint, draft = Blueprint("single-session-user", "lookup", 1, True), REPLIES["drafts"][0]["reply"]
    assert drafted(blueprint, draft, '{"old":"Coffee","new":"bagel"}').text == "Where do I get my free bagel?"
    [flag] = drafted(blueprint, draft, '{"old":"The Coffee Lab","new":"Starbucks"}').flags
    assert flag.code == "premise-missing"


@pytest.mark.parametrize(
    ("source", "case"),
    [
        *(("simulated", each) for each in REPLIES["user_turns"]),
        *(("tasks", each) for each in REPLIES["requests"]),
    ],
)
def test_a_real_turn_is_tidied_or_flagged(source, case):
    session = Session(id="s", source=source, turns=[Turn(role="user", content=tidy(case["reply"]))])
    assert [flag.code for flag in check_session(session, None)] == case.get("flags", [])
    assert session.turns[0].content.startswith(case.get("starts", ""))


def test_a_date_stays_where_the_sentence_needs_it():
    assert without_dates("I bought boots in January.", "boots") == "I bought boots."
    assert (
        without_dates("I bought boots in January's sales.", "boots") == "I bought boots in January's sales."
    )
