"""The pipeline as Prefect flows. A run resumes from the workspace, so Prefect caches and persists nothing."""

from functools import partial
from pathlib import Path
from typing import Any

from prefect import flow, runtime, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.context import AsyncClientContext
from prefect.states import Completed

from longmemgen.flows.building import build_standard_files, standard_files, write_histories
from longmemgen.flows.generation import fill_order
from longmemgen.flows.report import GenerationReport
from longmemgen.flows.shards import run_layouts, run_shard
from longmemgen.generate.plan import Order
from longmemgen.history.manifest import BuildManifest, summary
from longmemgen.history.settings import BuildSettings
from longmemgen.llm.settings import ModelFlags

_WORKSPACE, _HISTORIES, _NO_FLAGS = Path("artifacts/workspace"), Path("artifacts/histories"), ModelFlags()
_task = partial(task, task_run_name="{shard.name}", cache_policy=NO_CACHE, persist_result=False)


@flow(persist_result=False)
def generate(
    order: Order, workspace: Path = _WORKSPACE, models: ModelFlags = _NO_FLAGS, dask: str | None = None
) -> GenerationReport:
    """Write questions, evidence and filler with a model, as far as review allows.

    The stages overlap: an item moves on as soon as what it rests on is accepted. A task is a shard of one.
    """
    stages = [
        _task(run_shard, name="lives", description="Invent a person, and the subjects of their threads."),
        _task(run_shard, name="backgrounds", description="Describe a user, for one attribute."),
        _task(run_shard, name="questions", description="Draft facts and a question, for review."),
        _task(run_shard, name="evidence", description="Tell each accepted fact in a chat, for review."),
        _task(run_shard, name="verify", description="Answer each question without the key."),
        _task(run_shard, name="filler", description="Chat about facts that no question asks for."),
        _task(run_shard, name="stand-ins", description="Chat in the manner of ShareGPT and UltraChat."),
    ]
    tasks = {stage.name: stage for stage in stages}
    # One client for all tasks: making its own stalls the event loop ten times as long as the task does.
    client = AsyncClientContext.get_or_create
    return _conclude(fill_order(order, workspace, models, dask, tasks, on_end=_publish, around=client))


@flow(persist_result=False)
def build(
    out: Path,
    settings: BuildSettings,
    workspace: Path = _WORKSPACE,
    models: ModelFlags = _NO_FLAGS,
    dask: str | None = None,
    from_manifest: Path | None = None,
) -> BuildManifest:
    """Write a history for every ready question. `models` is for `screen="model"`."""
    layouts = _task(run_layouts, name="layouts", description="Choose and date each history's sessions.")
    manifest = write_histories(out, settings, workspace, models, dask, from_manifest, layouts)
    create_markdown_artifact("\n\n".join(summary(manifest, out)), key="build-summary")
    return manifest


@flow(persist_result=False)
def benchmark(
    order: Order,
    out: Path = _HISTORIES,
    workspace: Path = _WORKSPACE,
    models: ModelFlags = _NO_FLAGS,
    dask: str | None = None,
) -> GenerationReport:
    """Generate, and once review allows, build the oracle, S and M files."""
    files = standard_files(out, workspace, order.seed or 0)
    report = generate(order, workspace, models, dask)
    build_standard_files(report, files, partial(build, workspace=workspace, models=models, dask=dask))
    _publish(report)
    return _conclude(report)


def _publish(report: GenerationReport) -> None:
    create_markdown_artifact(report.markdown(), key=f"{runtime.flow_run.flow_name}-summary")


def _conclude(report: GenerationReport) -> GenerationReport:
    """Name the run's last state for the UI. Prefect hands the caller the state's data."""
    name, message = {
        "waiting": ("WaitingForReview", f"{report.waiting()} Review them, then run again."),
        "unfilled": ("Unfilled", " ".join(report.summary.problems)),
    }.get(report.status, ("Completed", None))
    state: Any = Completed(name=name, message=message, data=report)
    return state  # type: ignore[no-any-return]
