"""`compare` and `report`."""

from pathlib import Path
from typing import Annotated

import typer

from longmemgen.cli import evaluate_print as show
from longmemgen.cli.common import JsonOption, print_json
from longmemgen.cli.evaluate_options import DatasetOption, KeyOption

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
    """Compare two runs question by question, with an exact McNemar test."""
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
        list[Path], typer.Argument(metavar="RUN...", help="Runs on histories of several lengths.")
    ],
    html: Annotated[Path | None, typer.Option("--html", "--out", metavar="FILE", help="The report.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Set runs side by side: recall and accuracy against length, and accuracy by type."""
    from longmemgen.evaluate.scoring.lengths import against_length

    result = against_length(runs)
    if html:
        from longmemgen.reports.score_page import write_lengths

        write_lengths(html, result)
    show.warnings(result["warnings"])
    print_json(result) if as_json else show.lengths(result)
