"""Accuracy and what lies behind it. Every question of the dataset is in the denominator."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import ceil
from statistics import fmean, median
from typing import Any, get_args

from longmemgen.corpus.records import QUESTION_TYPES
from longmemgen.evaluate.gold import Gold
from longmemgen.evaluate.records import ModelStage, Response, RunLine, Spent
from longmemgen.evaluate.scoring.judged import JudgedRun
from longmemgen.evaluate.scoring.recall import evidence_shown, recall_figures
from longmemgen.evaluate.scoring.stats import mean_of_rates
from longmemgen.formats.locomo import ADVERSARIAL, CATEGORIES

Prices = tuple[float, float]  # of a million prompt tokens, and of a million output tokens
_TYPE_ORDER = (*QUESTION_TYPES, *CATEGORIES.values())


def by_type(golds: Iterable[Gold]) -> dict[str, list[Gold]]:
    groups: dict[str, list[Gold]] = {name: [] for name in _TYPE_ORDER}
    for gold in golds:
        groups.setdefault(gold.question_type, []).append(gold)
    return {name: group for name, group in groups.items() if group}


def score(judged: JudgedRun, prices: Prices | None = None) -> dict[str, Any]:
    golds = judged.golds
    types = {name: judged.accuracy(group) for name, group in by_type(golds).items()}
    mean, interval = mean_of_rates(list(types.values()))
    figures = {
        **judged.accuracy(golds).as_accuracy(),
        "by_type": {name: rate.as_accuracy() for name, rate in types.items()},
        "mean_of_types": {"types": len(types), "total": len(golds), "accuracy": mean, "ci95": interval},
        "abstention": judged.accuracy(gold for gold in golds if gold.abstention).as_accuracy(),
        "answerable": judged.accuracy(gold for gold in golds if not gold.abstention).as_accuracy(),
    }
    if ADVERSARIAL in types:
        others = (gold for gold in golds if gold.question_type != ADVERSARIAL)
        figures["without_adversarial"] = judged.accuracy(others).as_accuracy()
    return figures | unjudged(judged, prices) | {"failed": judged.failed(), "errors": _errors(judged)}


def unjudged(judged: JudgedRun, prices: Prices | None = None) -> dict[str, Any]:
    """The part of a score that needs no verdicts."""
    responses, setup = judged.responses, judged.setup()
    traces = {name: response.trace for name, response in responses.items() if response.trace}
    return {
        "total": len(judged.golds),
        "missing": judged.missing(),
        "failed": [name for name, response in responses.items() if response.error],
        "retrieval": recall_figures(judged.golds, traces) if traces else None,
        **expense(list(responses.values()), prices),
        "setup": {name: found[0] if len(found) == 1 else found for name, found in setup.items()},
        "warnings": judged.warnings(),
    }


def score_f1(judged: JudgedRun) -> dict[str, Any]:
    """Mean token F1 over the questions that have an answer to match. It needs no judge."""
    from longmemgen.evaluate.scoring.f1 import token_f1

    def mean(golds: Sequence[Gold]) -> dict[str, object]:
        given = (judged.responses.get(gold.question_id) for gold in golds)
        guesses = [response.hypothesis or "" if response else "" for response in given]
        return {"total": len(golds), "f1": fmean(map(token_f1, golds, guesses)) if golds else None}

    answerable = [gold for gold in judged.golds if not gold.abstention]
    return {**mean(answerable), "by_type": {name: mean(group) for name, group in by_type(answerable).items()}}


def expense(lines: Sequence[RunLine], prices: Prices | None = None) -> dict[str, Any]:
    """Tokens, seconds and money, by stage. `prices` reprice the reader's tokens."""
    stages = {
        stage: [line.spent[stage] for line in lines if stage in line.spent] for stage in get_args(ModelStage)
    }
    stages = {stage: spent for stage, spent in stages.items() if spent}
    traces = [line.trace for line in lines if line.trace]
    tokens: dict[str, object] = {
        stage: {
            "questions": len(spent),
            "prompt": sum(each.prompt_tokens for each in spent),
            "output": sum(each.output_tokens for each in spent),
        }
        for stage, spent in stages.items()
    }
    if traces:
        counts, cut = [trace.tokens for trace in traces], sum(trace.truncated for trace in traces)
        tokens["recalled"] = {"mean": fmean(counts), "max": max(counts), "truncated": cut}
    seconds = {
        "ingest": _spread(trace.ingest_seconds for trace in traces),
        "recall": _spread(trace.recall_seconds for trace in traces),
        **{stage: _spread(each.seconds for each in spent) for stage, spent in stages.items()},
    }
    return {
        "tokens": tokens,
        "seconds": {stage: spread for stage, spread in seconds.items() if spread},
        "cost": {
            stage: _cost(spent, prices if stage == "reader" else None) for stage, spent in stages.items()
        },
    }


def _cost(spent: Sequence[Spent], prices: Prices | None) -> float | None:
    if prices:
        return sum(each.prompt_tokens * prices[0] + each.output_tokens * prices[1] for each in spent) / 1e6
    costs = [each.cost for each in spent if each.cost is not None]
    return sum(costs) if len(costs) == len(spent) else None


def _spread(seconds: Iterable[float | None]) -> dict[str, float] | None:
    known = sorted(each for each in seconds if each is not None)
    if not known:
        return None
    return {"total": sum(known), "median": median(known), "p95": known[ceil(0.95 * len(known)) - 1]}


def _errors(judged: JudgedRun) -> dict[str, int]:
    causes = Counter(
        _cause(gold, judged.responses.get(gold.question_id))
        for gold in judged.golds
        if not judged.correct(gold)
    )
    return {cause: causes[cause] for cause in ("retrieval", "reading", "no_verdict", "unknown")}


def _cause(gold: Gold, response: Response | None) -> str:
    if response is None or response.verdict is None:
        return "no_verdict"
    if gold.abstention:  # there was nothing to retrieve
        return "reading"
    if response.trace is None or response.trace.sessions is None or not gold.evidence:
        return "unknown"
    return "reading" if evidence_shown(gold, response.trace) else "retrieval"
