"""A layout as the fields of a LongMemEval instance, and as its entry in the facts or key file."""

import hashlib

from longmemgen.corpus.hashing import digest
from longmemgen.formats.longmemeval_writer import SerialisedInstance
from longmemgen.formats.sidecars import KeyEntry, LocatedFact, QuestionFacts
from longmemgen.history.layout import HistoryLayout
from longmemgen.history.pool import FillerPool, ReadyQuestion
from longmemgen.history.timeline import stamps


def opaque_id(subject: ReadyQuestion, seed: int) -> str:
    # The key covers the answer and the labels, so guessing the real id does not let anyone confirm it.
    return digest("blind", seed, subject.key)


def render(
    subject: ReadyQuestion, layout: HistoryLayout, pool: FillerPool
) -> tuple[SerialisedInstance, QuestionFacts]:
    question, entries = subject.question, pool.entries
    evidence = [session.public_id for session in subject.sessions]
    fields = {
        "question_id": question.public_id,
        "question_type": question.type,
        "question": question.text,
        "answer": subject.answer,
        "question_date": stamps([layout.asked])[0],
        "haystack_session_ids": [evidence[~at] if at < 0 else entries[at].id for at in layout.sessions],
        "haystack_dates": stamps(layout.times),
        "answer_session_ids": evidence,
    }
    texts = [subject.labelled[~at] if at < 0 else entries[at].text for at in layout.sessions]
    return SerialisedInstance(fields, texts), _facts(subject, evidence)


def render_blind(
    subject: ReadyQuestion, layout: HistoryLayout, pool: FillerPool, seed: int
) -> tuple[SerialisedInstance, KeyEntry]:
    question, name = subject.question, opaque_id(subject, seed)
    # An id is made of the question's and the session's time, which the file shows anyway.
    ids = [hashlib.sha256(f"{name}{time}".encode()).hexdigest()[:16] for time in layout.times]
    fields = {
        "question_id": name,
        "question": question.text,
        "question_date": stamps([layout.asked])[0],
        "haystack_session_ids": ids,
        "haystack_dates": stamps(layout.times),
    }
    texts = [(subject.as_filler[~at] if at < 0 else pool.entries[at]).text for at in layout.sessions]
    evidence = [each for each, at in zip(ids, layout.sessions, strict=True) if at < 0]
    entry = KeyEntry(
        question_id=question.public_id,
        question_type=question.type,
        answer=subject.answer,
        answer_session_ids=tuple(evidence),
        labelled_turns={
            each: tuple(at for at, turn in enumerate(session.turns) if turn.has_answer)
            for each, session in zip(evidence, subject.sessions, strict=True)
        },
        facts=_facts(subject, evidence),
    )
    return SerialisedInstance(fields, texts), entry


def _facts(subject: ReadyQuestion, shown_ids: list[str]) -> QuestionFacts:
    question = subject.question
    shown = {each.id: (name, each.span) for name, each in zip(shown_ids, subject.sessions, strict=True)}
    located = [
        LocatedFact(fact=fact, session_id=place[0], span=place[1])
        for fact in question.facts
        if (place := shown.get(question.session_id(fact)))
    ]
    return QuestionFacts(
        derived=question.free_answer is None,
        derivation=question.derivation,
        asked=question.asked,
        facts=tuple(located),
    )
