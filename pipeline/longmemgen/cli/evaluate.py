"""`retrieve`, `answer`, `judge` and `check-memory`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from longmemgen.cli import evaluate_options as flags
from longmemgen.cli import evaluate_print as show
from longmemgen.cli.common import DEFAULT_WORKSPACE, JsonOption, note, print_json, say
from longmemgen.cli.evaluate_options import counting, model_choice
from longmemgen.cli.model_options import (
    BaseUrlOption,
    ConcurrencyOption,
    MaxCostOption,
    MaxTokensOption,
    ModelOption,
    TimeoutOption,
)
from longmemgen.corpus.errors import BadInput
from longmemgen.evaluate.options import (
    CONTEXT_BUDGET,
    DEFAULT_BUDGET,
    Expansion,
    IndexOptions,
    IndexValue,
    PromptLayout,
    Reading,
    Retriever,
)

app = typer.Typer()

_index_option = partial(typer.Option, rich_help_panel="The index baseline")
_SYSTEM_HELP = "an entry point, package.module:Name or file.py:Name"


@app.command()
def retrieve(
    dataset: Annotated[Path, typer.Argument(metavar="FILE", help="A dataset in LongMemEval's format.")],
    out: Annotated[Path, typer.Option(metavar="RUN", help="The run's folder. The same command resumes it.")],
    system: Annotated[str, typer.Option(help=f"index, full, oracle, closed-book, {_SYSTEM_HELP}.")] = "index",
    budget: Annotated[
        int | None,
        typer.Option(
            min=1,
            help=f"Tokens to recall. Default: {DEFAULT_BUDGET}, or {CONTEXT_BUDGET} for full and oracle.",
        ),
    ] = None,
    tokenizer: Annotated[
        str | None, typer.Option(help="A Hub model or tokenizer.json for the budget. Default: Llama 3's.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first N questions.")] = None,
    key: flags.KeyOption = None,
    retriever: Annotated[Retriever, _index_option(help="How keys are ranked.")] = "bm25",
    value: Annotated[
        IndexValue, _index_option(help="What is recalled. A model writes summaries and facts.")
    ] = "session",
    expand: Annotated[Expansion, _index_option(help="What a model writes in front of each key.")] = "none",
    time_aware: Annotated[
        bool, _index_option("--time-aware", help="Keep the values in the period that a model infers.")
    ] = False,
    embedder: Annotated[
        str | None,
        _index_option(
            help="An ONNX model on the Hub or in a folder, or the endpoint's model. "
            "Default: all-MiniLM-L6-v2."
        ),
    ] = None,
    embeddings_url: Annotated[
        str | None, _index_option(metavar="URL", help="An OpenAI-compatible server that embeds.")
    ] = None,
    base_url: BaseUrlOption = None,
    model: ModelOption = None,
    concurrency: ConcurrencyOption = None,
    timeout: TimeoutOption = None,
    max_tokens: MaxTokensOption = None,
    max_cost: MaxCostOption = None,
    workspace: flags.SettingsOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Give each history to a memory system, keep what it recalls, and score the recall."""
    from longmemgen.evaluate import retrieve as stage
    from longmemgen.evaluate.runs import RunFolder
    from longmemgen.evaluate.systems.choice import SystemChoice

    index = IndexOptions(retriever, value, expand, time_aware, embedder, embeddings_url)
    choice = SystemChoice(system, index, model_choice("reader", locals()) if index.needs_model else None)
    job = stage.Retrieval(dataset, RunFolder(out), choice, budget, tokenizer, key, limit)
    with counting("Recalled") as advance:
        result = stage.retrieve(job, advance)
    if result["truncated"] and system in ("full", "oracle"):
        note(
            f"Warning: {result['truncated']:,} of {result['questions']:,} histories were truncated to the "
            f"newest {result['setup']['budget']:,} tokens. Raise --budget if the reader's context allows."
        )
    if result["unusable_notes"]:
        note(
            f"Warning: the model's reply was unusable for {result['unusable_notes']:,} of the index's notes."
        )
    print_json(result) if as_json else show.retrieval_run(result, out)
    show.exit_if_failed(result["failed"])


