"""What a memory system is given, and what it gives back."""

from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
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
    session_id: str | Sequence[str] | None = None  # of several, the latest gives the date
    turns: Sequence[int] = ()  # positions in `Session.turns` of the turns that `text` holds
    date: datetime | None = None  # shown instead of the session's

    @property
    def session_ids(self) -> tuple[str, ...]:
        named = self.session_id
        return () if named is None else (named,) if isinstance(named, str) else tuple(named)


@dataclass(frozen=True, slots=True)
class Resources:
    """Given to a system whose constructor requires an argument named `resources`."""

    base_url: str  # an OpenAI-compatible address on loopback, which counts tokens and enforces the caps
    api_key: str  # a stand-in; the real key is added on the way
    model: str
    embedder: str  # a model of `base_url`'s /embeddings
    folder: Path  # for state that should outlive the process; a run's systems share it


class MemorySystem(Protocol):
    """Each method may be plain or `async`. These are optional:

    - `reset(user)`, in place of `reset()`, gets an id that no other history has.
    - `flush()` finishes what `add` left for later. It comes before a question that follows new sessions.
    - `resume(user)` takes up that history as an earlier process left it, and says whether it could.
    - `answer(question)` gives the reply itself, in a run that asks for the system's own answers.
    - `tokens_used()` gives the prompt and output tokens so far of calls that the run cannot see.
    - `close()` comes last.
    """

    def reset(self) -> Awaitable[None] | None:
        """Forget every session. Called before each history."""

    def add(self, session: Session, /) -> Awaitable[None] | None:
        """Remember a session. They come one at a time, oldest first."""

    def recall(self, question: Question, /) -> Iterable[Memory] | Awaitable[Iterable[Memory]]:
        """Give what bears on the question, best first, and change nothing."""
