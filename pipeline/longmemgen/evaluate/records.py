"""The lines of a run's files. The official tools' hypotheses and judged files read as the same record."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError, model_validator

from longmemgen.corpus.errors import BadInput, describe
from longmemgen.corpus.records import Record
from longmemgen.evaluate.gold import Gold
from longmemgen.formats.files import read_records

# What decides a result: the dataset's hash, the system, the budget, the models and their prompts.
Setup = dict[str, str | int]
ModelStage = Literal["memory", "reader", "judge"]


class Spent(Record):
    """The model calls of one stage for one question."""

    model: str | None = None
    prompt_tokens: NonNegativeInt = 0
    output_tokens: NonNegativeInt = 0
    seconds: float | None = None
    cost: float | None = None


class Trace(Record):
    """Where recalled text came from, by the dataset's own session ids. It holds no label."""

    sessions: tuple[str, ...] | None = ()  # best first; None if the memories name no session
    rounds: tuple[tuple[str, int], ...] | None = ()  # None if they name no turn
    # The turns within the budget, by session; None for text without turn numbers.
    shown: dict[str, tuple[int, ...] | None] = Field(default_factory=dict)
    tokens: int = 0
    truncated: bool = False
    ingest_seconds: float | None = None  # on the first question of each history
    recall_seconds: float = 0.0


class RecalledText(Record):
    """A recalled text as the reader gets it."""

    text: str
    date: str | None = None
    session_id: str | None = None


class RunLine(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    format_version: Literal[1] = 1
    question_id: str
    error: str | None = None
    failures: int = 0  # runs that failed on it; the next one samples anew instead of replaying the cache
    setup: Setup = {}
    trace: Trace | None = None
    spent: dict[ModelStage, Spent] = {}


class Recalled(RunLine):
    items: tuple[RecalledText, ...] = ()  # in time order


class Label(BaseModel):
    model: str | None = None
    label: bool | None  # None: no verdict


class Response(RunLine):
    """A hypothesis and, once judged, its verdict."""

    hypothesis: str | None = None
    autoeval_label: Label | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_other_tools(cls, line: dict[str, Any]) -> dict[str, Any]:
        line = dict(line)
        if "hypothesis" not in line and "autoeval_label" not in line:
            raise ValueError(f"no hypothesis or autoeval_label; it has {', '.join(list(line)[:12])[:200]}")
        if isinstance(line.get("autoeval_label"), bool | int | str):
            line["autoeval_label"] = {"label": line["autoeval_label"]}
        usage = line.get("usage") or line.get("tokens")
        if "spent" not in line and isinstance(usage, dict):
            counts = usage.get("prompt_tokens"), usage.get("completion_tokens")
            if all(isinstance(count, int) for count in counts):
                line["spent"] = {"reader": {"prompt_tokens": counts[0], "output_tokens": counts[1]}}
        return line

    @property
    def verdict(self) -> bool | None:
        return self.autoeval_label.label if self.autoeval_label and not self.error else None


class Answered(Response):
    prompt: tuple[dict[str, str], ...] = ()
    reply: str | None = None  # with the reader's notes, where the hypothesis is only its last part


L = TypeVar("L", bound=RunLine)


def parse_line(place: str, line: dict[str, Any], shape: type[L]) -> L:
    if line.get("format_version", 1) != 1:
        raise BadInput(f"{place} is in format {line['format_version']!r:.20}. Upgrade longmemgen.")
    try:
        return shape.model_validate(line)
    except ValidationError as error:
        raise BadInput(f"{place}: {describe(error)}. Correct the line, or name another file.") from None


def read_lines(path: Path, shape: type[L]) -> Iterator[L]:
    return (parse_line(place, line, shape) for place, line in read_records(path))


def read_responses(path: Path, golds: Sequence[Gold]) -> dict[str, Response]:
    """Read hypotheses or verdicts, by the dataset's ids. A blind question also goes by its real id."""
    ids = {gold.real_id: gold.question_id for gold in golds} | {g.question_id: g.question_id for g in golds}
    responses: dict[str, Response] = {}
    for place, line in read_records(path):
        response = parse_line(place, line, Response)
        known = ids.get(response.question_id) or ids.get(response.question_id.strip())
        if known is None:
            raise BadInput(
                f"{place}: unknown question_id {response.question_id!r}; the dataset has no such question. "
                "Name the dataset that was answered, or remove the line."
            )
        if known in responses:
            raise BadInput(f"{place}: duplicate question_id {response.question_id!r}. Keep one line for it.")
        responses[known] = response
    if not responses:
        raise BadInput(f"{path} holds no answers. Give JSON Lines with question_id and hypothesis.")
    return responses
