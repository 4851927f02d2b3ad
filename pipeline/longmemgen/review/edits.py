"""Apply a reviewer's changes to a record. Nothing here writes to the store."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from longmemgen.corpus.errors import BadInput, describe
from longmemgen.corpus.ready import states
from longmemgen.corpus.records import Derivation, Fact, Question, Session, Span
from longmemgen.generate.checks import labelled, locate
from longmemgen.shapes import SHAPES, NotDerivable
from longmemgen.shapes.derive import derive

R = TypeVar("R", Question, Session)
FieldChanges = Mapping[str, Any]

MAX_RECORD_CHARACTERS = 1_000_000
EDITABLE = {
    Question: ("text", "type", "attribute", "facts", "derivation", "free_answer", "asked"),
    Session: ("turns", "span"),
}


def editable_fields(record: Question | Session) -> dict[str, Any]:
    fields = record.model_dump(mode="json")
    return {name: fields[name] for name in EDITABLE[type(record)]}


def edited_question(question: Question, changes: FieldChanges, *, next_key: int = 1) -> Question:
    """Replace the named fields. A fact without a `key` is new, and gets one from `next_key` on."""
    changes = dict(changes)
    if isinstance(changes.get("facts"), list):
        changes["facts"] = _keyed(changes["facts"], next_key)
    if isinstance(changes.get("derivation"), dict) and question.derivation:
        changes["derivation"] = question.derivation.model_dump() | changes["derivation"]
    if type(answer := changes.get("free_answer")) in (int, float):
        changes["free_answer"] = str(answer)
    elif isinstance(answer, str):
        changes["free_answer"] = answer.strip() or None
    new = _with_derivation_settled(question, _merged(question, changes))
    if new.origin == "imported" and new.facts:
        raise BadInput("An imported question has no facts. Correct its text, its answer or its sessions.")
    if new.origin == "generated" and not new.facts:
        raise BadInput("A question needs at least one fact, or no session could be written for it.")
    if new.origin == "imported" and new.free_answer is None:
        raise BadInput("An imported question has no facts to derive an answer from. Write its answer.")
    if new.free_answer is None and new.derivation:
        _derived(new.derivation, new.facts, new)
    return new


def edited_session(session: Session, changes: FieldChanges, fact: Fact | None) -> Session:
    """Replace turns or the label, and bind the session to `fact`, which is what it should state now."""
    changes = dict(changes)
    if isinstance(turns := changes.get("turns"), list) and len(turns) == len(session.turns):
        changes["turns"] = [
            old.model_dump() | new if isinstance(new, dict) else new
            for old, new in zip(session.turns, turns, strict=True)
        ]
    if isinstance(span := changes.get("span"), dict) and span.get("turn") is None:
        reworded = _merged(session, changes | {"span": None})
        changes["span"] = _find(reworded, str(span.get("quote", ""))).model_dump()
    new = _merged(session, changes)
    if fact and not states(session, fact):
        new = new.model_copy(update={"fact": fact})
    if new.span != session.span:
        return labelled(new, _as_written(new, new.span) if new.span else None)
    if session.imported_id or session.question_id is None:
        # These have no fact to look for, and imported evidence may have several labelled turns.
        kept = new.span and _holds(new, new.span) and new.turns[new.span.turn].has_answer
        return new if kept else new.model_copy(update={"span": None})
    return labelled(new, _label_after_edit(session, new))


def _label_after_edit(old: Session, new: Session) -> Span | None:
    """The label follows a `has_answer` that was moved; else it stays; else the fact is looked for again."""
    marked = [number for number, turn in enumerate(new.turns) if turn.has_answer and turn.content.strip()]
    if len(marked) == 1 and not (old.span and old.span.turn == marked[0]):
        found = locate([turn := new.turns[marked[0]]], new.fact) if new.fact else None
        return Span(turn=marked[0], quote=found.quote if found else turn.content)
    if new.span and new.fact and _wording(old.fact) == _wording(new.fact):
        # Turns before the label may have come or gone.
        moved = (
            Span(turn=number, quote=new.span.quote) for number in (new.span.turn, *range(len(new.turns)))
        )
        role = old.turns[min(new.span.turn, len(old.turns) - 1)].role
        if kept := next((s for s in moved if _holds(new, s) and new.turns[s.turn].role == role), None):
            return kept
    return locate(new.turns, new.fact) if new.fact else None


def _merged(record: R, changes: FieldChanges) -> R:
    fields, allowed = record.model_dump(mode="json"), EDITABLE[type(record)]
    for name, value in changes.items():
        # A whole record may come back, as `review show --json` gave it.
        if name not in allowed and (name not in fields or fields[name] != value):
            raise BadInput(f"{str(name)[:60]!r} cannot be edited. Change only {', '.join(allowed)}.")
    try:
        new = type(record).model_validate(fields | dict(changes))
        size = len(new.model_dump_json())
    except ValidationError as error:
        raise BadInput(f"The edit is not valid: {describe(error)}.") from None
    except ValueError:
        raise BadInput("The edit holds text that is not valid Unicode. Type it again.") from None
    if size > MAX_RECORD_CHARACTERS:
        raise BadInput(f"The edit is longer than {MAX_RECORD_CHARACTERS:,} characters. Shorten it.")
    return new


def _keyed(facts: list[Any], next_key: int) -> list[Any]:
    given = [fact["key"] for fact in facts if isinstance(fact, dict) and type(fact.get("key")) is int]
    fresh = iter(range(first := max([next_key - 1, *given]) + 1, first + len(facts)))
    return [
        fact | {"key": next(fresh)} if isinstance(fact, dict) and fact.get("key") is None else fact
        for fact in facts
    ]


def _with_derivation_settled(old: Question, new: Question) -> Question:
    """Clear the optional fields that the shape does not use, and keep the answer in step with a premise."""
    if new.derivation is None:
        return new
    if (shape := SHAPES.get(new.derivation.operation)) is None:
        raise BadInput(f"The edit is not valid: derivation.operation must be one of {', '.join(SHAPES)}.")
    optional = {name for name, field in Derivation.model_fields.items() if field.default is None}
    derivation = new.derivation.model_copy(update=dict.fromkeys(optional - set(shape.fields)))
    new = new.model_copy(update={"derivation": derivation})
    if not new.abstention or derivation == old.derivation or new.free_answer not in (None, old.free_answer):
        return new
    # An old free answer would hide that the answer is now unknown.
    # Imported questions have no facts, and the wording of an abstention does not depend on them.
    answer = _derived(derivation, (Fact(key=1, statement="-", value="-"),), new)
    return new.model_copy(update={"free_answer": answer if new.origin == "imported" else None})


def _derived(derivation: Derivation, facts: tuple[Fact, ...], question: Question) -> str:
    try:
        return derive(derivation, facts, question.asked)
    except NotDerivable as error:
        raise BadInput(f"No answer follows: {error}. Correct that, or write a free answer.") from None


def _wording(fact: Fact | None) -> tuple[object, ...] | None:
    return (fact.value, fact.speaker, fact.date_phrase) if fact else None


def _holds(session: Session, span: Span | None) -> bool:
    return bool(span and span.turn < len(session.turns) and span.quote in session.turns[span.turn].content)


def _search(quote: str, text: str) -> re.Match[str] | None:
    """Selections and typed quotes differ from the turn in line ends and letter case."""
    pattern = r"\s+".join(map(re.escape, quote.split()))
    return (re.search(pattern, text) or re.search(pattern, text, re.IGNORECASE)) if pattern else None


def _find(session: Session, quote: str) -> Span:
    hits = [number for number, turn in enumerate(session.turns) if _search(quote, turn.content)]
    if not hits:
        raise BadInput(f"No turn holds the quote {quote[:80]!r}. Copy the words as they stand.")
    speaker = session.fact.speaker if session.fact else "user"
    return Span(turn=min(hits, key=lambda number: session.turns[number].role != speaker), quote=quote)


def _as_written(session: Session, span: Span) -> Span:
    if session.question_id is None:
        raise BadInput("Filler is evidence for no question, so it takes no label.")
    match = _search(span.quote, session.turns[span.turn].content) if span.turn < len(session.turns) else None
    if match is None:
        raise BadInput(f"Turn {span.turn} does not hold the quote {span.quote[:80]!r}. Copy it as it stands.")
    return Span(turn=span.turn, quote=match[0])
