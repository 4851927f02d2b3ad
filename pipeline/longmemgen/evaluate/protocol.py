"""What a memory system is given, and what it gives back."""

from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Protocol


class Turn(NamedTuple):
    role: str  # "user" or "assistant", unless the dataset has others
    content: str


@dataclass(frozen=True, slots=True)
class Session:
    id: str  # opaque, and unique within a history
    date: datetime
    turns: tuple[Turn, ...]


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    date: datetime
    budget: int  # tokens; recalled text beyond it is cut off


@dataclass(frozen=True, slots=True)
class Memory:
    """Text for the reader. Naming its source gives it the source's date, and lets retrieval be scored."""

    text: str
    session_id: str | None = None
    turns: Sequence[int] = ()  # positions in `Session.turns` of the turns that `text` holds
    date: datetime | None = None  # shown instead of the session's


class MemorySystem(Protocol):
    """Each method may be plain or `async`."""

    def reset(self) -> Awaitable[None] | None:
        """Forget every session. Called before each history."""

    def add(self, session: Session, /) -> Awaitable[None] | None:
        """Remember a session. They come one at a time, oldest first."""

    def recall(self, question: Question, /) -> Iterable[Memory] | Awaitable[Iterable[Memory]]:
        """Give what bears on the question, best first, and change nothing."""
