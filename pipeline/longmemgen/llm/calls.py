"""One model call, and the interface of whatever answers it."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self

from longmemgen.corpus.store.calls import Problem, StoredCall

# Each can have its own model, under [roles.NAME] in longmemgen.toml.
ModelRole = Literal["background", "question", "user", "assistant", "checker", "stand_in", "reader", "judge"]


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Request:
    role: ModelRole
    prompt: str  # the template's name, for statistics
    messages: tuple[Message, ...]
    max_tokens: int
    temperature: float
    seed: int
    schema: dict[str, Any] | None = None


@dataclass(frozen=True)
class Reply:
    text: str
    model: str
    prompt_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0
    # Set when the text must not become data. Such a reply is stored too, so that it is not paid for twice.
    problem: Problem | None = None

    @classmethod
    def of(cls, call: StoredCall) -> Self:
        return cls(call.reply, call.model, call.prompt_tokens, call.output_tokens, call.seconds, call.problem)


class Backend(Protocol):
    async def complete(self, request: Request) -> Reply:
        """Answer from the store or a server, thinking removed. Raises `LongmemgenError` to stop the run."""
        ...

    def model_name(self, role: ModelRole) -> str: ...
