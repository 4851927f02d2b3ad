from collections.abc import Sequence

from longmemgen.corpus.records import Fact, Question
from longmemgen.shapes.answers import GoldAnswer
from longmemgen.shapes.shape import Faults, Shape
from longmemgen.shapes.sketch import Query, Sketch, about, naming
from longmemgen.shapes.table import FactTable, NotDerivable
from longmemgen.text.values import holds

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")


class NthItem(Shape):
    """The item at that place in the assistant's list, or the whole list if no place is given."""

    name = "nth_item"
    type = "single-session-assistant"
    subjects = (
        "a sort of list that an assistant makes up for the person, whose items have no natural order",
    )
    fields = ("nth",)

    def plan(self, sketch: Sketch) -> Query:
        nth = None if sketch.serial % 3 == 1 else sketch.evenly(range(2, 9))
        size = sketch.rng.randint(max(nth + 1, 6), len(_ORDINALS)) if nth else sketch.rng.randint(3, 5)
        note = (
            f"the assistant's list for one purpose (the thing). The value is {size} short items with "
            "';' between them"
        )
        fact = sketch.add(note, speaker="assistant", act="lists", detail=True)
        sketch.add(f"{note}. Another purpose and other items", speaker="assistant", act="lists", detail=True)
        wanted = f'the "{_ORDINALS[nth - 1]}" item' if nth else "all the items"
        brief = f"Ask the assistant for {wanted} of its list in {naming(sketch, [fact])}."
        return self.query(brief, about([fact]), nth=nth)

    def answer(self, table: FactTable) -> GoldAnswer:
        items, nth = table.take(1, 1, "lists")[0].parts, table.query.nth
        if nth is None:
            return GoldAnswer("; ".join(items), "list", tuple(items))
        if not 1 <= nth <= len(items):
            raise NotDerivable(f"the list has {len(items)} items, so the place must be from 1 to that")
        return GoldAnswer(items[nth - 1], "name")

    def evidence(self, table: FactTable) -> Sequence[Fact]:
        return table.that("lists")

    def faults(self, question: Question, table: FactTable) -> Faults:
        if table.query.nth and not holds(question.text, str(table.query.nth)):
            yield "wrong-form", f"The question does not ask for item {table.query.nth}."
