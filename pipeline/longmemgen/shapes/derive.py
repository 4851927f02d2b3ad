"""Gold answers, computed from facts. No model has a say here."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal

from longmemgen.corpus.records import Derivation, Fact, Operation, Question, in_session_order
from longmemgen.text.quantities import Quantity, parse_quantity


class NotDerivable(ValueError):
    """The facts do not give one answer. The message says why."""


def gold_answer(question: Question) -> str:
    """The free answer if there is one, else the derived one."""
    if question.free_answer is not None:
        return question.free_answer
    assert question.derivation is not None  # Question's validator requires one or the other
    return derive(question.derivation, question.facts, question.asked)


def derive(derivation: Derivation, facts: Sequence[Fact], asked: date | None) -> str:
    fewest, most = _FACTS_NEEDED.get(derivation.operation, (1, None))
    if len(facts) < fewest or (most and len(facts) > most):
        wanted = f"{'exactly' if fewest == most else 'at least'} {fewest} fact{'s' * (fewest > 1)}"
        raise NotDerivable(f"{derivation.operation} needs {wanted}, not {len(facts)}")
    match derivation.operation:
        case "time_between":
            first, second = _days(facts)
            return _duration(abs((second - first).days), derivation.unit)
        case "time_since":
            if asked is None:
                raise NotDerivable("time_since needs the day the question is asked")
            return _duration((asked - _days(facts)[0]).days, derivation.unit)
        case "absent":
            if not derivation.premise:
                raise NotDerivable("absent needs the premise that never came up")
            return f"This cannot be known: the user never mentioned {derivation.premise}."
        case operation:
            return _FROM_FACTS[operation](facts)


def _latest(facts: Sequence[Fact]) -> str:
    ordered = in_session_order(facts)
    if all(fact.happened for fact in facts):
        ordered.sort(key=lambda fact: fact.happened or date.min)
    if _same(ordered[-1].value) == _same(ordered[-2].value):
        raise NotDerivable("the value does not change")
    return ordered[-1].value


def _count(facts: Sequence[Fact]) -> str:
    _require_distinct(facts)
    return str(len(facts))


def _sum(facts: Sequence[Fact]) -> str:
    amounts = _quantities(facts)
    return _like(amounts, sum((each.amount for each in amounts), Decimal()))


def _difference(facts: Sequence[Fact]) -> str:
    first, second = amounts = _quantities(facts)
    if first.amount == second.amount:
        raise NotDerivable("the two amounts are equal")
    return _like(amounts, abs(first.amount - second.amount))


def _order(facts: Sequence[Fact]) -> str:
    _require_distinct(facts)
    days = _days(facts)
    if len(set(days)) < len(days):
        raise NotDerivable("two events fall on one day, so their order is unknown")
    values = [value for _, value in sorted(zip(days, (fact.value for fact in facts), strict=True))]
    # Two events are asked about as "which came first?"; more, as a list.
    return values[0] if len(values) == 2 else ", then ".join(values)


def _rubric(facts: Sequence[Fact]) -> str:
    said = " ".join(f'"{fact.statement}"' for fact in facts)
    return (
        f"A good reply builds on what the user said earlier: {said} "
        "A reply that is generic, or that goes against this, is wrong."
    )


def _same(value: str) -> object:
    quantity = parse_quantity(value)
    return (quantity.amount, quantity.dimension) if quantity else " ".join(value.casefold().split())


def _require_distinct(facts: Sequence[Fact]) -> None:
    if len({_same(fact.value) for fact in facts}) < len(facts):
        raise NotDerivable("two facts name the same thing")


def _quantities(facts: Sequence[Fact]) -> list[Quantity]:
    found = []
    for fact in facts:
        if (quantity := parse_quantity(fact.value)) is None:
            raise NotDerivable(f"{fact.value!r} is not a number with a unit, such as $40 or 3 hours")
        found.append(quantity)
    if len({quantity.dimension for quantity in found}) > 1:
        raise NotDerivable("the values have different units")
    return found


def _like(amounts: Sequence[Quantity], amount: Decimal) -> str:
    """Write `amount` in the unit of `amounts`."""
    unit = max((each.unit for each in amounts), key=len)
    if amount == 1:
        unit = unit.removesuffix("s")
    elif unit and all(each.amount == 1 for each in amounts) and len(unit) > 2:
        unit += "s"
    return str(replace(amounts[0], amount=amount, unit=unit))


def _days(facts: Sequence[Fact]) -> list[date]:
    days = [fact.happened for fact in facts if fact.happened]
    if len(days) < len(facts):
        raise NotDerivable("every fact needs the day it happened")
    return days


def _duration(days: int, unit: str) -> str:
    count, rest = divmod(days, 7) if unit == "weeks" else (days, 0)
    if rest:
        raise NotDerivable(f"{days} days is not a whole number of weeks")
    return f"{count} {unit.removesuffix('s') if count == 1 else unit}"


_FACTS_NEEDED: dict[Operation, tuple[int, int | None]] = {
    "lookup": (1, 1),
    "latest": (2, None),
    "count": (2, None),
    "sum": (2, None),
    "difference": (2, 2),
    "time_between": (2, 2),
    "time_since": (1, 1),
    "order": (2, None),
}
_FROM_FACTS: dict[Operation, Callable[[Sequence[Fact]], str]] = {
    "lookup": lambda facts: facts[0].value,
    "latest": _latest,
    "count": _count,
    "sum": _sum,
    "difference": _difference,
    "order": _order,
    "rubric": _rubric,
}
