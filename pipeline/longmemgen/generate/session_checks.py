"""What a session must say, and what it must keep to itself."""

import re
from collections.abc import Iterator, Sequence

from longmemgen.corpus.records import Fact, Flag, Question, Session, Span, Telling, Turn
from longmemgen.shapes import SHAPES, NotDerivable
from longmemgen.shapes.derive import gold_answer
from longmemgen.text.quantities import parse_quantity
from longmemgen.text.values import content_words, holds, past_dates, sentence_bounds, tokens

_OTHER_SPEAKER = re.compile(r"(?:^|\n)\W*(?:user|assistant|chatbot|human|ai|system)\W{0,2}:", re.IGNORECASE)
_SOUNDS_LIKE_ASSISTANT = re.compile(
    r"""\bas\ an\ ai\b|\bhow\ (?:can|may)\ I\ (?:help|assist)\ you\b
    |\bthe\ user\ (?:writes|wants\ to|mentions)\b
    |\bI(?:['’]d|['’]m|\ would|\ am)\ (?:be\ )?(?:happy|glad|here)\ to\ (?:help|assist)\ you\b
    |\bhere\ are\ (?:some|a\ few)\ (?:tips|ideas|suggestions)\b|\bI(?:['’]d)?\ (?:recommend|suggest)\ you\b
    |\ba\ follow-up\ question\ (?:for|to|could|might)\b|\bmentions?\ in\ passing\b
    |\bwould\ you\ like\ me\ to\b|\byou\ (?:could|might|should)\ (?:try|consider|want)\b""",
    re.IGNORECASE | re.VERBOSE,
)
# Only as its opening: further on, a reply may be drafting a message for the user to send.
_SOUNDS_LIKE_USER = re.compile(
    r"^[^\n:\"“]*\b(?:can|could) you (?:help|recommend|suggest)\b[^.?!\"]*\bme\b", re.I
)
_ENDS_MID_SENTENCE = re.compile(r"(?:[,:(]|\b(?:and|or|the|a|of|but))\s*$")
_MAX_SPAN_SENTENCES = 3
_PASTED_WORDS = 9  # a shorter statement has few other wordings

Faults = Iterator[tuple[str, str]]


def must_say(fact: Fact) -> list[str]:
    """The words that a session has to keep as they are."""
    day = [phrase.removeprefix("on ")] if (phrase := fact.date_phrase) else []
    return [*fact.parts, *[str(fact.count)] * (fact.count > 1), *day]


def locate(turns: Sequence[Turn], fact: Fact) -> Span | None:
    """The first, shortest run of sentences that states the fact; failing that, its value and date phrase."""
    return min(_mentions(turns, fact), key=lambda span: any(check_span(span.quote, fact)), default=None)


def _mentions(turns: Sequence[Turn], fact: Fact) -> Iterator[Span]:
    for number, turn in enumerate(turns):
        if turn.role != fact.speaker or not _states(turn.content, fact):
            continue
        bounds = sentence_bounds(turn.content)
        for width in range(len(bounds) if fact.act == "lists" else _MAX_SPAN_SENTENCES):
            for (start, _), (_, end) in zip(bounds, bounds[width:], strict=False):
                if _states(turn.content[start:end], fact):
                    yield Span(turn=number, quote=turn.content[start:end])


def _states(text: str, fact: Fact) -> bool:
    return all(holds(text, words) for words in must_say(fact))


def labelled(session: Session, span: Span | None) -> Session:
    """Move the label of the session's first fact to `span`."""
    if session.fact:
        return session.telling([Telling(fact=session.fact, span=span), *session.also])
    marked = (
        turn.model_copy(update={"has_answer": bool(span and n == span.turn)})
        for n, turn in enumerate(session.turns)
    )
    return session.model_copy(update={"turns": tuple(marked), "span": span})


def check_session(session: Session, question: Question | None) -> list[Flag]:
    """Imported sessions keep their authors' labels, and pass. `question` is one whose facts it tells."""
    if session.imported_id:
        return []
    now = {fact.key: fact for fact in question.facts} if question else {}
    told = [(now.get(each.fact.key, each.fact), each.span) for each in session.tellings]
    faults = (
        [fault for fact, span in told for fault in _label(session, fact, span)] if session.is_evidence else []
    )
    if any(turn.role != ("user", "assistant")[number % 2] for number, turn in enumerate(session.turns)):
        faults.append(("roles-broken", "The user and the assistant do not take turns."))
    flags = [Flag(code=code, message=message) for code, message in faults]
    for number, turn in enumerate(session.turns):
        flags += check_turn(number, turn, [fact for fact, _ in told], question)
    return flags


def check_turn(number: int, turn: Turn, own: Sequence[Fact], question: Question | None) -> list[Flag]:
    problems = [*_manner(turn), *(_leaks(turn, own, question) if own and question else ())]
    return [Flag(code=code, message=f"Turn {number} {what}.") for code, what in problems]


