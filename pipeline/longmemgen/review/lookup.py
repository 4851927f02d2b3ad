"""Find an item by any id that a user sees, and what it belongs to."""

from dataclasses import dataclass
from typing import Any

from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.ready import states
from longmemgen.corpus.records import Fact, Question, Session
from longmemgen.corpus.store import Item, Store


@dataclass(frozen=True)
class Setting:
    """The question that a session serves, and the fact that it should state now. Filler has neither."""

    question: Item[Question] | None
    fact: Fact | None


def resolve(store: Store, given: str) -> Item[Any]:
    """Take a store id, or the id that a question or session has in built files."""
    given = given.strip()
    item = store.find(given)
    if item and isinstance(item.record, Question | Session):
        return item
    twin = store.find(twin_id(given))
    if twin and isinstance(twin.record, Question) and twin.record.public_id == given:
        return twin
    rows = store.db.execute(
        "SELECT id FROM items WHERE class = 'evidence' AND substr(id, -length(?1)) = ?1 ORDER BY id",
        (f"/{given}",),
    ).fetchall()
    if len(rows) > 1:
        choices = ", ".join(row[0] for row in rows)
        raise BadInput(f"{given} is evidence for {len(rows)} questions. Name one of: {choices}.")
    if not rows:
        raise BadInput(f"No question or session has the id {given[:200]!r}. See `longmemgen review list`.")
    return store.get(rows[0][0])


def twin_id(question_id: str) -> str:
    return question_id.removesuffix("_abs") if question_id.endswith("_abs") else f"{question_id}_abs"


def fact_for(question: Question, session_id: str) -> Fact | None:
    return next((fact for fact in question.facts if question.session_id(fact) == session_id), None)


def setting_of(store: Store, session: Session) -> Setting:
    question = store.find(session.question_id) if session.question_id else None
    return Setting(question, fact_for(question.record, session.id) if question else None)


def is_current(session: Session, question: Question) -> bool:
    """Whether a session was written for one of the question's facts as they now stand."""
    if question.origin == "imported":
        return True
    fact = fact_for(question, session.id)
    return fact is not None and states(session, fact)


def last_seq(store: Store, item_id: str) -> int:
    """The newest entry in an item's log. With the content's hash, it tells whether a view is stale."""
    row = store.db.execute("SELECT max(seq) FROM decisions WHERE item_id = ?", (item_id,)).fetchone()
    return int(row[0] or 0)
