"""Review decisions, and what an item's append-only log of them adds up to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict

from longmemgen.corpus.records import Record

Action = Literal["accept", "reject", "retake", "edit", "undo"]
ReviewerKind = Literal["person", "model", "check"]
# "overlap" and "spot" are blind second opinions. Where they differ, the item is disputed, not overruled.
Purpose = Literal["review", "overlap", "spot"]
State = Literal["pending", "accepted", "rejected", "retake", "disputed"]
STATES: tuple[State, ...] = get_args(State)

_STATE_AFTER: dict[str, State] = {"accept": "accepted", "reject": "rejected", "retake": "retake"}


class Reviewer(Record):
    name: str
    kind: ReviewerKind


AUTOMATIC = Reviewer(name="auto", kind="check")


class Decision(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    item_id: str
    content_hash: str  # of the content that the reviewer saw
    action: Action
    reviewer: Reviewer
    purpose: Purpose = "review"
    reason: str = ""  # for a retake, the hint
    seconds: float | None = None
    body: str | None = None  # new content as JSON: of an edit, or of an accept that edits in the same step
    body_hash: str | None = None
    undoes: int | None = None
    seq: int = 0  # the store sets this and `at`
    at: str = ""

    @property
    def is_verdict(self) -> bool:
        return self.action in _STATE_AFTER


@dataclass(frozen=True)
class Standing:
    """An item once its decisions are applied."""

    body: str
    hash: str
    state: State
    decided_by: ReviewerKind | None
    applied: tuple[Decision, ...]


def replay(draft: str, draft_hash: str, log: Sequence[Decision]) -> Standing:
    """Apply a log to a draft. A decision counts only for the very content that it was made on."""
    undone = {decision.undoes for decision in log}
    body, current = draft, draft_hash
    state: State = "pending"
    decided_by: ReviewerKind | None = None
    applied = []
    for decision in log:
        if decision.action == "undo" or decision.seq in undone or decision.content_hash != current:
            continue
        applied.append(decision)
        if decision.body is not None and decision.body_hash is not None:
            body, current = decision.body, decision.body_hash
        if not decision.is_verdict:
            state, decided_by = "pending", None
        elif decision.purpose == "review" or state == "pending":
            state, decided_by = _STATE_AFTER[decision.action], decision.reviewer.kind
        elif (state == "accepted") != (decision.action == "accept"):
            state = "disputed"
    return Standing(body, current, state, decided_by, tuple(applied))


def opinions_on(applied: Sequence[Decision]) -> tuple[Decision, ...]:
    """People's and models' verdicts since the content was last edited without one."""
    start = max((place + 1 for place, each in enumerate(applied) if not each.is_verdict), default=0)
    return tuple(each for each in applied[start:] if each.reviewer.kind != "check")
