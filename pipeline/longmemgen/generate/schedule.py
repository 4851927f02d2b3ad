"""The fixed order of kinds and attributes. Every prefix of it is balanced, so an order can grow later."""

from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from heapq import merge
from itertools import count, groupby, islice

from longmemgen.corpus.hashing import digest
from longmemgen.corpus.ontology import Attribute, Ontology
from longmemgen.corpus.records import KINDS

_USES_OF_A_BACKGROUND = 3


class Schedule:
    def __init__(self, ontology: Ontology, shares: Mapping[str, int], seed: int) -> None:
        self._seed = seed
        # Sainte-Laguë apportionment: the n-th seat of a kind with share s comes at (2n + 1) / s.
        seats = (
            zip(map(Fraction, count(1, 2), count(shares[kind], 0)), count(rank, 0))
            for rank, kind in enumerate(KINDS)
            if shares.get(kind)
        )
        self._cycle = [KINDS[rank] for _, rank in islice(merge(*seats), sum(shares.values()))]
        self._seats = {kind: [at for at, each in enumerate(self._cycle) if each == kind] for kind in KINDS}
        self._attributes = _spread(ontology, seed)

    def quotas(self, questions: int) -> dict[str, int]:
        counts = Counter(map(self.kind_at, range(questions)))
        return {kind: counts[kind] for kind in KINDS}

    def kind_at(self, position: int) -> str:
        return self._cycle[position % len(self._cycle)]

    def position(self, kind: str, serial: int) -> int:
        """Where a kind's `serial`-th draft stands among all drafts."""
        lap, seat = divmod(serial, len(self._seats[kind]))
        return lap * len(self._cycle) + self._seats[kind][seat]

    def attribute_at(self, position: int) -> tuple[Attribute, str]:
        """The attribute for a position, and the id of the background to write from."""
        lap, index = divmod(position, len(self._attributes))
        attribute = self._attributes[index]
        return attribute, f"background_{self.stem(attribute.path, lap // _USES_OF_A_BACKGROUND)}"

    def stem(self, *parts: object) -> str:
        """An id that looks the same for questions and filler."""
        return digest(str(self._seed), *parts, length=10)


def _spread(ontology: Ontology, seed: int) -> list[Attribute]:
    """Shuffle the attributes, with each category spaced evenly from the very start."""
    shuffled = sorted(
        ontology.attributes.values(), key=lambda each: (each.category, digest(str(seed), each.path))
    )
    placed: list[tuple[Fraction, Attribute]] = []
    for _, group in groupby(shuffled, key=lambda each: each.category):
        members = list(group)
        placed += [(Fraction(n, len(members)), member) for n, member in enumerate(members)]
    return [attribute for _, attribute in sorted(placed, key=lambda pair: pair[0])]
