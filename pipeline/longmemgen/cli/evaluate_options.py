"""Flags and plumbing that the evaluation commands share."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from longmemgen.cli.common import err, note
from longmemgen.corpus.errors import BadInput
from longmemgen.llm.calls import ModelRole

if TYPE_CHECKING:
    from longmemgen.evaluate.models import ModelChoice

_MODEL_FLAGS = ("base_url", "model", "concurrency", "timeout", "max_tokens", "max_cost")

DatasetOption = Annotated[
    Path | None,
    typer.Option("--dataset", metavar="FILE", help="The questions. Default: those of the run."),
]
KeyOption = Annotated[
    Path | None,
    typer.Option("--key", metavar="FILE", help="A blind dataset's key. Default: DATASET.key.json."),
]
SettingsOption = Annotated[
    Path,
    typer.Option(
        "--workspace", help="Where to look for longmemgen.toml and prompts/.", rich_help_panel="Model"
    ),
]
ReplyTokensOption = Annotated[
    int, typer.Option(min=1, help="The longest reply. Raise it for a model that thinks first.")
]


def model_choice(role: ModelRole, parameters: Mapping[str, Any]) -> "ModelChoice":
    """The model that a command's `parameters` name."""
    from longmemgen.evaluate.models import ModelChoice

    flags = {name: parameters[name] for name in _MODEL_FLAGS}
    return ModelChoice.load(role, parameters["workspace"], note, **flags)


def refuse_to_overwrite(out: Path, *inputs: Path | None) -> None:
    if any(each and each.resolve() == out.resolve() for each in inputs):
        raise BadInput(f"{out} is also an input of this command. Choose another file to write.")


@contextmanager
def counting(what: str) -> Iterator[Callable[[], None]]:
    """Count finished work on a terminal. Whatever a memory system prints meanwhile goes to stderr."""
    done = 0

    def advance() -> None:
        nonlocal done
        done += 1
        status.update(f"{what}: {done:,}")

    with redirect_stdout(sys.stderr), err.status(what) as status:
        yield advance
