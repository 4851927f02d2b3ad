"""Any number of runs side by side, scored on the questions that they share."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean, median_low, stdev
from typing import Any

from longmemgen.corpus.errors import BadInput
from longmemgen.evaluate.gold import require_answers
from longmemgen.evaluate.journal import whole_lines
from longmemgen.evaluate.losses import silent_losses
from longmemgen.evaluate.records import RunLine
from longmemgen.evaluate.results import read_responses
from longmemgen.evaluate.runs import RunFile, RunFolder
from longmemgen.evaluate.scoring.compare import CONDITIONS, paired
from longmemgen.evaluate.scoring.expense import expense
from longmemgen.evaluate.scoring.judged import JudgedRun
from longmemgen.evaluate.scoring.recall import recall_figures
from longmemgen.evaluate.scoring.score import score
from longmemgen.evaluate.scoring.stats import resampling

# Runs of one system that differ in one of these are different entries.
_SERIES = (
    *("options", "version", "code", "embedder", "index_model", "memory_model", "memory_embedder", "answers"),
    *("budget", "reader", "reading", "judge"),
)


@dataclass(frozen=True)
class Entrant:
    run: RunFolder
    name: str | None = None

    @classmethod
    def of(cls, argument: str) -> "Entrant":
        """`RUN` or `NAME=RUN`. A folder may have an equals sign in its own name."""
        name, equals, folder = argument.partition("=")
        named = equals and name.strip() and not Path(argument).exists()
        return (
            cls(RunFolder(Path(folder).expanduser()), name.strip())
            if named
            else cls(RunFolder(Path(argument)))
        )


def side_by_side(entrants: Sequence[Entrant]) -> dict[str, Any]:
    """Runs with one name, or with one setup, on one dataset are repeats."""
    runs = {entrant: entrant.run.read() for entrant in entrants}
    judged = {entrant: _judged(entrant.run, made) for entrant, made in runs.items()}
    shared = set.intersection(*(_attempted(made, judged[entrant]) for entrant, made in runs.items()))
    if not shared:
        raise BadInput("These runs have no question in common. Name runs on builds of the same questions.")
    kept = {entrant: each.only(shared) for entrant, each in judged.items() if each}
    points = {entrant: _point(entrant, made, kept.get(entrant), shared) for entrant, made in runs.items()}
    for entrant, point in points.items():
        point["series"] = entrant.name or _series(point, list(points.values()))
    entries: dict[tuple[str, str], list[Entrant]] = defaultdict(list)
    for entrant, point in points.items():
        entries[point["series"], str(runs[entrant].setup["dataset"])].append(entrant)
    firsts = [each[0] for each in entries.values() if each[0] in kept]
    sampling = resampling([gold for gold in next(iter(runs.values())).questions if gold.real_id in shared])
    warnings = [
        *_warnings(list(runs.values()), shared),
        *_unequal(list(points.values())),
        *dict.fromkeys(loss for point in points.values() for loss in point["losses"]),
        sampling["warning"],
    ]
    warnings += [
        f"{e.run.folder} has no verdict for {len(j.failed())} questions; they count as wrong."
        for e, j in kept.items()
        if j.failed()
    ]
    return {
        "questions": len(shared),
        "question_ids": sorted(shared),
        "runs": sorted(points.values(), key=lambda point: (point["series"], point["sessions"])),
        "entries": sorted((_entry([points[e] for e in each]) for each in entries.values()), key=_rank),
        "pairs": _pairs(sorted(firsts, key=lambda entrant: -points[entrant]["accuracy"]), points, kept),
        "resampling": sampling,
        "warnings": list(filter(None, warnings)),
    }


def _judged(run: RunFolder, made: RunFile) -> JudgedRun | None:
    require_answers(made.questions, run.folder)
    has_lines = run.judged.is_file() and run.judged.stat().st_size
    return JudgedRun(made.questions, read_responses(run.judged, made.questions)) if has_lines else None


def _attempted(made: RunFile, judged: JudgedRun | None) -> set[str]:
    return judged.attempted() if judged else {gold.real_id for gold in made.questions}


def _point(entrant: Entrant, made: RunFile, judged: JudgedRun | None, shared: set[str]) -> dict[str, Any]:
    golds = [gold for gold in made.questions if gold.real_id in shared]
    wanted, lines = {gold.question_id for gold in golds}, list(whole_lines(entrant.run.recalled, RunLine))
    own = [line for line in lines if line.question_id in wanted]
    point = score(judged) if judged else {"setup": {}, **expense(own)}
    return point | {
        "run": str(entrant.run.folder),
        "setup": made.setup | point["setup"],
        "sessions": median_low(gold.history_sessions for gold in golds),
        "retrieval": recall_figures(golds, {line.question_id: line.trace for line in own if line.trace}),
        "ingestion": _cost(expense(_carrying(made, wanted, lines)), ("ingest", "memory"), 1),
        "losses": silent_losses(lines, made.setup),
        "query": _cost(point, ("recall", "reader"), len(golds)),
    }


def _carrying(made: RunFile, wanted: set[str], lines: Sequence[RunLine]) -> list[RunLine]:
    """The lines that hold the cost of ingesting what these questions saw. An earlier question's may."""
    seen: dict[str, int] = defaultdict(int)
    for gold in made.questions:
        if gold.question_id in wanted and gold.life:
            seen[gold.life] = max(seen[gold.life], gold.history_sessions)
    earlier = {g.question_id for g in made.questions if g.history_sessions <= seen.get(g.life or "", -1)}
    shared_life = made.questions and len({g.life for g in made.questions}) < len(made.questions)
    return [
        line for line in lines if line.question_id in wanted or (shared_life and line.question_id in earlier)
    ]


