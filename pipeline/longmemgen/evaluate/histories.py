"""A dataset as memory systems may see it: sessions in time order, without ids or labels."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.hashing import digest
from longmemgen.evaluate.protocol import Turn
from longmemgen.formats.longmemeval import Instance

DatedSessions = tuple[tuple[datetime, tuple[Turn, ...]], ...]


@dataclass(frozen=True)
class PosedQuestion:
    question_id: str
    question: str
    asked: datetime
    history: DatedSessions
    session_ids: tuple[str, ...]  # the dataset's, in the order of `history`


def case_of(instance: Instance, *, evidence_only: bool = False) -> PosedQuestion:
    if evidence_only and instance.answer_session_ids is None:
        raise BadInput(f"{instance.place} does not name its evidence, which the oracle needs. Give --key.")
    times = instance.session_times()
    kept = instance.evidence_positions() if evidence_only else range(len(times))
    order = sorted(kept, key=times.__getitem__)
    history = tuple(
        (times[at], tuple([Turn(turn["role"], turn["content"]) for turn in instance.sessions[at]]))
        for at in order
    )
    ids = tuple(instance.session_ids[at] for at in order)
    return PosedQuestion(instance.question_id, instance.question, instance.asked_at(), history, ids)


def identical_together(read: Callable[[], Iterator[PosedQuestion]]) -> Iterator[PosedQuestion]:
    """Put questions with the same history next to each other. Reading twice holds one history at a time."""
    firsts: dict[str, str] = {}
    followers: dict[str, list[PosedQuestion]] = defaultdict(list)
    for case in read():
        content = [(date, [tuple(turn) for turn in turns]) for date, turns in case.history]
        first = firsts.setdefault(digest(content, length=32), case.question_id)
        if first != case.question_id:
            followers[first].append(replace(case, history=()))
    leaders = set(firsts.values())
    for case in read():
        if case.question_id in leaders:
            yield case
            yield from (replace(other, history=case.history) for other in followers[case.question_id])
