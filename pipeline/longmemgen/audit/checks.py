"""Checks that need one instance and nothing else."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise

from longmemgen.audit.findings import Finding, quoted
from longmemgen.audit.probes import session_key
from longmemgen.corpus import ids
from longmemgen.formats.longmemeval import HistoryTurn, Instance
from longmemgen.text.dates import WEEKDAYS, parse_stamp
from longmemgen.text.words import WHOLE_NUMBERS, split_words

_WEEKDAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b", re.IGNORECASE)
_CHOICE = re.compile(r"\b(?:or|versus|vs|among|in (?:what|which) order|the order)\b", re.IGNORECASE)
_TELLING = 30  # characters; a shorter turn, such as "Yes, please.", can recur by chance


def is_aligned(instance: Instance) -> bool:
    return len(instance.session_ids) == len(instance.dates) == len(instance.sessions)


def check_shape(instance: Instance) -> Iterator[Finding]:
    if not is_aligned(instance):
        sizes = len(instance.session_ids), len(instance.dates), len(instance.sessions)
        yield Finding("unequal-lists", "{} ids, {} dates and {} sessions".format(*sizes))
    for name, times in Counter(instance.session_ids).items():
        if times > 1:
            yield Finding("repeated-session", f"{name} occurs {times} times")
    if not instance.blind and (instance.answer is None or not instance.answer_is_text):
        yield Finding("answer-not-text", f"the answer is {(instance.answer or 'absent')[:80]}")
    roles = {turn["role"] for turns in instance.sessions for turn in turns}
    if unknown := roles - {"user", "assistant", "system"}:
        yield Finding("unknown-role", f"{quoted(min(unknown))}; probes and retrievers read user turns only")


def check_dates(instance: Instance) -> Iterator[Finding]:
    moments: dict[str, datetime] = {}
    for text in (*instance.dates, instance.question_date):
        try:
            moments[text] = parse_stamp(text)
        except ValueError as error:
            yield Finding("unreadable-date", str(error))
            continue
        weekday = WEEKDAYS[moments[text].weekday()]
        if (named := _WEEKDAY.search(text)) and named[1].title() != weekday[:3]:
            yield Finding("wrong-weekday", f"{text[:80]} is a {weekday}")
    dates = [text for text in instance.dates if text in moments]
    for ahead, behind in pairwise(dates):
        if moments[behind] < moments[ahead]:
            yield Finding("sessions-out-of-order", f"{behind} follows {ahead}")
    if dates and (asked := moments.get(instance.question_date)):
        last = max(dates, key=moments.__getitem__)
        if asked <= moments[last]:
            yield Finding(
                "question-not-after-history", f"asked {instance.question_date}; a session is {last}"
            )


def check_evidence(instance: Instance, *, opaque: bool) -> Iterator[Finding]:
    """`opaque` says that the file's ids are not meant to mark evidence."""
    wanted = instance.answer_session_ids or []
    if not wanted and not instance.blind and not instance.abstention:
        # Some datasets have questions that no session answers. Labels show that this is not one of them.
        labelled = any(turn.get("has_answer") for turns in instance.sessions for turn in turns)
        yield Finding(
            "evidence-missing" if labelled else "no-evidence", "answer_session_ids names no session"
        )
    for name in sorted(set(wanted) - set(instance.session_ids)):
        yield Finding("evidence-missing", f"{name} is not in the history")
    if len(instance.session_ids) != len(instance.sessions):
        return  # which session an id names is unknown
    evidence = set(wanted)
    for name, turns in zip(instance.session_ids, instance.sessions, strict=True):
        labelled = any(turn.get("has_answer") for turn in turns)
        if name not in evidence:
            if labelled:
                yield Finding("label-outside-evidence", f"{name} has a labelled turn")
        elif not any(turn["content"].strip() for turn in turns):
            yield Finding("evidence-missing", f"{name} has no text")
        elif not labelled and not instance.abstention:
            yield Finding("evidence-unlabelled", f"{name} has no labelled turn")
        if not opaque and ids.marks_evidence(name) != (name in evidence):
            yield Finding("id-misleads", f"{name} is {'evidence' if name in evidence else 'filler'}")


def check_copies(instance: Instance) -> Iterator[Finding]:
    """Look within one history. Evidence may well be filler in another question's."""
    if len(instance.session_ids) != len(instance.sessions):
        return
    wanted = set(instance.answer_session_ids or ())
    sessions = [pair for pair in zip(instance.session_ids, instance.sessions, strict=True) if pair[1]]
    evidence = [(name, turns) for name, turns in sessions if name in wanted]
    openings = {_opening(turns) for _, turns in evidence}
    originals = {_folded(turns): name for name, turns in evidence}
    telling = {
        turn["content"]: name
        for name, turns in evidence
        for turn in turns
        if turn.get("has_answer") and len(turn["content"]) >= _TELLING
    }
    first_with: dict[int, str] = {}
    for name, turns in sessions:
        if name not in wanted:
            if _opening(turns) in openings and (original := originals.get(_folded(turns))):
                yield Finding("evidence-as-filler", f"{name} repeats {original}")
                continue
            for turn in turns:
                if turn["content"] in telling:
                    yield Finding("evidence-turn-in-filler", f"{name} quotes {telling[turn['content']]}")
        if (first := first_with.setdefault(session_key(turns), name)) != name:
            yield Finding("repeated-text", f"{name} repeats {first}")


def check_answer_in_question(instance: Instance) -> Iterator[Finding]:
    # A question that offers a choice has to name the right option.
    if not instance.answer or instance.abstention or _CHOICE.search(instance.question):
        return
    answer = _words(instance.answer)
    if answer and f" {answer} " in f" {_words(instance.question)} ":
        yield Finding("answer-in-question", f"{quoted(instance.answer)} in {quoted(instance.question, 160)}")


def _words(text: str) -> str:
    return " ".join(split_words(text.casefold(), WHOLE_NUMBERS, ("a", "an", "the")))


def _folded(turns: list[HistoryTurn]) -> str:
    return " ".join(word for turn in turns for word in turn["content"].casefold().split())


def _opening(turns: list[HistoryTurn]) -> str:
    """A cheap first test, which spares folding the whole of every session."""
    return "".join(turns[0]["content"][:200].casefold().split(maxsplit=6)[:6])
