"""Where warnings and progress go. Prefect stores parameters, so callbacks cannot be among them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from longmemgen.generate.plan import Planner
    from longmemgen.llm.dispatch import Dispatcher


@dataclass(frozen=True)
class Display:
    warn: Callable[[str], None] = logging.getLogger("longmemgen").warning
    generating: Callable[["Planner", "Dispatcher"], None] = lambda *_: None
    building: Callable[[str, int, int], None] | None = None


_current: ContextVar[Display] = ContextVar("display")


def display() -> Display:
    return _current.get(Display())


@contextmanager
def shown_on(chosen: Display) -> Iterator[None]:
    token = _current.set(chosen)
    try:
        yield
    finally:
        _current.reset(token)
