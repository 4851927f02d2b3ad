"""A Dask cluster, started here or already running, reached through Prefect's Dask task runner."""

import asyncio
import logging
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

import dask
import distributed
from prefect.settings import get_current_settings
from prefect_dask import DaskTaskRunner

from longmemgen import __version__
from longmemgen.corpus.errors import BadInput, LongmemgenError
from longmemgen.flows.display import display
from longmemgen.flows.shards import Shard

_CONNECT_SECONDS = 10
_WORKER_WAIT_SECONDS = 120
_LOCAL = {"host": "127.0.0.1", "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}


@dataclass(frozen=True)
class Cluster:
    """Dask runs the shards of a lost worker again."""

    client: Any
    threads: int
    recorded: bool  # whether the workers can reach Prefect's server

    def map(self, task: Callable[[Shard], Any], shards: Sequence[Shard]) -> Iterator[Any]:
        futures = [self._submit(task, shard) for shard in shards]
        while futures:
            yield _result(futures.pop(0))

    async def result(self, task: Callable[[Shard], Any], shard: Shard) -> Any:
        future, loop, ended = self._submit(task, shard), asyncio.get_running_loop(), asyncio.Event()
        future.add_done_callback(lambda _: loop.is_closed() or loop.call_soon_threadsafe(ended.set))
        alone = 0
        while not future.done():
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), 1)
            alone = 0 if future.done() or self.client.nthreads() else alone + 1
            if alone > _WORKER_WAIT_SECONDS:
                raise LongmemgenError(
                    "The Dask cluster has no free worker. Start one and run again to go on."
                )
        return _result(future)

    def _submit(self, task: Callable[[Shard], Any], shard: Shard) -> Any:
        work = task if self.recorded else getattr(task, "fn", task)
        return self.client.submit(work, shard, key=f"longmemgen-{uuid4().hex}")


def _result(future: Any) -> Any:
    try:
        return future.result()
    except (distributed.KilledWorker, distributed.CancelledError) as error:
        raise LongmemgenError(
            f"Dask gave up on a shard ({type(error).__name__}). "
            "Check the scheduler and the workers' memory, and run again."
        ) from None


@contextmanager
def open_cluster(address: str) -> Iterator[Cluster]:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        client = _connect(address, stack)
        loopback = urlsplit(get_current_settings().api.url or "").hostname in ("127.0.0.1", "localhost")
        if cut_off := loopback and _has_far_workers(client):
            display().warn(
                "Set PREFECT_API_URL to a server that other machines can reach, to see their tasks."
            )
        yield Cluster(client, max(1, sum(client.nthreads().values())), recorded=not cut_off)


def _connect(address: str, stack: ExitStack) -> Any:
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
        display().warn(f"Waiting for a worker to join {address}.")
    try:
        client.wait_for_workers(1, timeout=_WORKER_WAIT_SECONDS)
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
