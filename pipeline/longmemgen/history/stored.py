"""The files of a workspace's index. They are keyed by content, and travel with snapshots and releases."""

import hashlib
import re
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.hashing import digest
from longmemgen.corpus.records import Record
from longmemgen.formats.files import whole_or_absent
from longmemgen.formats.sidecars import read_sidecar
from longmemgen.history.form import MEASURES

Thousandths = Annotated[int, Field(ge=0, le=2000)]  # rounding can take a cosine a little past one
Measure = Annotated[int, Field(ge=0, le=4000)]


class IndexFile(Record):
    format_version: Literal[1] = 1

    def over(self, older: Self) -> Self:
        """Merge with what a workspace already has."""
        return self


class TokenCounts(IndexFile):
    counts: dict[str, PositiveInt] = Field(default_factory=dict)

    def over(self, older: Self) -> Self:
        return type(self)(counts=older.counts | self.counts)


class Forms(IndexFile):
    forms: dict[str, Annotated[list[Measure], Field(min_length=MEASURES, max_length=MEASURES)]] = Field(
        default_factory=dict
    )

    def over(self, older: Self) -> Self:
        return type(self)(forms=older.forms | self.forms)


class Likeness(IndexFile):
    """Holds for one pool, whose sessions it numbers."""

    pool: str = ""
    neighbours: list[list[NonNegativeInt]] = Field(default_factory=list)
    likeness: list[list[Thousandths]] = Field(default_factory=list)
    siblings: list[tuple[NonNegativeInt, Thousandths]] = Field(default_factory=list)  # the closest, or itself
    links: dict[str, list[Thousandths]] = Field(default_factory=dict)  # by set of evidence

    @model_validator(mode="after")
    def _fits(self) -> Self:
        size, kin = len(self.neighbours), [sibling for sibling, _ in self.siblings]
        beyond = any(max(row) >= size for row in (*self.neighbours, kin) if row)
        if beyond or len(kin) != size or list(map(len, self.neighbours)) != list(map(len, self.likeness)):
            raise ValueError("`neighbours`, `likeness` and `siblings` do not fit together")
        return self


class ScreenedBatch(Record):
    """Every one of these questions was screened against every one of these sessions."""

    sessions: list[str]
    excluded: dict[str, list[NonNegativeInt]]  # places in `sessions`, by question

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if any(max(row) >= len(self.sessions) for row in self.excluded.values() if row):
            raise ValueError("`excluded` names a session that is not listed")
        return self


class Exclusions(IndexFile):
    batches: list[ScreenedBatch] = Field(default_factory=list)  # where two cover a pair, the first counts

    def over(self, older: Self) -> Self:
        return type(self)(batches=self.batches + [each for each in older.batches if each not in self.batches])


class Verdicts(IndexFile):
    """A language model's, for the pool that the question's key includes."""

    excluded: dict[str, list[str]] = Field(default_factory=dict)

    def over(self, older: Self) -> Self:
        return type(self)(excluded=older.excluded | self.excluded)


S = TypeVar("S", bound=IndexFile)
_KINDS: dict[str, type[IndexFile]] = {
    "tokens": TokenCounts,
    "forms": Forms,
    "likeness": Likeness,
    "screen": Exclusions,
    "verdicts": Verdicts,
}
_NAME = re.compile(rf"({'|'.join(_KINDS)})-[0-9a-f]{{12}}\.json")


def path_of(folder: Path, shape: type[IndexFile], *recipe: object) -> Path:
    """Each tokenizer, embedder and set of rules has a file of its own."""
    kind = next(name for name, each in _KINDS.items() if each is shape)
    return folder / f"{kind}-{digest(*recipe, length=12)}.json"


def files_in(folder: Path) -> list[tuple[Path, type[IndexFile]]]:
    paths = sorted(folder.glob("*.json"))
    return [(path, _KINDS[match[1]]) for path in paths if (match := _NAME.fullmatch(path.name))]


def read(path: Path, shape: type[S]) -> S:
    try:
        return read_sidecar(path, shape) if path.exists() else shape()
    except BadInput as error:
        raise BadInput(f"{error} Without this file, the next build works its contents out afresh.") from None


def write(path: Path, contents: IndexFile) -> None:
    with whole_or_absent(path) as stream:
        stream.write(contents.model_dump_json().encode() + b"\n")


def model_key(name: str) -> str:
    """Identify a Hub model by its name, and a local one by its files, wherever they lie."""
    path = Path(name).expanduser()
    if not path.exists():
        return name
    files = [path] if path.is_file() else sorted([*path.glob("tokenizer.json"), *path.rglob("model*.onnx")])
    return digest([hashlib.sha256(file.read_bytes()).hexdigest() for file in files])
