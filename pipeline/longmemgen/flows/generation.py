"""Deals the planner's jobs into shards, and keeps enough of them in flight that the servers stay full."""

import asyncio
import gc
import signal
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock, Timeout

from longmemgen.corpus.errors import BadInput, LongmemgenError
from longmemgen.corpus.workspace import Workspace
from longmemgen.flows.display import display
from longmemgen.flows.report import GenerationReport
from longmemgen.flows.shards import Shard, run_all, run_shard, task_group
from longmemgen.generate.plan import STAGES, Job, Order, Outcome, Planner
from longmemgen.generate.round_trips import round_trips
from longmemgen.llm.calls import ModelRole
from longmemgen.llm.client import Client, open_client
from longmemgen.llm.faults import NotCached
from longmemgen.llm.model import Model
from longmemgen.llm.prompts import Prompts
from longmemgen.llm.settings import ClientSettings, ModelFlags

StageTask = Callable[[Shard], Awaitable[Any]]
Finish = Callable[[Job, Outcome | None], None]  # None leaves the job for a later run

_TICK_SECONDS = 0.5
_GATHER_SECONDS = 0.1


class ShardRunner(Protocol):
    width: int  # jobs that keep the servers full
    size: int  # jobs to deal at a time

    async def run(self, task: StageTask, name: str, jobs: Sequence[Job], finish: Finish) -> None: ...


