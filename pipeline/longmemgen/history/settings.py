"""What to build. With the corpus, these settings fix every byte of the output."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from longmemgen.corpus.errors import BadInput, describe
from longmemgen.corpus.records import Record
from longmemgen.corpus.workspace import Workspace
from longmemgen.history.mix import Mix, parse_mix, shares_of
from longmemgen.llm.embed import DEFAULT_EMBEDDER
from longmemgen.llm.tokens import DEFAULT_TOKENIZER

S_TOKENS = 115_000
M_SESSIONS = 500


_ANY_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class BuildDefaults(Record):
    """The `[build]` table of `longmemgen.toml`."""

    mix: Annotated[Mix, BeforeValidator(parse_mix)] = (25, 25, 50)
    tokenizer: str = Field(default=DEFAULT_TOKENIZER, min_length=1)
    embedder: str = Field(default=DEFAULT_EMBEDDER, min_length=1)
    # Each level adds to those before it.
    screen: Annotated[Literal["exact", "words", "embeddings", "model"], _ANY_CASE] = "embeddings"

    @property
    def shares(self) -> dict[str, int]:
        """The mix, as a percentage for each source that has one."""
        return shares_of(self.mix)


class BuildSettings(BuildDefaults):
    preset: Annotated[Literal["oracle", "s", "m"] | None, _ANY_CASE] = None
    sessions: int | None = Field(default=None, ge=1, le=10**9)
    tokens: int | None = Field(default=None, ge=1, le=10**12)
    seed: int = Field(default=0, gt=-(2**63), lt=2**63)
    limit: int | None = Field(default=None, ge=1, le=10**9)
    questions: tuple[str, ...] = ()
    origin: Annotated[Literal["generated", "imported", "all"] | None, _ANY_CASE] = None
    blind: bool = False
    screen_model: str | None = None

    @model_validator(mode="after")
    def _has_one_length(self) -> Self:
        if (self.preset, self.sessions, self.tokens).count(None) != 2:
            raise ValueError("give exactly one of --preset oracle|s|m, --sessions N and --tokens N")
        return self

    @classmethod
    def of(cls, workspace: Workspace, **given: Any) -> Self:
        """Settings from values that are not None, then from the workspace's `[build]` table."""
        chosen = {name: value for name, value in given.items() if value is not None}
        return cls._checked(workspace.settings("build", BuildDefaults).model_dump() | chosen)

    def changed(self, **values: Any) -> Self:
        return self._checked(self.model_dump() | values)

    @classmethod
    def _checked(cls, values: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise BadInput(f"Cannot build: {describe(error)}.") from None

    @property
    def oracle(self) -> bool:
        return self.preset == "oracle"

    @property
    def session_count(self) -> int | None:
        return M_SESSIONS if self.preset == "m" else self.sessions

    @property
    def token_budget(self) -> int | None:
        return S_TOKENS if self.preset == "s" else self.tokens
