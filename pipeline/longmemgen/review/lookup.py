"""Find an item by any id that a user sees, and what it belongs to."""

from typing import Any

from longmemgen.corpus import ids
from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.ready import states
from longmemgen.corpus.records import Fact, Question, Session
from longmemgen.corpus.store import Item, Store


def resolve(store: Store, given: str) -> Item[Any]:
    """Take a store id, or the id that a question or session has in built files."""
    given = given.strip()
    item = store.find(given)
    if item and isinstance(item.record, Question | Session):
        return item
    twin = store.find(twin_id(given))
    if twin and isinstance(twin.record, Question) and twin.record.public_id == given:
        return twin
    sessions = store.imported_as(given)
    if len(sessions) > 1:
        choices = ", ".join(each.record.id for each in sessions)
        raise BadInput(f"{given} is evidence for {len(sessions)} questions. Name one of: {choices}.")
    if not sessions:
        raise BadInput(f"No question or session has the id {given[:200]!r}. See `longmemgen review list`.")
    return sessions[0]


def twin_id(question_id: str) -> str:
    return ids.question_id(question_id, abstention=not ids.is_abstention(question_id))


def fact_for(question: Question, session_id: str) -> Fact | None:
    return next((fact for fact in question.facts if question.session_id(fact) == session_id), None)


def question_of(store: Store, record: Question | Session) -> Question | None:
    """A question itself, or the one that a session serves. Filler has none."""
    if isinstance(record, Question):
        return record
    item = store.find(record.question_id) if record.question_id else None
    return item.record if item else None


def is_current(session: Session, question: Question) -> bool:
    """Whether a session was written for one of the question's facts as they now stand."""
    if question.origin == "imported":
        return True
    fact = fact_for(question, session.id)
    return fact is not None and states(session, fact)
