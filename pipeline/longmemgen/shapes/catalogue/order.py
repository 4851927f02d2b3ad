import re

from longmemgen.corpus.records import Question
from longmemgen.shapes.answers import GoldAnswer
from longmemgen.shapes.shape import AMOUNTS, EVENTS, Faults, Shape
from longmemgen.shapes.sketch import Query, Sketch, about, naming
from longmemgen.shapes.table import FactTable, in_order
from longmemgen.shapes.wording import unnamed


class Order(Shape):
    """The events in the order that they happened."""

    name = "order"
    type = "temporal-reasoning"
    subjects = (EVENTS, AMOUNTS)
    weight = 3
    form = r"\b(?:first|earlier|earliest|order|sequence)\b"
    offers = True

    def plan(self, sketch: Sketch) -> Query:
        facts = sketch.out_of_order(min(sketch.evenly((3, 4, 4, 5, 6, 8)), max(3, sketch.most)))
        sketch.near_miss_of(facts[0])
        brief = (
            "Ask in what order these happened, earliest first, listing them in this order: "
            f"{naming(sketch, facts)}."
        )
        return self.query(brief, about(facts))

    def answer(self, table: FactTable) -> GoldAnswer:
        names = tuple(fact.name for fact in in_order(table.take(2)))
        # Two events are asked about as "which came first?"; more, as a list.
        return (
            GoldAnswer(names[0], "choice")
            if len(names) == 2
            else GoldAnswer(", then ".join(names), "order", names)
        )

    def faults(self, question: Question, table: FactTable) -> Faults:
        yield from super().faults(question, table)
        for fact in unnamed(question.text, table.passing):
            yield "wrong-form", f"The question does not name {fact.name!r}."
        if re.search(
            r"(?:last|later|latest|recently|recent) (?:first|to)\b|\bwhich\b.*\b(?:last|later|recently)\b",
            question.text,
            re.IGNORECASE,
        ):
            yield "wrong-form", "The answer gives the earliest first, so ask for that."
