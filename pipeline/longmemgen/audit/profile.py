"""The sizes, mix and dates that a report plots. No session's text is kept."""

from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from longmemgen.corpus.ids import source_of
from longmemgen.corpus.records import ABSTENTION
from longmemgen.formats.longmemeval import Instance

EVIDENCE = "evidence"


class PlottedHistory(NamedTuple):
    question_id: str
    question: str
    asked: datetime
    times: list[datetime]
    sources: list[str]


@dataclass
class DatasetProfile:
    """`wanted` names the question whose timeline to keep; by default, the first with the most evidence."""

    wanted: str | None = None
    sources: tuple[str, ...] = ()  # of filler, beside the built-in ones
    timeline: PlottedHistory | None = None
    kinds: Counter[str] = field(default_factory=Counter)
    sessions: list[int] = field(default_factory=list)  # in each history
    characters: list[int] = field(default_factory=list)  # in each history
    session_lengths: defaultdict[str, "array[int]"] = field(  # in characters, by source
        default_factory=lambda: defaultdict(lambda: array("q"))
    )

    def add(self, instance: Instance, *, dated: bool) -> None:
        self.kinds[ABSTENTION if instance.abstention else instance.question_type or "not given"] += 1
        evidence, opaque = set(instance.answer_session_ids or ()), instance.blind or instance.real_id
        sources = [
            EVIDENCE if name in evidence else "unknown" if opaque else source_of(name, self.sources)
            for name in instance.session_ids
        ]
        lengths = [sum([len(turn["content"]) for turn in turns]) for turns in instance.sessions]
        self.sessions.append(len(lengths))
        self.characters.append(sum(lengths))
        for source, length in zip(sources, lengths, strict=False):
            self.session_lengths[source].append(length)
        if dated and sources and self._prefers(instance.question_id, sources):
            asked, times = instance.asked_at(), instance.session_times()
            self.timeline = PlottedHistory(instance.question_id, instance.question, asked, times, sources)

    def _prefers(self, question_id: str, sources: list[str]) -> bool:
        if self.wanted is not None:
            return question_id == self.wanted
        return self.timeline is None or sources.count(EVIDENCE) > self.timeline.sources.count(EVIDENCE)
