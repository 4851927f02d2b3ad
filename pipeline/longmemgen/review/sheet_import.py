"""Filled-in rows as decisions and edits: all of them, or none."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from typing import Any

from longmemgen.corpus.decisions import Purpose, opinions_on
from longmemgen.corpus.errors import BadInput, LongmemgenError
from longmemgen.corpus.records import Question, Session
from longmemgen.corpus.store import Conflict, Item
from longmemgen.review.fields import FACT_FIELDS, FIELD_NAME, changes_from, flatten, read_value
from longmemgen.review.lookup import resolve
from longmemgen.review.session import ReviewSession, ReviewVerdict, reviewer_named
from longmemgen.review.sheet_export import RowVersion, fingerprint, is_column
from longmemgen.review.sheet_files import Sheet, SheetRow

_VERDICTS: dict[str, ReviewVerdict] = {
    **dict.fromkeys(("accept", "accepted", "yes"), "accept"),
    **dict.fromkeys(("reject", "rejected", "no"), "reject"),
    "retake": "retake",
}
_MAX_PROBLEMS = 10


@dataclass
class SheetImport:
    rows: int = 0
    unchanged: int = 0
    verdicts: Counter[str] = field(default_factory=Counter)
    second_opinions: int = 0
    edited: dict[str, list[str]] = field(default_factory=dict)  # the changed columns, by id
    ignored_columns: list[str] = field(default_factory=list)


def apply_sheet(review: ReviewSession, sheet: Sheet) -> SheetImport:
    """Raises BadInput with the bad rows' places, and then nothing is saved."""
    filled = {name for _, row in sheet.rows for name, text in row.items() if text.strip()}
    done = SheetImport(len(sheet.rows), ignored_columns=sorted(filterfalse(is_column, filled)))
    problems = []
    first_seen: dict[tuple[str, str], tuple[str, SheetRow]] = {}
    with review.store.transaction():
        for place, row in sheet.rows:
            try:
                if not row.get("id", "").strip():
                    raise BadInput("It has no id. Restore the id, or delete the row.")
                item, name = resolve(review.store, row["id"]), row.get("reviewer", "").strip()
                other, earlier = first_seen.setdefault((item.record.id, name), (place, row))
                if earlier != row:
                    raise BadInput(f"{item.record.id} is also in {other}, with other cells. Delete one.")
                own = replace(review, reviewer=reviewer_named(name, review.reviewer.kind)) if name else review
                done.unchanged += other != place or not _apply(own, item, row, done, unicode=sheet.unicode)
            except Conflict as error:
                problems.append(f"{place}: {error} Export it again, or delete the row.")
            except LongmemgenError as error:
                problems.append(f"{place}: {error}")
        if problems:
            more = [f"... and {len(problems) - _MAX_PROBLEMS} more."] * (len(problems) > _MAX_PROBLEMS)
            raise BadInput("\n".join(["Nothing was imported.", *problems[:_MAX_PROBLEMS], *more]))
    return done


def _apply(
    review: ReviewSession, item: Item[Any], row: SheetRow, done: SheetImport, *, unicode: bool
) -> bool:
    verdict, reason = _verdict(row), row.get("reason", "").strip()
    now = RowVersion(item.hash, review.store.last_seq(item.record.id))
    cells = {name: text for name, text in row.items() if FIELD_NAME.fullmatch(name)}
    if stamp := row.get("version", "").strip().lower():
        version = RowVersion.parse(stamp)
    else:  # a sheet of the user's own making is about items as they are, and fills in only what changes
        version, cells = now, {name: text for name, text in cells.items() if text.strip()}
    if (exported := review.store.version(item, version.hash)) is None:
        if verdict is None and fingerprint(cells) == version.cells:
            return False
        raise Conflict(f"{item.record.id} was written again after this sheet was exported.")
    edits = _differences(flatten(exported), cells, unicode=unicode)
    if edits and review.revise(exported, _changes(exported, edits)) == item.record:
        edits, version = {}, replace(version, hash=item.hash)  # this sheet has been imported before
    if verdict is None and not edits:
        _require_nothing_meant(row, item.state if version.seq == now.seq else None)
        return False
    log = review.store.standing(item.record.id).applied
    own = [each for each in log if each.seq > version.seq and each.reviewer == review.reviewer]
    last = [(each.reviewer, each.action, each.reason) for each in (own if stamp else log)[-1:]]
    if not edits and last == [(review.reviewer, verdict, reason)]:
        return False
    review = replace(review, purpose=_purpose(review, item, version, edits=bool(edits)))
    done.second_opinions += review.purpose != "review"
    if edits:
        item = review.edit(item, _changes(exported, edits), accept=verdict == "accept", reason=reason)
        done.edited[item.record.id], review = list(edits), replace(review, purpose="review")
    if verdict:
        done.verdicts[verdict] += 1
        if not (edits and verdict == "accept"):
            review.decide(item, verdict, reason)
    return True


