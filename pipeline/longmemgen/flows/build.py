"""The flow around a build. A plain build imports neither Prefect nor Dask."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from longmemgen.flows.steps import Steps, Warn, open_flows

T = TypeVar("T")
Spread = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


def run_build(
    job: Callable[[Spread], T],
    *,
    dask: str | None = None,
    name: str = "histories",
    summary: Callable[[T], Iterable[str]] | None = None,
    warn: Warn = lambda _: None,
) -> T:
    """Call `job` with a `map`, over Dask if asked. It is a flow run where PREFECT_API_URL is set."""

    def body(steps: Steps) -> T:
        with spread_over(dask, steps, warn) as spread:
            result = steps.run(f"build {name}", lambda: job(spread))
        if summary:
            steps.summarise("\n\n".join(summary(result)))
        return result

    with open_flows(bool(os.environ.get("PREFECT_API_URL")), warn) as flows:
        return flows.run("build", {"out": name, "dask": dask}, body)


@contextmanager
def spread_over(dask: str | None, steps: Steps, warn: Warn) -> Iterator[Spread]:
    if not dask:
        yield map
        return
    from longmemgen.flows.cluster import open_cluster

    with open_cluster(dask, steps, warn) as cluster:
        yield cluster.spread
