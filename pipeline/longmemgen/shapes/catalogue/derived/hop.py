from collections.abc import Sequence
from datetime import date

from longmemgen.corpus.records import Fact
from longmemgen.shapes.answers import GoldAnswer, value_of
from longmemgen.shapes.catalogue.derived.simulated import Simulated
from longmemgen.shapes.sketch import DAY, Query, Sketch, naming
from longmemgen.shapes.table import FactTable, NotDerivable, days
from longmemgen.text.values import same

_STEPS = 10


class Hop(Simulated):
    """Who was in charge, on the day of an event, of where someone's group of that day was based."""

    name = "hop"
    subjects = (
        "someone or something in the user's world that moves from one named group to another (a child's "
        "swim squad, a ticket's desk, a service's team), where each group has a named base that can change "
        "(a pool, an office, a department), and each base has one person in charge, who changes",
    )
    guide = (
        "One member (a person or a thing, the same throughout) is in one group at a time, each group has one "
        "base at a time (a place or a larger body), and each base has one person in charge at a time, in a "
        "role that has the same name in all. A reader must join an event's day, the member's group on that "
        "day, its base, and who was then in charge there. So no statement gives more than its own link."
    )
    fields = ("marks",)
    people = 5
    weight = per_thread = 3

    def plan(self, sketch: Sketch) -> Query:
        if not sketch.rows:
            self._thread(sketch)
        event = sketch.table().that("triggers")[sketch.serial % self.per_thread]
        brief = (
            f"Ask who had that role at the member's base when the event of {naming(sketch, [event])} "
            "happened, as in: Who was managing the pool where Mia trained when she broke her wrist? Name no "
            "group, no base and no date."
        )
        return self.query(brief, marks=(event.thing,))

    def _thread(self, sketch: Sketch) -> None:
        def day(step: int) -> date:
            return sketch.free_day(sketch.at(step / _STEPS), sketch.at((step + 0.6) / _STEPS))

        def link(note: str, of: Fact, step: int, beside: Fact | None = None) -> Fact:
            told = beside.told if beside else None
            return sketch.add(
                note,
                on=day(step),
                after=told and told - DAY,
                before=told and told + DAY,
                together=bool(beside),
                act="links",
                detail=True,
                amount={"thing_is": of.key},
            )

        note = "the member is in this group (the value is its name) from that day on, and in no other"
        old, new = (sketch.add(note, on=day(step), thing="") for step in (0, 5))
        note = (
            "that group has this base (the value is a new name) from that day on, with no word of the member"
        )
        second = link(note, new, 1)
        first, third = link(note, old, 0, beside=second), link(note, new, 8)
        note = (
            "who takes charge of that base that day (the value is a first name that is new to this "
            "story), with no word of the member, of any group, or of who had it before"
        )
        # Another base changes hands in between, so the last name before an event is often wrong.
        link(note, first, 0, beside=link(note, second, 1))
        link(note, third, 2)
        link(note, first, 3)
        note = (
            "a memorable event of a single day (the thing) that befell the member, unlike the others. It "
            "could raise the question of who was in charge, but names no group, no base and nobody in charge"
        )
        for start, end in ((1.7, 2.8), (6, 7.6), sketch.rng.choice(((3.8, 4.8), (8.8, 9.2), (8.8, 9.2)))):
            on = sketch.free_day(sketch.at(start / _STEPS), sketch.at(end / _STEPS))
            late = sketch.at((end + 1) / _STEPS) if end < 8 and sketch.rng.random() < 0.5 else None
            sketch.add(note, on=on, after=late, before=late and sketch.at((end + 2) / _STEPS), act="triggers")

    def answer(self, table: FactTable) -> GoldAnswer:
        return value_of(self.evidence(table)[-1])

    def evidence(self, table: FactTable) -> Sequence[Fact]:
        [event] = table.marked(1, "triggers")
        chain, links = [_in_force(table.passing, event)], table.that("links")
        # A stored thread may have no bases: its people are in charge of the groups themselves.
        has_bases = any(same(one.value, other.name) for one in links for other in links)
        for _ in range(1 + has_bases):
            chain.append(_in_force([fact for fact in links if same(fact.name, chain[-1].value)], event))
        return event, *chain

    def needed(self, table: FactTable) -> Sequence[Fact]:
        event, *_, head = self.evidence(table)
        return event, head  # without a link between them, a guess is often right


def _in_force(facts: Sequence[Fact], event: Fact) -> Fact:
    [day], starts = days([event]), days(facts)
    if day in starts or not any(start < day for start in starts):
        raise NotDerivable(f"nothing says what held on the day of fact {event.key}")
    return facts[sum(start < day for start in starts) - 1]