@app.command()
def answer(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A folder that `retrieve` wrote.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: RUN/answers.jsonl.")] = None,
    layout: Annotated[
        PromptLayout, typer.Option(help="How recalled text is laid out in the prompt.")
    ] = "json",
    reading: Annotated[Reading, typer.Option(help="Whether the reader takes notes first.")] = "chain-of-note",
    reply_tokens: flags.ReplyTokensOption = 1024,
    base_url: BaseUrlOption = None,
    model: ModelOption = None,
    concurrency: ConcurrencyOption = None,
    timeout: TimeoutOption = None,
    max_tokens: MaxTokensOption = None,
    max_cost: MaxCostOption = None,
    workspace: flags.SettingsOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Have a model answer each question of a run from what was recalled."""
    import asyncio

    from longmemgen.evaluate import answer as stage
    from longmemgen.evaluate.runs import RunFolder

    reader = stage.Reader(model_choice("reader", locals()), layout, reading, reply_tokens)
    with counting("Answered") as advance:
        result = asyncio.run(stage.answer(RunFolder(run), out or RunFolder(run).answers, reader, advance))
    answered = result["questions"] - len(result["failed"])
    summary = f"{answered:,} of {result['questions']:,} answered: {result['out']}"
    print_json(result) if as_json else say(summary)
    show.exit_if_failed(result["failed"])


@app.command()
def judge(
    source: Annotated[
        Path | None,
        typer.Argument(metavar="[ANSWERS]", help="A run, or JSON Lines of question_id and hypothesis."),
    ] = None,
    dataset: flags.DatasetOption = None,
    key: flags.KeyOption = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: RUN/judged.jsonl, or ANSWERS.judged.jsonl.")
    ] = None,
    calibrate: Annotated[
        bool, typer.Option("--calibrate", help="Measure the judge on answers made from the dataset's gold.")
    ] = False,
    against: Annotated[
        Path | None, typer.Option(metavar="JUDGED", help="Measure its agreement with this file's verdicts.")
    ] = None,
    sample: Annotated[int, typer.Option(min=1, help="Answers of each variant, or from --against.")] = 50,
    seed: Annotated[int, typer.Option(help="Picks that sample.")] = 0,
    reply_tokens: flags.ReplyTokensOption = 64,
    base_url: BaseUrlOption = None,
    model: ModelOption = None,
    concurrency: ConcurrencyOption = None,
    timeout: TimeoutOption = None,
    max_tokens: MaxTokensOption = None,
    max_cost: MaxCostOption = None,
    workspace: flags.SettingsOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Have a model say whether each answer is right, or measure how well it does that."""
    import asyncio

    from longmemgen.evaluate.judging.judge import Judge, judge_file
    from longmemgen.evaluate.runs import judged_beside, stage_file

    grader = Judge(model_choice("judge", locals()), reply_tokens)
    if calibrate or against:
        from longmemgen.evaluate.judging.calibrate import Calibration, measure

        questions = dataset or source
        if questions is None:
            raise BadInput("Measuring a judge needs gold answers. Name a dataset with --dataset.")
        with counting("Judged") as advance:
            result = measure(
                grader, Calibration(questions, key, calibrate, against, sample, seed, out), advance
            )
        print_json(result) if as_json else show.calibration(result)
    elif source is None:
        raise BadInput("There is nothing to judge. Name a run or a file of answers, or give --calibrate.")
    else:
        answers = stage_file(source, "answers")
        out = out or judged_beside(answers)
        flags.refuse_to_overwrite(out, answers, dataset)
        with counting("Judged") as advance:
            result = asyncio.run(judge_file(grader, answers, dataset, key, out, advance))
        print_json(result) if as_json else show.judged(result)
        show.exit_if_failed(result["failed"])


@app.command("check-memory")
def check_memory(
    system: Annotated[str, typer.Argument(help=f"The memory system: {_SYSTEM_HELP}.")],
    as_json: JsonOption = False,
) -> None:
    """Check that a memory system keeps the protocol."""
    from longmemgen.evaluate.systems.choice import make_system
    from longmemgen.evaluate.systems.conformance import check_system

    with counting("Checking"):
        checks = check_system(make_system(system))
    conforms = not any(check.problem for check in checks)
    if as_json:
        print_json({"conforms": conforms, "checks": checks})
    else:
        for check in checks:
            say(f"FAIL  {check.name}: {check.problem}" if check.problem else f"ok    {check.name}")
    raise typer.Exit(0 if conforms else 1)
