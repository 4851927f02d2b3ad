"""What the page sends."""

from typing import Any, Literal

from pydantic import Field

from longmemgen.corpus.decisions import Purpose, ReviewerKind
from longmemgen.corpus.records import Record
from longmemgen.review.queues import Filters
from longmemgen.review.session import Override, ReviewVerdict


class PageRequest(Record):
    """Who is asking, from which queue, and which items they have already gone past."""

    reviewer: str
    kind: ReviewerKind = "person"
    filters: Filters = Filters()
    passed: frozenset[str] = frozenset()


class OpenRequest(PageRequest):
    id: str | None = None  # the next in the queue, if None
    answer: str | None = Field(default=None, max_length=2000)  # a spot checker's own, which shows the gold


class ItemRequest(PageRequest):
    id: str


class ChangeRequest(ItemRequest):
    """An item as it was when the page showed it."""

    hash: str
    seq: int
    purpose: Purpose = "review"
    seconds: float | None = Field(default=None, ge=0, le=86_400)
    override: Override = "doubtful"
    answer: str | None = Field(default=None, max_length=2000)


class DecideRequest(ChangeRequest):
    action: ReviewVerdict
    reason: str = ""


class EditRequest(ChangeRequest):
    changes: dict[str, Any]
    base: str | None = None  # the hash of the version that they were made on, if a colleague has saved since
    accept: bool = False


class UndoRequest(ItemRequest):
    seq: int | Literal["skip"]


class DraftRequest(OpenRequest):
    """Unsaved changes to the item `id` or, with `new`, a new question on its background."""

    changes: dict[str, Any]
    base: str | None = None
    override: Override = "doubtful"
    new: bool = False
    accept: bool = False