def _cost(figures: Mapping[str, Any], stages: Sequence[str], among: int) -> dict[str, float | None]:
    """None where nothing was counted, or some of it has no price."""
    tokens = [figures["tokens"][stage] for stage in stages if stage in figures["tokens"]]
    costs = [figures["cost"][stage] for stage in stages if stage in figures["cost"]]
    seconds = [figures["seconds"][s]["total"] for s in stages if s in figures["seconds"] and s != "memory"]
    return {
        "tokens": sum(each["prompt"] + each["output"] for each in tokens) / among if tokens else None,
        "cost": sum(costs) / among if costs and None not in costs else None,
        "seconds": sum(seconds) / among if seconds else None,
    }


def _series(point: dict[str, Any], points: Sequence[dict[str, Any]]) -> str:
    """The system, and each setting in which its runs differ."""
    setup = point["setup"]
    alike = [other["setup"] for other in points if other["setup"]["system"] == setup["system"]]
    varied = [name for name in _SERIES if len({str(other[name]) for other in alike if name in other}) > 1]
    varied += [
        name for name in ("options", "answers") if name not in varied and any(name not in s for s in alike)
    ]
    return ", ".join([setup["system"], *(f"{name} {setup[name]}" for name in varied if name in setup)])


def _entry(repeats: Sequence[dict[str, Any]]) -> dict[str, Any]:
    scores = [point["accuracy"] for point in repeats if "accuracy" in point]
    return {
        "name": repeats[0]["series"],
        "sessions": repeats[0]["sessions"],
        "runs": [point["run"] for point in repeats],
        "accuracy": fmean(scores) if scores else None,
        "spread": {"min": min(scores), "max": max(scores), "sd": stdev(scores)} if len(scores) > 1 else None,
    }


def _rank(entry: dict[str, Any]) -> tuple[int, float, str]:
    return entry["sessions"], 1 if entry["accuracy"] is None else -entry["accuracy"], entry["name"]


def _pairs(
    best_first: Sequence[Entrant],
    points: Mapping[Entrant, dict[str, Any]],
    judged: Mapping[Entrant, JudgedRun],
) -> list[dict[str, Any]]:
    """A test for every two entries on one dataset, by their first runs. Holm's p allows for their number."""
    pairs = [
        {"a": points[a]["run"], "b": points[b]["run"], **paired(judged[a].beside(judged[b]))}
        for a, b in combinations(best_first, 2)
        if points[a]["setup"]["dataset"] == points[b]["setup"]["dataset"]
    ]
    highest = 0.0
    for rank, pair in enumerate(sorted(pairs, key=lambda pair: pair["p_value"])):
        highest = pair["p_holm"] = max(highest, min(1.0, pair["p_value"] * (len(pairs) - rank)))
    return pairs


def _unequal(points: Sequence[dict[str, Any]]) -> list[str]:
    """Differences that can move accuracy without a memory system having done anything."""
    values = {name: {str(p["setup"][name]) for p in points if name in p["setup"]} for name in CONDITIONS}
    return [
        f"The {CONDITIONS[name]} differs between these runs: {', '.join(sorted(found))}."
        for name, found in values.items()
        if len(found) > 1 and name != "dataset"
    ]


def _warnings(runs: Sequence[RunFile], shared: set[str]) -> list[str]:
    warnings = []
    if any(len(made.questions) > len(shared) for made in runs):
        warnings.append(
            f"The runs have different questions. Only the {len(shared)} in all of them are scored."
        )
    asked = {
        frozenset((gold.real_id, gold.question_date) for gold in made.questions if gold.real_id in shared)
        for made in runs
    }
    if len(asked) > 1 or len({made.build for made in runs if made.build}) > 1:
        warnings.append(
            "The histories are not nested, so more than their length differs. "
            "Build each from the same corpus with the same --seed."
        )
    return warnings
