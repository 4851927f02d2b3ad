"""Two runs on the same questions, compared question by question."""

from collections import Counter
from typing import Any

import polars as pl

from longmemgen.evaluate.scoring.judged import JudgedRun, accuracy, by_type
from longmemgen.evaluate.scoring.stats import mcnemar, paired_difference

# A difference in any of these can move accuracy without the memory system having done anything.
_CONDITIONS = {
    "dataset": "dataset hash",
    "judge": "judge",
    "reader": "reader",
    "budget": "budget",
    "tokenizer": "tokenizer of the budget",
    "reading": "way of reading",
    "reader_prompt": "reader's prompt",
    "judge_prompt": "judge's prompt",
}


def compare(a: JudgedRun, b: JudgedRun) -> dict[str, Any]:
    table = a.outcomes().with_columns(other=b.outcomes()["correct"])
    paired = _paired(table)
    setups = a.setup(), b.setup()
    return {
        **paired,
        "difference_ci95": paired_difference(paired["only_a"], paired["only_b"], paired["total"]),
        "a": _side(a),
        "b": _side(b),
        "by_type": {name: _paired(group) for name, group in by_type(table).items()},
        "warnings": [*_differences(*setups), *_gaps("A", a), *_gaps("B", b)],
        "unrecorded": [
            name for name in ("dataset", "judge", "reader", "budget") if any(name not in s for s in setups)
        ],
    }


def _paired(table: pl.DataFrame) -> dict[str, Any]:
    cells = Counter(table.select("correct", "other").iter_rows())
    only_a, only_b = cells[True, False], cells[False, True]
    return {
        "total": len(table),
        "both": cells[True, True],
        "neither": cells[False, False],
        "only_a": only_a,
        "only_b": only_b,
        "difference": (only_a - only_b) / len(table),
        "p_value": mcnemar(only_a, only_b),
    }


def _side(judged: JudgedRun) -> dict[str, Any]:
    return {
        **accuracy(judged.outcomes()).as_accuracy(),
        "missing": judged.missing(),
        "failed": judged.failed(),
    }


def _differences(a: dict[str, list[str | int]], b: dict[str, list[str | int]]) -> list[str]:
    return [
        f"The {label} differs: A has {', '.join(map(str, a[name]))} and B has {', '.join(map(str, b[name]))}."
        for name, label in _CONDITIONS.items()
        if name in a and name in b and a[name] != b[name]
    ]


def _gaps(side: str, judged: JudgedRun) -> list[str]:
    count = len(judged.missing()) + len(judged.failed())
    return [f"{side} has no verdict for {count} of the questions; they count as wrong."] if count else []
