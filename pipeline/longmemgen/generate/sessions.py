"""Write a session from its script: turn by turn between two models, or whole in one call."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from pydantic import BaseModel

from longmemgen.corpus.hashing import seed_from
from longmemgen.corpus.lives import Person
from longmemgen.corpus.records import Fact, Role, Session, Telling, Text, Turn
from longmemgen.generate.jobs import token_limit
from longmemgen.generate.scripts import Script
from longmemgen.generate.session_checks import check_span, check_turn, locate
from longmemgen.generate.settings import GenerationSettings
from longmemgen.llm.calls import Message
from longmemgen.llm.model import Ask, BadReply, Model, with_lengths

PROMPTS = ("sessions/whole", "sessions/user", "sessions/reply")
_TRIES_PER_TURN = 3
FRIEND_WORDS = 60
_SPEAKER_LABEL = re.compile(
    r"^\W*(?:user|assistant|me|you|message|question|mention|reply)\W{0,2}:\W{0,2}?\s*", re.IGNORECASE
)


class _RoundDraft(BaseModel):
    user: Text
    assistant: Text


class _ChatDraft(BaseModel):
    rounds: list[_RoundDraft]


async def write_session(script: Script, settings: GenerationSettings, model: Model) -> Session:
    """Raises BadReply. A turn that still fails its checks stays, for the caller to flag."""
    script, name = script.planned(settings), model.backend.model_name
    if settings.sessions == "whole":
        turns, credit = await whole_chat(whole_ask(script, settings), len(script.rounds), model), name("user")
    else:
        turns = await _self_chat(script, settings, model)
        credit = " + ".join(dict.fromkeys((name("user"), name("assistant"))))
    session = Session(
        id=script.id,
        turns=tuple(turns),
        question_id=script.question.id if script.question else None,
        attribute=script.attribute.path,
        group=script.group,
        take=script.take,
        model=credit,
        life=script.life.id if script.life else None,
        day=script.day if script.life else None,
    )
    asked_about = script.question or script.life
    told = [Telling(fact=fact, span=locate(turns, fact) if asked_about else None) for fact in script.facts]
    return session.telling(told) if told else session


def reply_words(script: Script, settings: GenerationSettings) -> int:
    return (
        min(settings.reply_words, FRIEND_WORDS)
        if script.life and script.life.partner
        else settings.reply_words
    )


def whole_ask(script: Script, settings: GenerationSettings) -> Ask:
    words = reply_words(script, settings)
    limit = sum(token_limit(each.words + words) for each in script.rounds)
    return Ask(
        PROMPTS[0], "user", {"script": script, "words": words}, seed_from(script.id, script.take), limit
    )


async def whole_chat(ask: Ask, rounds: int, model: Model) -> list[Turn]:
    draft = await model.ask(ask, with_lengths(_ChatDraft, "Chat", rounds=rounds))
    roles: tuple[Role, Role] = ("user", "assistant")
    return [Turn(role=role, content=tidy(getattr(each, role))) for each in draft.rounds for role in roles]


async def _self_chat(script: Script, settings: GenerationSettings, model: Model) -> list[Turn]:
    seed, turns = seed_from(script.id, script.take), list[Turn]()
    partner = script.life.partner if script.life else None

    def faults(turn: Turn, facts: Sequence[Fact]) -> int:
        found = len(check_turn(len(turns), turn, script.facts, script.question))
        for fact in facts if script.question or script.life else ():  # for filler a paraphrase will do
            if fact.speaker == turn.role:
                span = locate([turn], fact)
                found += sum(1 for _ in check_span(span.quote, fact)) if span else 3
        return found

    for each in script.rounds:
        check = partial(faults, facts=each.facts)
        ask = Ask(
            PROMPTS[1], "user", {"script": script, "round": each, "turns": turns}, 0, token_limit(each.words)
        )
        turns.append(await best_turn(ask, seed, turns, model, check))
        ask = reply_ask(turns, reply_words(script, settings), each.assistant, partner)
        turns.append(await best_turn(ask, seed, turns, model, check))
    return turns


def reply_ask(turns: list[Turn], words: int, lines: Sequence[str] = (), partner: Person | None = None) -> Ask:
    chat = [Message(turn.role, turn.content) for turn in turns]
    # The template words the last message, so that it can add to it. It is shown nothing about the user.
    shown = {"message": chat.pop().content, "lines": lines, "words": words, "partner": partner}
    return Ask(PROMPTS[2], "assistant", shown, 0, token_limit(words + 60 * len(lines)), 0.7, chat)


async def best_turn(
    ask: Ask, seed: int, turns: list[Turn], model: Model, faults: Callable[[Turn], int]
) -> Turn:
    role: Role = "assistant" if len(turns) % 2 else "user"
    tried: list[tuple[int, Turn]] = []
    failure = BadReply("empty")
    for attempt in range(_TRIES_PER_TURN):
        try:
            text = await model.say(replace(ask, seed=seed_from(seed, len(turns), attempt), tries=1))
        except BadReply as error:
            failure = error
            continue
        turn = Turn(role=role, content=tidy(text))
        repeats = any(turn.content.casefold() == earlier.content.casefold() for earlier in turns)
        tried.append((faults(turn) + repeats, turn))
        if tried[-1][0] == 0:
            break
    if not tried:
        raise failure
    return min(tried, key=lambda pair: pair[0])[1]


def tidy(text: str) -> str:
    """Drop the speaker's label and the quotation marks that small models put around a message."""
    text = _SPEAKER_LABEL.sub("", text.strip())
    quoted = len(text) > 1 and text[0] in '"“' and text[-1] in '"”' and not re.search('["“”]', text[1:-1])
    return (text[1:-1] if quoted else text).strip()
