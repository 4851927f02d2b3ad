from longmemgen.corpus.records import ME
from longmemgen.shapes.catalogue.classic.count import Count
from longmemgen.shapes.sketch import OTHER, Query, Sketch


class Batches(Count):
    """The number of things, which were told one or several at a time."""

    name = "batches"
    subjects = (
        "a sort of thing that the person gets, makes or keeps several of at a time, each batch with a name",
    )
    weight = 3

    def plan(self, sketch: Sketch) -> Query:
        if sketch.serial % 3 == 1:
            note = "a single one (not a batch) that they own and still have, with no word of any other"
            for owner in (OTHER, *[ME] * sketch.evenly(range(2, 7), sharing=3)):
                sketch.add(note, owner=owner)
            sketch.add("a single one that they might get", status="planned")
            return self.query("Ask how many of the kind the user has now, naming none of them.")
        for owner in (OTHER, *[ME] * sketch.rng.randint(2, 4)):
            count = sketch.rng.randint(2, 12)
            sketch.add(
                f"one batch, of {count} (say this number), with no total",
                dated=True,
                count=count,
                owner=owner,
            )
        return self.query("Ask how many single things there are in total, over {those}.")
