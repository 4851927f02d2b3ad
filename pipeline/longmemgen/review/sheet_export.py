"""An item as one row, with a version that tells what it was when the row was handed out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self, cast

from longmemgen.corpus.decisions import Purpose
from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.hashing import digest
from longmemgen.corpus.records import Question
from longmemgen.corpus.store import Item, Store
from longmemgen.review.fields import FIELD_NAME, flatten
from longmemgen.review.sheet_files import SheetRow
from longmemgen.review.views import view

_FORMAT = 1
_ALWAYS = ("what", "id", "decision", "reason", "state", "flags")
_WHEN_USED = (
    *("question", "answer", "derivation", "type", "attribute", "asked", "background"),
    *("for_question", "for_fact", "quote"),
)
_LAST = ("reviewer", "version")
_VERSION = re.compile(r"v1-([0-9a-f]{16})-(\d{1,12})-([0-9a-f]{8})-(review|overlap|spot)")


@dataclass(frozen=True)
class RowVersion:
    hash: str
    seq: int
    cells: str = ""  # a fingerprint, to tell an untouched row even when its draft is gone
    purpose: Purpose = "review"

    def __str__(self) -> str:
        return f"v{_FORMAT}-{self.hash}-{self.seq}-{self.cells}-{self.purpose}"

    @classmethod
    def parse(cls, text: str) -> Self:
        if (number := re.match(r"v(\d{1,4})-", text)) and int(number[1]) > _FORMAT:
            raise BadInput("A newer longmemgen exported it. Upgrade longmemgen.")
        if (match := _VERSION.fullmatch(text)) is None:
            raise BadInput("Its `version` was changed. Restore it from the export.")
        return cls(match[1], int(match[2]), match[3], cast(Purpose, match[4]))


def row_for(store: Store, item: Item[Any], purpose: Purpose) -> SheetRow:
    shown, fields = view(store, item, blind=purpose != "review"), flatten(item.record)
    if isinstance(item.record, Question):
        context = {"derivation": shown["derivation"], "background": shown["background"] or ""}
    else:
        fact = shown["fact"] and " ".join(filter(None, map(shown["fact"].get, ("statement", "date_phrase"))))
        context = {"for_question": shown["question"], "for_fact": fact or shown["answer"]}
    return {
        "what": shown["what"],
        "id": item.record.id,
        "decision": "",
        "reason": "",
        "state": shown["state"] or "",
        "flags": "\n".join(f"{flag['code']}: {flag['message']}" for flag in shown["flags"]),
        **fields,
        **context,
        "reviewer": "",
        "version": str(RowVersion(item.hash, store.last_seq(item.record.id), fingerprint(fields), purpose)),
    }


def columns_of(rows: Iterable[SheetRow]) -> list[str]:
    used = dict.fromkeys(name for row in rows for name in row)
    numbered = [name for name in used if name.startswith(("fact_", "turn_"))]
    numbered.sort(key=lambda name: (name[:4], int(name.split("_")[1])))
    return [*_ALWAYS, *(name for name in _WHEN_USED if name in used), *numbered, *_LAST]


def is_column(name: str) -> bool:
    return name in (*_ALWAYS, *_WHEN_USED, *_LAST) or bool(FIELD_NAME.fullmatch(name))


def fingerprint(fields: SheetRow) -> str:
    return digest({name: text.split() for name, text in fields.items() if text.strip()}, length=8)
