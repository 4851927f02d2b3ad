"""What a session must say, and what it must keep to itself."""

import re
from collections.abc import Iterator, Sequence

from longmemgen.corpus.records import STAND_IN_FOR, Fact, Flag, Question, Session, Span, Turn
from longmemgen.shapes import SHAPES
from longmemgen.shapes.derive import NotDerivable, gold_answer
from longmemgen.text.values import PAST_DATE, content_words, holds, sentence_bounds, tokens

_OTHER_SPEAKER = re.compile(r"(?:^|\n)\W*(?:user|assistant|chatbot|human|ai|system)\W{0,2}:", re.IGNORECASE)
_SOUNDS_LIKE_ASSISTANT = re.compile(
    r"""\bas\ an\ ai\b|\blanguage\ model\b|\bhow\ (?:can|may)\ I\ (?:help|assist)\ you\b|\bthe\ user\b
    |\bI(?:['’]d|['’]m|\ would|\ am)\ (?:be\ )?(?:happy|glad|here)\ to\ (?:help|assist)\b
    |\bhere\ are\ (?:some|a\ few)\ (?:tips|ideas|suggestions)\b|\bI(?:['’]d)?\ (?:recommend|suggest)\b
    |\bthe\ chatbot\b|\ba\ follow-up\ question\ (?:for|to|could|might)\b|\bnever\ to\ be\ repeated\b
    |\bwould\ you\ like\ me\ to\b|\byou\ (?:could|might|should)\ (?:try|consider|want)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_SOUNDS_LIKE_USER = re.compile(
    r"\b(?:can|could) you (?:help|recommend|suggest)\b[^.?!\"]*\bme\b", re.IGNORECASE
)
_ENDS_MID_SENTENCE = re.compile(r"(?:[,;:(]|\b(?:and|or|the|a|to|of|with|that|for|but))\s*$")
_ABOUT_THE_CUE = re.compile(r"\b(?:cue|question:|(?:the|this|short) question)", re.IGNORECASE)
_ORDINALS = {"second": "2", "third": "3", "fourth": "4", "fifth": "5", "sixth": "6"}
_MAX_SPAN_SENTENCES = 3


def locate(turns: Sequence[Turn], fact: Fact) -> Span | None:
    """The first, shortest run of sentences that states the fact; failing that, its value and date phrase."""
    return min(_mentions(turns, fact), key=lambda span: any(check_span(span.quote, fact)), default=None)


def _mentions(turns: Sequence[Turn], fact: Fact) -> Iterator[Span]:
    for number, turn in enumerate(turns):
        if turn.role != fact.speaker or not _states(turn.content, fact):
            continue
        bounds = sentence_bounds(turn.content)
        for width in range(_MAX_SPAN_SENTENCES):
            for (start, _), (_, end) in zip(bounds, bounds[width:], strict=False):
                if _states(turn.content[start:end], fact):
                    yield Span(turn=number, quote=turn.content[start:end])


def labelled(session: Session, span: Span | None) -> Session:
    """Move the session's label to `span`."""
    turns = tuple(
        Turn(role=turn.role, content=turn.content, has_answer=span is not None and number == span.turn)
        for number, turn in enumerate(session.turns)
    )
    return session.model_copy(update={"turns": turns, "span": span})


def check_session(session: Session, question: Question | None) -> list[Flag]:
    """Imported sessions keep their authors' labels, and pass."""
    if session.imported_id:
        return []
    fact = session.fact
    if question:
        fact = next((each for each in question.facts if question.session_id(each) == session.id), fact)
    flags = list(_label(session, fact)) if fact and session.question_id else []
    if any(turn.role != ("user", "assistant")[number % 2] for number, turn in enumerate(session.turns)):
        flags.append(Flag(code="roles-broken", message="The user and the assistant do not take turns."))
    for number, turn in enumerate(session.turns):
        flags += check_turn(number, turn, fact, question)
        if session.source in STAND_IN_FOR:
            flags += check_request(number, turn)
    return flags


def check_request(number: int, turn: Turn) -> list[Flag]:
    """In a stand-in the user only asks. A small model often answers instead, or talks about its cue."""
    asks = turn.content.endswith("?") and "\n" not in turn.content and not _ABOUT_THE_CUE.search(turn.content)
    if turn.role != "user" or asks:
        return []
    return [Flag(code="roles-broken", message=f"Turn {number} is not one plain question.")]


def check_turn(number: int, turn: Turn, fact: Fact | None, question: Question | None) -> list[Flag]:
    problems = [*_manner(turn), *(_leaks(turn, fact, question) if fact and question else ())]
    return [Flag(code=code, message=f"Turn {number} {what}.") for code, what in problems]


def check_span(quote: str, fact: Fact) -> Iterator[Flag]:
    if not holds(quote, fact.value):
        yield Flag(code="fact-missing", message=f"The labelled words do not say {fact.value!r}.")
    elif len(about := content_words(fact.statement) - content_words(fact.value)) > 1 and not (
        about & content_words(quote)
    ):
        yield Flag(
            code="fact-missing", message=f"The labelled words do not say what {fact.value!r} refers to."
        )
    if phrase := fact.date_phrase:
        if not holds(quote, phrase.removeprefix("on ")):
            yield Flag(code="date-missing", message=f"The labelled words do not say {phrase!r}.")
        for date in PAST_DATE.finditer(quote):
            if not holds(date[0], phrase.removeprefix("on ")):
                yield Flag(code="stray-date", message=f"The labelled words also say {date[0]!r}.")


def _states(text: str, fact: Fact) -> bool:
    phrase = fact.date_phrase
    return holds(text, fact.value) and (phrase is None or holds(text, phrase.removeprefix("on ")))


def _label(session: Session, fact: Fact) -> Iterator[Flag]:
    span = session.span
    if span is None:
        wanted = " and ".join(repr(words) for words in (fact.value, fact.date_phrase) if words)
        yield Flag(code="fact-missing", message=f"No {fact.speaker} turn is labelled as saying {wanted}.")
    elif span.turn >= len(session.turns) or span.quote not in session.turns[span.turn].content:
        yield Flag(code="span-not-in-turn", message=f"The labelled words are not in turn {span.turn}.")
    elif session.turns[span.turn].role != fact.speaker:
        yield Flag(code="wrong-speaker", message=f"The {fact.speaker} must be the one who says it.")
    else:
        yield from check_span(span.quote, fact)
        if fact.speaker == "assistant" and any(
            turn.role == "user" and holds(turn.content, fact.value) for turn in session.turns[: span.turn]
        ):
            yield Flag(code="wrong-speaker", message=f"The user says {fact.value!r} first.")


def _manner(turn: Turn) -> Iterator[tuple[str, str]]:
    if not turn.content.strip():
        yield "cut-off", "is empty"
    elif _ENDS_MID_SENTENCE.search(turn.content[-40:]):
        yield "cut-off", "ends in mid-sentence"
    out_of_role = _SOUNDS_LIKE_ASSISTANT if turn.role == "user" else _SOUNDS_LIKE_USER
    if slip := _OTHER_SPEAKER.search(turn.content) or out_of_role.search(turn.content):
        yield "roles-broken", f"is not in the {turn.role}'s voice: {slip[0].strip()!r}"


def _leaks(turn: Turn, fact: Fact, question: Question) -> Iterator[tuple[str, str]]:
    own = f"{fact.statement} {fact.date_phrase or ''}"
    for other in question.facts:
        # A bare number in the assistant's advice is far more often a step or an amount than a leak.
        telling = turn.role == "user" or not other.value.isdigit()
        if (
            other.key != fact.key
            and telling
            and holds(turn.content, other.value)
            and not holds(own, other.value)
        ):
            yield "fact-leak", f"states fact {other.key}'s value, {other.value!r}"
    if (derivation := question.derivation) is None:
        return
    if derivation.operation == "absent" and derivation.premise and holds(turn.content, derivation.premise):
        yield "premise-stated", f"mentions {derivation.premise!r}, which must never come up"
    try:
        answer = gold_answer(question)
    except NotDerivable:
        return  # the question carries that flag
    if derivation.operation == "count":
        leaked = _gives_count(turn.content, answer, question)
    else:
        computed = SHAPES[derivation.operation].computed
        leaked = computed and holds(turn.content, answer) and not holds(own, answer)
    if leaked:
        yield "answer-leak", f"gives away the computed answer, {answer!r}"


def _gives_count(text: str, count: str, question: Question) -> bool:
    """Whether the text says something like "my three guitars" or "my third guitar"."""
    words = [_ORDINALS.get(word, word) for word in tokens(re.sub(r"(?m)^\W*\d+[.)]", "", text))]
    counted = content_words(question.text)
    return any(word == count and counted & set(words[at + 1 : at + 3]) for at, word in enumerate(words))
