"""What a question shape is, and the registry of them."""

from collections.abc import Iterator, Sequence
from typing import Any

from longmemgen.corpus.records import CLASSIC, FAMILIES, ME, Derivation, Fact, Filter, Question, QuestionType
from longmemgen.shapes.answers import GoldAnswer
from longmemgen.shapes.sketch import KIND, OTHER, Query, Sketch
from longmemgen.shapes.table import FactTable
from longmemgen.text.dates import months_phrase

SHAPES: dict[str, "Shape"] = {}

Faults = Iterator[tuple[str, str]]  # a flag's code and its message

# What the facts of a thread are about. In a life, shapes with one subject share a thread.
EVENTS = (
    "something that the person does, attends or gets again and again, each time a distinct one with a name"
)
AMOUNTS = f"{EVENTS}, and an amount in one unit (a price, a distance, a duration, a weight)"
VALUES = "one thing in the person's life that has a single named value at a time, and that is switched"
LEVELS = "one number in the person's life that has a single value at a time, and that goes up and down"


class Shape:
    """A subclass with a `name` registers itself. Its docstring tells reviewers how the answer follows."""

    name: str
    type: QuestionType
    other_types: tuple[QuestionType, ...] = ()  # that a reviewer may give it
    subjects: tuple[str, ...]  # that it can ask about
    weight = 1  # how often it is drafted, among the shapes of its type
    phrases: tuple[str, ...] = ()  # the gold's fixed words, which the writer translates
    fields: tuple[str, ...] = ()  # of the derivation, which the editor shows beside the filter
    measured = False  # its facts are amounts, whatever their subject
    computed = False  # no session may state the answer
    offers = False  # the question names the facts, the answer among them
    abstains = True  # a false premise leaves it without an answer, even "none", "zero" or "no"
    counts = False  # a fact that tells of several things would change its answer
    declines = False  # "I do not know" is right where its gold is withheld
    needs_partner = False
    interlocks = False  # its facts explain one another, so a question keeps all of its thread's
    guide = ""  # tells the model how they fit together
    people = 0  # whom its thread brings into a life
    per_thread = 1  # in a life, so many of its questions may share a thread

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            SHAPES[cls.name] = cls()

    @property
    def family(self) -> str:
        """The folder that its file is in."""
        folder = type(self).__module__.rpartition(".")[0].rpartition(".")[2]
        return folder if folder in FAMILIES else CLASSIC

    @property
    def label(self) -> str:
        return self.name.replace("_", " ")

    def describe(self, derivation: Derivation) -> str:
        text = (self.__doc__ or "").rstrip(".").format(unit=derivation.unit)
        return text[:1].lower() + text[1:]

    def plan(self, sketch: Sketch) -> Query:
        """Add the rows that a question needs, if they are not there yet, and choose its query."""
        raise NotImplementedError

    def answer(self, table: FactTable) -> GoldAnswer:
        """Raises NotDerivable."""
        raise NotImplementedError

    def evidence(self, table: FactTable) -> Sequence[Fact]:
        """The facts that the answer rests on. Alone they must give the same answer."""
        return table.passing

    def needed(self, table: FactTable) -> Sequence[Fact]:
        """The facts without any one of which no reader could give the answer."""
        return self.evidence(table)

    def faults(self, question: Question, table: FactTable) -> Faults:
        """What else code can know to be wrong. Whether the wording fits the query is for the checker."""
        return iter(())

    def query(self, brief: str, where: Filter | None = None, twin: Query | None = None, **more: Any) -> Query:
        """`{those}` in the brief stands for the facts that pass the filter."""
        where = where or Filter(kind=KIND)
        derivation = Derivation(operation=self.name, where=where, **more)
        return Query(derivation, brief.replace("{those}", _in_words(where)), twin)


def _in_words(where: Filter) -> str:
    who = {ME: "the user", OTHER: "the other person"}.get(where.owner, "anyone")
    did = "called off" if where.status == "cancelled" else "really did"
    period = months_phrase(where.since, where.until) if where.since and where.until else None
    when = period or "at any time"
    return f"all of the kind that {who} {did} {when}, naming the kind but none of the things"
