import re
from collections.abc import Iterator, Sequence
from datetime import date
from typing import ClassVar

from longmemgen.corpus.records import Derivation, Fact, Question
from longmemgen.shapes.arithmetic import days, require_distinct
from longmemgen.shapes.shape import NotDerivable, Shape


class Order(Shape):
    """The events in the order that they happened."""

    name = "order"
    types = ("temporal-reasoning",)
    sizes: ClassVar = {2: 5, 3: 2}
    facts = (2, None)
    form = r"\b(?:first|earlier|earliest|order)\b"
    named = True

    def answer(self, facts: Sequence[Fact], derivation: Derivation, asked: date | None) -> str:
        require_distinct(facts)
        when = days(facts)
        if len(set(when)) < len(when):
            raise NotDerivable("two events fall on one day, so their order is unknown")
        values = [value for _, value in sorted(zip(when, (fact.value for fact in facts), strict=True))]
        # Two events are asked about as "which came first?"; more, as a list.
        return values[0] if len(values) == 2 else ", then ".join(values)

    def secrets(self, question: Question, answer: str) -> list[str]:
        return []  # the question offers the choice

    def faults(self, question: Question, derivation: Derivation) -> Iterator[tuple[str, str]]:
        yield from super().faults(question, derivation)
        if re.search(r"\b(?:last|later|recently)\b(?<!to last)", question.text):
            yield "wrong-form", "The answer gives the earliest first, so ask for that."
