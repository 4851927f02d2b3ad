from collections.abc import Sequence
from datetime import date
from typing import ClassVar

from longmemgen.corpus.records import Derivation, Fact, in_session_order
from longmemgen.shapes.arithmetic import same
from longmemgen.shapes.shape import NotDerivable, Shape


class Latest(Shape):
    """The latest value."""

    name = "latest"
    types = ("knowledge-update",)
    sizes: ClassVar = {2: 1}
    facts = (2, None)
    form = r"\b(?:now|nowadays|current|currently|these days|latest|so far)\b"

    def answer(self, facts: Sequence[Fact], derivation: Derivation, asked: date | None) -> str:
        ordered = in_session_order(facts)
        if all(fact.happened for fact in facts):
            ordered.sort(key=lambda fact: fact.happened or date.min)
        if same(ordered[-1].value) == same(ordered[-2].value):
            raise NotDerivable("the value does not change")
        return ordered[-1].value
