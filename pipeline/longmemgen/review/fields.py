"""A record as flat named texts, which is how flags and spreadsheets name what they change."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.records import Question, Session
from longmemgen.review.edits import editable_fields
from longmemgen.shapes.derive import gold_answer
from longmemgen.text.dates import parse_stamp

FACT_FIELDS = ("statement", "value", "speaker", "happened", "told")
FIELD_NAME = re.compile(
    rf"question|answer|type|attribute|asked|quote|turn_\d{{1,4}}|fact_\d{{1,4}}_(?:{'|'.join(FACT_FIELDS)})"
)
_DAYS = ("asked", "happened", "told")
_LOWER_CASE = ("type", "speaker")


def flatten(record: Question | Session) -> dict[str, str]:
    if isinstance(record, Session):
        turns = {f"turn_{number}": turn.content for number, turn in enumerate(record.turns)}
        return {"quote": record.span.quote if record.span else "", **turns}
    fields = {"question": record.text, "answer": gold_answer(record), "type": record.type}
    fields |= {"attribute": record.attribute or "", "asked": str(record.asked or "")}
    for fact in record.facts:
        fields |= {f"fact_{fact.key}_{name}": str(getattr(fact, name) or "") for name in FACT_FIELDS}
    return fields


def fields_from_flags(facts: Iterable[str], turns: Iterable[str], **others: str | None) -> dict[str, str]:
    """Read `--fact 2.value=$40` and `--turn 3=Hello`."""
    fields = {name: text for name, text in others.items() if text is not None}
    examples = {"fact": f"2.value=40, with one of {', '.join(FACT_FIELDS)}", "turn": "3=Some words"}
    for group, settings in (("fact", facts), ("turn", turns)):
        for setting in settings:
            place, equals, text = setting.partition("=")
            name = f"{group}_{place.strip().lower().replace('.', '_')}"
            if not equals or not FIELD_NAME.fullmatch(name):
                raise BadInput(
                    f"--{group} {setting[:60]!r} is not understood. Write it like {examples[group]}."
                )
            fields[name] = text
    return fields


def changes_from(
    record: Question | Session, fields: Mapping[str, str], remove_facts: Iterable[int] = ()
) -> dict[str, Any]:
    """Turn flat fields into changes for `edits`. A new fact key, or the next turn's number, adds one."""
    changes: dict[str, Any] = {}
    whole = editable_fields(record)
    for name in sorted(fields, key=lambda name: (len(name), name)):
        group, _, rest = name.partition("_")
        value = read_value(name, fields[name])
        if isinstance(record, Session) != (group in ("turn", "quote")):
            raise BadInput(f"{record.id} is a {type(record).__name__.lower()}, which has no {group} to edit.")
        if group == "fact":
            key, _, field = rest.partition("_")
            _fact(changes.setdefault("facts", whole["facts"]), int(key))[field] = value
        elif group == "turn":
            _turn(changes.setdefault("turns", whole["turns"]), int(rest))["content"] = fields[name]
        elif group == "quote":
            changes["span"] = {"quote": value} if value else None
        else:
            changes[{"question": "text", "answer": "free_answer"}.get(name, name)] = value
    for gone in remove_facts:
        facts = changes.get("facts", whole.get("facts", []))
        changes["facts"] = [fact for fact in facts if fact["key"] != gone]
        if len(changes["facts"]) == len(facts):
            raise BadInput(f"{record.id} has no fact with the key {gone}. See `longmemgen review show`.")
    return changes


def read_value(name: str, text: str) -> str | None:
    """Bring a typed value into the record's spelling."""
    text, field = text.strip(), name.rpartition("_")[2]
    if text and field in _DAYS:
        try:
            return parse_stamp(text).date().isoformat()
        except ValueError as error:
            raise BadInput(f"{name}: {str(error).partition(';')[0]}. Write it like 2023-05-20.") from None
    return (text.lower() if field in _LOWER_CASE else text) or None


def _fact(facts: list[dict[str, Any]], key: int) -> dict[str, Any]:
    if not any(fact["key"] == key for fact in facts):
        facts.append({"key": key})
    return next(fact for fact in facts if fact["key"] == key)


def _turn(turns: list[dict[str, Any]], number: int) -> dict[str, Any]:
    if number > len(turns):
        raise BadInput(f"There is no turn {number}: the session has turns 0 to {len(turns) - 1}.")
    if number == len(turns):
        turns.append({"role": "assistant" if turns[-1]["role"] == "user" else "user"})
    return turns[number]
