"""How a flow's body takes its steps. This plain form is for runs without Prefect, and imports none of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")
Warn = Callable[[str], None]


class Steps:
    loopback_only = False  # whether tasks report to a server that other machines cannot reach

    def run(self, name: str, work: Callable[[], T]) -> T:
        return work()

    def follow(self, name: str, wait: Callable[[], str]) -> None:
        """Record work that goes on elsewhere. `wait` blocks until it ends, and sums it up."""

    def as_task(self, name: str, work: Callable[..., T]) -> Callable[..., T]:
        """Wrap a function for submitting to Dask."""
        return work

    def lost(self, future: Any) -> None:
        """Record that a task's worker has died."""

    def summarise(self, markdown: str) -> None:
        pass


class Flows:
    def run(
        self,
        name: str,
        parameters: dict[str, Any],
        body: Callable[[Steps], T],
        *,
        pointless: Callable[[], bool] = lambda: False,
    ) -> T:
        """Run `body` as the flow `name`. Once `pointless`, it no longer waits for a server to start."""
        return body(Steps())


@contextmanager
def open_flows(prefect: bool, warn: Warn) -> Iterator[Flows]:
    if not prefect:
        yield Flows()
        return
    from longmemgen.flows.prefect_flows import open_prefect

    with open_prefect(warn) as flows:
        yield flows
