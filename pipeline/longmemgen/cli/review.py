"""`longmemgen review`: the queues, from a terminal, a browser or a spreadsheet."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from longmemgen.cli import review_options as opt
from longmemgen.cli import review_team
from longmemgen.cli.common import DEFAULT_WORKSPACE, JsonOption, WorkspaceOption, print_json, say
from longmemgen.cli.review_print import print_item, print_queue
from longmemgen.corpus.errors import BadInput

if TYPE_CHECKING:
    from longmemgen.corpus.store import Item
    from longmemgen.review.session import ReviewSession

app = typer.Typer()
review = typer.Typer(no_args_is_help=True, help="Accept, reject and correct questions and sessions.")
review.add_typer(review_team.app)
app.add_typer(review, name="review")


@review.command("list")
def list_items(
    queue: opt.QueueOption = None,
    state: opt.StateOption = "pending",
    kind: opt.TypeOption = "",
    attribute: opt.AttributeOption = "",
    flag: opt.FlagOption = "",
    limit: opt.LimitOption = None,
    reviewer: opt.ReviewerOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """List what waits for review, the likeliest keepers of the types short of their quota first."""
    from longmemgen.corpus.workspace import Workspace
    from longmemgen.review.index import QueueIndex

    with Workspace.open(workspace).store() as store:
        wanted = {"state": state, "type": kind, "attribute": attribute, "flag": flag}
        found = opt.selected(QueueIndex(store), queue, reviewer, limit, **wanted)
    names = ("id", "what", "question_id", "type", "kind", "attribute", "text", "flags")
    listed = {
        title: [
            {name: getattr(entry, name) for name in names}
            | {"state": entry.state if purpose == "review" else None, "purpose": purpose}
            for entry, purpose in entries
        ]
        for title, entries in found.items()
    }
    if as_json:
        print_json(listed)
        return
    for title, rows in listed.items():
        print_queue(title, rows)


@review.command()
def show(
    ids: opt.ItemIds,
    full: Annotated[bool, typer.Option("--full", help="Do not shorten long replies.")] = False,
    blind: Annotated[bool, typer.Option("--blind", help="Hide earlier verdicts.")] = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Show items with their facts, flags and decisions."""
    from longmemgen.corpus.workspace import Workspace
    from longmemgen.review.lookup import resolve
    from longmemgen.review.views import view

    with Workspace.open(workspace).store() as store:
        items = [view(store, resolve(store, each), blind=blind) for each in ids]
    if as_json:
        print_json(items[0] if len(items) == 1 else {"items": items})
        return
    for item in items:
        print_item(item, full=full)
        say("")


