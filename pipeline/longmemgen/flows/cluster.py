"""A Dask cluster, started here or already running, reached through prefect-dask."""

import logging
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar
from uuid import uuid4

import dask
import distributed
from prefect_dask import DaskTaskRunner

from longmemgen import __version__
from longmemgen.corpus.errors import BadInput, LongmemgenError
from longmemgen.flows.steps import Steps, Warn

S = TypeVar("S")
R = TypeVar("R")

_CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 120
_LOCAL = {"host": "127.0.0.1", "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}


@dataclass(frozen=True)
class Cluster:
    client: Any
    steps: Steps

    def submit(self, name: str, work: Callable[..., Any], *values: Any, worker: str | None = None) -> Any:
        key = f"longmemgen-{uuid4().hex}"
        return self.client.submit(self.steps.as_task(name, work), *values, key=key, workers=worker)

    def spread(self, work: Callable[[S], R], shards: Sequence[S]) -> Iterator[R]:
        """An ordered `map`. Dask runs the shards of a lost worker again."""
        futures = [
            self.submit(f"shard {number} of {len(shards)}", _run_shard, _Sealed(work, shard))
            for number, shard in enumerate(shards, 1)
        ]
        while futures:
            try:
                yield futures.pop(0).result()
            except (distributed.KilledWorker, distributed.CancelledError) as error:
                raise LongmemgenError(
                    f"Dask gave up on a shard ({type(error).__name__}). "
                    "Check the scheduler and the workers' memory, and run again."
                ) from None


class _Sealed:
    """Keeps Prefect and Dask from searching a large argument for futures."""

    def __init__(self, work: Callable[[Any], Any], shard: Any) -> None:
        self.work, self.shard = work, shard


def _run_shard(sealed: _Sealed) -> Any:
    return sealed.work(sealed.shard)


@contextmanager
def open_cluster(address: str, steps: Steps, warn: Warn) -> Iterator[Cluster]:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        client = _connect(address, stack, warn)
        if steps.loopback_only and _has_far_workers(client):
            warn("Set PREFECT_API_URL to a server that other machines can reach, to see their tasks.")
            steps = Steps()
        yield Cluster(client, steps)


def _connect(address: str, stack: ExitStack, warn: Warn) -> Any:
    if address.lower() == "local":
        # Workers would otherwise print each task's log over the progress bars.
        quiet = {"distributed.nanny.pre-spawn-environ.PREFECT_LOGGING_LEVEL": "CRITICAL"}
        stack.enter_context(dask.config.set(quiet))
        runner = DaskTaskRunner(cluster_kwargs={**_LOCAL, "silence_logs": logging.CRITICAL})
    else:
        runner = DaskTaskRunner(address=address, client_kwargs={"timeout": _CONNECT_SECONDS})
    try:
        client = stack.enter_context(runner).client
    except ValueError:
        raise BadInput(
            f"--dask takes `local` or an address such as tcp://10.0.0.1:8786, not {address!r}."
        ) from None
    except OSError:
        raise LongmemgenError(
            f"No Dask scheduler answers at {address}. Start it, or use --dask local."
        ) from None
    if not client.nthreads():
        warn(f"Waiting for a worker to join {address}.")
    try:
        client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
    except TimeoutError:
        raise LongmemgenError(
            f"No worker joined {address}. Start one with `dask worker {address}`."
        ) from None
    _check_versions(client)
    return client


def _check_versions(client: Any) -> None:
    def installed() -> str:  # nested, so that it is sent whole to workers that lack the package
        from importlib import metadata

        try:
            return metadata.version("longmemgen")
        except metadata.PackageNotFoundError:
            return "no"

    for worker, version in client.run(installed, on_error="ignore").items():
        if version != __version__:
            raise LongmemgenError(
                f"The worker at {worker} has {version} longmemgen. Install {__version__} there."
            )


def _has_far_workers(client: Any) -> bool:
    return bool(set(client.run(socket.gethostname, on_error="ignore").values()) - {socket.gethostname()})
