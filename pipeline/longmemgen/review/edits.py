"""What edits of questions and of sessions share. Nothing here writes to the store."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.records import Question, Session

R = TypeVar("R", Question, Session)
FieldChanges = Mapping[str, Any]

MAX_RECORD_CHARACTERS = 1_000_000
_EDITABLE = {
    Question: ("text", "type", "attribute", "facts", "derivation", "free_answer", "asked"),
    Session: ("turns", "span", "labels"),
}
_IN_PLAIN_WORDS = {
    "missing": "fill it in",
    "string_too_short": "fill it in",
    "string_type": "fill it in, as text",
    "too_short": "keep at least one",
    "extra_forbidden": "there is no such field; remove it or correct its spelling",
    "int_": "write a whole number",
    "date_": "write a whole date, like 2023-05-20",
}


class FieldError(BadInput):
    """`field` is the path of what to correct, such as `facts.0.value`, so that the page can point at it."""

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


def editable_fields(record: Question | Session) -> dict[str, Any]:
    """`span` is the label of a session's first fact, and `labels` has those of the others, by key."""
    fields = record.model_dump(mode="json")
    if others := fields.get("also"):
        fields["labels"] = {str(each["fact"]["key"]): each["span"] for each in others}
    return {name: fields[name] for name in _EDITABLE[type(record)] if name in fields}


def merged(record: R, changes: FieldChanges) -> R:
    """The record with these fields replaced."""
    fields, allowed = record.model_dump(mode="json"), _EDITABLE[type(record)]
    for name, value in changes.items():
        # A whole record may come back, as `review show --json` gave it.
        if name not in allowed and (name not in fields or fields[name] != value):
            raise BadInput(f"{str(name)[:60]!r} cannot be edited. Change only {', '.join(allowed)}.")
    try:
        new = type(record).model_validate(fields := fields | dict(changes))
        size = len(new.model_dump_json())
    except ValidationError as error:
        raise _explained(error, fields) from None
    except ValueError:
        raise BadInput("The edit holds text that is not valid Unicode. Type it again.") from None
    if size > MAX_RECORD_CHARACTERS:
        raise BadInput(f"The edit is longer than {MAX_RECORD_CHARACTERS:,} characters. Shorten it.")
    return new


def _explained(error: ValidationError, fields: Mapping[str, Any]) -> FieldError:
    problem = error.errors()[0]
    path, message = [str(step) for step in problem["loc"]], problem["msg"].removeprefix("Value error, ")
    if "needs `told`" in message:
        path.append("told")
        message = "give the day of its session, on or after the day it happened"
    elif "is `asked`" in message:
        path.append("asked")
    plain = (words for kind, words in _IN_PLAIN_WORDS.items() if problem["type"].startswith(kind))
    message = next(plain, message.replace("`", "").replace("Input should", "it must"))
    place = [step.replace("_", " ").replace("where", "filter") for step in path]
    if path[:1] in (["facts"], ["turns"]) and path[1:]:
        row = fields[path[0]][int(path[1])]
        place[:2] = [f"{path[0][:-1]} {row.get('key', path[1]) if isinstance(row, dict) else path[1]}"]
    return FieldError(f"Correct {', '.join(place) or 'the edit'}: {message}.", ".".join(path))