@review.command()
def accept(
    ids: opt.ItemIds,
    purpose: opt.PurposeOption = "review",
    reviewer: opt.ReviewerOption = None,
    reviewer_kind: opt.KindOption = "person",
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Accept items: all of them, or none if one cannot be."""
    with opt.open_review(workspace, reviewer, reviewer_kind, purpose) as session:
        _for_each(session, ids, lambda item: session.decide(item, "accept"), as_json)


@review.command()
def reject(
    ids: opt.ItemIds,
    reason: Annotated[str, typer.Option(help="Why. For a session, its next take gets this as a hint.")],
    purpose: opt.PurposeOption = "review",
    reviewer: opt.ReviewerOption = None,
    reviewer_kind: opt.KindOption = "person",
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Reject items, with a reason."""
    with opt.open_review(workspace, reviewer, reviewer_kind, purpose) as session:
        _for_each(session, ids, lambda item: session.decide(item, "reject", reason), as_json)


@review.command()
def retake(
    ids: opt.ItemIds,
    hint: Annotated[str, typer.Option(help="What the next take should do differently.")] = "",
    reviewer: opt.ReviewerOption = None,
    reviewer_kind: opt.KindOption = "person",
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Ask the next `generate` for another take of a session."""
    with opt.open_review(workspace, reviewer, reviewer_kind) as session:
        _for_each(session, ids, lambda item: session.decide(item, "retake", hint), as_json)


@review.command()
def undo(
    ids: opt.ItemIds,
    reviewer: opt.ReviewerOption = None,
    reviewer_kind: opt.KindOption = "person",
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Take back an item's newest decision or edit. The log keeps both."""
    with opt.open_review(workspace, reviewer, reviewer_kind) as session:
        _for_each(session, ids, session.undo, as_json)


@review.command()
def edit(
    item_id: opt.ItemId,
    text: Annotated[str | None, typer.Option("--text", "--question", help="The question's words.")] = None,
    answer: Annotated[
        str | None, typer.Option(help='A free answer; "" goes back to the derived one.')
    ] = None,
    abstain: Annotated[
        str | None, typer.Option(metavar="PREMISE", help="Make it an abstention on what never came up.")
    ] = None,
    fact: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY.FIELD=TEXT",
            help="Set a fact's statement, value, speaker, happened or told. A new key adds a fact.",
        ),
    ] = None,
    remove_fact: Annotated[list[int] | None, typer.Option(metavar="KEY", help="Remove a fact.")] = None,
    turn: Annotated[
        list[str] | None, typer.Option(metavar="N=TEXT", help="Replace a turn, numbered as `show` does.")
    ] = None,
    quote: Annotated[str | None, typer.Option(help="Move the session's label to these words.")] = None,
    source: Annotated[
        Path | None, typer.Option("--from", help="A JSON file of changed fields, or - for standard input.")
    ] = None,
    also_accept: Annotated[bool, typer.Option("--accept", help="Accept the result.")] = False,
    reviewer: opt.ReviewerOption = None,
    reviewer_kind: opt.KindOption = "person",
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Correct an item with flags, a JSON file or $EDITOR. Checks run again; what was accepted stays so."""
    from longmemgen.review.fields import changes_from, fields_from_flags
    from longmemgen.review.lookup import resolve
    from longmemgen.review.patch_files import changes_from_editor, read_changes

    fields = fields_from_flags(fact or [], turn or [], question=text, answer=answer, quote=quote)
    with opt.open_review(workspace, reviewer, reviewer_kind) as session, ExitStack() as stack:
        item = resolve(session.store, item_id)
        changes = changes_from(item.record, fields, remove_facts=remove_fact or [])
        if abstain is not None:
            changes["derivation"] = {"operation": "absent", "premise": abstain.strip()}
        if source:
            filed = read_changes(source)
            if both := sorted(changes.keys() & filed.keys()):
                raise BadInput(f"{both[0]} is changed both by a flag and in {source}. Keep one.")
            changes |= filed
        elif not changes:
            changes = stack.enter_context(changes_from_editor(item.record))
        saved = session.edit(item, changes, accept=also_accept)
        _report(session, [saved], as_json, details=True)


def _for_each(
    session: ReviewSession, ids: list[str], act: Callable[[Item[Any]], Item[Any]], as_json: bool
) -> None:
    from longmemgen.review.lookup import resolve

    with session.store.transaction():
        items = {item.record.id: item for item in (resolve(session.store, each) for each in ids)}
        done = [act(item) for item in items.values()]
    _report(session, done, as_json)


def _report(session: ReviewSession, items: list[Item[Any]], as_json: bool, *, details: bool = False) -> None:
    from longmemgen.review.views import remark, view

    shown: list[dict[str, Any]] = [
        view(session.store, item) | {"note": remark(session.store, item)} for item in items
    ]
    if as_json:
        names = ("id", "what", "state", "decided_by", "edited", "hash", "answer", "flags", "note")
        print_json({"items": [{name: each.get(name) for name in names} for each in shown]})
        return
    for each in shown:
        say(f"{each['id']}: {each['state']}{', edited' * each['edited']}. {each['note']}".rstrip())
        if details and each["what"] == "question":
            say(f"  Answer: {each['answer']}  ({each['derivation']})")
        for flag in each["flags"] if details else ():
            say(f"  Flag {flag['code']}: {flag['message']}{' (before the edit)' * flag['before_edit']}")
