"""What a reviewer can do to an item. The command line, the page and spreadsheets all come through here."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from longmemgen.corpus.decisions import Action, Decision, Purpose, Reviewer, opinions_on
from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.hashing import digest
from longmemgen.corpus.ontology import Ontology
from longmemgen.corpus.records import Flag, Question, Session
from longmemgen.corpus.store import Conflict, Item, Store
from longmemgen.generate.checks import check_question, check_session
from longmemgen.review.edits import FieldChanges, edited_question, edited_session
from longmemgen.review.lookup import fact_for, is_current, question_of, twin_id

ReviewVerdict = Literal["accept", "reject", "retake"]
WRITTEN_BY_REVIEWER = "reviewer"  # the recipe of a question that no prompt made
MAX_REASON_CHARACTERS = 2000


def reviewer_named(name: str, kind: str) -> Reviewer:
    name = " ".join(name.split())
    if not 0 < len(name) <= 60 or not name.isprintable():
        raise BadInput("A reviewer's name needs 1 to 60 printable characters.")
    return Reviewer.model_validate({"name": name, "kind": kind})


def checks_of(store: Store, record: Question | Session) -> list[Flag]:
    if isinstance(record, Question):
        return check_question(record)
    return check_session(record, question_of(store, record))


def require_unchanged(store: Store, item: Item[Any], content_hash: str, seq: int) -> None:
    """Refuse to act on a view of an item that someone has changed or decided since."""
    item_id = item.record.id
    if store.last_seq(item_id) != seq and (log := store.decisions(item_id)):
        did = {"edit": "edited", "undo": "undid a decision on"}.get(log[-1].action, "decided")
        raise Conflict(f"{log[-1].reviewer.name} {did} {item_id} after you opened it.")
    if item.hash != content_hash:
        raise Conflict(f"{item_id} was written again after you opened it.")


@dataclass(frozen=True)
class ReviewSession:
    """One reviewer at one store. Each method is one transaction, and returns the item as it then stands."""

    store: Store
    ontology: Ontology
    reviewer: Reviewer
    purpose: Purpose = "review"
    seconds: float | None = None

    def decide(self, item: Item[Any], verdict: ReviewVerdict, reason: str = "") -> Item[Any]:
        record = item.record
        with self.store.transaction():
            if verdict == "accept" and (obstacle := self.obstacle(record)):
                raise BadInput(f"{record.id} cannot be accepted: {obstacle}")
            if verdict == "reject" and not reason.strip():
                raise BadInput("A rejection needs a reason.")
            if verdict == "retake" and (isinstance(record, Question) or record.imported_id):
                raise BadInput(f"{record.id} is not a generated session, so it has no other take. Edit it.")
            return self._log(item, verdict, reason=reason.strip())

    def edit(
        self, item: Item[Any], changes: FieldChanges, *, accept: bool = False, reason: str = ""
    ) -> Item[Any]:
        """Save changes. What was accepted stays accepted, now by this reviewer, so that builds keep it."""
        with self.store.transaction():
            new = self.revise(item.record, changes)
            if new == item.record:
                return self.decide(item, "accept", reason) if accept else item
            accept = accept or (item.state == "accepted" and self.purpose != "overlap")
            if accept and (obstacle := self.obstacle(new)):
                raise BadInput(f"With this edit, {new.id} cannot be accepted: {obstacle}")
            action: Action = "accept" if accept else "edit"
            body = new.model_dump_json(exclude_defaults=True)
            with self._checks_rerun(item):
                self._log(item, action, reason, body=body, body_hash=new.content_hash())
            return self.store.get(new.id)

    def undo(self, item: Item[Any]) -> Item[Any]:
        """Take back the newest decision that counts. The log keeps both."""
        with self.store.transaction():
            if not (applied := self.store.standing(item.record.id).applied):
                raise BadInput(f"{item.record.id} has no decision to undo.")
            with self._checks_rerun(item):
                self._log(item, "undo", undoes=applied[-1].seq)
            return self.store.get(item.record.id)

    def write_question(self, changes: FieldChanges, like: Question | None, *, accept: bool) -> Item[Any]:
        """Add a question of the reviewer's own, on the background of `like`."""
        question = self.draft_question(changes, like)
        with self.store.transaction():
            if self.store.find(question.id):
                raise BadInput(f"This question is already there, as {question.id}.")
            self.store.put(question, check_question(question), recipe=WRITTEN_BY_REVIEWER)
            item = self.store.get(question.id)
            return self._log(item, "accept", reason="written by the reviewer") if accept else item

    def draft_question(self, changes: FieldChanges, like: Question | None) -> Question:
        attribute = like.attribute if like else None
        blank = Question.model_construct(id="new", type="single-session-user", text="", attribute=attribute)
        question = edited_question(blank, changes)
        self._require_attribute(question)
        background_id = like.background_id if like and like.attribute == question.attribute else None
        new_id = f"r{digest(question.content_hash(), length=7)}"
        return question.model_copy(update={"id": new_id, "background_id": background_id})

    def revise(self, record: Question | Session, changes: FieldChanges) -> Question | Session:
        """The record with the changes made, or BadInput. Nothing is saved."""
        if isinstance(record, Session):
            question = question_of(self.store, record)
            return edited_session(record, changes, fact_for(question, record.id) if question else None)
        # A key is never used twice, or a new fact would inherit the session of one that was removed.
        written = [each.record.fact for each in self.store.evidence(record.id)]
        used = [fact.key for fact in (*record.facts, *written) if fact]
        new = edited_question(record, changes, next_key=max(used, default=0) + 1)
        if new.attribute != record.attribute:
            self._require_attribute(new)
        if new.abstention != record.abstention and self.store.find(twin := twin_id(record.id)):
            raise BadInput(f"{record.id} would take the id of {twin}, which exists. Edit {twin} instead.")
        return new

    def obstacle(self, record: Question | Session) -> str | None:
        """Why a record cannot be accepted as it stands."""
        question = question_of(self.store, record)
        if isinstance(record, Question) or record.imported_id or question is None:
            return None
        if fact_for(question, record.id) is None:
            return "its fact is no longer part of the question."
        if not is_current(record, question):
            return "its fact has changed. Edit it to state the new fact, or run `generate` for a new take."
        if record.span is None:
            return "no turn is labelled. Label the words that state the fact, or ask for another take."
        return None

    def _require_attribute(self, question: Question) -> None:
        optional = question.attribute is None and question.origin == "imported"
        if not optional and question.attribute not in self.ontology.attributes:
            example = next(iter(self.ontology.attributes))
            raise BadInput(f"The attribute must be a full path in the ontology, such as {example}.")

    def _log(self, item: Item[Any], action: Action, reason: str = "", **more: Any) -> Item[Any]:
        if len(reason) > MAX_REASON_CHARACTERS:
            raise BadInput(f"A reason or hint may have up to {MAX_REASON_CHARACTERS:,} characters.")
        if self.purpose != "review" and action != "undo":
            self._require_first_opinion(item)
        decision = Decision(
            item_id=item.record.id,
            content_hash=item.hash,
            action=action,
            reviewer=self.reviewer,
            purpose=self.purpose,
            reason=reason.encode(errors="replace").decode(),
            seconds=self.seconds,
            **more,
        )
        return self.store.decide(decision)

    def _require_first_opinion(self, item: Item[Any]) -> None:
        if self.purpose == "spot":
            if item.state != "accepted":
                raise BadInput(f"{item.record.id} is {item.state}, and a spot check is for accepted items.")
            return
        names = {each.reviewer.name for each in opinions_on(self.store.standing(item.record.id).applied)}
        if not names or self.reviewer.name in names:
            raise BadInput(
                f"A second opinion on {item.record.id} must follow another reviewer's, and only once."
            )

    @contextmanager
    def _checks_rerun(self, item: Item[Any]) -> Iterator[None]:
        """Refresh the flags of an item and its sessions. Those that only generation can raise are kept."""
        kept = {}
        for each in (item, *self.store.evidence(item.record.id)):
            repeatable = {flag.code for flag in checks_of(self.store, each.record)}
            kept[each.record.id] = [flag for flag in each.flags if flag.code not in repeatable]
        yield
        for item_id, flags in kept.items():
            fresh = checks_of(self.store, self.store.get(item_id).record)
            self.store.set_flags(item_id, dict.fromkeys([*fresh, *flags]))
