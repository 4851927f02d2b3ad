"""Scores as an HTML page with plots."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle, groupby
from pathlib import Path

from matplotlib.axes import Axes

from longmemgen.reports import page as report
from longmemgen.reports import score_tables as tables
from longmemgen.reports.page import Folded, Section, Tiles, plot, write_report
from longmemgen.reports.score_tables import Figures, interval, share
from longmemgen.reports.table import Table

_COLOURS = (report.BLUE, report.ORANGE, report.GREEN, report.RED, report.SKY, report.PINK)
_MARKERS = "os^Dv"

WithInterval = tuple[float | None, Sequence[float] | None]


def write_score(path: Path, name: str, result: Figures) -> None:
    blocks: list[str | Table | Tiles | report.Plot] = [*(f"Warning: {each}" for each in result["warnings"])]
    if "accuracy" in result:
        headline = {
            f"accuracy, {result['correct']:,} of {result['total']:,}": share(result["accuracy"]),
            "Wilson 95%": interval(result["ci95"]),
            "mean of types": share(result["mean_of_types"]["accuracy"]),
            "missing or failed": str(len(result["missing"]) + len(result["failed"])),
        }
        blocks += [Tiles(headline), _by_type([(name, result)])]
    blocks += tables.budget_lines(result, result["retrieval"])
    settings: list[list[object]] = [[name, value] for name, value in result["setup"].items()]
    settings += [
        [what, Folded(str(len(result[what])), result[what])] for what in ("missing", "failed") if result[what]
    ]
    sections = [Section(table.title, [table]) for table in tables.of_score(result)]
    run = Section("Run", [Table(["setting", "value"], settings)])
    write_report(path, f"Score of {name}", [Section("Summary", blocks), *sections, run])


def write_lengths(path: Path, result: Figures) -> None:
    points = result["runs"]
    judged = [point for point in points if "accuracy" in point]
    ranked = [point for point in points if point["retrieval"]["scored"]]
    plots = [
        plot(
            f"{label} against length, with Wilson 95% intervals",
            partial(_lines, some, pick, label),
            height=3.8,
        )
        for label, some, pick in (("recall_all@5", ranked, _recall), ("Accuracy", judged, _accuracy))
        if some
    ]
    table = tables.lengths(result)
    warnings = [f"Warning: {each}" for each in result["warnings"]]
    sections = [Section("Against length", [*warnings, *plots, f"{table.title}:", table])]
    if judged:
        named = [(f"{point['series']}, {point['sessions']:,} sessions", point) for point in judged]
        sections.append(Section("By type", [_by_type(named)]))
    rows: list[list[object]] = [
        [p["run"], p["series"], Folded("settings", [f"{k}: {v}" for k, v in p["setup"].items()])]
        for p in points
    ]
    write_report(
        path, "Memory systems by length", [*sections, Section("Runs", [Table(["run", "system", ""], rows)])]
    )


def _recall(point: Figures) -> WithInterval:
    return point["retrieval"]["recall_all@5"], point["retrieval"]["ci95"]["recall_all@5"]


def _accuracy(rate: Figures) -> WithInterval:
    return rate.get("accuracy"), rate.get("ci95")


def _with_errors(estimates: Sequence[WithInterval]) -> tuple[list[float], list[list[float]]]:
    known = [(value or 0.0, bounds or (0.0, 0.0)) for value, bounds in estimates]
    below = [max(0.0, value - bounds[0]) for value, bounds in known]
    above = [max(0.0, bounds[1] - value) for value, bounds in known]
    return [value for value, _ in known], [below, above]


def _lines(
    points: Sequence[Figures], pick: Callable[[Figures], WithInterval], label: str, axes: Axes
) -> None:
    series = [(name, list(group)) for name, group in groupby(points, key=lambda point: point["series"])]
    for number, ((name, line), colour, marker) in enumerate(zip(series, cycle(_COLOURS), cycle(_MARKERS))):
        shift = 1.04 ** (number - (len(series) - 1) / 2)  # so that intervals do not hide each other
        values, errors = _with_errors([pick(point) for point in line])
        lengths = [max(point["sessions"], 1) * shift for point in line]
        axes.errorbar(lengths, values, errors, color=colour, marker=marker, capsize=3, label=name)
    ticks = sorted({max(point["sessions"], 1) for point in points})
    axes.set(xscale="log", xlabel="sessions in a history", ylabel=label, ylim=(0, 1.02))
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.minorticks_off()
    axes.grid(axis="y")
    axes.figure.legend(
        loc="outside lower center", ncols=2 if all(len(name) < 26 for name, _ in series) else 1
    )


def _by_type(scores: Sequence[tuple[str, Figures]]) -> report.Plot:
    def groups(result: Figures) -> dict[str, Figures]:
        abstention = {"abstention": result["abstention"]} if result["abstention"]["total"] else {}
        return {"overall": result, **result["by_type"], **abstention}

    names = groups(scores[0][1])

    def draw(axes: Axes) -> None:
        thickness = 0.8 / len(scores)
        for number, ((label, result), colour) in enumerate(zip(scores, cycle(_COLOURS))):
            values, errors = _with_errors([_accuracy(groups(result).get(name, {})) for name in names])
            places = [row + (number + 0.5) * thickness - 0.4 for row in range(len(names))]
            bars = partial(axes.barh, color=colour, label=label, hatch="/" * (number // len(_COLOURS)))
            bars(places, values, thickness * 0.9, xerr=errors, error_kw={"lw": 1})
        axes.set_yticks(range(len(names)), [f"{name} ({rate['total']:,})" for name, rate in names.items()])
        axes.set(xlim=(0, 1), xlabel="accuracy")
        axes.invert_yaxis()
        axes.grid(axis="x")
        if len(scores) > 1:
            axes.figure.legend(loc="outside lower center", ncols=3)

    height = 1 + len(names) * (0.2 + 0.12 * len(scores))
    return plot("Accuracy by type, with Wilson 95% intervals", draw, wide=True, height=min(height, 14))
