from collections.abc import Iterator, Sequence
from datetime import date

from longmemgen.corpus.records import Derivation, Fact, Question
from longmemgen.shapes.shape import NotDerivable, Shape
from longmemgen.text.values import holds


class Absent(Shape):
    """A premise that never came up."""

    name = "absent"
    label = "abstention"
    fields = ("premise",)

    def answer(self, facts: Sequence[Fact], derivation: Derivation, asked: date | None) -> str:
        if not derivation.premise:
            raise NotDerivable("absent needs the premise that never came up")
        return f"This cannot be known: the user never mentioned {derivation.premise}."

    def secrets(self, question: Question, answer: str) -> list[str]:
        return []

    def faults(self, question: Question, derivation: Derivation) -> Iterator[tuple[str, str]]:
        if premise := derivation.premise:
            if not holds(question.text, premise):
                yield "premise-missing", f"The question does not assume {premise!r}."
            if any(holds(fact.statement, premise) for fact in question.facts):
                yield "premise-stated", f"A fact states {premise!r}."
