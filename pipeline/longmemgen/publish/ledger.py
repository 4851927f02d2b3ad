"""What a workspace has released openly and what it holds out, across all of its repositories."""

import secrets
from pathlib import Path
from typing import Literal, Self

from longmemgen.corpus.records import Record
from longmemgen.corpus.workspace import Workspace
from longmemgen.formats.files import whole_or_absent
from longmemgen.formats.sidecars import read_sidecar
from longmemgen.publish.contents import Contents
from longmemgen.publish.split import Side, name_of


def home(workspace: Workspace) -> Path:
    """The folder for all that must not be published."""
    return workspace.root / "releases"


class Ledger(Record):
    format_version: Literal[1] = 1
    seed: int  # of blind builds
    pins: dict[str, Side]  # "dev" is out in the open, and "test" is in a blind release

    @classmethod
    def open(cls, workspace: Workspace) -> Self:
        path = home(workspace) / "ledger.json"
        return read_sidecar(path, cls) if path.exists() else cls(seed=secrets.randbits(62), pins={})

    def save(self, workspace: Workspace) -> None:
        home(workspace).mkdir(exist_ok=True)
        with whole_or_absent(home(workspace) / "ledger.json") as stream:
            stream.write(self.model_dump_json(indent=1).encode() + b"\n")

    def without_held_out(self, contents: Contents) -> Contents:
        return Contents(
            tuple(case for case in contents.cases if self.pins.get(name_of(case)) != "test"),
            tuple(each for each in contents.filler if self.pins.get(name_of(each)) != "test"),
        )

    def after(self, shown: Contents, hidden: Contents | None) -> Self:
        """Add a release. Filler that both sides have is out in the open."""
        pins: dict[str, Side] = dict.fromkeys(_names(hidden) if hidden else (), "test")
        pins |= dict.fromkeys(_names(shown), "dev")
        return self.model_copy(update={"pins": pins | self.pins})


def _names(contents: Contents) -> list[str]:
    return [*map(name_of, contents.cases), *map(name_of, contents.filler)]
