"""`compare` and `report`."""

from pathlib import Path
from typing import Annotated

import typer

from longmemgen.cli import evaluate_print as show
from longmemgen.cli.common import JsonOption, print_json
from longmemgen.cli.evaluate_options import DatasetOption, KeyOption, refuse_to_overwrite

app = typer.Typer()

_JUDGED = "A run, or a judged file: ours or the official tools'."


@app.command()
def compare(
    judged_a: Annotated[Path, typer.Argument(metavar="JUDGED_A", help=_JUDGED)],
    judged_b: Annotated[Path, typer.Argument(metavar="JUDGED_B", help="Another, on the same questions.")],
    dataset: DatasetOption = None,
    key: KeyOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare two runs on the questions that both attempted, with an exact paired test."""
    from longmemgen.evaluate.runs import stage_file
    from longmemgen.evaluate.scoring import compare as comparing
    from longmemgen.evaluate.scoring.judged import read_judged

    paths = [stage_file(judged_a, "judged"), stage_file(judged_b, "judged")]
    result = comparing.compare(*read_judged(paths, dataset, key))
    show.warnings(result["warnings"])
    print_json(result) if as_json else show.comparison(result)


@app.command()
def report(
    runs: Annotated[
        list[str],
        typer.Argument(
            metavar="[NAME=]RUN...", help="Runs of any systems, at any lengths. One name's are repeats."
        ),
    ],
    html: Annotated[Path | None, typer.Option("--html", "--out", metavar="FILE", help="The report.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Set runs side by side as a leaderboard: accuracy, paired tests, cost, latency and every question."""
    from longmemgen.evaluate.scoring.leaderboard import Entrant, side_by_side

    entrants = list(map(Entrant.of, runs))
    result = side_by_side(entrants)
    if html:
        from longmemgen.reports.leaderboard_page import write_leaderboard

        refuse_to_overwrite(html, *(path for each in entrants for path in each.run.folder.glob("*.json*")))
        write_leaderboard(html, result)
    show.warnings(result["warnings"])
    print_json(result) if as_json else show.leaderboard(result)
