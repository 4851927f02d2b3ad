"""Find a user's memory system, and call it so that its mistakes fail questions rather than the run."""

import asyncio
import importlib.util
import inspect
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from importlib.metadata import entry_points
from itertools import islice
from pathlib import Path
from typing import Any

from longmemgen.corpus.errors import BadInput, LongmemgenError
from longmemgen.evaluate.protocol import Memory, MemorySystem, Question, Session

ENTRY_POINTS = "longmemgen.memory_systems"
_MOST_MEMORIES = 100_000  # ends a generator that never would


class SystemFailed(Exception):
    """A memory system raised an exception or broke the protocol."""


def load_system(name: str) -> MemorySystem:
    """Make the system at an entry point, `package.module:Name` or `path/to/file.py:Name`."""
    try:
        found = _resolve(name)
        system: MemorySystem = found() if inspect.isclass(found) or not hasattr(found, "recall") else found
    except BadInput:
        raise
    except Exception as error:  # it is the user's code, so anything can come
        raise BadInput(
            f"The memory system {name} could not be made: {_describe(error)}. "
            "Name a class or function that takes no arguments, as package.module:Name or file.py:Name."
        ) from None
    return checked_system(system, name)


def checked_system(system: MemorySystem, name: str) -> MemorySystem:
    if lacks := [each for each in ("reset", "add", "recall") if not callable(getattr(system, each, None))]:
        raise BadInput(
            f"{name} has no {' or '.join(lacks)} method. A memory system needs reset, add and recall."
        )
    return system


def _resolve(name: str) -> Any:
    registered = entry_points(group=ENTRY_POINTS)
    if name in registered.names:
        return registered[name].load()
    if ":" not in name and "." not in name:
        known = ", ".join(["index", "full", "oracle", "closed-book", *sorted(registered.names)])
        raise BadInput(f"There is no memory system {name!r}. Use one of {known}, or package.module:Name.")
    module, _, attribute = name.rpartition(":")
    if not module.endswith(".py"):
        sys.path.append(str(Path.cwd()))  # last, so that nothing there replaces a library
        return pkgutil.resolve_name(name)
    path = Path(module).expanduser().resolve()
    sys.path.append(str(path.parent))
    spec = importlib.util.spec_from_file_location(f"_memory_system_{path.stem}", path)
    assert spec and spec.loader  # true of every name that ends in .py
    loaded = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(loaded)
    return getattr(loaded, attribute)


class SystemCaller:
    """Calls one system. Async methods share one event loop, and plain ones run outside it."""

    def __init__(self, system: MemorySystem, runner: asyncio.Runner) -> None:
        self._system, self._runner = system, runner
        self._sessions: dict[str, Session] = {}

    def ingest(self, sessions: Iterable[Session]) -> None:
        self._sessions = {session.id: session for session in sessions}
        with _blamed("reset"):
            self._call(self._system.reset)
        with _blamed("add"):
            for session in self._sessions.values():
                self._call(self._system.add, session)

    def recall(self, question: Question) -> Iterator[Memory]:
        with _blamed("recall"):
            given = self._call(self._system.recall, question)
            if not isinstance(given, Iterable) or isinstance(given, Mapping):
                raise SystemFailed(f"recall gave {type(given).__name__}, not a list of Memory")
            for memory in islice([given] if isinstance(given, str) else given, _MOST_MEMORIES):
                yield self._checked(Memory(memory) if isinstance(memory, str) else memory)

    def _call(self, method: Callable[..., Any], *arguments: object) -> Any:
        result = method(*arguments)
        return self._runner.run(_awaited(result)) if inspect.isawaitable(result) else result

    def _checked(self, memory: object) -> Memory:
        if not isinstance(memory, Memory) or not isinstance(memory.text, str):
            raise SystemFailed(f"recall gave {memory!r:.80}, not a Memory with text")
        if not isinstance(memory.date, datetime | None):
            raise SystemFailed(f"recall gave the date {memory.date!r:.40}, not a datetime")
        if memory.session_id is not None and memory.session_id not in self._sessions:
            raise SystemFailed(
                f"recall named the session {memory.session_id!r:.40}, which is not in this history; "
                "reset must forget every session"
            )
        count = len(self._sessions[memory.session_id].turns) if memory.session_id else 0
        turns = tuple(map(int, memory.turns))
        if turns and not 0 <= min(turns) <= max(turns) < count:
            raise SystemFailed(f"recall named the turns {turns!r:.40} of a session that has {count}")
        return replace(memory, turns=turns)


async def _awaited(result: Any) -> Any:
    return await result


@contextmanager
def _blamed(method: str) -> Iterator[None]:
    try:
        yield
    except (SystemFailed, LongmemgenError):  # the second is a baseline's model server, and stops the run
        raise
    except Exception as error:
        raise SystemFailed(f"{method} raised {_describe(error)}") from error


def _describe(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    ours = frame.filename == __file__ or frame.filename.startswith("<") or frame.name == "resolve_name"
    place = "" if ours else f" ({frame.filename}, line {frame.lineno})"
    return f"{type(error).__name__}: {error!s:.300}{place}".encode(errors="replace").decode()
