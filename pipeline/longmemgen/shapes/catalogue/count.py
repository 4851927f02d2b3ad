from collections.abc import Sequence
from datetime import date
from typing import ClassVar

from longmemgen.corpus.records import Derivation, Fact
from longmemgen.shapes.arithmetic import require_distinct
from longmemgen.shapes.shape import Shape


class Count(Shape):
    """The number of facts."""

    name = "count"
    types = ("multi-session",)
    sizes: ClassVar = {2: 4, 3: 8, 4: 4, 5: 2, 6: 1}
    facts = (2, None)
    form = "how many|number of"
    named = True
    abstains = False  # "How many X?" has an answer, zero, even when X never came up

    def answer(self, facts: Sequence[Fact], derivation: Derivation, asked: date | None) -> str:
        require_distinct(facts)
        return str(len(facts))
