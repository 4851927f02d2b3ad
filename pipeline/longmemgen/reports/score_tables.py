"""Scores as rows of text, which the terminal and the HTML report both show."""

from collections.abc import Mapping, Sequence
from typing import Any

from longmemgen.reports.table import Table

Figures = Mapping[str, Any]

_GROUPS = ("answerable", "abstention", "without_adversarial")
_CAUSES = {
    "retrieval": "retrieval: evidence did not reach the reader",
    "reading": "reading: the reader had all there was",
    "no_verdict": "missing or failed",
    "unknown": "unknown: no record of what was recalled",
}


def _table(title: str, columns: list[str], rows: list[list[object]]) -> Table:
    return Table(columns, rows, title, numeric=range(1, len(columns)))


def share(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def interval(bounds: Sequence[float] | None) -> str:
    return f"{bounds[0]:.3f} to {bounds[1]:.3f}" if bounds else "-"


def of_score(result: Figures) -> list[Table]:
    judged = "accuracy" in result
    tables = [
        _accuracy(result) if judged else None,
        _f1(result["f1"]) if "f1" in result else None,
        recall(result["retrieval"]) if result.get("retrieval") else None,
        _errors(result) if judged and result["retrieval"] else None,
        expense(result),
    ]
    return [table for table in tables if table]


def _accuracy(result: Figures) -> Table:
    def row(name: str, rate: Figures) -> list[object]:
        return [name, f"{rate['correct']}/{rate['total']}", share(rate["accuracy"]), interval(rate["ci95"])]

    mean = result["mean_of_types"]
    rows: list[list[object]] = [
        row("overall", result),
        *(row(name, rate) for name, rate in result["by_type"].items()),
        ["mean of types", f"{mean['types']} types", share(mean["accuracy"]), interval(mean["ci95"])],
        *(row(name.replace("_", " "), result[name]) for name in _GROUPS if name in result),
    ]
    return _table("Accuracy", ["", "correct", "accuracy", "Wilson 95%"], rows)


def _f1(figures: Figures) -> Table:
    groups = {"answerable": figures, **figures["by_type"]}
    return _table(
        "Token F1", ["", "questions", "F1"], [[n, g["total"], share(g["f1"])] for n, g in groups.items()]
    )


def recall(figures: Figures) -> Table | None:
    rows: list[list[object]] = []
    for name, level in (("session", figures), ("turn", figures["turn"])):
        for depth in (
            key.removeprefix("ndcg") for key in level if key.startswith("ndcg@") and level["scored"]
        ):
            found = [share(level[f"{metric}{depth}"]) for metric in ("recall_any", "recall_all", "ndcg")]
            bounds = interval(level["ci95"][f"recall_all{depth}"])
            rows.append([f"{name}{depth}", level["scored"], found[0], found[1], bounds, found[2]])
    columns = ["", "scored", "recall_any", "recall_all", "its Wilson 95%", "NDCG"]
    return _table("Retrieval", columns, rows) if rows else None


def _errors(result: Figures) -> Table:
    rows: list[list[object]] = [[_CAUSES[cause], count] for cause, count in result["errors"].items()]
    return _table("Errors", ["cause", "questions"], rows)


def expense(result: Figures) -> Table | None:
    rows: list[list[object]] = []
    for stage in ("ingest", "recall", "memory", "reader", "judge"):
        tokens, seconds, cost = (result[part].get(stage) for part in ("tokens", "seconds", "cost"))
        if tokens or seconds:
            counts = [f"{tokens[kind]:,}" if tokens else "-" for kind in ("prompt", "output")]
            times = [f"{seconds[kind]:.3f}" if seconds else "-" for kind in ("median", "p95")]
            rows.append([stage, *counts, *times, "-" if cost is None else f"{cost:.4f}"])
    columns = ["", "prompt tokens", "output tokens", "median s", "p95 s", "cost"]
    return _table("Tokens, latency and cost", columns, rows) if rows else None


def budget_lines(result: Figures, retrieval: Figures | None) -> list[str]:
    lines = []
    if recalled := result["tokens"].get("recalled"):
        lines.append(
            f"Recalled text has {recalled['mean']:,.0f} tokens on average and {recalled['max']:,} at most. "
            f"The budget of {result['setup'].get('budget')} cut it in {recalled['truncated']:,} cases."
        )
    if retrieval and (shown := retrieval["evidence_shown"])["total"]:
        lines.append(f"All the evidence was within the budget for {shown['count']:,} of {shown['total']:,}.")
    return lines


def lengths(result: Figures) -> Table:
    rows: list[list[object]] = [
        [
            point["series"],
            f"{point['sessions']:,}",
            point["retrieval"]["scored"],
            share(point["retrieval"]["recall_all@5"]),
            interval(point["retrieval"]["ci95"]["recall_all@5"]),
            share(point["retrieval"]["ndcg@5"]),
            share(point.get("accuracy")),
            interval(point.get("ci95")),
        ]
        for point in result["runs"]
    ]
    columns = ["system", "sessions", "scored", "recall_all@5", "95%", "NDCG@5", "accuracy", "95%"]
    kept = len(columns) if any("accuracy" in point for point in result["runs"]) else -2
    title = f"The {result['questions']:,} questions that every run has"
    return _table(title, columns[:kept], [row[:kept] for row in rows])
