"""How a command runs a flow: in Prefect, or as the plain function that the flow calls."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from longmemgen.flows.display import display
from longmemgen.llm.settings import ModelFlags

if TYPE_CHECKING:
    from longmemgen.flows.report import GenerationReport
    from longmemgen.generate.plan import Order
    from longmemgen.history.manifest import BuildManifest
    from longmemgen.history.settings import BuildSettings

T = TypeVar("T")


def run_generate(
    order: "Order", workspace: Path, models: ModelFlags, dask: str | None, prefect: bool
) -> "GenerationReport":
    from longmemgen.flows.cost import has_work
    from longmemgen.flows.generation import fill_order

    # Nobody should wait for a server to start, to hear that nothing was left to do.
    prefect = prefect and (bool(os.environ.get("PREFECT_API_URL")) or has_work(order, workspace))
    return _run("generate", fill_order, prefect, order, workspace, models, dask)


def run_build(
    out: Path,
    settings: "BuildSettings",
    workspace: Path,
    models: ModelFlags,
    dask: str | None,
    from_manifest: Path | None,
) -> "BuildManifest":
    from longmemgen.flows.building import write_histories

    prefect = bool(os.environ.get("PREFECT_API_URL")) and not models.batch  # waiting would show as a failure
    return _run("build", write_histories, prefect, out, settings, workspace, models, dask, from_manifest)


def run_benchmark(
    order: "Order", out: Path, workspace: Path, models: ModelFlags, dask: str | None, prefect: bool
) -> "GenerationReport":
    from longmemgen.flows.building import build_standard_files, standard_files, write_histories
    from longmemgen.flows.generation import fill_order

    def plain(*_: object) -> "GenerationReport":
        files = standard_files(out, workspace, order.seed or 0)
        report = fill_order(order, workspace, models, dask)
        build_standard_files(
            report, files, partial(write_histories, workspace=workspace, models=models, dask=dask)
        )
        return report

    return _run("benchmark", plain, prefect, order, out, workspace, models, dask)


def _run(name: str, plain: Callable[..., T], prefect: bool, *parameters: Any) -> T:
    if prefect:
        from longmemgen.flows import pipeline
        from longmemgen.flows.recording import NotRecorded, recorded

        try:
            with recorded():
                result: T = getattr(pipeline, name)(*parameters)
                return result
        except NotRecorded as problem:
            display().warn(str(problem))  # what the flow had done is saved
    return plain(*parameters)
