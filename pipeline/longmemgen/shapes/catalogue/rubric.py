from collections.abc import Sequence
from datetime import date

from longmemgen.corpus.records import Derivation, Fact
from longmemgen.shapes.shape import Shape


class Rubric(Shape):
    """A rubric made from the facts."""

    name = "rubric"
    types = ("single-session-preference",)
    named = True

    def answer(self, facts: Sequence[Fact], derivation: Derivation, asked: date | None) -> str:
        said = " ".join(f'"{fact.statement}"' for fact in facts)
        return (
            f"A good reply builds on what the user said earlier: {said} "
            "A reply that is generic, or that goes against this, is wrong."
        )
