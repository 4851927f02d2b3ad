import re

from longmemgen.corpus.records import Question, QuestionType
from longmemgen.shapes.answers import GoldAnswer, value_of
from longmemgen.shapes.shape import Faults, Shape
from longmemgen.shapes.sketch import OTHER, Query, Sketch, about, naming
from longmemgen.shapes.table import FactTable
from longmemgen.text.quantities import parse_quantity, with_digits

_AMOUNT_ASKED = re.compile(r"\bhow (?:much|many)\b", re.IGNORECASE)
_NAME_ASKED = re.compile(r"^\W*(?:who|whom|whose|where)\b", re.IGNORECASE)


class Lookup(Shape):
    """The fact's value."""

    name = "lookup"
    type: QuestionType = "single-session-user"
    subjects: tuple[str, ...] = (
        (
            "a sort of thing that the person has or deals with, and one memorable detail of each (a "
            "name, a place, a maker)"
        ),
    )
    other_types = ("single-session-assistant",)
    weight = 6

    def plan(self, sketch: Sketch) -> Query:
        fact = sketch.add("one thing, and its detail", detail=True)
        sketch.add(
            "the same sort of detail of their own such thing",
            after=fact.told,
            thing=fact.thing,
            owner=OTHER,
            detail=True,
        )
        sketch.add("another thing of the kind, with the same sort of detail", detail=True)
        return self.query(f"Ask for the detail in {naming(sketch, [fact])}.", about([fact]))

    def answer(self, table: FactTable) -> GoldAnswer:
        return value_of(table.take(1, 1)[0])

    def faults(self, question: Question, table: FactTable) -> Faults:
        value = table.passing[0].value
        quantity = parse_quantity(value)
        if (
            _NAME_ASKED.search(question.text)
            and quantity
            and (quantity.currency or (value[0].isdigit() and value.islower()))
        ):
            yield "wrong-form", f"The question asks for a person or a place, and {value!r} is an amount."
        if _AMOUNT_ASKED.search(question.text) and not (quantity or re.search(r"\d", with_digits(value))):
            yield "wrong-form", f"The question asks for an amount, and {value!r} is none."