def check_span(quote: str, fact: Fact) -> Faults:
    about = content_words(fact.thing) or content_words(fact.statement) - content_words(fact.value)
    # A name stands for itself, and the assistant's words follow from the turn before.
    bare = fact.speaker == "user" and (fact.thing or parse_quantity(fact.value) or not fact.kind)
    if missing := [words for words in fact.parts if not holds(quote, words)]:
        yield "fact-missing", f"The labelled words do not say {missing[0]!r}."
    elif bare and len(about) > (not fact.thing) and not about & content_words(quote):
        yield "fact-missing", f"The labelled words do not say what {fact.value!r} refers to."
    elif fact.act == "lists" and (
        places := [quote.casefold().find(p.casefold()) for p in fact.parts]
    ) != sorted(places):
        yield "fact-missing", f"The list is not in the order {fact.value!r}."
    if phrase := fact.date_phrase:
        if not holds(quote, phrase.removeprefix("on ")):
            yield "date-missing", f"The labelled words do not say {phrase!r}."
        for date in past_dates(quote, (fact.value, fact.thing)):
            if not holds(date, phrase.removeprefix("on ")):
                yield "stray-date", f"The words that tell {fact.value!r} also say {date!r}."


def pasted(session: Session) -> list[Flag]:
    """Only a fresh draft is held to this: a reviewer may word a turn as they like."""
    return [
        Flag(code="pasted", message=f"The user repeats {each.fact.statement!r} word for word.")
        for each in session.tellings
        if each.span
        and each.fact.speaker == "user"
        and len(each.fact.statement.split())
        >= _PASTED_WORDS + len(f"{each.fact.thing} {each.fact.value}".split())
        and holds(each.span.quote, each.fact.statement)
    ]


def _label(session: Session, fact: Fact, span: Span | None) -> Faults:
    if span is None:
        wanted = " and ".join(map(repr, must_say(fact)))
        yield "fact-missing", f"No {fact.speaker} turn is labelled as saying {wanted}."
    elif span.turn >= len(session.turns) or span.quote not in session.turns[span.turn].content:
        yield "span-not-in-turn", f"The labelled words are not in turn {span.turn}."
    elif session.turns[span.turn].role != fact.speaker:
        yield "wrong-speaker", f"The {fact.speaker} must be the one who says it."
    else:
        yield from check_span(span.quote, fact)
        if fact.speaker == "assistant" and any(
            turn.role == "user" and holds(turn.content, fact.value) for turn in session.turns[: span.turn]
        ):
            yield "wrong-speaker", f"The user says {fact.value!r} first."


def _manner(turn: Turn) -> Faults:
    if not turn.content.strip():
        yield "cut-off", "is empty"
    elif _ENDS_MID_SENTENCE.search(turn.content[-40:]):
        yield "cut-off", "ends in mid-sentence"
    out_of_role = _SOUNDS_LIKE_ASSISTANT if turn.role == "user" else _SOUNDS_LIKE_USER
    if slip := _OTHER_SPEAKER.search(turn.content) or out_of_role.search(turn.content):
        yield "roles-broken", f"is not in the {turn.role}'s voice: {slip[0].strip()[-60:]!r}"


def _leaks(turn: Turn, own: Sequence[Fact], question: Question) -> Faults:
    known = " ".join(f"{fact.statement} {fact.date_phrase or ''}" for fact in own)
    keys = {fact.key for fact in own}
    for other in question.facts:
        # An amount in the assistant's advice is far more often a step or a price than a leak.
        telling = turn.role == "user" or not parse_quantity(other.value)
        if (
            other.key not in keys
            and telling
            and holds(turn.content, other.value)
            and not holds(known, other.value)
        ):
            yield "fact-leak", f"states fact {other.key}'s value, {other.value!r}"
    if (query := question.derivation) is None or query.operation not in SHAPES:
        return
    if query.operation == "absent" and query.premise and holds(turn.content, query.premise):
        yield "premise-stated", f"mentions {query.premise!r}, which must never come up"
    try:
        answer = gold_answer(question)
    except NotDerivable:
        return  # the question carries that flag
    if answer.isdigit():
        leaked = _gives_count(turn.content, answer, question)
    else:
        leaked = SHAPES[query.operation].computed and holds(turn.content, answer) and not holds(known, answer)
    if leaked:
        yield "answer-leak", f"gives away the computed answer, {answer!r}"


def _gives_count(text: str, count: str, question: Question) -> bool:
    """Whether the text says something like "my three guitars" or "my third guitar"."""
    words = tokens(re.sub(r"(?m)^\W*\d+[.)]", "", text))
    counted = content_words(question.text)
    return any(word == count and counted & set(words[at + 1 : at + 3]) for at, word in enumerate(words))
