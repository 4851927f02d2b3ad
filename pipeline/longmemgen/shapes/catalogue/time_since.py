from collections.abc import Sequence
from datetime import date
from typing import ClassVar

from longmemgen.corpus.records import Derivation, Fact
from longmemgen.shapes.arithmetic import days, duration
from longmemgen.shapes.shape import NotDerivable, Shape


class TimeSince(Shape):
    """The {unit} from the event to the question."""

    name = "time_since"
    types = ("temporal-reasoning",)
    sizes: ClassVar = {1: 5}
    facts = (1, 1)
    form = r"how many {unit}\b.*\b(?:ago|since)\b"
    fields = ("unit",)
    named = True
    computed = True

    def answer(self, facts: Sequence[Fact], derivation: Derivation, asked: date | None) -> str:
        if asked is None:
            raise NotDerivable("time_since needs the day the question is asked")
        return duration((asked - days(facts)[0]).days, derivation.unit)
