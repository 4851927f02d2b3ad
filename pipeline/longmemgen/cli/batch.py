"""`--batch`, for every command that calls a model."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from longmemgen.cli.common import WAITING_FOR_REVIEW, note, print_json, say

T = TypeVar("T")

BatchOption = Annotated[
    Path | None,
    typer.Option(
        "--batch",
        metavar="DIR",
        help="Use no server: read batch results from DIR, write the calls still needed there, and exit 3.",
        rich_help_panel="Model",
    ),
]
SubmitOption = Annotated[
    bool,
    typer.Option(
        "--batch-submit",
        help="With --batch: send the files to the Batch API at --base-url, and wait, until none is left.",
        rich_help_panel="Model",
    ),
]


def through_batches(run: Callable[[], T], batch: Path | None, submit: bool, as_json: bool) -> T:
    """Call `run`, which opens a client. If it needs batch results, say which and exit 3."""
    from longmemgen.llm.batch import WaitingForBatch

    if submit and not batch:
        raise typer.BadParameter("--batch-submit needs --batch DIR, a folder for the files.")
    try:
        return run()
    except WaitingForBatch as waiting:
        if as_json:
            print_json({"status": "waiting", "batch": waiting.as_json()})
        (note if as_json else say)(
            f"{waiting}\nPut the results in {batch}, as any other .jsonl, and run the same command again."
        )
        raise typer.Exit(WAITING_FOR_REVIEW) from None
