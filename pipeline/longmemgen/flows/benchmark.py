"""One flow from the ontology to the oracle, S and M files."""

from functools import partial
from pathlib import Path

from longmemgen.corpus.filler import scan_filler
from longmemgen.corpus.records import STAND_IN_FOR
from longmemgen.corpus.workspace import Workspace
from longmemgen.flows.build import spread_over
from longmemgen.flows.generate import Run, generate
from longmemgen.flows.generation import Watcher
from longmemgen.flows.report import Report
from longmemgen.flows.steps import Steps, Warn
from longmemgen.history.build import build
from longmemgen.history.settings import M_SESSIONS, Defaults, Settings

PRESETS = ("oracle", "s", "m")
# Each question loses some filler to the conflict screen.
_HEADROOM = 1.25


def benchmark(run: Run, out: Path, watch: Watcher, warn: Warn) -> Report:
    # Mistakes in these should show before hours of generation, not after.
    out.mkdir(parents=True, exist_ok=True)
    settings = {
        preset: Settings.of(run.workspace, preset=preset, seed=run.order.seed, origin="generated")
        for preset in PRESETS
    }

    def build_all(report: Report, steps: Steps) -> None:
        with spread_over(run.dask, steps, warn) as spread:
            for preset in PRESETS:
                path = out / f"history_{preset}.json"
                warn(f"Building {path}")
                job = partial(build, run.workspace, path, settings[preset], map_shards=spread)
                report.files[preset] = {"path": str(path), "sha256": steps.run(f"build {preset}", job).sha256}

    return generate(run, watch, warn, name="benchmark", then=build_all)


def stand_ins_for_m(workspace: Workspace) -> int:
    """How many of each kind M needs, beside the ShareGPT and UltraChat sessions that were imported."""
    have = dict(scan_filler(workspace).group_by("source").len().collect().iter_rows())
    shares = workspace.settings("build", Defaults).shares
    wanted = [(real, shares.get(real, 0)) for real in STAND_IN_FOR.values()]
    return max(
        0, *(round(M_SESSIONS * share / 100 * _HEADROOM) - int(have.get(pool, 0)) for pool, share in wanted)
    )
