from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import ClassVar

from longmemgen.corpus.records import Derivation, Fact
from longmemgen.shapes.arithmetic import like, quantities
from longmemgen.shapes.shape import Shape


class Sum(Shape):
    """The sum of the values."""

    name = "sum"
    types = ("multi-session",)
    sizes: ClassVar = {2: 9, 3: 4, 4: 2}
    facts = (2, None)
    form = "total|altogether|combined|in all|overall|together"
    computed = True

    def answer(self, facts: Sequence[Fact], derivation: Derivation, asked: date | None) -> str:
        amounts = quantities(facts)
        return like(amounts, sum((each.amount for each in amounts), Decimal()))
