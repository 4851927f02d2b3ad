"""Review items as text in a terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from longmemgen.cli.common import print_table, say

if TYPE_CHECKING:
    from longmemgen.review.views import ItemView

_FOLD_AFTER = 400


def print_queue(name: str, rows: list[ItemView]) -> None:
    """One line an item, never wrapped, so that ids can be copied and lines piped."""
    say(f"{name.capitalize()}: {len(rows)}")
    width = max((len(row["id"]) for row in rows), default=0)
    for row in rows:
        flags = f"  [{', '.join(row['flags'])}]" if row["flags"] else ""
        state = row["state"] or row["purpose"]
        say(f"  {row['id']:<{width}}  {state:<8}  {row['kind']:<25}  {' '.join(row['text'].split())}{flags}")


def print_item(item: ItemView, *, full: bool) -> None:
    by = f" by a {item['decided_by']}" if item["decided_by"] else ""
    state = f"{item['state']}{by}{', edited' * item['edited']}" if item["state"] else "shown blind"
    say(f"{item['what'].capitalize()} {item['id']}: {state}")
    _field("Attribute", item["attribute"])
    if item["question_id"]:
        _field("Type", item["type"] + " (abstention)" * (item["kind"] == "abstention"))
        _field("Question", item["question"])
        _field("Asked", item["record"].get("asked"))
        _field("Answer", f"{item['answer']}  ({item['derivation']})")
    for flag in item["flags"]:
        _field("Flag", f"{flag['code']}: {flag['message']}{' (before the edit)' * flag['before_edit']}")
    if item["what"] == "question":
        _print_question(item, full)
    else:
        _print_session(item, full)
    if item["decisions"]:
        say("")
        print_table(["When", "Who", "Did", "Reason"], [_decision(each) for each in item["decisions"]])


def _print_question(item: ItemView, full: bool) -> None:
    for fact in item["facts"]:
        _print_fact(fact)
    for session in item["sessions"]:
        notes = [session["state"], session["date"], *session["flags"], "outdated" * (not session["current"])]
        _field("Session", f"{session['id']} ({', '.join(filter(None, notes))})")
        for quote in session["evidence"]:
            _field("", _folded(quote, full))
    if item["background"]:
        say(f"\nBackground\n{_folded(item['background'], full)}")


def _print_session(item: ItemView, full: bool) -> None:
    span = item["record"]["span"]
    if item["fact"]:
        _print_fact(item["fact"])
    if item["question_id"] and not item["current"]:
        _field("Outdated", "its fact has changed or gone since it was written")
    _field("Label", span and f"turn {span['turn']}: {span['quote']}")
    for number, turn in enumerate(item["record"]["turns"]):
        say(f"\n[{number}] {turn['role']}{'  <<< evidence' * turn['has_answer']}")
        say(_folded(turn["content"], full or turn["has_answer"] or turn["role"] == "user"))


def _print_fact(fact: ItemView) -> None:
    _field(f"Fact {fact['key']}", fact["statement"])
    names = ("value", "speaker", "happened", "told", "date_phrase")
    _field("", "; ".join(f"{name.replace('_', ' ')}: {fact[name]}" for name in names if fact[name]))


def _field(name: str, value: object) -> None:
    if value:
        say(f"  {name:<10} {value}")


def _folded(text: str, full: bool) -> str:
    hidden = len(text) - _FOLD_AFTER
    return text if full or hidden < 100 else f"{text[:_FOLD_AFTER]}… (--full shows {hidden} more characters)"


def _decision(each: ItemView) -> list[object]:
    did = "edit and accept" if each["edited"] and each["action"] == "accept" else each["action"]
    notes = [each["purpose"]] * (each["purpose"] != "review")
    notes += ["no longer counts"] * (not each["counts"] and did != "undo")
    who = f"{each['reviewer']['name']} ({each['reviewer']['kind']})"
    return [each["at"], who, f"{did} ({', '.join(notes)})" if notes else did, each["reason"]]
