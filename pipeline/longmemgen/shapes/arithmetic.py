"""Steps that several shapes take on the way to an answer."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal

from longmemgen.corpus.records import Fact
from longmemgen.shapes.shape import NotDerivable
from longmemgen.text.quantities import Quantity, parse_quantity


def same(value: str) -> object:
    quantity = parse_quantity(value)
    return (quantity.amount, quantity.dimension) if quantity else " ".join(value.casefold().split())


def require_distinct(facts: Sequence[Fact]) -> None:
    if len({same(fact.value) for fact in facts}) < len(facts):
        raise NotDerivable("two facts name the same thing")


def quantities(facts: Sequence[Fact]) -> list[Quantity]:
    found = []
    for fact in facts:
        if (quantity := parse_quantity(fact.value)) is None:
            raise NotDerivable(f"{fact.value!r} is not a number with a unit, such as $40 or 3 hours")
        found.append(quantity)
    if len({quantity.dimension for quantity in found}) > 1:
        raise NotDerivable("the values have different units")
    return found


def like(amounts: Sequence[Quantity], amount: Decimal) -> str:
    """Write `amount` in the unit of `amounts`."""
    unit = max((each.unit for each in amounts), key=len)
    if amount == 1:
        unit = unit.removesuffix("s")
    elif unit and all(each.amount == 1 for each in amounts) and len(unit) > 2:
        unit += "s"
    return str(replace(amounts[0], amount=amount, unit=unit))


def days(facts: Sequence[Fact]) -> list[date]:
    days = [fact.happened for fact in facts if fact.happened]
    if len(days) < len(facts):
        raise NotDerivable("every fact needs the day it happened")
    return days


def duration(days: int, unit: str) -> str:
    count, rest = divmod(days, 7) if unit == "weeks" else (days, 0)
    if rest:
        raise NotDerivable(f"{days} days is not a whole number of weeks")
    return f"{count} {unit.removesuffix('s') if count == 1 else unit}"
