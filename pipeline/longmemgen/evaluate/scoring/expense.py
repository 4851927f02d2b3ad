"""What a run cost in tokens, seconds and money."""

from collections.abc import Iterable, Sequence
from math import ceil
from statistics import fmean, median
from typing import Any, get_args

from longmemgen.evaluate.records import ModelStage, RunLine, Spent

Prices = tuple[float, float]  # of a million prompt tokens, and of a million output tokens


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
        **{stage: _spread(each.seconds for each in spent) for stage, spent in stages.items()},
        "ingest": _spread(trace.ingest_seconds for trace in traces),
        "recall": _spread(trace.recall_seconds for trace in traces),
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
