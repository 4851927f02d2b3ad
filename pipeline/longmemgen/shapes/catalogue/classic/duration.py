from collections.abc import Sequence
from datetime import timedelta

from dateutil.relativedelta import relativedelta

from longmemgen.corpus.records import Fact, TimeUnit
from longmemgen.shapes.answers import GoldAnswer, time_from
from longmemgen.shapes.shape import Shape
from longmemgen.shapes.sketch import DAY, OTHER, Query, Sketch, naming
from longmemgen.shapes.table import FactTable, NotDerivable, amounts, days
from longmemgen.text.languages import span_in
from longmemgen.text.values import same


class Duration(Shape):
    """The {unit} from the start of the thing to its end, or to an event while it lasted."""

    name = "duration"
    type = "temporal-reasoning"
    subjects = (
        (
            "a sort of long commitment that the person takes up and later gives up (a membership, a "
            "lease, a post)"
        ),
    )
    fields = ("unit", "marks")
    computed = True

    def plan(self, sketch: Sketch) -> Query:
        if sketch.serial % 2:
            return self._still_running(sketch)
        unit: TimeUnit = sketch.rng.choice(("months", "months", "years"))
        end = sketch.free_day()
        end = end.replace(day=min(end.day, 28))
        start = end - relativedelta(
            months=sketch.evenly(range(3, 23)) if unit == "months" else 12 * sketch.evenly(range(2, 9))
        )
        note = (
            "they began one commitment (the thing is its start, such as 'joined X'); nothing is said "
            "of its end"
        )
        began = sketch.add(
            note,
            on=start,
            before=max(end, sketch.start + timedelta(days=9)),
            after=sketch.start if start < sketch.start else None,
        )
        ended = sketch.add(
            "they ended it (the thing is its end); nothing is said of its start or length", on=end
        )
        sketch.add(
            "they began the same",
            on=start - timedelta(days=sketch.rng.randint(70, 400)),
            after=sketch.start,
            thing=began.thing,
            owner=OTHER,
        )
        return self.query(
            f"Ask how many {unit} the user's commitment lasted.", marks=(began.thing, ended.thing), unit=unit
        )

    def _still_running(self, sketch: Sketch) -> Query:
        unit: TimeUnit = sketch.rng.choice(("weeks", "months"))
        by_then, since = sketch.evenly(range(2, 13), sharing=2), sketch.rng.randint(1, 3)
        on = sketch.free_day(sketch.start + 3 * DAY, sketch.asked - 100 * DAY)
        on = on.replace(day=min(on.day, 28))
        event = sketch.add("a memorable event of a single day that has to do with one commitment", on=on)
        note = "how long they have had that commitment, as in 'for ... now', with no word of the event"
        day, length = on + _so_many(since, unit), span_in(by_then + since, unit, sketch.language)
        running = sketch.add(note, on=day, before=day + DAY, act="links", value=length)
        other = span_in(by_then + since + sketch.rng.randint(2, 6), unit, sketch.language)
        sketch.add(note, act="links", value=other, thing=running.thing, owner=OTHER)
        brief = (
            f"Ask how many {unit} the user had had the commitment when {naming(sketch, [event])} happened."
        )
        return self.query(brief, marks=(event.thing,), unit=unit)

    def answer(self, table: FactTable) -> GoldAnswer:
        first, _ = facts = self.evidence(table)
        start, end = days(facts)
        if first.act == "links":
            count, unit = int(amounts([first])[0].amount), table.query.unit
            if not same(first.value, span_in(count, unit, first.language)):
                raise NotDerivable(f"{first.value!r} is not a whole number of {unit}")
            if (start := start - _so_many(count, unit)) > end:
                raise NotDerivable("the event comes before the start")
        return time_from(min(start, end), max(start, end), table)

    def evidence(self, table: FactTable) -> Sequence[Fact]:
        return [*table.take(1, 1, "links"), *table.marked(1)] if table.that("links") else table.marked(2)


def _so_many(count: int, unit: TimeUnit) -> relativedelta:
    return relativedelta(**{unit: count})  # type: ignore[arg-type]
