"""A typed gold answer, and whether a reply gives it as far as code can tell."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

from longmemgen.corpus.records import Fact, TimeUnit
from longmemgen.shapes.table import NotDerivable
from longmemgen.text.quantities import NUMBER, Quantity, parse_quantity, with_digits
from longmemgen.text.values import holds, same, tokens

# "withheld": the right reply gives no value. "rubric": a reader must judge the reply.
Form = Literal["amount", "name", "date", "list", "order", "choice", "withheld", "rubric"]
_HEDGE = re.compile(r"\b(?:not|no|never|cannot|or|but|unless|instead|either)\b|n['’]t\b", re.IGNORECASE)


@dataclass(frozen=True)
class GoldAnswer:
    text: str
    form: Form
    parts: tuple[str, ...] = ()  # of a list or an order

    def given_by(self, reply: str, rivals: Iterable[str] = ()) -> bool | None:
        """None where it takes a reader to say. `rivals` are the values that a wrong reply might give."""
        if self.form in ("withheld", "rubric"):
            return None
        if self.text in ("Yes", "No"):
            said = tokens(reply)[:1]
            return said == tokens(self.text) if said in (("yes",), ("no",)) else None
        if self.form == "amount":
            return self._amount_in(reply)
        wanted = self.parts or (self.text,)
        wrong = any(holds(reply, rival) and not holds(self.text, rival) for rival in rivals)
        if _HEDGE.search(reply) or wrong == all(holds(reply, part) for part in wanted):
            return None
        if wrong:
            return False if len(wanted) == 1 else None
        return True if self.form != "order" or _in_turn(reply, wanted) else None

    def _amount_in(self, reply: str) -> bool | None:
        gold, numbers = parse_quantity(self.text), re.findall(NUMBER, with_digits(reply))
        if gold is None or len(numbers) != 1 or _HEDGE.search(reply):
            return True if same(reply, self.text) else None
        in_unit = not (gold.unit or gold.currency) or holds(reply, str(gold.of(_number(numbers[0]))))
        return _number(numbers[0]) == gold.amount if in_unit or reply.strip(" .") == numbers[0] else None


def _number(digits: str) -> Decimal:
    return Decimal(digits.replace(",", ""))


def _in_turn(reply: str, parts: Iterable[str]) -> bool:
    places = [reply.casefold().find(part.casefold()) for part in parts]
    return min(places) >= 0 and places == sorted(places) and not re.search(r"\b(?:after|before)\b", reply)


def amount(quantity: Quantity | int) -> GoldAnswer:
    return GoldAnswer(str(quantity), "amount")


def value_of(fact: Fact) -> GoldAnswer:
    return GoldAnswer(fact.value, "amount" if parse_quantity(fact.value) else "name")


def names_of(facts: Iterable[Fact]) -> GoldAnswer:
    names = tuple(fact.name for fact in facts)
    return GoldAnswer(names[0], "name") if len(names) == 1 else GoldAnswer("; ".join(names), "list", names)


def time_from(start: date, end: date, unit: TimeUnit) -> GoldAnswer:
    """Only a whole number of the unit has one right answer."""
    days, months = (end - start).days, 12 * (end.year - start.year) + end.month - start.month
    count, rest = {
        "days": (days, 0),
        "weeks": divmod(days, 7),
        "months": (months, end.day - start.day),
        "years": (months // 12, months % 12 or end.day - start.day),
    }[unit]
    if rest:
        raise NotDerivable(f"{days} days is not a whole number of {unit}")
    return GoldAnswer(f"{count} {unit.removesuffix('s') if count == 1 else unit}", "amount")