def _verdict(row: SheetRow) -> ReviewVerdict | None:
    word = row.get("decision", "").strip().lower()
    if word not in ("", "skip", *_VERDICTS):
        raise BadInput(f"The decision {word[:40]!r} is not accept, reject, retake or empty.")
    return _VERDICTS.get(word)


def _require_nothing_meant(row: SheetRow, state: str | None) -> None:
    """A decision that was typed in the wrong column must not be passed over in silence."""
    if state and row.get("state", "").strip().lower() not in ("", state):
        raise BadInput("`state` only reports. Write accept or reject under `decision`.")
    if row.get("reason", "").strip() and not row.get("decision", "").strip():
        raise BadInput("It has a reason but no decision. Write one under `decision`, or clear the reason.")


def _purpose(review: ReviewSession, item: Item[Any], version: RowVersion, *, edits: bool) -> Purpose:
    """A verdict from a sheet that went out before another's verdict came in is a blind second opinion."""
    log = review.store.standing(item.record.id).applied
    since = [each for each in log if each.seq > version.seq and each.reviewer.kind != "check"]
    others = [each for each in since if each.reviewer != review.reviewer]
    if item.hash != version.hash:
        raise Conflict(f"{item.record.id} was edited after this sheet was exported.")
    if not others:
        return "review" if since else version.purpose
    if edits or version.purpose == "spot" or len(others) < len(since) or not opinions_on(others):
        raise Conflict(f"{others[-1].reviewer.name} decided {item.record.id} after this sheet was exported.")
    return "overlap"


def _changes(record: Question | Session, edits: SheetRow) -> dict[str, Any]:
    """Clearing a fact's statement and value removes the fact."""
    facts = record.facts if isinstance(record, Question) else ()
    gone = [f.key for f in facts if all(edits.get(f"fact_{f.key}_{n}") == "" for n in FACT_FIELDS[:2])]
    return changes_from(record, edits, remove_facts=gone)


def _differences(before: SheetRow, cells: SheetRow, *, unicode: bool) -> SheetRow:
    """The cells that a person changed, leaving out what a spreadsheet does by itself."""
    edits = {}
    for name, text in cells.items():
        was, now = before.get(name, ""), read_value(name, text) or ""
        garbled = not was.isascii() and (not unicode or now.count("?") > was.count("?"))
        if _plain(now) != _plain(was) and not (garbled and _letters(now) == _letters(was)):
            if garbled and not unicode and was.encode("cp1252", "ignore").decode("cp1252") != was:
                raise BadInput(f"`{name}` has letters that this file's encoding lost. Save it as CSV UTF-8.")
            edits[name] = text.replace("\r\n", "\n").strip()
    return edits


def _plain(text: str) -> str:
    spaced = " ".join(unicodedata.normalize("NFC", text).split())
    return re.sub(r"^(\d+)[.,]00?$", r"\1", spaced)


def _letters(text: str) -> str:
    return re.sub(r"[^!->@-~]", "", text)  # printable ASCII but for "?", which stands for a lost letter
