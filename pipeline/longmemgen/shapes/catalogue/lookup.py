from collections.abc import Sequence
from datetime import date

from longmemgen.corpus.records import Derivation, Fact
from longmemgen.shapes.shape import Shape


class Lookup(Shape):
    """The fact's value."""

    name = "lookup"
    types = ("single-session-user", "single-session-assistant")
    facts = (1, 1)

    def answer(self, facts: Sequence[Fact], derivation: Derivation, asked: date | None) -> str:
        return facts[0].value
