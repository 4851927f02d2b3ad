"""Runs at several lengths, scored on the questions that they share."""

from collections.abc import Sequence
from pathlib import Path
from statistics import median_low
from typing import Any

from longmemgen.corpus.errors import BadInput
from longmemgen.evaluate.gold import require_answers
from longmemgen.evaluate.records import RunLine, read_lines
from longmemgen.evaluate.results import read_responses
from longmemgen.evaluate.runs import RunFile, RunFolder
from longmemgen.evaluate.scoring.judged import JudgedRun
from longmemgen.evaluate.scoring.recall import recall_figures
from longmemgen.evaluate.scoring.score import score

# Runs that differ in one of these lie on different lines.
_SERIES = ("embedder", "index_model", "budget", "reader", "reading", "judge")


def against_length(folders: Sequence[Path]) -> dict[str, Any]:
    runs = {RunFolder(folder): RunFolder(folder).read() for folder in folders}
    shared = set.intersection(*({gold.real_id for gold in made.questions} for made in runs.values()))
    if not shared:
        raise BadInput("These runs have no question in common. Name runs on builds of the same questions.")
    points = [_point(run, made, shared) for run, made in runs.items()]
    for point in points:
        point["series"] = _series(point, points)
    return {
        "questions": len(shared),
        "runs": sorted(points, key=lambda point: (point["series"], point["sessions"])),
        "warnings": _warnings(list(runs.values()), shared),
    }


def _point(run: RunFolder, made: RunFile, shared: set[str]) -> dict[str, Any]:
    require_answers(made.questions, run.folder)
    golds = [gold for gold in made.questions if gold.real_id in shared]
    point: dict[str, Any] = {"setup": made.setup}
    if run.judged.is_file():
        responses = read_responses(run.judged, made.questions)
        kept = {
            gold.question_id: responses[gold.question_id] for gold in golds if gold.question_id in responses
        }
        point = score(JudgedRun(golds, kept))
    traces = {line.question_id: line.trace for line in read_lines(run.recalled, RunLine) if line.trace}
    return point | {
        "run": str(run.folder),
        "setup": made.setup | point["setup"],
        "sessions": median_low(gold.history_sessions for gold in golds),
        "retrieval": recall_figures(golds, traces),
    }


def _series(point: dict[str, Any], points: Sequence[dict[str, Any]]) -> str:
    """The system, and each setting in which its runs differ."""
    setup = point["setup"]
    alike = [other["setup"] for other in points if other["setup"]["system"] == setup["system"]]
    varied = [name for name in _SERIES if len({str(other[name]) for other in alike if name in other}) > 1]
    return ", ".join([setup["system"], *(f"{name} {setup[name]}" for name in varied if name in setup)])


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
