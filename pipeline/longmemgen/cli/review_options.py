"""Options that the review commands share, and what they open."""

from __future__ import annotations

import getpass
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from longmemgen.corpus.errors import BadInput

if TYPE_CHECKING:
    from longmemgen.corpus.decisions import Purpose
    from longmemgen.review.index import QueueEntry, QueueIndex
    from longmemgen.review.session import ReviewSession

ItemId = Annotated[str, typer.Argument(metavar="ID", help="A question's or a session's id.")]
ItemIds = Annotated[list[str], typer.Argument(metavar="ID...", help="Ids of questions or sessions.")]
ReviewerOption = Annotated[
    str | None,
    typer.Option("--reviewer", envvar="LONGMEMGEN_REVIEWER", help="Your name.", show_default="your login"),
]
KindOption = Annotated[
    Literal["person", "model", "check"],
    typer.Option("--reviewer-kind", envvar="LONGMEMGEN_REVIEWER_KIND", help="What is making the decisions."),
]
PurposeOption = Annotated[
    Literal["review", "overlap", "spot"],
    typer.Option(help="overlap and spot are blind second opinions: they dispute a verdict, not overrule it."),
]
QueueOption = Annotated[
    Literal["questions", "sessions", "disagreements", "spot"] | None,
    typer.Option(help="One queue.", show_default="questions and sessions"),
]
StateOption = Annotated[
    Literal["pending", "accepted", "rejected", "retake", "disputed", "all"],
    typer.Option(help="Only items in this state."),
]
TypeOption = Annotated[str, typer.Option("--type", help="Only this question type, or abstention.")]
AttributeOption = Annotated[str, typer.Option(help="Only this attribute: its path, name or category.")]
FlagOption = Annotated[str, typer.Option(help="Only items with this check flag, or `any` or `none`.")]
SearchOption = Annotated[str, typer.Option(help="Only items with these words, or this part of an id.")]
OverrideOption = Annotated[
    bool,
    typer.Option("--despite-flags", help="Accept even an empty turn, broken turn-taking or a wrong label."),
]
OwnAnswerOption = Annotated[
    str | None,
    typer.Option("--own-answer", help="In a spot check, what you answered before seeing the gold."),
]
LimitOption = Annotated[int | None, typer.Option(min=1, help="Only the first so many of each queue.")]


def login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "reviewer"


@contextmanager
def open_review(
    root: Path,
    name: str | None,
    kind: str,
    purpose: Purpose = "review",
    *,
    override: bool = False,
    answer: str | None = None,
) -> Iterator[ReviewSession]:
    from longmemgen.corpus.ontology import Ontology
    from longmemgen.corpus.workspace import Workspace
    from longmemgen.review.session import ReviewSession, reviewer_named

    reviewer = reviewer_named(login() if name is None else name, kind)
    with Workspace.open(root).store() as store:
        yield ReviewSession(
            store,
            Ontology.load(root),
            reviewer,
            purpose,
            override="all" if override else "doubtful",
            answer=answer,
        )


def selected(
    index: QueueIndex, queue: str | None, reviewer: str | None, limit: int | None, **wanted: str
) -> dict[str, list[tuple[QueueEntry, Purpose]]]:
    """Each queue's items in the order for review, with the purpose that a decision on them would serve."""
    from longmemgen.corpus.records import KINDS
    from longmemgen.review import queues

    if wanted["type"] not in ("", *KINDS):
        raise BadInput(f"--type must be one of {', '.join(KINDS)}.")
    name, found = reviewer or login(), {}
    for each in [queue] if queue else ["questions", "sessions"]:
        filters = queues.Filters.model_validate({"queue": each, **wanted})
        # A login may not be the name that decided, and its user would then lose sight of their own work.
        blind = name if filters.state == "pending" else reviewer
        entries = queues.members(index, filters, blind)
        ordered = queues.first(index, entries, filters.queue, name, limit or len(entries))
        found[each] = [(entry, queues.purpose_of(index, entry, filters, blind)) for entry in ordered]
    return found
