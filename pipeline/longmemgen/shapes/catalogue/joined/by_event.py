from collections.abc import Sequence

from longmemgen.corpus.records import Fact
from longmemgen.shapes.catalogue.joined.pointing import Pointing, the_one
from longmemgen.shapes.sketch import DAY, Query, Sketch
from longmemgen.shapes.table import FactTable, NotDerivable, days
from longmemgen.text.values import same

_EVENTS = 3


class ByEvent(Pointing):
    """A detail of the chat that took place on the day after a memorable event."""

    name = "by_event"
    subjects = tuple(
        f"{point}, which the user asks the assistant for again and again and might want back, and a broad "
        "sort of memorable day (mishaps at work, family outings) that has nothing to do with it. Name both"
        for point in (
            "one pick (tonight's film, a dish to cook, a tool to try)",
            "one figure or setting (an oven time, a pace, a dose of plant food)",
        )
    )
    fields = ("marks",)
    per_thread = _EVENTS

    def plan(self, sketch: Sketch) -> Query:
        if not sketch.rows:
            part = (sketch.asked - sketch.start - 30 * DAY) // _EVENTS
            for place in range(_EVENTS):
                day = sketch.free_day(
                    sketch.start + place * part, sketch.start + (place + 1) * part - 15 * DAY
                )
                note = (
                    "the user asks for that help, in one circumstance (the thing), with no word of any event"
                )
                sketch.add(note, after=day, before=day + 2 * DAY)
                note = (
                    "one memorable event of a single day (the thing), unlike the others, that could "
                    "fall in any season"
                )
                sketch.add(note, on=day, after=day + DAY, before=day + 28 * DAY, act="links")
        return self.query("", marks=(sketch.table().that("links")[sketch.serial % _EVENTS].thing,))

    def pointed(self, table: FactTable) -> tuple[Sequence[Fact], Fact]:
        events = [fact for fact in table.that("links") if any(same(fact.name, m) for m in table.query.marks)]
        if len(events) != 1:
            raise NotDerivable("the mark must be the thing of one event")
        chats = [fact for fact in table.passing if fact.told == days(events)[0] + DAY]
        return events, the_one(chats, table.passing)

    def how_to_name(self, table: FactTable) -> str:
        return (
            "The user has forgotten the answer and what set that request apart. It is tied in their memory "
            "to this event of the day before: they were still tired, sore, rattled or laughing from it when "
            "they asked. They say so in a few everyday words, which make the day after certain, and give no "
            "date: " + self.pointed(table)[0][0].statement
        )
