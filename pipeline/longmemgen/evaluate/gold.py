"""What scoring needs of a dataset: each question without its history."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.records import Record
from longmemgen.formats.longmemeval import Instance, read_instances, read_key


class Gold(Record):
    question_id: str
    real_id: str  # differs in a blind file
    question: str
    question_date: str
    question_type: str
    answer: str | None  # None in a blind file without its key
    abstention: bool
    history_sessions: int
    evidence: dict[str, tuple[int, ...]]  # each evidence session's labelled turns
    rounds: tuple[tuple[str, int], ...]  # the rounds that hold them: session id and first turn

    @classmethod
    def of(cls, instance: Instance) -> "Gold":
        evidence: dict[str, tuple[int, ...]] = dict.fromkeys(instance.answer_session_ids or (), ())
        rounds: list[tuple[str, int]] = []
        for at in instance.evidence_positions():
            name, turns = instance.session_ids[at], instance.sessions[at]
            evidence[name] = tuple(number for number, turn in enumerate(turns) if turn.get("has_answer"))
            starts = round_starts(turn["role"] for turn in turns)
            rounds += [(name, starts[number]) for number in evidence[name]]
        return cls(
            question_id=instance.question_id,
            real_id=instance.real_id or instance.question_id,
            question=instance.question,
            question_date=instance.question_date,
            question_type=instance.question_type or "untyped",
            answer=instance.answer,
            abstention=instance.abstention,
            history_sessions=len(instance.sessions),
            evidence=evidence,
            rounds=tuple(dict.fromkeys(rounds)),
        )


def round_starts(roles: Iterable[str]) -> list[int]:
    """For each turn, the first turn of its round. A round is a user turn and the replies to it."""
    starts: list[int] = []
    for number, role in enumerate(roles):
        starts.append(number if role == "user" or not starts else starts[-1])
    return starts


def read_gold(dataset: Path, key: Path | None = None) -> list[Gold]:
    golds = [Gold.of(instance) for instance in read_instances(dataset, key=read_key(dataset, key))]
    require_answers(golds, dataset)
    return golds


def require_answers(golds: Sequence[Gold], source: Path) -> None:
    if without := next((gold for gold in golds if gold.answer is None), None):
        raise BadInput(
            f"{source} has no answer for {without.question_id!r}. If the dataset is blind, name it with "
            "--dataset and its key with --key, or put FILE.key.json beside it."
        )


def file_hash(path: Path) -> str:
    """The SHA-256 that a built history's manifest records."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
