"""The first release's gold, faults included, so that its manifests keep their bytes. It must not change."""

import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from longmemgen.corpus.records import Fact, Question

_ONES = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {
    **{word: n for n, word in enumerate(f"{_ONES} sixteen seventeen eighteen nineteen".split())},
    **{word: 10 * n for n, word in enumerate(_TENS.split(), start=2)},
}
_WORD = re.compile(rf"\b(?:({_TENS.replace(' ', '|')})[- ](?=\w))?({'|'.join(_NUMBERS)})\b", re.IGNORECASE)
_QUANTITY = re.compile(r"([$€£¥]?)\s*(\d{1,3}(?:,\d{3})+|\d{1,15})(\.\d{1,6})?[\s-]*(%|[^\W\d_][^\d]*)?")
_CURRENCIES = {"dollar": "$", "buck": "$", "usd": "$", "euro": "€", "eur": "€"}


def first_answer(question: Question) -> str | None:
    """What the first release gave, or None where that is simply today's answer."""
    facts, query = question.facts, question.derivation
    if question.free_answer is not None or query is None or query.where.kind:
        return None
    match query.operation:
        case "sum" | "difference":
            return _arithmetic(query.operation, facts)
        case "count":
            return str(len(facts))
        case "latest":
            return _by(_by(facts, "told"), "happened")[-1].value
        case "order":
            values = [fact.value for fact in _by(facts, "happened")]
            return values[0] if len(values) == 2 else ", then ".join(values)
    return None


def _by(facts: Sequence[Fact], day: str) -> Sequence[Fact]:
    dated = all(getattr(fact, day) for fact in facts)
    return sorted(facts, key=lambda fact: getattr(fact, day) if dated else date.min)


def _arithmetic(operation: str, facts: Sequence[Fact]) -> str | None:
    read = [quantity for fact in facts if (quantity := _read(fact.value))]
    if len(read) < len(facts):
        return None
    amounts, currency = [amount for amount, _, _ in read], read[0][1]
    total = sum(amounts, Decimal()) if operation == "sum" else abs(amounts[0] - amounts[-1])
    unit = max((unit for _, _, unit in read), key=len)
    if total == 1:
        unit = unit.removesuffix("s")
    elif len(unit) > 2 and set(amounts) == {1}:
        unit += "s"
    digits = ",.0f" if total == total.to_integral_value() else ",.2f" if currency else ",f"
    return f"{currency}{format(total.normalize(), digits)}{'' if unit == '%' else ' '}{unit}".strip()


def _read(value: str) -> tuple[Decimal, str, str] | None:
    value = _WORD.sub(lambda words: str(sum(_NUMBERS[w.lower()] for w in words.groups() if w)), value)
    if (match := _QUANTITY.fullmatch(value.strip())) is None:
        return None
    currency, whole, fraction, unit = (part or "" for part in match.groups())
    if symbol := _CURRENCIES.get(unit.strip().lower().removesuffix("s")):
        currency, unit = symbol, ""
    return Decimal(whole.replace(",", "") + fraction), currency, unit.strip()
