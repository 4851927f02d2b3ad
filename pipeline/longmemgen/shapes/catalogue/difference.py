from collections.abc import Sequence
from datetime import date
from typing import ClassVar

from longmemgen.corpus.records import Derivation, Fact
from longmemgen.shapes.arithmetic import like, quantities
from longmemgen.shapes.shape import NotDerivable, Shape


class Difference(Shape):
    """The difference between the two values."""

    name = "difference"
    types = ("multi-session",)
    sizes: ClassVar = {2: 8}
    facts = (2, 2)
    form = r"\b(?:more|less|fewer|difference|than)\b"
    computed = True

    def answer(self, facts: Sequence[Fact], derivation: Derivation, asked: date | None) -> str:
        first, second = amounts = quantities(facts)
        if first.amount == second.amount:
            raise NotDerivable("the two amounts are equal")
        return like(amounts, abs(first.amount - second.amount))
