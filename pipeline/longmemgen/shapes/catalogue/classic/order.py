from functools import partial, reduce

from longmemgen.shapes.answers import GoldAnswer
from longmemgen.shapes.shape import AMOUNTS, EVENTS, Shape
from longmemgen.shapes.sketch import Query, Sketch, about, naming
from longmemgen.shapes.table import FactTable, in_order


class Order(Shape):
    """The events in the order that they happened."""

    name = "order"
    type = "temporal-reasoning"
    subjects = (EVENTS, AMOUNTS)
    weight = 3
    offers = True
    phrases = ("{0}, then {1}",)

    def plan(self, sketch: Sketch) -> Query:
        facts = sketch.out_of_order(min(sketch.evenly((3, 4, 4, 5, 6, 8)), max(3, sketch.most)))
        sketch.near_miss_of(facts[0])
        whole = sketch.table().passing  # other questions may have added events
        if sketch.serial % 3 == 2 and len({fact.happened for fact in whole}) == len(whole) <= 8:
            return self.query("Ask for the order, earliest first, of {those}.")
        brief = (
            "Ask in what order these happened, earliest first, listing them in this order: "
            f"{naming(sketch, facts)}."
        )
        return self.query(brief, about(facts))

    def answer(self, table: FactTable) -> GoldAnswer:
        names = tuple(fact.name for fact in in_order(table.take(2)))
        # Two events are asked about as "which came first?"; more, as a list.
        if len(names) == 2:
            return GoldAnswer(names[0], "choice", rivals=names[1:])
        return GoldAnswer(reduce(partial(table.say, self.phrases[0]), names), "order", names)
