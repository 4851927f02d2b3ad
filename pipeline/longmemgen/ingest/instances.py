"""Take a LongMemEval-format file apart into questions with their evidence, and filler."""

import re
from typing import Any, cast

from longmemgen.corpus import ids
from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.records import QUESTION_TYPES, Question, Session, Turn
from longmemgen.formats.longmemeval import HistoryTurn, Instance
from longmemgen.ingest.batch import ImportPart, StagedImport

_ROLES = ("user", "assistant")


def add_instance(batch: StagedImport, instance: Instance, source: str, only: ImportPart | None) -> None:
    if instance.blind:
        raise BadInput(
            f"{instance.place}: no answer and no answer_session_ids, as in a blind file, so evidence cannot "
            "be told from filler. Import a file that was built without --blind."
        )
    if only != "filler":
        _add_question(batch, instance, source)
    if only != "questions":
        evidence = set(instance.answer_session_ids or ())
        for name, turns in zip(instance.session_ids, instance.sessions, strict=True):
            if name not in evidence:
                _add_filler(batch, name, turns, f"{instance.place}, session {name}")


def _add_filler(batch: StagedImport, name: str, turns: list[HistoryTurn], place: str) -> None:
    """Filler stays as the file has it, so that a stretched benchmark holds the original's sessions."""
    spoken = [turn for turn in turns if turn["role"] in _ROLES]
    if not any(turn["content"].strip() for turn in spoken):
        batch.report.skip("empty session", place)
    elif any(turn.get("has_answer") for turn in turns):
        batch.report.skip("labelled as evidence, but not in answer_session_ids", place)
    else:
        if len(spoken) < len(turns):
            batch.report.repaired["system turn dropped"] += 1
        batch.add_filler(ids.as_filler(name), ids.source_of(name, batch.known_sources), spoken, place)


def _add_question(batch: StagedImport, instance: Instance, source: str) -> None:
    place = f"{instance.place}, question {instance.question_id}"
    kind = re.sub(r"[ _]", "-", instance.question_type or "")
    if fault := _fault(instance, kind):
        batch.report.skip(fault, place)
        return
    question = Question(
        id=instance.question_id,
        origin="imported",
        type=cast(Any, kind),
        text=instance.question,
        free_answer=instance.answer,
        asked=instance.asked_at().date(),
        source=source,
    )
    if earlier := batch.seen.question(question.id):
        batch.report.skip(_difference(earlier, question), place)
        return
    records: list[Question | Session] = [question, *_evidence(instance, question.id)]
    if any(batch.seen.holds(record.id) for record in records):
        batch.report.skip("question id taken by a session", place)
        return
    for record in records:
        batch.add_accepted(record)


def _fault(instance: Instance, kind: str) -> str | None:
    """Why no sound history could be built for this question, if that is so."""
    positions = instance.evidence_positions()
    times = instance.session_times()
    if kind not in QUESTION_TYPES:
        return "question of an unknown type"
    if not (instance.question_id.strip() and instance.question.strip() and (instance.answer or "").strip()):
        return "question with a blank id, text or answer"
    evidence = [(instance.session_ids[at], turn) for at in positions for turn in instance.sessions[at]]
    found = {name for name, turn in evidence if turn["role"] in _ROLES}
    if not found or found != set(instance.answer_session_ids or ()):
        return "question whose evidence is missing"
    if any(turn["role"] not in _ROLES and turn.get("has_answer") for _, turn in evidence):
        return "question whose evidence is in a system or tool turn"
    if max(times[at] for at in positions).date() > instance.asked_at().date():
        return "question asked on a day before its evidence"
    return None


def _evidence(instance: Instance, question_id: str) -> list[Session]:
    times = instance.session_times()
    sessions: dict[str, Session] = {}
    for at in instance.evidence_positions():
        name = instance.session_ids[at]
        turns = tuple(
            Turn(
                role=cast(Any, turn["role"]),
                content=turn["content"],
                has_answer=turn.get("has_answer", False),
            )
            for turn in instance.sessions[at]
            if turn["role"] in _ROLES
        )
        if not turns or name.strip() in sessions:
            continue
        sessions[name.strip()] = Session(
            id=f"{question_id}/{name}",
            source=ids.source_of(name),
            turns=turns,
            question_id=question_id,
            group=ids.group_of(ids.as_filler(name)),
            imported_id=name,
            imported_date=times[at],
        )
    return list(sessions.values())


def _difference(earlier: Question, question: Question) -> str:
    if any(getattr(earlier, name) != getattr(question, name) for name in ("text", "free_answer", "type")):
        return "question id taken by another question or answer; the first is kept"
    if earlier.asked != question.asked:
        return "question already imported with other dates; the first are kept"
    return "question already imported"
