"""Generation on Dask: the driver's side.

Each worker runs one long task, its shard, and is fed jobs as it has room. It renders prompts, calls the
servers and checks the replies. The driver keeps the store and the limits, and clears each call beforehand.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any
from uuid import uuid4

import distributed

from longmemgen.corpus.errors import LongmemgenError
from longmemgen.flows.channel import HEARTBEAT_SECONDS, Calls, Outbox, link_to, open_queue, receive
from longmemgen.flows.cluster import WORKER_WAIT_SECONDS, Cluster
from longmemgen.flows.generation import RunJob
from longmemgen.flows.shard_worker import run_shard
from longmemgen.generate.jobs import Job
from longmemgen.llm.calls import Reply
from longmemgen.llm.client import Client
from longmemgen.llm.dispatch import Ticket
from longmemgen.llm.prompts import Prompts


class _ShardLost(Exception):
    pass


@dataclass(eq=False)
class _Shard:
    worker: str
    outbox: Outbox
    calls: Calls = field(init=False)
    jobs: int = 0

    def __post_init__(self) -> None:
        self.calls = Calls(self.outbox)


class _Shards:
    def __init__(self, cluster: Cluster, link: Any, inbox: Any, client: Client, prompts: Prompts) -> None:
        self._cluster, self._link, self._inbox, self._client, self._prompts = (
            cluster,
            link,
            inbox,
            client,
            prompts,
        )
        self._tasks: dict[str, Any] = {}  # by worker
        self._shards: dict[str, _Shard] = {}  # by the name of the shard's queue
        self._numbers = count(1)
        self._changed = asyncio.Event()
        self._failure: BaseException | None = None

    async def run_job(self, job: Job) -> Any:
        """A lost job starts again elsewhere, where the store answers the calls that it had made."""
        while not self._failure:
            if not self._shards:
                await self._changed.wait()
                continue
            shard = min(self._shards.values(), key=lambda each: each.jobs)
            shard.jobs += 1
            try:
                return await shard.calls.ask("job", job)
            except _ShardLost:
                continue
            finally:
                shard.jobs -= 1
        raise self._failure

    async def manage(self) -> None:
        duties = [asyncio.create_task(self._listen()), asyncio.create_task(self._follow_workers())]
        try:
            await asyncio.gather(*duties)
        except Exception as error:
            lost = LongmemgenError(f"The Dask scheduler was lost ({error}). Start it and run again to go on.")
            self._failure = lost if isinstance(error, OSError) else error
            for name in list(self._shards):
                self._drop(name)
            self._changed.set()
        finally:
            for duty in duties:
                duty.cancel()

    async def close(self) -> None:
        for shard in self._shards.values():
            shard.calls.abandon(_ShardLost())
            shard.outbox.post("stop")
        for shard in self._shards.values():
            await shard.outbox.close()
        ending = {shard.worker for shard in self._shards.values()}
        for worker, task in self._tasks.items():
            if worker in ending:
                with suppress(Exception):
                    await asyncio.to_thread(task.result, timeout=30)
            else:
                self._cluster.steps.lost(task)

    async def _listen(self) -> None:
        async for name, (kind, *content) in receive(self._inbox):
            if kind == "hello":
                await self._greet(name, *content)
            elif shard := self._shards.get(name):
                shard.calls.handle(kind, content, settle=partial(self._settle, shard))

    async def _greet(self, name: str, worker: str) -> None:
        # Dask runs a task again when a worker comes back under its old address.
        for old in [other for other, shard in self._shards.items() if shard.worker == worker]:
            self._drop(old)
        outbox = Outbox(await open_queue(name, self._link), "driver")
        outbox.post("start", self._client.settings, self._prompts)
        self._shards[name] = _Shard(worker, outbox)
        self._changed.set()
        self._changed = asyncio.Event()

    async def _settle(self, shard: _Shard, ticket: Ticket, call: int) -> Reply:
        return await self._client.dispatcher.settle(ticket, partial(shard.calls.ask, "send", call))

    async def _follow_workers(self) -> None:
        alone = 0.0
        while alone < WORKER_WAIT_SECONDS:
            workers = await self._link.nthreads()
            for worker in [worker for worker in self._tasks if worker not in workers]:
                await self._bury(worker)
            for worker in [worker for worker in workers if worker not in self._tasks]:
                name = f"shard {next(self._numbers)}"
                submit = partial(self._cluster.submit, name, run_shard, self._inbox.name, worker=worker)
                self._tasks[worker] = await asyncio.to_thread(submit)
            for worker, task in self._tasks.items():
                if task.status == "error" and not isinstance(
                    error := task.exception(), distributed.KilledWorker
                ):
                    raise LongmemgenError(f"The worker at {worker} failed: {error!r}. See its log.")
            for shard in self._shards.values():
                shard.outbox.post("alive")
            alone = 0 if self._shards else alone + HEARTBEAT_SECONDS
            await asyncio.sleep(HEARTBEAT_SECONDS)
        raise LongmemgenError("The Dask cluster has no free worker. Start one and run again to go on.")

    async def _bury(self, worker: str) -> None:
        for name in [name for name, shard in self._shards.items() if shard.worker == worker]:
            self._drop(name)
        task = self._tasks.pop(worker)
        await asyncio.to_thread(task.cancel)
        await asyncio.to_thread(self._cluster.steps.lost, task)

    def _drop(self, name: str) -> None:
        shard = self._shards.pop(name)
        shard.calls.abandon(_ShardLost())
        shard.outbox.discard()


@asynccontextmanager
async def over_dask(cluster: Cluster, client: Client, prompts: Prompts) -> AsyncIterator[RunJob]:
    async with link_to(cluster.client.scheduler.address) as link:
        inbox = await open_queue(f"longmemgen-{uuid4().hex}", link)
        shards = _Shards(cluster, link, inbox, client, prompts)
        manager = asyncio.create_task(shards.manage())
        try:
            yield shards.run_job
        finally:
            manager.cancel()
            await shards.close()
