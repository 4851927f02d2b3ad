"""Recall by session as LongMemEval's own scripts count it, to set beside published figures.

They index only what the user said, so evidence is a session with a labelled user turn, and a question about
the assistant's words has none. The retrieval script drops such a question. The script that prints the metrics
keeps it, and credits it under `recall_all`, since none of its evidence is missing.
"""

from collections.abc import Mapping, Sequence
from math import log2
from statistics import fmean
from typing import Any

from longmemgen.evaluate.gold import Gold
from longmemgen.evaluate.records import Trace


def official_figures(
    golds: Sequence[Gold], traces: Mapping[str, Trace], depths: Sequence[int]
) -> dict[str, Any] | None:
    if any(gold.told_by_user is None for gold in golds):
        return None
    pairs = [
        (traces.get(gold.question_id, Trace()).sessions or (), set(gold.told_by_user or ()))
        for gold in golds
        if not gold.abstention
    ]
    return {
        "dropped": _figures([pair for pair in pairs if pair[1]], depths),
        "credited": _figures(pairs, depths),
    }


def _figures(pairs: Sequence[tuple[Sequence[str], set[str]]], depths: Sequence[int]) -> dict[str, Any]:
    figures: dict[str, Any] = {"scored": len(pairs)}
    for depth in depths:
        tops = [(ranking[:depth], wanted) for ranking, wanted in pairs]
        for name, values in (
            ("recall_any", [bool(wanted & set(top)) for top, wanted in tops]),
            ("recall_all", [wanted <= set(top) for top, wanted in tops]),
            ("ndcg", [_ndcg(top, wanted, depth) for top, wanted in tops]),
        ):
            figures[f"{name}@{depth}"] = fmean(values) if values else None
    return figures


def _ndcg(top: Sequence[str], wanted: set[str], depth: int) -> float:
    """Ranks 1 and 2 have the same weight."""
    weights = [1 / log2(max(rank, 2)) for rank in range(1, depth + 1)]
    best = sum(weights[: len(wanted)])
    return (
        sum(weight for weight, name in zip(weights, top, strict=False) if name in wanted) / best
        if best
        else 0.0
    )
