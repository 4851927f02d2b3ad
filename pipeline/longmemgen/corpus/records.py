"""What a corpus is made of. These records are stored, so their fields are a versioned format."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from longmemgen.corpus.hashing import digest
from longmemgen.text.dates import date_phrase

QuestionType = Literal[
    "single-session-user",
    "single-session-assistant",
    "single-session-preference",
    "multi-session",
    "knowledge-update",
    "temporal-reasoning",
]
QUESTION_TYPES: tuple[QuestionType, ...] = get_args(QuestionType)
ABSTENTION = "abstention"
# A kind is a type or abstention. An abstention question keeps its type, but has a quota of its own.
KINDS: tuple[str, ...] = (*QUESTION_TYPES, ABSTENTION)

Origin = Literal["generated", "imported"]
Role = Literal["user", "assistant"]
# The name of a pool of filler. "tasks" and "knowledge" are generated stand-ins for ShareGPT and UltraChat.
Source = str
STAND_IN_FOR: dict[Source, Source] = {"tasks": "sharegpt", "knowledge": "ultrachat"}
Operation = Literal[
    "lookup",
    "latest",
    "count",
    "sum",
    "difference",
    "time_between",
    "time_since",
    "order",
    "rubric",
    "absent",
]
MAX_FACTS = 6

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def content_hash(self) -> str:
        # Defaults are left out, so that adding an optional field does not void earlier decisions.
        return digest(self.model_dump(mode="json", exclude_defaults=True))


class Flag(Record):
    """A check's complaint about an item."""

    code: str
    message: str


class Rejected(Record):
    """A draft that failed its checks before anyone had to look at it."""

    id: str
    stage: str
    flags: tuple[Flag, ...]
    draft: str = ""


class Background(Record):
    id: str
    attribute: str
    text: Text


class Fact(Record):
    """One thing that one session discloses."""

    key: int = Field(ge=1, description="Names the fact's session; stays put when other facts come and go.")
    statement: Text = Field(description="A sentence in the speaker's voice, without any date.")
    value: Text = Field(
        description="The words that the session must hold, and that answers are computed from."
    )
    speaker: Role = "user"
    happened: date | None = None
    told: date | None = Field(default=None, description="The day of the session: an anchor.")

    @model_validator(mode="after")
    def _told_after_it_happened(self) -> Self:
        if self.happened and not (self.told and self.happened <= self.told):
            raise ValueError("a dated fact needs `told`, on or after the day it `happened`")
        return self

    @property
    def date_phrase(self) -> str | None:
        """How the speaker refers to the day, such as "last Tuesday"."""
        return date_phrase(self.happened, self.told) if self.happened and self.told else None


def in_session_order(facts: Sequence[Fact]) -> list[Fact]:
    """Facts in the order that their sessions must keep: by day where all have one, else as listed."""
    if all(fact.told for fact in facts):
        return sorted(facts, key=lambda fact: fact.told or date.min)
    return list(facts)


class Derivation(Record):
    """How the gold answer follows from the facts."""

    operation: Text = Field(description="The name of a shape.")
    unit: Literal["days", "weeks"] = "days"
    premise: str | None = Field(default=None, description="For `absent`: the thing that never came up.")


class Question(Record):
    id: Text
    origin: Origin = "generated"
    type: QuestionType
    text: Text
    attribute: str | None = None
    background_id: str | None = None
    facts: tuple[Fact, ...] = Field(default=(), max_length=MAX_FACTS)
    derivation: Derivation | None = None
    free_answer: str | None = Field(
        default=None, description="Imported or written by a reviewer; not derived."
    )
    asked: date | None = Field(default=None, description="The day of the question: an anchor.")
    model: str | None = None
    source: str | None = Field(default=None, description="For an imported question, where it came from.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.derivation is None and self.free_answer is None:
            raise ValueError("a question needs a `derivation` or a `free_answer`")
        if len({fact.key for fact in self.facts}) != len(self.facts):
            raise ValueError("two facts have the same `key`")
        if self.asked and any(fact.told and fact.told > self.asked for fact in self.facts):
            raise ValueError("a fact is `told` after the question is `asked`")
        return self

    @property
    def abstention(self) -> bool:
        return self.derivation.operation == "absent" if self.derivation else self.id.endswith("_abs")

    @property
    def kind(self) -> str:
        return ABSTENTION if self.abstention else self.type

    @property
    def public_id(self) -> str:
        """The id in built files. It ends in `_abs` for abstention alone, whatever a reviewer has changed."""
        return self.id.removesuffix("_abs") + ("_abs" if self.abstention else "")

    def session_id(self, fact: Fact) -> str:
        return f"answer_{self.id.removesuffix('_abs')}_{fact.key}"


class Turn(Record):
    role: Role
    content: str
    has_answer: bool = False


class Span(Record):
    """Where a session states its fact."""

    turn: int = Field(ge=0)
    quote: Text


class Session(Record):
    """Evidence for one question or, without `question_id`, generated filler."""

    id: Text
    source: Source = "simulated"
    turns: tuple[Turn, ...] = Field(min_length=1)
    question_id: str | None = None
    attribute: str | None = None
    group: str | None = Field(default=None, description="Shared by sessions written from one set of facts.")
    fact: Fact | None = Field(default=None, description="The fact as it stood when the session was written.")
    span: Span | None = None
    take: int = 0
    model: str | None = None
    imported_id: str | None = Field(default=None, description="One imported id may serve several questions.")
    imported_date: datetime | None = None

    @property
    def public_id(self) -> str:
        return self.imported_id or self.id


Content = Background | Question | Session
