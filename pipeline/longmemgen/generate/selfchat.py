"""Two models chat, and one of them discloses a fact in passing."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from random import Random

from longmemgen.corpus.hashing import seed_from
from longmemgen.corpus.ontology import Attribute
from longmemgen.corpus.records import Background, Fact, Question, Role, Session, Source, Turn
from longmemgen.generate.backgrounds import token_limit
from longmemgen.generate.session_checks import check_request, check_span, check_turn, labelled, locate
from longmemgen.generate.settings import GenerationSettings
from longmemgen.llm.calls import Message
from longmemgen.llm.model import Ask, BadReply, Model
from longmemgen.text.values import holds, tokens

PROMPTS = ("chat/user", "chat/disclose", "chat/assistant")
STAND_IN_PROMPTS = ("chat/stand_in", "chat/assistant")

_TRIES_PER_TURN = 3
_USER_WORDS = 40
_SPEAKER_LABEL = re.compile(
    r"^\W*(?:user|assistant|me|you|message|question|mention|cue)\W{0,2}:\W{0,2}?\s*", re.IGNORECASE
)


@dataclass(frozen=True)
class Script:
    """What one session has to do."""

    id: str
    attribute: Attribute
    background: Background | None
    fact: Fact
    group: str
    question: Question | None = None  # None for filler
    take: int = 0
    hint: str = ""


async def write_session(script: Script, settings: GenerationSettings, model: Model) -> Session:
    """Raises BadReply. A turn that still fails its checks after a few tries stays, for the caller to flag."""
    seed, fact = seed_from(script.id, script.take), script.fact
    rng = Random(seed)
    rounds = rng.randint(settings.min_rounds, settings.max_rounds)
    telling_round = rng.randrange(rounds)
    turns: list[Turn] = []

    def faults(turn: Turn, tells: bool) -> int:
        found = len(check_turn(len(turns), turn, fact, script.question))
        if script.question is None:
            return found  # no answer rests on filler, so a paraphrase will do
        if not tells:
            # Said early or by the wrong side, the value would give the question a second, unlabelled source.
            return found + (len(turns) < 2 * telling_round + 2 and _early(turn, turns, fact))
        span = locate([turn], fact)
        return found + (sum(1 for _ in check_span(span.quote, fact)) if span else 3)

    for number in range(2 * rounds):
        role: Role = "assistant" if number % 2 else "user"
        telling = number // 2 == telling_round
        tells = telling and role == fact.speaker
        values: dict[str, object] = {
            "attribute": script.attribute,
            "background": script.background,
            "turns": turns,
            "fact": fact if telling else None,
            "hint": script.hint,
            "words": settings.reply_words,
            "seed": seed,
        }
        if role == "assistant":
            ask = _assistant_ask(turns, values | {"fact": fact if tells else None}, settings)
        else:
            ask = Ask("chat/disclose" if tells else "chat/user", "user", values, 0, token_limit(_USER_WORDS))
        turns.append(await _best_turn(ask, seed, turns, model, partial(faults, tells=tells)))

    session = Session(
        id=script.id,
        turns=tuple(turns),
        question_id=script.question.id if script.question else None,
        attribute=script.attribute.path,
        group=script.group,
        fact=fact,
        take=script.take,
        model=_credit(model.backend.model_name("user"), model.backend.model_name("assistant")),
    )
    return labelled(session, locate(turns, fact)) if script.question else session


async def write_stand_in(
    session_id: str, source: Source, serial: int, settings: GenerationSettings, model: Model
) -> Session:
    """A task request or a knowledge chat, with nothing personal in it. Raises BadReply."""
    seed = seed_from(session_id)
    turns: list[Turn] = []
    for number in range(2 * Random(seed).randint(settings.min_rounds, settings.max_rounds)):
        values = {
            "source": source,
            "serial": serial,
            "turns": turns,
            "seed": seed,
            "words": settings.reply_words,
        }
        ask = (
            _assistant_ask(turns, values | {"fact": None}, settings)
            if number % 2
            else Ask("chat/stand_in", "stand_in", values, 0, token_limit(0), 0.6)
        )
        ask = replace(ask, role="stand_in")
        turns.append(await _best_turn(ask, seed, turns, model, _stand_in_faults))
        if _stand_in_faults(turns[-1]):
            break  # the checks will reject it, so the rest would be wasted
    return Session(
        id=session_id, source=source, turns=tuple(turns), model=model.backend.model_name("stand_in")
    )


def _stand_in_faults(turn: Turn) -> int:
    return len(check_turn(0, turn, None, None) + check_request(0, turn))


def _assistant_ask(turns: list[Turn], values: dict[str, object], settings: GenerationSettings) -> Ask:
    chat = [Message(turn.role, turn.content) for turn in turns]
    # The template words the last message, so that it can add to it. It is shown nothing about the user.
    shown = {"message": chat.pop().content, "fact": values["fact"], "words": settings.reply_words}
    return Ask("chat/assistant", "assistant", shown, 0, token_limit(settings.reply_words), 0.7, chat)


async def _best_turn(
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
        repeats = any(tokens(turn.content) == tokens(earlier.content) for earlier in turns)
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


def _early(turn: Turn, before: list[Turn], fact: Fact) -> bool:
    told = any(earlier.role == fact.speaker and holds(earlier.content, fact.value) for earlier in before)
    return turn.role == "user" and not told and holds(turn.content, fact.value)


def _credit(user: str, assistant: str) -> str:
    return user if user == assistant else f"{user} + {assistant}"
