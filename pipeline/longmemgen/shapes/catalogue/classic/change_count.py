from longmemgen.shapes.answers import GoldAnswer, amount
from longmemgen.shapes.shape import LEVELS, VALUES, Shape
from longmemgen.shapes.sketch import Query, Sketch
from longmemgen.shapes.table import FactTable, changes


class ChangeCount(Shape):
    """How often the value changed."""

    name = "change_count"
    type = "knowledge-update"
    subjects = (VALUES, LEVELS)
    abstains = False

    def plan(self, sketch: Sketch) -> Query:
        sketch.values(1 + sketch.evenly(range(1, 7)))
        return self.query(
            "Ask how many times the value has changed, going only by the ones that the user has reported."
        )

    def answer(self, table: FactTable) -> GoldAnswer:
        return amount(len(changes(table.take(2))) - 1)
