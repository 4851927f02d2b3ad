"""Everything about a question that code decides before a model writes a word: its shape and its dates."""

from dataclasses import dataclass
from datetime import date, timedelta
from random import Random
from typing import Literal, cast

from longmemgen.corpus.records import ABSTENTION, Operation, QuestionType, Role

# For each type: operation, number of facts, weight. Sizes follow LongMemEval, where two sessions are usual.
_SHAPES: dict[QuestionType, list[tuple[Operation, int, int]]] = {
    "single-session-user": [("lookup", 1, 1)],
    "single-session-assistant": [("lookup", 1, 1)],
    "single-session-preference": [("rubric", 1, 1)],
    "knowledge-update": [("latest", 2, 1)],
    "multi-session": [
        *(("count", 2, 4), ("count", 3, 8), ("count", 4, 4), ("count", 5, 2), ("count", 6, 1)),
        *(("sum", 2, 9), ("sum", 3, 4), ("sum", 4, 2), ("difference", 2, 8)),
    ],
    "temporal-reasoning": [("time_between", 2, 8), ("time_since", 1, 5), ("order", 2, 5), ("order", 3, 2)],
}
_ABSTENTION_TYPES: dict[QuestionType, int] = {
    "multi-session": 2,
    "temporal-reasoning": 1,
    "knowledge-update": 1,
    "single-session-user": 1,
}


@dataclass(frozen=True)
class Blueprint:
    type: QuestionType
    operation: Operation
    size: int
    abstention: bool = False
    unit: Literal["days", "weeks"] = "days"
    asked: date | None = None
    days: tuple[tuple[date, date], ...] = ()  # for each fact: when it happened, and when it is told

    @property
    def speaker(self) -> Role:
        return "assistant" if self.type == "single-session-assistant" else "user"

    @property
    def prompt(self) -> str:
        return f"questions/{'assistant' if self.speaker == 'assistant' else self.operation}"


def draw_blueprint(kind: str, max_facts: int, rng: Random) -> Blueprint:
    abstention = kind == ABSTENTION
    question_type = cast(QuestionType, kind)
    if abstention:
        [question_type] = rng.choices(list(_ABSTENTION_TYPES), list(_ABSTENTION_TYPES.values()))
    # "How many X?" has an answer, zero, even when X never came up; so a count makes no abstention.
    shapes = [
        (operation, size, weight)
        for operation, size, weight in _SHAPES[question_type]
        if size <= max_facts and not (abstention and operation == "count")
    ]
    [(operation, size, _)] = rng.choices(shapes, [weight for *_, weight in shapes])
    if question_type != "temporal-reasoning":
        return Blueprint(question_type, operation, size, abstention)
    unit: Literal["days", "weeks"] = "weeks" if operation != "order" and rng.random() < 0.3 else "days"
    asked = date(2023, 3, 1) + timedelta(days=rng.randrange(300))
    return Blueprint(
        question_type, operation, size, abstention, unit, asked, _draw_days(size, unit, asked, rng)
    )


def _draw_days(size: int, unit: str, asked: date, rng: Random) -> tuple[tuple[date, date], ...]:
    in_words = rng.random() < 0.5  # otherwise it happens "today", and only the timestamp dates it
    days = []
    for back in rng.sample(range(14, 71, 7) if unit == "weeks" else range(4, 60), size):
        happened = asked - timedelta(days=back)
        lag = min(back - 1, rng.choice((1, 2, 3, 4, 5, 6, 9, 12, 17))) if in_words else 0
        days.append((happened, happened + timedelta(days=lag)))
    return tuple(days)
