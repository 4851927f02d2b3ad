from collections.abc import Sequence

from longmemgen.corpus.records import Fact, Question
from longmemgen.shapes.answers import GoldAnswer
from longmemgen.shapes.shape import SHAPES, Faults, Shape
from longmemgen.shapes.sketch import Query
from longmemgen.shapes.table import FactTable, NotDerivable
from longmemgen.text.values import holds


class Absent(Shape):
    """A premise that never came up."""

    name = "absent"
    type = "single-session-user"
    subjects = ()  # it is planned from the shape that it is worded like
    fields = ("premise",)
    abstains = False
    offers = declines = True

    @property
    def label(self) -> str:
        return "abstention"

    phrases = ("This cannot be known: the user never mentioned {0}.",)

    def instead_of(self, query: Query) -> Query:
        brief = (
            f"{query.brief} But swap one thing that the question names (or the kind, if it names "
            "no thing) for a close sibling of it that no fact mentions or implies, so that the question "
            "cannot be answered. It takes the sibling for granted: none, zero or no is no answer to it. "
            "Give the sibling as `premise`: a noun phrase of the question, with no question word."
        )
        changed = {"operation": self.name, "like": query.derivation.operation}
        return Query(query.derivation.model_copy(update=changed), brief)

    def answer(self, table: FactTable) -> GoldAnswer:
        if not table.query.premise:
            raise NotDerivable("absent needs the premise that never came up")
        return GoldAnswer(table.say(self.phrases[0], table.query.premise), "withheld")

    def evidence(self, table: FactTable) -> Sequence[Fact]:
        return table.passing or table.facts[:1]

    def faults(self, question: Question, table: FactTable) -> Faults:
        premise = table.query.premise or ""
        if (like := SHAPES.get(table.query.like or "")) and not like.abstains:
            yield "wrong-form", f'"None" or "no" answers a question that is worded like {like.label}.'
        if not holds(question.text, premise):
            yield "premise-missing", f"The question does not assume {premise!r}."
        if any(holds(fact.statement, premise) for fact in question.facts):
            yield "premise-stated", f"A fact states {premise!r}."
