"""Two runs on the same questions, compared question by question."""

from collections import Counter
from typing import Any

import polars as pl

from longmemgen.corpus.errors import BadInput
from longmemgen.evaluate.scoring.judged import JudgedRun, accuracy, by_shape, by_type
from longmemgen.evaluate.scoring.stats import mcnemar, paired_difference, resampling, sign_flips, tallies

# A difference in any of these can move accuracy without the memory system having done anything.
CONDITIONS = {
    "dataset": "dataset hash",
    "judge": "judge",
    "reader": "reader",
    "budget": "budget",
    "tokenizer": "tokenizer of the budget",
    "reading": "way of reading",
    "reader_prompt": "reader's prompt",
    "judge_prompt": "judge's prompt",
}


def compare(whole_a: JudgedRun, whole_b: JudgedRun) -> dict[str, Any]:
    """On the questions that both attempted. One that a run failed on counts as wrong."""
    if not (shared := whole_a.attempted() & whole_b.attempted()):
        raise BadInput("These runs have attempted no question in common. Name runs on the same questions.")
    a, b = whole_a.only(shared), whole_b.only(shared)
    table, setups, sampling = a.beside(b), (a.setup(), b.setup()), resampling(a.golds)
    warnings = [*_differences(*setups), *_gaps("A", a), *_gaps("B", b), sampling["warning"]]
    if left_out := len(whole_a.golds) - len(shared):
        warnings.append(
            f"Only the {len(shared):,} questions that both attempted are compared; {left_out:,} are left out."
        )
    return {
        **paired(table),
        "a": _side(a, whole_a),
        "b": _side(b, whole_b),
        "by_type": {name: paired(group) for name, group in by_type(table).items()},
        "by_shape": {name: paired(group) for name, group in by_shape(table).items()},
        "left_out": left_out,
        "resampling": sampling,
        "warnings": list(filter(None, warnings)),
        "unrecorded": [
            name for name in ("dataset", "judge", "reader", "budget") if any(name not in s for s in setups)
        ],
    }


def paired(table: pl.DataFrame) -> dict[str, Any]:
    pairs = table.select("correct", "other").rows()
    cells, lives = Counter(pairs), tallies((a - b for a, b in pairs), table["life"])
    only_a, only_b = cells[True, False], cells[False, True]
    return {
        "total": len(table),
        "both": cells[True, True],
        "neither": cells[False, False],
        "only_a": only_a,
        "only_b": only_b,
        "difference": (only_a - only_b) / len(table),
        "difference_ci95": paired_difference(only_a, only_b, len(table), lives),
        "p_value": sign_flips(lives) if lives else mcnemar(only_a, only_b),
    }


def _side(judged: JudgedRun, whole: JudgedRun) -> dict[str, Any]:
    return {
        **accuracy(judged.outcomes()).as_accuracy(),
        "missing": whole.missing(),
        "failed": judged.failed(),
    }


def _differences(a: dict[str, list[str | int]], b: dict[str, list[str | int]]) -> list[str]:
    return [
        f"The {label} differs: A has {', '.join(map(str, a[name]))} and B has {', '.join(map(str, b[name]))}."
        for name, label in CONDITIONS.items()
        if name in a and name in b and a[name] != b[name]
    ]


def _gaps(side: str, judged: JudgedRun) -> list[str]:
    count = len(judged.failed())
    return [f"{side} has no verdict for {count} of the questions; they count as wrong."] if count else []