class LocalRunner:
    """Shards share this process's client, and each job is saved as it ends: none waits for its shard."""

    def __init__(self, client: Client, prompts: Prompts, capacity: int) -> None:
        self.width = capacity
        # A Prefect task costs as much as several calls do, so one holds many jobs. The spare ones
        # have a call ready the moment that a slot comes free.
        self.size = max(1, capacity // 2)
        self._model = Model(client, prompts)

    async def run(self, task: StageTask, name: str, jobs: Sequence[Job], finish: Finish) -> None:
        async def run_job(job: Job) -> None:
            outcome = None
            with suppress(NotCached):
                outcome = await job.run(self._model)
            finish(job, outcome)

        await task(Shard(name, partial(run_all, run_job), jobs))


def fill_order(
    order: Order,
    root: Path,
    models: ModelFlags,
    dask: str | None = None,
    tasks: Mapping[str, StageTask] | None = None,
    on_end: Callable[[GenerationReport], None] = lambda _: None,
    around: Callable[[], AbstractAsyncContextManager[Any]] = nullcontext,
) -> GenerationReport:
    """Go as far as review allows. `tasks` has one for each stage, and `on_end` hears of a failed run too."""
    settings = ClientSettings.load(root, **models.model_dump())
    if dask and settings.batch:
        raise BadInput("With --batch no call is made here, so there is nothing to spread. Drop --dask.")
    workspace, prompts = Workspace.open_or_create(root), Prompts.load(root)
    with only_one(workspace), workspace.store(durable=False) as store, ExitStack() as stack:
        runner: Callable[[Client, Prompts, int], ShardRunner] = LocalRunner
        if dask:
            from longmemgen.flows.cluster import open_cluster
            from longmemgen.flows.remote import RemoteRunner

            runner = partial(RemoteRunner, stack.enter_context(open_cluster(dask)))
        planner = Planner(workspace, store, prompts, order, batch=bool(settings.batch))

        async def fill() -> GenerationReport:
            async with around(), open_client(settings, workspace.database, display().warn) as client:
                try:
                    if first := planner.take():
                        capacity = await _meet_models(planner, client, order)
                        chosen = tasks or dict.fromkeys(STAGES, run_shard)
                        await _Dealer(planner, client, runner(client, prompts, capacity), chosen).deal(first)
                except LongmemgenError:
                    on_end(GenerationReport.of(planner, client, stopped=True))
                    raise
                if client.batch and (prompts_wanted := client.batch.prompts):
                    # An unfinished job has gone through its stored calls again, up to the one that it lacks.
                    turns_taken = client.reused // prompts_wanted.total()
                    client.batch.round_trips = round_trips(planner, prompts_wanted, turns_taken)
                return GenerationReport.of(planner, client)

        with _few_collections():
            report = _run_loop(fill())
    on_end(report)
    return report


@contextmanager
def _few_collections() -> Iterator[None]:
    """A full collection walks all that Prefect has imported, and no request goes out meanwhile."""
    threshold = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(20_000)
    try:
        yield
    finally:
        gc.set_threshold(*threshold)
        gc.unfreeze()


def _run_loop(work: Coroutine[Any, Any, GenerationReport]) -> GenerationReport:
    """The handlers of SIGTERM, ours and Prefect's, raise. They must wait until the loop has wound down."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        with asyncio.Runner() as runner, suppress(asyncio.CancelledError):
            task = runner.get_loop().create_task(work)
            with suppress(RuntimeError):  # outside the main thread
                runner.get_loop().add_signal_handler(signal.SIGTERM, task.cancel)
            return runner.run(asyncio.wait_for(task, None))
    finally:
        if signal.getsignal(signal.SIGTERM) != handler:
            signal.signal(signal.SIGTERM, handler)
    signal.raise_signal(signal.SIGTERM)
    raise KeyboardInterrupt


async def _meet_models(planner: Planner, client: Client, order: Order) -> int:
    """Note which models write, and give the calls at once that their servers take."""
    roles: list[ModelRole] = ["background", "question", "user", "assistant", "checker"]
    roles += ["stand_in"] if order.stand_ins else []
    noted = planner.store.meta("generation", {})
    models = noted.get("models", {}) | {role: client.model_name(role) for role in roles}
    planner.store.set_meta("generation", noted | {"models": models})
    return await client.dispatcher.capacity(roles)


@dataclass
class _Dealer:
    planner: Planner
    client: Client
    runner: ShardRunner
    tasks: Mapping[str, StageTask]

    def __post_init__(self) -> None:
        self._running, self._shards = 0, Counter[str]()
        self._finished = asyncio.Event()

    async def deal(self, first: Job) -> None:
        async with task_group() as group:
            showing = group.create_task(self._show())
            self._start(group, [first, *self._take()])
            while True:
                while self._running < self.runner.width and (jobs := self._take()):
                    self._start(group, jobs)
                if not self._running:
                    break
                await self._wait_for_room()
            showing.cancel()

    async def _wait_for_room(self) -> None:
        """While work is short, let more jobs end first. Or each would start a task for its one successor."""
        short = self._running < self.runner.width
        await self._finished.wait()
        with suppress(TimeoutError):
            async with asyncio.timeout(_GATHER_SECONDS):
                while short and self._running:
                    self._finished.clear()
                    await self._finished.wait()
        self._finished.clear()

    def _take(self) -> list[Job]:
        return list(islice(iter(self.planner.take, None), self.runner.size))

    def _start(self, group: asyncio.TaskGroup, jobs: list[Job]) -> None:
        self._running += len(jobs)
        for stage in dict.fromkeys(job.stage for job in jobs):
            self._shards[stage] += 1
            name, shard = f"{stage} {self._shards[stage]}", [job for job in jobs if job.stage == stage]
            group.create_task(self.runner.run(self.tasks[stage], name, shard, self._finish))

    def _finish(self, job: Job, outcome: Outcome | None) -> None:
        if outcome is not None:
            self.planner.finish(job, outcome)
        self._running -= 1
        self._finished.set()

    async def _show(self) -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            display().generating(self.planner, self.client.dispatcher)


@contextmanager
def only_one(workspace: Workspace) -> Iterator[None]:
    """The system drops the lock with the process, so a killed run leaves none behind."""
    try:
        held = FileLock(workspace.root / ".generate.lock").acquire(blocking=False)
    except Timeout:
        raise LongmemgenError(
            f"Another `generate` is already running on {workspace.root}. "
            "Wait for it, stop it, or name another --workspace."
        ) from None
    with held:
        yield
