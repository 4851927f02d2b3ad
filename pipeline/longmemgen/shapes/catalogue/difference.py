import re

from longmemgen.corpus.records import Question
from longmemgen.shapes.answers import GoldAnswer, amount
from longmemgen.shapes.shape import AMOUNTS, Faults, Shape
from longmemgen.shapes.sketch import Query, Sketch, about, naming
from longmemgen.shapes.table import FactTable, NotDerivable, amounts
from longmemgen.shapes.wording import own_words
from longmemgen.text.values import tokens

_MORE = "more|taller|longer|larger|bigger|higher|heavier|dearer|older|further|farther|wider|deeper|greater"
_LESS = "less|fewer|shorter|smaller|lower|lighter|cheaper|younger|closer|narrower"
_COMPARISON = re.compile(rf"(.*?\b(?:({_LESS})|{_MORE})\b.*)\bthan\b(.*)", re.IGNORECASE)


class Difference(Shape):
    """The difference between the two amounts."""

    name = "difference"
    type = "multi-session"
    subjects = (AMOUNTS,)
    weight = 2
    form = rf"\b(?:{_MORE}|{_LESS}|difference|differ|than|apart|gap)\b"
    computed = True

    def plan(self, sketch: Sketch) -> Query:
        facts = sketch.some_events(2)
        brief = (
            f"Ask for the difference in amount between {naming(sketch, facts)}, without saying which "
            "is larger."
        )
        return self.query(brief, about(facts))

    def answer(self, table: FactTable) -> GoldAnswer:
        first, second = amounts(table.take(2, 2))
        if first.amount == second.amount:
            raise NotDerivable("the two amounts are equal")
        return amount(first.of(abs(first.amount - second.amount)))

    def faults(self, question: Question, table: FactTable) -> Faults:
        yield from super().faults(question, table)
        if not (match := _COMPARISON.match(question.text)):
            return
        facts, (before, after) = table.passing, (set(tokens(match[side])) for side in (1, 3))
        leans = [len(words & before) - len(words & after) for words in (own_words(f, facts) for f in facts)]
        first, second = amounts(facts)
        if leans[0] != leans[1] and (leans[0] > leans[1]) != (
            (first.amount > second.amount) != bool(match[2])
        ):
            yield "wrong-form", "The question compares the two the wrong way round."
