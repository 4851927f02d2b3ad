"""Which sessions a history holds, and when. This needs no workspace, so remote workers can do it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import islice

from longmemgen.history.sampler import FillerNeeds, FillerTable, filler
from longmemgen.history.seeded import draws
from longmemgen.history.timeline import Timeline


@dataclass(frozen=True)
class HistorySpec:
    """One question's part of the work."""

    question_id: str
    anchors: tuple[date | None, ...]
    asked: date | None
    needs: FillerNeeds
    evidence_tokens: int


@dataclass(frozen=True)
class HistoryLayout:
    sessions: list[int]  # oldest first: filler by its number in the pool, the nth evidence session as ~n
    times: list[int]
    asked: int
    tokens: int


@dataclass(frozen=True)
class Arranger:
    table: FillerTable
    tokens: Sequence[int]  # by session; empty when they are not counted
    seed: int
    mix: tuple[int, ...]  # a percentage for each of the table's shares
    session_count: int | None
    token_budget: int | None

    def __call__(self, specs: Sequence[HistorySpec]) -> list[HistoryLayout]:
        return [self.lay_out(spec) for spec in specs]

    def filler(self, spec: HistorySpec) -> Iterator[int]:
        return filler(self.table, spec.needs, self.mix, draws("filler", self.seed, spec.question_id))

    def lay_out(self, spec: HistorySpec) -> HistoryLayout:
        chosen = self._choose(spec)
        timeline = Timeline(spec.anchors, spec.asked, draws("times", self.seed, spec.question_id))
        at_time = {time: ~number for number, time in enumerate(timeline.evidence)}
        at_time |= {timeline.place(): session for session in chosen}
        times = sorted(at_time)
        tokens = spec.evidence_tokens + sum(self.tokens[each] for each in chosen) if self.tokens else 0
        return HistoryLayout([at_time[time] for time in times], times, timeline.question, tokens)

    def _choose(self, spec: HistorySpec) -> list[int]:
        if self.session_count is not None:
            return list(islice(self.filler(spec), self.session_count - len(spec.anchors)))
        if self.token_budget is None:
            return []
        chosen, room = [], self.token_budget - spec.evidence_tokens
        for session in self.filler(spec):
            # Skipping to a session that fits would break the nesting: a larger budget might skip that one.
            if (room := room - self.tokens[session]) < 0:
                break
            chosen.append(session)
        return chosen
