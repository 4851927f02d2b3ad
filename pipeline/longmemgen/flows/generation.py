"""Runs the planner's jobs, starting one whenever another ends, so that the servers stay full."""

import asyncio
import queue
import threading
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, Self

from longmemgen.flows.steps import Warn
from longmemgen.generate.plan import Job, Planner
from longmemgen.llm.calls import ModelRole
from longmemgen.llm.client import Client, open_client
from longmemgen.llm.dispatch import Dispatcher
from longmemgen.llm.model import Model
from longmemgen.llm.prompts import Prompts
from longmemgen.llm.settings import Settings

# A Prefect task costs as much as several calls do, so one stands for many jobs.
BATCH = 100
_TICK_SECONDS = 0.5

RunJob = Callable[[Job], Awaitable[Any]]
Executor = Callable[[Client, Prompts], AbstractAsyncContextManager[RunJob]]


class Watcher(Protocol):
    def __call__(self, planner: Planner, dispatcher: Dispatcher) -> None: ...


@asynccontextmanager
async def in_process(client: Client, prompts: Prompts) -> AsyncIterator[RunJob]:
    model = Model(client, prompts)
    yield lambda job: job.run(model)


@dataclass(eq=False)
class Batch:
    """Consecutive jobs of one stage, for the record. No job waits for its batch."""

    name: str
    jobs: list[str] = field(default_factory=list)
    finished: int = 0
    done: Future[str] = field(default_factory=Future)

    def close(self, error: BaseException | None = None) -> None:
        if error and self.finished < len(self.jobs):
            self.done.set_exception(RuntimeError(f"Stopped after {self.finished} jobs. {error}"))
        else:
            self.done.set_result(f"{self.finished} jobs: {', '.join(self.jobs)}")


@dataclass(eq=False)
class Generation:
    """Works in a thread of its own, so that it need not wait for Prefect's server to start."""

    planner: Planner
    prompts: Prompts
    settings: Settings
    roles: tuple[ModelRole, ...]
    calls: Path
    warn: Warn
    watch: Watcher

    def __post_init__(self) -> None:
        self.done: Future[None] = Future()
        self.dispatcher: Dispatcher | None = None
        self.jobs: Counter[str] = Counter()
        self._latest: dict[str, Batch] = {}
        self._open: set[Batch] = set()
        self._new_batches: queue.SimpleQueue[Batch | None] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self, executor: Executor = in_process) -> None:
        # The context holds the flow run and its server's address, which tasks on Dask must inherit.
        self._thread = threading.Thread(target=copy_context().run, args=(self._work, executor), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join()

    def batches(self) -> Iterator[Batch]:
        """Each batch as it begins, until the work ends."""
        return iter(self._new_batches.get, None)

    def _work(self, executor: Executor) -> None:
        error = None
        try:
            asyncio.run(self._connect(executor))
        except BaseException as failure:
            error = failure
        for batch in self._open:
            batch.close(error)
        self.done.set_exception(error) if error else self.done.set_result(None)
        self._new_batches.put(None)

    async def _connect(self, executor: Executor) -> None:
        async with open_client(self.settings, self.calls, self.warn) as client:
            self.dispatcher = client.dispatcher
            work = asyncio.create_task(self._drive(client, executor))
            while not work.done():
                await asyncio.wait([work], timeout=_TICK_SECONDS)
                self.watch(self.planner, client.dispatcher)
                if self._stopping.is_set():
                    work.cancel("Interrupted.")
                    break
            await work

    async def _drive(self, client: Client, executor: Executor) -> None:
        if (first := self.planner.take()) is None:
            return
        self._note_models(client)
        capacity = await client.dispatcher.capacity(self.roles)
        # A few spare jobs have a call ready the moment that a slot comes free.
        width = capacity + capacity // 8
        running: dict[asyncio.Future[Any], tuple[Job, Batch]] = {}
        ended: asyncio.Queue[asyncio.Future[Any]] = asyncio.Queue()
        async with executor(client, self.prompts) as run_job:

            def begin(job: Job) -> None:
                task = asyncio.ensure_future(run_job(job))
                task.add_done_callback(ended.put_nowait)
                running[task] = job, self._enter(job)

            try:
                begin(first)
                while True:
                    while len(running) < width and (job := self.planner.take()) is not None:
                        begin(job)
                    if not running:
                        return
                    task = await ended.get()
                    job, batch = running.pop(task)
                    self.planner.finish(job, task.result())
                    self._leave(batch)
            finally:
                for task in running:
                    task.cancel()
                with suppress(asyncio.CancelledError):
                    await asyncio.gather(*running, return_exceptions=True)

    def _note_models(self, client: Client) -> None:
        store = self.planner.desk.store
        noted = store.meta("generation", {})
        models = noted.get("models", {}) | {role: client.model_name(role) for role in self.roles}
        store.set_meta("generation", noted | {"models": models})

    def _enter(self, job: Job) -> Batch:
        if self.jobs[job.stage] % BATCH == 0:
            batch = self._latest[job.stage] = Batch(f"{job.stage} {self.jobs[job.stage] // BATCH + 1}")
            self._open.add(batch)
            self._new_batches.put(batch)
        self.jobs[job.stage] += 1
        self._latest[job.stage].jobs.append(job.name)
        return self._latest[job.stage]

    def _leave(self, batch: Batch) -> None:
        batch.finished += 1
        if batch.finished == BATCH:
            self._open.remove(batch)
            batch.close()
