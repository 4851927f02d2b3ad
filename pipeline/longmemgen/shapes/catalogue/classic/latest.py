from collections.abc import Sequence

from longmemgen.corpus.records import Fact, Filter, Question
from longmemgen.shapes.answers import GoldAnswer, value_of
from longmemgen.shapes.shape import LEVELS, VALUES, Faults, Shape
from longmemgen.shapes.sketch import DAY, KIND, OTHER, Query, Sketch
from longmemgen.shapes.table import FactTable, NotDerivable
from longmemgen.text.values import same


class Latest(Shape):
    """The latest value."""

    name = "latest"
    type = "knowledge-update"
    subjects: tuple[str, ...] = (VALUES, LEVELS)
    weight = 4

    def plan(self, sketch: Sketch) -> Query:
        if sketch.serial % 4 != 3 or sketch.open_ended:
            sketch.values(sketch.rng.choice((1, 2, 2, 3, 3)))
            return self.query("Ask what the user's value is now.")
        if not sketch.rows:
            note = "value from that day on, with no word on earlier ones or on whether it rose or fell"
            for start in (0, 0.35):
                on = sketch.free_day(sketch.at(start), sketch.at(start + 0.3))
                sketch.add(f"their own {note}", on=on, before=sketch.at(0.7), owner=OTHER, thing="")
            sketch.add(f"the {note}", on=sketch.free_day(sketch.at(0.7), sketch.asked - 20 * DAY), thing="")
        return self.query("Ask what the other person's value is now.", Filter(kind=KIND, owner=OTHER))

    def answer(self, table: FactTable) -> GoldAnswer:
        *earlier, newest = table.take(1 if table.query.where.kind else 2)
        if earlier and same(earlier[-1].value, newest.value):
            raise NotDerivable("the value does not change")
        return value_of(newest)

    def evidence(self, table: FactTable) -> Sequence[Fact]:
        return table.passing[-2:]

    def needed(self, table: FactTable) -> Sequence[Fact]:
        return table.passing[-1:]

    def faults(self, question: Question, table: FactTable) -> Faults:
        if any(fact.happened and fact.happened != fact.told for fact in table.passing):
            for fact in (fact for fact in table.passing if not fact.told):
                yield "facts-disagree", f"Fact {fact.key} needs a day, or its order among the others is open."
