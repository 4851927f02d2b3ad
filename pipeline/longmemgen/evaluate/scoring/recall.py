"""Recall and NDCG of a run's rankings, and whether the evidence reached the reader."""

from collections.abc import Hashable, Mapping, Sequence
from math import log2
from statistics import fmean
from typing import Any

from longmemgen.evaluate.gold import Gold
from longmemgen.evaluate.records import Trace
from longmemgen.evaluate.scoring.stats import Rate

SESSION_DEPTHS = (1, 3, 5, 10)
TURN_DEPTHS = (1, 5, 10, 50)

Ranked = tuple[Sequence[Hashable] | None, set[Hashable]]


def ndcg(ranking: Sequence[Hashable], relevant: set[Hashable], depth: int) -> float:
    """With a gain of 1 / log2(rank + 1), from rank 1."""
    gain = sum(1 / log2(rank + 2) for rank, each in enumerate(ranking[:depth]) if each in relevant)
    return gain / sum(1 / log2(rank + 2) for rank in range(min(depth, len(relevant))))


def evidence_shown(gold: Gold, trace: Trace) -> bool:
    """Whether every evidence session, and every labelled turn of it, was within the budget."""
    return all(
        name in trace.shown and ((turns := trace.shown[name]) is None or set(labelled) <= set(turns))
        for name, labelled in gold.evidence.items()
    )


def recall_figures(golds: Sequence[Gold], traces: Mapping[str, Trace]) -> dict[str, Any]:
    """By session at the top level, and by turn under `turn`. A question without a trace found nothing."""
    scored = [gold for gold in golds if gold.evidence and not gold.abstention]
    pairs = [(gold, traces.get(gold.question_id, Trace())) for gold in scored]
    sessions = _figures([(trace.sessions, set(gold.evidence)) for gold, trace in pairs], SESSION_DEPTHS)
    turns = _figures([(trace.rounds, set(gold.rounds)) for gold, trace in pairs if gold.rounds], TURN_DEPTHS)
    shown = Rate.of(evidence_shown(*pair) for pair in pairs if sessions["scored"])
    return {**sessions, "turn": turns, "evidence_shown": shown.as_rate()}


def _figures(rankings: Sequence[Ranked], depths: Sequence[int]) -> dict[str, Any]:
    # A system that never names its sources cannot be scored, which is not the same as scoring zero.
    anonymous = any(ranking is None for ranking, _ in rankings) and not any(r for r, _ in rankings)
    known = [] if anonymous else [(ranking or (), relevant) for ranking, relevant in rankings]
    figures: dict[str, Any] = {"scored": len(known)}
    intervals = {}
    for depth in depths:
        tops = [(set(ranking[:depth]), relevant) for ranking, relevant in known]
        for name, rate in (
            (f"recall_any@{depth}", Rate.of(bool(top & relevant) for top, relevant in tops)),
            (f"recall_all@{depth}", Rate.of(top >= relevant for top, relevant in tops)),
        ):
            figures[name], intervals[name] = rate.value, rate.ci95
        figures[f"ndcg@{depth}"] = fmean(ndcg(*each, depth) for each in known) if known else None
    return {**figures, "ci95": intervals}
