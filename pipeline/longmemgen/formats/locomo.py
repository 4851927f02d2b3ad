"""LoCoMo's conversations as LongMemEval-format questions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, field_validator

from longmemgen.corpus import ids
from longmemgen.corpus.errors import BadInput, describe
from longmemgen.formats.files import read_records
from longmemgen.text.dates import format_stamp, parse_stamp

ADVERSARIAL = "adversarial"
CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop", 5: ADVERSARIAL}
_UNANSWERABLE = "The conversations do not say this."
_POINTER = re.compile(r"D:?\s*(\d{1,9})\s*:\s*(\d{1,9})", re.IGNORECASE)

T = TypeVar("T")


class _Shape(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Turn(_Shape):
    speaker: str
    dia_id: str
    text: str
    blip_caption: str | None = None

    def content(self) -> str:
        photo = f" [shares an image: {self.blip_caption}]" if self.blip_caption else ""
        return f"{self.speaker}: {self.text}{photo}"


class _Question(_Shape):
    question: str
    category: int
    answer: str | None = None
    adversarial_answer: str | None = None
    evidence: list[str] = []

    @field_validator("category")
    @classmethod
    def _known(cls, category: int) -> int:
        if category not in CATEGORIES:
            raise ValueError(f"{category} is not one of LoCoMo's categories, 1 to 5")
        return category


class _Sample(_Shape):
    sample_id: str | None = None
    conversation: dict[str, Any]
    qa: list[_Question]


@dataclass(frozen=True)
class _Session:
    name: str
    date: datetime
    turns: list[_Turn]


@dataclass(frozen=True)
class BrokenPointer:
    question_id: str
    pointer: str
    outcome: Literal["repaired", "dropped"]
    read_as: list[str]


@dataclass
class Faults:
    """What is wrong with the source's evidence, filled in as it is read."""

    broken_pointers: list[BrokenPointer] = field(default_factory=list)
    without_evidence: list[str] = field(default_factory=list)


def read_locomo(path: Path, faults: Faults) -> Iterator[dict[str, Any]]:
    """Give one LongMemEval record for each question."""
    names: set[str] = set()
    for place, record in read_records(path):
        sample = _validated(_Sample, record, place)
        name = sample.sample_id or f"conv-{len(names) + 1}"
        if name in names:
            raise BadInput(f"{place}: sample_id {name!r} occurs twice. Rename or remove one.")
        names.add(name)
        sessions = _sessions(sample.conversation, name, place)
        turns = {_spelled(turn.dia_id): turn for session in sessions for turn in session.turns}
        for number, question in enumerate(sample.qa):
            question_id = ids.question_id(
                f"{name}_q{number + 1}", abstention=CATEGORIES[question.category] == ADVERSARIAL
            )
            yield {
                "question_id": question_id,
                "question_type": CATEGORIES[question.category],
                "question": question.question,
                "answer": _answer(question, f"{place}, qa.{number}"),
                # LoCoMo does not date its questions.
                "question_date": format_stamp(sessions[-1].date + timedelta(days=1)),
                **_haystack(sessions, _evidence(question_id, question.evidence, turns, faults)),
            }


def _validated(shape: type[T], value: object, place: str) -> T:
    try:
        return TypeAdapter(shape).validate_python(value)
    except ValidationError as error:
        raise BadInput(f"{place}: {describe(error)}. Give a file like LoCoMo's locomo10.json.") from None


def _sessions(conversation: dict[str, Any], sample: str, place: str) -> list[_Session]:
    sessions = []
    for key in sorted((key for key in conversation if re.fullmatch(r"session_\d+", key)), key=_by_number):
        turns = _validated(list[_Turn], conversation[key], f"{place}, {key}")
        try:
            date = parse_stamp(str(conversation.get(f"{key}_date_time", "")))
        except ValueError as error:
            raise BadInput(f"{place}, {key}_date_time: {error}.") from None
        sessions.append(_Session(f"{sample}_{key}", date, turns))
    if not sessions:
        raise BadInput(
            f"{place}: the conversation has no session_1. Give a file like LoCoMo's locomo10.json."
        )
    return sorted(sessions, key=lambda session: session.date)


def _by_number(key: str) -> tuple[int, str]:
    return len(key), key


def _spelled(pointer: str) -> str:
    match = _POINTER.fullmatch(pointer.strip())
    return f"D{int(match[1])}:{int(match[2])}" if match else pointer


def _evidence(question_id: str, pointers: list[str], turns: dict[str, _Turn], faults: Faults) -> set[str]:
    """The `dia_id`s that are meant. A misspelt or run-together pointer is read if it has one meaning."""
    evidence = set()
    for pointer in pointers:
        meant = [_spelled(match[0]) for match in _POINTER.finditer(pointer)] or [pointer]
        found = [turns[each].dia_id for each in meant if each in turns]
        if found != [pointer]:
            outcome: Literal["repaired", "dropped"] = "repaired" if found else "dropped"
            faults.broken_pointers.append(BrokenPointer(question_id, pointer, outcome, found))
        evidence.update(found)
    if not evidence:
        faults.without_evidence.append(question_id)
    return evidence


def _answer(question: _Question, place: str) -> str:
    # `adversarial_answer` is the trap, never the gold.
    if CATEGORIES[question.category] == ADVERSARIAL:
        return f"{question.answer.rstrip('.')}. {_UNANSWERABLE}" if question.answer else _UNANSWERABLE
    if question.answer is None:
        raise BadInput(f"{place} has no answer. Add one, or put the question in category 5.")
    return question.answer


def _haystack(sessions: list[_Session], evidence: set[str]) -> dict[str, Any]:
    names, haystack, answer_ids = [], [], []
    for session in sessions:
        # Both speakers are people whose lives are asked about, and most memories index only user turns.
        turns: list[dict[str, Any]] = [{"role": "user", "content": turn.content()} for turn in session.turns]
        name = session.name
        if any(turn.dia_id in evidence for turn in session.turns):
            name = ids.as_evidence(name)
            answer_ids.append(name)
            for written, turn in zip(turns, session.turns, strict=True):
                written["has_answer"] = turn.dia_id in evidence
        names.append(name)
        haystack.append(turns)
    return {
        "haystack_session_ids": names,
        "haystack_dates": [format_stamp(session.date) for session in sessions],
        "haystack_sessions": haystack,
        "answer_session_ids": answer_ids,
    }
