"""Give each history to a memory system, and keep what it recalls for each question."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

from pydantic import AliasPath, BaseModel, Field

from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.hashing import digest
from longmemgen.evaluate.budget import SourceSession, TokenBudget, deliver
from longmemgen.evaluate.gold import Gold, file_hash
from longmemgen.evaluate.histories import DatedSessions, PosedQuestion, case_of, identical_together
from longmemgen.evaluate.journal import open_journal
from longmemgen.evaluate.options import CONTEXT_BUDGET, DEFAULT_BUDGET
from longmemgen.evaluate.protocol import Question, Session
from longmemgen.evaluate.records import Recalled, RunLine, Setup
from longmemgen.evaluate.runs import RunFile, RunFolder
from longmemgen.evaluate.scoring.expense import expense
from longmemgen.evaluate.scoring.recall import recall_figures
from longmemgen.evaluate.systems.choice import SystemChoice, open_system
from longmemgen.evaluate.systems.plugins import SystemCaller, SystemFailed
from longmemgen.formats.longmemeval import find_sidecar, read_instances, read_key
from longmemgen.formats.sidecars import read_sidecar
from longmemgen.llm.tokens import DEFAULT_TOKENIZER


@dataclass(frozen=True)
class Retrieval:
    dataset: Path
    run: RunFolder
    system: SystemChoice
    budget: int | None = None
    tokenizer: str | None = None
    key: Path | None = None
    limit: int | None = None

    def __post_init__(self) -> None:
        for name, value in (("budget", self.budget), ("limit", self.limit)):
            if value is not None and value < 1:
                raise BadInput(f"The {name} is {value}. Give 1 or more, or leave it out.")


def retrieve(job: Retrieval, progress: Callable[[], None] = lambda: None) -> dict[str, Any]:
    """Recall for every question that the run lacks, and give the whole run's figures."""
    if job.run.folder.is_file():
        raise BadInput(f"{job.run.folder} is a file, and a run is a folder. Choose another --out.")
    setup: Setup = {"dataset": file_hash(job.dataset), **job.system.setup()}
    tokens = job.budget or (CONTEXT_BUDGET if job.system.name in ("full", "oracle") else DEFAULT_BUDGET)
    tokenizer = job.tokenizer or DEFAULT_TOKENIZER
    budget = TokenBudget(tokens, tokenizer)
    setup |= {"budget": tokens, "tokenizer": tokenizer}
    golds: dict[str, Gold] = {}
    lines: list[RunLine] = []

    def keep(line: Recalled) -> bool:
        lines.append(line.model_copy(update={"items": ()}))
        return True

    with (
        asyncio.Runner() as runner,
        open_system(job.system, runner, job.run.calls) as (system, note_taker),
        open_journal(job.run.recalled, Recalled, setup, keep) as journal,
    ):
        recaller = _Recaller(SystemCaller(system, runner), budget)
        for case in _cases(job, journal.done, golds):
            line = recaller.recall(case, setup)
            if note_taker:
                line = line.model_copy(update={"spent": {"memory": note_taker.meter.take()}})
            journal.write(line)
            keep(line)
            progress()
        build = _build_of(job.dataset)
        dataset = str(job.dataset.resolve())
        job.run.write(RunFile(dataset=dataset, setup=setup, build=build, questions=tuple(golds.values())))
    traces = {line.question_id: line.trace for line in lines if line.trace}
    return {
        "questions": len(golds),
        "resumed": len(journal.done),
        "ingestions": recaller.ingestions,
        "failed": {line.question_id: line.error for line in lines if line.error},
        "truncated": sum(trace.truncated for trace in traces.values()),
        "unusable_notes": note_taker.unusable if note_taker else 0,
        **recall_figures(list(golds.values()), traces),
        **expense(lines),
        "setup": setup,
    }


def _cases(job: Retrieval, done: set[str], golds: dict[str, Gold]) -> Iterator[PosedQuestion]:
    """The questions still to do. Fills `golds` with all those of the run."""
    key = read_key(job.dataset, job.key)

    def read() -> Iterator[PosedQuestion]:
        ahead = set(done)
        for number, instance in enumerate(read_instances(job.dataset, key=key), 1):
            wanted = job.limit is None or number <= job.limit
            if wanted or instance.question_id in done:
                golds[instance.question_id] = Gold.of(instance)
            if wanted and instance.question_id not in done:
                yield case_of(instance, evidence_only=job.system.name == "oracle")
            ahead.discard(instance.question_id)
            if job.limit is not None and number >= job.limit and not ahead:
                return

    # The baselines keep their work by text, so a second reading would cost them more than it saves.
    return read() if job.system.built_in else identical_together(read)


class _Recaller:
    """Ingests a history only if it differs from the one before."""

    def __init__(self, driver: SystemCaller, budget: TokenBudget) -> None:
        self._driver, self._budget = driver, budget
        self._history: DatedSessions | None = None
        self._sessions: list[Session] = []
        self._broken: str | None = None
        self.ingestions = 0

    def recall(self, case: PosedQuestion, setup: Setup) -> Recalled:
        seconds = self._ingest(case) if case.history != self._history else None
        if self._broken:
            return Recalled(question_id=case.question_id, setup=setup, error=self._broken)
        sources: dict[str, SourceSession] = {
            session.id: (place, name, session)
            for place, (name, session) in enumerate(zip(case.session_ids, self._sessions, strict=True))
        }
        memories = self._driver.recall(Question(case.question, case.asked, self._budget.tokens))
        try:
            items, trace = deliver(memories, sources, self._budget)
        except SystemFailed as error:
            return Recalled(question_id=case.question_id, setup=setup, error=str(error))
        trace = trace.model_copy(update={"ingest_seconds": seconds})
        return Recalled(question_id=case.question_id, setup=setup, items=tuple(items), trace=trace)

    def _ingest(self, case: PosedQuestion) -> float:
        # No two histories share an id, so a memory that survives a reset is noticed.
        prefix = digest("history", case.question_id, length=12)
        self._sessions = [Session(f"{prefix}-{n}", *session) for n, session in enumerate(case.history)]
        self._history, self._broken = case.history, None
        self.ingestions += 1
        started = perf_counter()
        try:
            self._driver.ingest(self._sessions)
        except SystemFailed as error:
            self._broken = str(error)
        return perf_counter() - started


class _BuildSettings(BaseModel):
    seed: int | None = None
    filler: str | None = Field(None, validation_alias=AliasPath("corpus", "filler"))
    mix: object = Field(None, validation_alias=AliasPath("settings", "mix"))


def _build_of(dataset: Path) -> str | None:
    """Builds from one pool of filler, with one seed and mix, are nested."""
    if path := find_sidecar(dataset, "manifest"):
        manifest = read_sidecar(path, _BuildSettings)
        return digest(manifest.model_dump()) if manifest.filler else None
    return None
