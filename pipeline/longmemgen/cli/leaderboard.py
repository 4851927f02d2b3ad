"""`leaderboard`: every stage for several systems, and one page."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from longmemgen.cli import evaluate_options as flags
from longmemgen.cli import evaluate_print as show
from longmemgen.cli.batch import through_batches
from longmemgen.cli.common import JsonOption, LanguageOption, note, print_json, say
from longmemgen.cli.flag_groups import Commands
from longmemgen.cli.model_options import model_option
from longmemgen.cli.progress import counting, recalling
from longmemgen.corpus.errors import BadInput
from longmemgen.evaluate.options import IndexOptions

app = Commands()

_USUAL = ("bm25", "dense", "mem0", "langmem")
_NAMED = re.compile(r"(?:([\w. +-]+)=)?(.+)", re.DOTALL)


@app.command()
def leaderboard(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For the runs and the page. The same command resumes.")
    ],
    dataset: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FILE]", help="Default: the starter's shared history, which is built in DIR."
        ),
    ] = None,
    system: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]SYSTEM", help=f"As for retrieve; repeat it. Default: {', '.join(_USUAL)}."
        ),
    ] = None,
    option: Annotated[
        list[str] | None, typer.Option(metavar="NAME.KEY=VALUE", help="An option of the system of that name.")
    ] = None,
    sessions: Annotated[
        int | None, typer.Option(min=1, help="The length of the starter's history. Default: the whole life.")
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, help="Runs of each system, to show their spread.")] = 1,
    workers: flags.WorkersOption = 1,
    same_system: flags.SameSystemOption = False,
    budget: flags.BudgetOption = None,
    limit: flags.LimitOption = None,
    key: flags.KeyOption = None,
    language: LanguageOption = None,
    reading: flags.ReadingOption = "chain-of-note",
    by: flags.JudgedByOption = "code",
    judge_model: Annotated[str | None, model_option(help="Default: --model.")] = None,
    *,
    models: flags.SystemModel,
    as_json: JsonOption = False,
) -> None:
    """Retrieve, answer and judge for several systems, and write their leaderboard. Caps hold for each run."""
    from longmemgen.evaluate.answer import Reader, answer
    from longmemgen.evaluate.judging.files import judge_file
    from longmemgen.evaluate.judging.judge import Judge
    from longmemgen.evaluate.retrieve import Retrieval, retrieve
    from longmemgen.evaluate.runs import RunFolder
    from longmemgen.evaluate.scoring.leaderboard import Entrant, side_by_side
    from longmemgen.evaluate.systems.choice import require_separate_keys
    from longmemgen.evaluate.systems.plugins import require_installed
    from longmemgen.llm.batch import WaitingForBatch
    from longmemgen.reports.leaderboard_page import write_leaderboard
    from longmemgen.scenario.files import language_flag

    systems = _systems(system or _USUAL, option or ())
    choices = [models.system(each, IndexOptions(), options) for each, options in systems.values()]
    for choice in choices:
        require_installed(choice.name)  # before the first system has spent anything
    require_separate_keys(choices)
    entrants = [
        Entrant(RunFolder(out / (_folder(name) if number == 1 else f"{_folder(name)}.{number}")), name)
        for number in range(1, repeats + 1)
        for name in systems
    ]
    failed: dict[str, str] = {}

    def run_stages(name: str, run: RunFolder) -> None:
        own = replace(models, batch=models.batch and models.batch / run.folder.name)
        reader = Reader(own.choice("reader"), reading=reading)
        grader = Judge(replace(own, model=judge_model or own.model).choice("judge"), by_code=by == "code")
        choice = own.system(systems[name][0], IndexOptions(), systems[name][1])
        source = dataset or _starter_history(out, sessions)
        note(f"{name}: {run.folder}")
        job = Retrieval(
            source, run, choice, budget, None, key, limit, workers, same_system, language_flag(language)
        )
        with recalling() as progress:
            recalled = retrieve(job, progress)
        show.warnings(recalled["warnings"] if recalled["unusable_notes"] else ())
        with counting("Answered") as advance:
            answer(run, run.answers, reader, advance)
        with counting("Judged") as advance:
            judged = judge_file(grader, run.answers, run.judged, advance)  # with every stage's failures
        failed.update({f"{run.folder.name}, {each}": error for each, error in judged["failed"].items()})

    def run_all() -> None:
        """Each goes as far as it can, so that one round trip serves them all."""
        failed.clear()
        waits = []
        for entrant in entrants:
            try:
                run_stages(str(entrant.name), entrant.run)
            except WaitingForBatch as waiting:
                waits.append(waiting)
        if waits:
            files = [file for each in waits for file in each.files]
            raise WaitingForBatch(files, waits[0].settings, max(each.round_trips for each in waits))

    through_batches(run_all, models, as_json)
    result = side_by_side(entrants)
    result["html"] = out / "leaderboard.html"
    write_leaderboard(result["html"], result, [each.run for each in entrants])
    show.warnings(result["warnings"])
    print_json(result) if as_json else show.leaderboard(result)
    (note if as_json else say)(f"The page is {result['html']}.")
    show.exit_if_failed(failed)


def _systems(arguments: Sequence[str], options: Sequence[str]) -> dict[str, tuple[str, list[str]]]:
    named = [(match[1] or match[2], match[2]) for each in arguments if (match := _NAMED.fullmatch(each))]
    if len({_folder(name) for name, _ in named}) < len(arguments):
        raise BadInput("Each system needs a name of its own. Give one as --system NAME=SYSTEM.")
    systems: dict[str, tuple[str, list[str]]] = {name: (system, []) for name, system in named}
    for each in options:
        name = each.partition("=")[0].rpartition(".")[0]
        if name not in systems:
            raise BadInput(
                f"An --option names no system. Write NAME.KEY=VALUE, with one of {', '.join(systems)}."
            )
        systems[name][1].append(each[len(name) + 1 :])
    return systems


def _folder(name: str) -> str:
    return re.sub(r"\W+", "-", name.lower()).strip("-") or "system"


def _starter_history(out: Path, sessions: int | None) -> Path:
    from longmemgen.corpus.workspace import Workspace, shipped
    from longmemgen.history.build import build
    from longmemgen.history.settings import BuildSettings
    from longmemgen.ingest.batch import importing
    from longmemgen.ingest.sources import resolve
    from longmemgen.publish.corpus import add_corpus

    path, root = out / f"history-{sessions or 'whole'}.jsonl", out / "starter.workspace"
    if not path.is_file():
        with importing(root) as batch:
            if batch.seen.is_empty():
                add_corpus(batch, resolve(str(shipped("artifacts/starter"))))
        starter = Workspace.open(root)
        build(starter, path, BuildSettings.of(starter, sessions=sessions, shared=True))
    return path
