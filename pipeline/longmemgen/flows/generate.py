"""The `generate` flow, and `benchmark`, which goes on to build the three standard files."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from filelock import FileLock, Timeout

from longmemgen.corpus.errors import LongmemgenError
from longmemgen.corpus.workspace import Workspace
from longmemgen.flows.generation import Generation, Watcher
from longmemgen.flows.report import Report
from longmemgen.flows.steps import Steps, Warn, open_flows
from longmemgen.generate.plan import Order, Planner
from longmemgen.llm.calls import ModelRole
from longmemgen.llm.faults import CapReached
from longmemgen.llm.prompts import Prompts
from longmemgen.llm.settings import Settings

Then = Callable[[Report, Steps], None]


@dataclass(frozen=True)
class Run:
    """What to make, with which models, and where it runs."""

    workspace: Workspace
    order: Order
    settings: Settings
    dask: str | None = None
    prefect: bool = True

    @property
    def roles(self) -> tuple[ModelRole, ...]:
        chat: tuple[ModelRole, ...] = ("background", "question", "user", "assistant", "checker")
        return (*chat, "stand_in") if self.order.stand_ins else chat

    def parameters(self) -> dict[str, Any]:
        models = {role: self.settings.roles[role].model for role in self.roles}
        return {
            "workspace": str(self.workspace.root),
            **asdict(self.order),
            "models": models,
            "dask": self.dask,
        }


def generate(
    run: Run, watch: Watcher, warn: Warn, *, name: str = "generate", then: Then | None = None
) -> Report:
    """Go as far as review allows. `then` is a last step, taken only when the order is filled."""
    prompts = Prompts.load(run.workspace.root)
    with only_one(run.workspace), run.workspace.store(durable=False) as store:
        planner = Planner(run.workspace, store, prompts, run.order)
        generation = Generation(
            planner, prompts, run.settings, run.roles, run.workspace.database, warn, watch
        )
        with open_flows(run.prefect, warn) as flows, generation:
            if not run.dask:
                generation.start()
            return flows.run(
                name,
                run.parameters(),
                partial(_flow, run, generation, then),
                pointless=partial(_not_worth_recording, generation, bool(then)),
            )


def _flow(run: Run, generation: Generation, then: Then | None, steps: Steps) -> Report:
    with ExitStack() as stack:
        if run.dask:
            from longmemgen.flows.cluster import open_cluster
            from longmemgen.flows.shards import over_dask

            cluster = stack.enter_context(open_cluster(run.dask, steps, generation.warn))
            generation.start(partial(over_dask, cluster))
        stack.callback(generation.stop)
        for batch in generation.batches():
            steps.follow(batch.name, batch.done.result)
    report = Report.of(generation)
    try:
        generation.done.result()
        if then and report.status == "done":
            then(report, steps)
    finally:
        steps.summarise(report.markdown())
    return report


def _not_worth_recording(generation: Generation, goes_on: bool) -> bool:
    """Nobody should wait for Prefect's server to hear that a key is wrong, or that nothing was left to do."""
    if not generation.done.done():
        return False
    if error := generation.done.exception():
        return not isinstance(error, CapReached)
    return not generation.jobs and not goes_on


@contextmanager
def only_one(workspace: Workspace) -> Iterator[None]:
    """The system drops the lock with the process, so a killed run leaves none behind."""
    lock = FileLock(workspace.root / ".generate.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise LongmemgenError(
            f"Another `generate` is already running on {workspace.root}. "
            "Wait for it, stop it, or name another --workspace."
        ) from None
    try:
        yield
    finally:
        lock.release()
