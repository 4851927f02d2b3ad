from collections.abc import Sequence
from datetime import timedelta

from longmemgen.corpus.records import Fact
from longmemgen.shapes.catalogue.joined.pointing import Pointing, the_one
from longmemgen.shapes.sketch import Query, Sketch, naming
from longmemgen.shapes.table import FactTable, NotDerivable, in_order
from longmemgen.text.values import same

_HOLDERS = 3


class ByRole(Pointing):
    """A detail of the chat about whoever holds a role now, held it before that, or held it first."""

    name = "by_role"
    subjects = tuple(
        "a role with a short everyday name, which passes among people whom the user knows anyway (our team "
        f"captain, the club's treasurer), and {point} for each of them. Name both"
        for point in (
            "one thing that the user has the assistant choose (a book to give, a place to meet)",
            "one short wording that the user has the assistant write (a card's line, a subject line)",
            "one figure that the user has the assistant work out (what to offer, how much to bake)",
        )
    )
    people = _HOLDERS
    weight = 3  # readers find a role a more natural pointer than an event
    fields = ("nth",)
    per_thread = _HOLDERS

    def plan(self, sketch: Sketch) -> Query:
        if not sketch.rows:
            third = (sketch.asked - sketch.start - timedelta(days=20)) // _HOLDERS
            for place in range(_HOLDERS):
                day = sketch.free_day(
                    sketch.start + place * third, sketch.start + (place + 1) * third - timedelta(1)
                )
                how = "with no word on who had it before" if place else "and that nobody has held it before"
                note = f"who takes the role that day (the value is their first name), {how}"
                holder = sketch.add(note, on=day, act="links", thing="")
                # On any day, so that the order of the chats says nothing of the order of the holders.
                sketch.add(
                    f"the user asks for that help for the person of {naming(sketch, [holder])}, by name "
                    "alone and with no clue to the role, and gives the taste or occasion that it turns on",
                    amount={"thing_is": holder.key},
                )
        return self.query("", nth=1 + sketch.serial % _HOLDERS)

    def pointed(self, table: FactTable) -> tuple[Sequence[Fact], Fact]:
        holders, back = in_order(table.take(2, act="links"))[::-1], table.query.nth or 1
        if back > len(holders):
            raise NotDerivable(f"the role has had only {len(holders)} holders")
        chats = [fact for fact in table.passing if same(fact.name, holders[back - 1].value)]
        # It takes the later holders to know how far back one is, unless they are the first.
        others = holders[: back - 1] if back < len(holders) else ()
        return [holders[back - 1], *others], the_one(chats, table.passing)

    def how_to_name(self, table: FactTable) -> str:
        back, holders = table.query.nth or 1, len(table.that("links"))
        which = "current" if back == 1 else "very first" if back == holders else "previous"
        why = "since the role brings them to mind" if back == 1 else "and lets drop that the name is gone"
        return (
            f'The user calls the person just "our {which} treasurer", or whatever the role is, {why}. '
            'No name, and nothing like "whoever" or "the person who". The role is that of: '
            + self.pointed(table)[0][0].statement
        )
