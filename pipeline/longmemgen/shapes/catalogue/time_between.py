from collections.abc import Sequence
from datetime import date
from typing import ClassVar

from longmemgen.corpus.records import Derivation, Fact
from longmemgen.shapes.arithmetic import days, duration
from longmemgen.shapes.shape import Shape


class TimeBetween(Shape):
    """The {unit} between the two events."""

    name = "time_between"
    types = ("temporal-reasoning",)
    sizes: ClassVar = {2: 8}
    facts = (2, 2)
    form = r"how many {unit}\b.*\b(?:between|after|before)\b"
    fields = ("unit",)
    named = True
    computed = True

    def answer(self, facts: Sequence[Fact], derivation: Derivation, asked: date | None) -> str:
        first, second = days(facts)
        return duration(abs((second - first).days), derivation.unit)
