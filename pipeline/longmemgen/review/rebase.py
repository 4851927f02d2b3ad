"""Carry an edit over to what a colleague has saved meanwhile. Where both changed one thing, the edit wins."""

from difflib import SequenceMatcher
from typing import Any

from longmemgen.corpus.records import Question, Session, Turn
from longmemgen.review.edits import editable_fields

TurnFields = dict[str, Any]


def rebased(base: Question | Session, mine: Question | Session, theirs: Question | Session) -> dict[str, Any]:
    """The changes that do to `theirs` what was done to `base` to make `mine`."""
    was, wanted, now = map(editable_fields, (base, mine, theirs))
    if isinstance(base, Session) and isinstance(mine, Session) and isinstance(theirs, Session):
        return {"turns": _turns(base, mine, theirs), "labels": _labels(base, mine)}
    for fields in (was, wanted, now):
        fields["facts"] = {fact["key"]: fact for fact in fields["facts"]}
    changes: dict[str, Any] = _merged(was, wanted, now)
    # Both may have added a fact under one key.
    added = [fact | {"key": None} for key, fact in wanted["facts"].items() if key not in was["facts"]]
    kept = [key for key in wanted["facts"] if key in was["facts"] and key in changes["facts"]]
    others = [fact for key, fact in now["facts"].items() if key not in was["facts"]]
    return changes | {"facts": [*(changes["facts"][key] for key in kept), *others, *added]}


def _merged(was: Any, wanted: Any, now: Any) -> Any:
    if not all(isinstance(each, dict) for each in (was, wanted, now)):
        return now if wanted == was else wanted
    changed = (name for name in wanted if wanted[name] != was.get(name))
    return now | {name: _merged(was.get(name), wanted[name], now.get(name)) for name in changed}


def _labels(base: Session, mine: Session) -> dict[str, Any]:
    """The labels whose words changed, without their turns, which may have moved."""
    was, wanted = (
        {str(each.fact.key): each.span for each in session.tellings} or {"": session.span}
        for session in (base, mine)
    )
    quotes = {key: span.quote for key, span in was.items() if span}
    return {
        key: {"quote": span.quote} for key, span in wanted.items() if span and span.quote != quotes.get(key)
    }


def _turns(base: Session, mine: Session, theirs: Session) -> list[TurnFields]:
    places = zip(*(_by_place(base, each) for each in (base, mine, theirs)), strict=True)
    turns: list[TurnFields] = []
    for place, (was, wanted, now) in enumerate(places):
        turns += _merged(was, wanted, now) if place % 2 else [*now, *(t for t in wanted if t not in now)]
    return turns


def _by_place(base: Session, session: Session) -> list[list[TurnFields]]:
    """What came before the base's first turn, what became of that turn, what came after it, and so on."""

    def said(turn: Turn) -> tuple[str, str]:
        return turn.role, turn.content

    places: list[list[TurnFields]] = [[] for _ in range(2 * len(base.turns) + 1)]
    matcher = SequenceMatcher(None, [*map(said, base.turns)], [*map(said, session.turns)], autojunk=False)
    for _, start, end, first, last in matcher.get_opcodes():
        for at, turn in enumerate(session.turns[first:last], start):
            # Only imported sessions have labels of their own; the others' follow their spans.
            fields = turn.model_dump() | ({} if session.imported_id else {"has_answer": False})
            places[2 * at + 1 if at < end else 2 * end].append(fields)
    return places
