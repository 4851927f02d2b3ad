"""Everything about a question that code decides before a model writes a word: its shape and its dates."""

from dataclasses import dataclass
from datetime import date, timedelta
from random import Random
from typing import Literal, cast

from longmemgen.corpus.records import ABSTENTION, QuestionType, Role
from longmemgen.shapes import SHAPES

_ABSTENTION_TYPES: dict[QuestionType, int] = {
    "multi-session": 2,
    "temporal-reasoning": 1,
    "knowledge-update": 1,
    "single-session-user": 1,
}


@dataclass(frozen=True)
class Blueprint:
    type: QuestionType
    operation: str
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
    shapes = [
        (shape.name, size, weight)
        for shape in SHAPES.values()
        for size, weight in shape.sizes.items()
        if question_type in shape.types and size <= max_facts and (shape.abstains or not abstention)
    ]
    [(operation, size, _)] = rng.choices(shapes, [weight for *_, weight in shapes])
    if question_type != "temporal-reasoning":
        return Blueprint(question_type, operation, size, abstention)
    unit: Literal["days", "weeks"] = (
        "weeks" if "unit" in SHAPES[operation].fields and rng.random() < 0.3 else "days"
    )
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
