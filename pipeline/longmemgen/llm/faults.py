"""The ways in which one attempt at a call can fail without ending the run."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from longmemgen.corpus.errors import LongmemgenError


@dataclass(eq=False)
class CallFault(Exception):
    """`busy` is a rate limit, and `too_long` a request that can never fit the model's context."""

    kind: Literal["error", "timeout", "unreachable", "busy", "too_long"]
    detail: str
    retry_after: float = 0.0

    def __str__(self) -> str:
        return self.detail


class NotCached(Exception):
    """A backend that sends nothing has no reply. The job stays unfinished, and the others go on."""


class CapReached(LongmemgenError):
    """The next call could pass the token or money cap."""


@dataclass
class WarnOnce:
    """Thousands of calls may meet the same thing."""

    warn: Callable[[str], None]
    _topics: set[str] = field(default_factory=set)

    def __call__(self, message: str, topic: str = "") -> None:
        if (topic := topic or message) not in self._topics:
            self._topics.add(topic)
            self.warn(message)


ADVICE = {
    "error": "Look at the server's log",
    "timeout": "Raise --timeout or lower --concurrency",
    "unreachable": "Start the server (see `longmemgen serve-model`) or correct --base-url",
    "busy": "Lower --concurrency, or set requests_per_minute or tokens_per_minute under [limits]",
    "too_long": "Serve the model with a longer context",
    "truncated": "Raise thinking_tokens under [model], turn the model's thinking off, or use another model",
    "refused": "Use another model or change the prompts",
    "empty": "Check that the server applies the model's chat template",
    "malformed": "Use a server with structured output, or a stronger model",
}
