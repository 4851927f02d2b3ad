"""Seed questions: the model words the facts and the question, and code dates, derives and checks them."""

import re
from functools import cache
from typing import Annotated, cast

from pydantic import BaseModel, Field, create_model

from longmemgen.corpus.hashing import seed_from
from longmemgen.corpus.ontology import Attribute
from longmemgen.corpus.records import Background, Derivation, Fact, Flag, Question, Rejected, Text
from longmemgen.generate.blueprints import Blueprint
from longmemgen.generate.question_checks import check_question
from longmemgen.llm.model import Ask, BadReply, Model
from longmemgen.shapes import SHAPES
from longmemgen.text.values import as_stated, without_dates

ABSTENTION_PROMPT = "questions/abstention"


class _FactDraft(BaseModel):
    # A model that has settled on the value writes a statement that holds it; the reverse often fails.
    value: Text
    statement: Text


class _Draft(BaseModel):
    facts: list[_FactDraft]


class _QuestionDraft(_Draft):
    question: Text


class _PremiseDraft(BaseModel):
    old: Text
    new: Text


async def propose_question(
    question_id: str, blueprint: Blueprint, attribute: Attribute, background: Background, model: Model
) -> Question | Rejected:
    try:
        ask = _ask(question_id, blueprint, attribute, background)
        draft = cast(_QuestionDraft, await model.ask(ask, _sized(_QuestionDraft, blueprint.size)))
        question = Question(
            id=question_id,
            type=blueprint.type,
            text=draft.question,
            attribute=attribute.path,
            background_id=background.id,
            facts=_facts(draft, blueprint),
            derivation=Derivation(operation=blueprint.operation, unit=blueprint.unit),
            asked=blueprint.asked,
            model=model.backend.model_name("question"),
        )
        flags = check_question(question)
        if blueprint.abstention and not flags:
            question = await _with_false_premise(question, model)
            flags = check_question(question)
    except BadReply as error:
        return bad_reply(question_id, "questions", error)
    if flags:
        draft_json = question.model_dump_json(exclude_defaults=True)
        return Rejected(id=question_id, stage="questions", flags=tuple(flags), draft=draft_json)
    return question


async def propose_facts(
    group: str, blueprint: Blueprint, attribute: Attribute, background: Background, model: Model
) -> tuple[Fact, ...]:
    """The facts of a question that is never asked, so that filler comes in groups like evidence."""
    draft = await model.ask(_ask(group, blueprint, attribute, background), _sized(_Draft, blueprint.size))
    return _facts(draft, blueprint)


def bad_reply(item_id: str, stage: str, error: BadReply) -> Rejected:
    return Rejected(id=item_id, stage=stage, flags=(Flag(code=f"reply-{error.code}", message=str(error)),))


async def _with_false_premise(question: Question, model: Model) -> Question:
    ask = Ask(ABSTENTION_PROMPT, "question", {"question": question}, seed_from(question.id), 200, 0.6)
    draft = await model.ask(ask, _PremiseDraft)
    # Asked to reword the question itself, a small model hands it back unchanged.
    text = re.sub(rf"(?<!\w){re.escape(draft.old)}(?!\w)", lambda _: draft.new, question.text, flags=re.I)
    derivation = Derivation(operation="absent", premise=draft.new)
    return question.model_copy(update={"text": text, "derivation": derivation})


def _ask(item_id: str, blueprint: Blueprint, attribute: Attribute, background: Background) -> Ask:
    values = {
        "seed": seed_from(item_id),
        "attribute": attribute,
        "background": background,
        "size": blueprint.size,
        "unit": blueprint.unit,
    }
    return Ask(blueprint.prompt, "question", values, seed_from(item_id), 150 + 80 * blueprint.size, 0.7)


@cache
def _sized(shape: type[_Draft], size: int) -> type[_Draft]:
    facts = Annotated[list[_FactDraft], Field(min_length=size, max_length=size)]
    return create_model("Draft", __base__=shape, facts=(facts, ...))


def _facts(draft: _Draft, blueprint: Blueprint) -> tuple[Fact, ...]:
    facts = []
    for index, fact in enumerate(draft.facts):
        happened, told = blueprint.days[index] if blueprint.days else (None, None)
        value = re.sub(r"(?<!\.\w)\.$", "", fact.value) or fact.value
        if SHAPES[blueprint.operation].named:
            value = as_stated(value, fact.statement)
        statement = without_dates(fact.statement, keep=value)
        facts.append(
            Fact(
                key=index + 1,
                statement=statement if statement.rstrip("\"'”’").endswith((".", "!")) else f"{statement}.",
                value=value,
                speaker=blueprint.speaker,
                happened=happened,
                told=told,
            )
        )
    return tuple(facts)
