"""Everything that a reviewer needs in order to judge one item, as plain data for JSON, terminal and page."""

from typing import Any

from longmemgen.corpus.decisions import Decision
from longmemgen.corpus.ready import case_of
from longmemgen.corpus.records import Fact, Question, Session
from longmemgen.corpus.store import Item, Store
from longmemgen.review.lookup import fact_for, is_current
from longmemgen.review.session import checks_of
from longmemgen.shapes import SHAPES
from longmemgen.shapes.derive import gold_answer

ItemView = dict[str, Any]


def view(store: Store, item: Item[Any], *, blind: bool = False) -> ItemView:
    """With `blind`, nothing tells what earlier reviewers made of the item."""
    record = item.record
    # A model's reading or a cut-off reply cannot be checked again here, so an edit may have cured it.
    repeated = checks_of(store, record) if item.edited and item.flags else item.flags
    counted = {decision.seq for decision in store.standing(record.id).applied}
    shown = {
        "id": record.id,
        "public_id": record.public_id,
        "state": item.state,
        "decided_by": item.decided_by,
        "edited": item.edited,
        "hash": item.hash,
        "flags": [flag.model_dump() | {"before_edit": flag not in repeated} for flag in item.flags],
        **(_question(store, item) if isinstance(record, Question) else _session(store, record)),
        "record": record.model_dump(mode="json"),
        "decisions": [_decision(each, each.seq in counted) for each in store.decisions(record.id)],
    }
    if blind:
        shown |= {"state": None, "decided_by": None, "edited": False, "decisions": []}
        shown["flags"] = [flag for flag in shown["flags"] if not flag["before_edit"]]
        if isinstance(record, Question):
            # Sessions are written only for questions that were accepted.
            shown |= {"ready": None, "sessions": shown["sessions"] if record.origin == "imported" else []}
    return shown


def how_answered(question: Question) -> str:
    if question.free_answer is not None or question.derivation is None:
        return "not derived: imported" if question.origin == "imported" else "not derived: a free answer"
    return SHAPES[question.derivation.operation].describe(question.derivation)


def remark(store: Store, item: Item[Any]) -> str:
    """What a change means for builds, where a reviewer might not expect it."""
    record = item.record
    if isinstance(record, Session):
        if record.imported_id and item.state != "accepted":
            return f"Builds leave out {record.question_id} until this session is accepted."
        if item.state in ("rejected", "retake"):
            return "The next `generate` writes it again."
        return ""
    if record.origin == "imported":
        return "" if item.state == "accepted" else "Builds leave it out until it is accepted."
    missing = case_of(store, item).missing
    if item.state == "accepted" and missing and any(store.evidence(record.id)):
        keys = ", ".join(str(fact.key) for fact in missing)
        return f"No session states fact {keys} as it now stands. Edit the session, or run `generate`."
    return ""


def _about(question: Question) -> ItemView:
    return {
        "question_id": question.id,
        "origin": question.origin,
        "type": question.type,
        "kind": question.kind,
        "attribute": question.attribute,
        "question": question.text,
        "answer": gold_answer(question),
        "derived": question.free_answer is None,
        "derivation": how_answered(question),
        "facts": [_fact(each) for each in question.facts],
    }


def _fact(fact: Fact | None) -> ItemView | None:
    return fact.model_dump(mode="json") | {"date_phrase": fact.date_phrase} if fact else None


def _question(store: Store, item: Item[Question]) -> ItemView:
    question = item.record
    background = store.find(question.background_id) if question.background_id else None
    return {
        "what": "question",
        **_about(question),
        "background": background.record.text if background else None,
        "sessions": [_evidence(each, question) for each in store.evidence(question.id)],
        "ready": case_of(store, item).ready,
    }


def _session(store: Store, session: Session) -> ItemView:
    question = store.find(session.question_id) if session.question_id else None
    if question is None:
        return {"what": "session", "question_id": None, "attribute": session.attribute, "fact": None}
    return {
        "what": "session",
        **_about(question.record),
        "question_state": question.state,
        "fact": _fact(fact_for(question.record, session.id)),
        "current": is_current(session, question.record),
    }


def _evidence(item: Item[Session], question: Question) -> ItemView:
    session = item.record
    labelled = [each.content for each in session.turns if each.has_answer]
    return {
        "id": session.id,
        "state": item.state,
        "current": is_current(session, question),
        "flags": [flag.code for flag in item.flags],
        "date": session.imported_date.isoformat(" ", "minutes") if session.imported_date else None,
        "evidence": [session.span.quote] if session.span else labelled,
    }


def _decision(decision: Decision, counts: bool) -> ItemView:
    shown = decision.model_dump(mode="json", exclude={"item_id", "body", "body_hash"})
    return shown | {"edited": decision.body is not None, "counts": counts}
