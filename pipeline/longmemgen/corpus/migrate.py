"""All that is known of older formats. The rest of the code reads only today's.

Version 1 is the first release's. Items, snapshots, facts and keys of every older version are valid
ones of today's, with the same hashes, so their decisions stand and nothing is rewritten.
"""

import re
import sqlite3
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from longmemgen.corpus.decisions import Decision
from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.records import Fact, Question

NEWEST = {"store": 4, "snapshot": 4, "manifest": 3, "release": 1}


def _require_known(kind: str, version: object, place: object) -> None:
    if isinstance(version, int) and version > NEWEST[kind]:
        raise BadInput(
            f"{place} has format version {version}, and this release reads up to {NEWEST[kind]}. "
            "Upgrade longmemgen."
        )


def upgrade_store(db: sqlite3.Connection, schema: str, place: object) -> None:
    """Add the tables that a new or older store lacks. An earlier release can then no longer open it."""
    [version] = db.execute("PRAGMA user_version").fetchone()
    _require_known("store", version, place)
    if version < NEWEST["store"]:
        db.execute("PRAGMA journal_mode = WAL")
        # Version 1's triggers noted the changes of too few classes of item.
        dropped = "".join(f"DROP TRIGGER IF EXISTS note_{event};" for event in ("insert", "update", "delete"))
        db.executescript(
            f"BEGIN IMMEDIATE; {schema} {dropped} PRAGMA user_version = {NEWEST['store']}; COMMIT;"
        )


def upgraded(kind: str, record: dict[str, Any], place: object) -> dict[str, Any]:
    version, settings = record.get("format_version"), record.get("settings")
    _require_known(kind, version, place)
    if kind != "manifest" or not isinstance(settings, dict):
        return record
    if version == 1:  # the same questions, whatever the workspace has gained since
        corpus = record.get("corpus")
        named = {"questions": list(corpus.get("questions", ()))} if isinstance(corpus, dict) else {}
        return record | {"format_version": 2, "other_layout": True, "settings": settings | named}
    if version == 2 and settings.get("shared") and settings.get("blind"):
        return record | {"settings": settings | {"cuts_blind_lives": True}}
    return record


def found_an_error(check: Decision) -> bool:
    """Whether a spot check did. Version 1 noted no finding, so there any change counts."""
    return check.found != "nothing" if check.found else check.action != "accept" or check.body is not None


def predates_verifying(question: Question) -> bool:
    """Version 1 had no checker, and its queries name no kind of fact."""
    return not (question.derivation and question.derivation.where.kind)


# The first release's gold, faults included. The conflict screen looks for it, so that correcting an answer
# changed no history's filler. It must not change.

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
    """None where that is simply today's answer."""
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
