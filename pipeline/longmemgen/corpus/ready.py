"""Which questions have passed both review gates."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime

from longmemgen.corpus.records import Fact, Question, Session, in_session_order
from longmemgen.corpus.store import Item, Store


@dataclass(frozen=True)
class Case:
    """A question with its evidence, in the order that a history must keep."""

    question: Item[Question]
    evidence: tuple[Item[Session], ...]
    missing: tuple[Fact, ...]  # facts that no session states as they now stand

    @property
    def ready(self) -> bool:
        evidence_states = {item.state for item in self.evidence}
        return self.question.state == "accepted" and evidence_states == {"accepted"} and not self.missing

    def anchor(self, session: Session) -> date | None:
        """The calendar day that an evidence session must fall on, if any."""
        if session.imported_date:
            return session.imported_date.date()
        question = self.question.record
        return next(fact.told for fact in question.facts if question.session_id(fact) == session.id)


def states(session: Session, fact: Fact) -> bool:
    """Whether a session was written for this fact. Moving both dates without changing the words is free."""
    was = session.fact
    return was is not None and all(
        getattr(was, name) == getattr(fact, name) for name in ("statement", "value", "speaker", "date_phrase")
    )


def case_of(store: Store, item: Item[Question]) -> Case:
    question = item.record
    sessions = {each.record.id: each for each in store.evidence(question.id)}
    if question.origin == "imported":
        by_time = sorted(sessions.values(), key=lambda each: each.record.imported_date or datetime.min)
        return Case(item, tuple(by_time), ())
    evidence, missing = [], []
    for fact in in_session_order(question.facts):
        session = sessions.get(question.session_id(fact))
        if session and states(session.record, fact):
            evidence.append(session)
        else:
            missing.append(fact)
    return Case(item, tuple(evidence), tuple(missing))


def cases(store: Store) -> Iterator[Case]:
    """Every question, by id. Builds take those that are `ready`."""
    return (case_of(store, item) for item in store.questions())
