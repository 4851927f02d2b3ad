"""Compare a workspace with an order, and hand out the jobs that close the gap.

All that a run knows comes from the store, so a new planner takes up where a killed one stopped. What is
saved does not depend on the order in which jobs finish.
"""

from collections import Counter
from dataclasses import dataclass

from longmemgen.corpus.ontology import Ontology
from longmemgen.corpus.ready import cases
from longmemgen.corpus.records import STAND_IN_FOR
from longmemgen.corpus.store import Store
from longmemgen.corpus.workspace import Workspace
from longmemgen.generate.context import STAGES, Context, Order, StageProgress
from longmemgen.generate.evidence_plan import EvidencePlan
from longmemgen.generate.filler_plan import FillerPlan, StandInPlan
from longmemgen.generate.jobs import BackgroundJob, EvidenceJob, Job, Outcome, QuestionJob, StandInJob
from longmemgen.generate.question_plan import QuestionPlan
from longmemgen.generate.settings import GenerationSettings
from longmemgen.llm.prompts import Prompts

__all__ = ["STAGES", "Job", "Order", "Outcome", "Planner", "StageProgress", "Summary"]

_GENERATION_PROMPTS = ("background", "questions/", "chat/")


@dataclass(frozen=True)
class Summary:
    ready: int
    wanted: int
    fillers: int
    questions_waiting: int  # for a reviewer, in kinds that are short of their quota
    sessions_waiting: int
    problems: tuple[str, ...]  # why the order cannot be filled


class Planner:
    def __init__(self, workspace: Workspace, store: Store, prompts: Prompts, order: Order) -> None:
        settings = workspace.settings("generation", GenerationSettings)
        self.store, self.prompts = store, prompts
        self.desk = self.context = context = Context(
            store, Ontology.load(workspace.root), prompts, settings, order
        )
        self.evidence = EvidencePlan(context)
        with store.transaction():
            self.questions = QuestionPlan(context, self.evidence.add)
        self.filler = FillerPlan(context)
        self.stand_ins = {source: StandInPlan(context, source) for source in STAND_IN_FOR}
        self._running = 0
        self._noted = False

    def take(self) -> Job | None:
        """The next job, or None if none can start until another finishes."""
        starts = [self.evidence.start_next, self.questions.start_next, self.filler.start_next]
        starts += [plan.start_next for plan in self.stand_ins.values()]
        while not self.context.ready:
            if not any(start() for start in starts) and not self._replace_stuck():
                return None
        if not self._noted:
            self._note_settings()
        self._running += 1
        return self.context.ready.popleft()

    def finish(self, job: Job, outcome: Outcome) -> None:
        self._running -= 1
        if isinstance(job, BackgroundJob):
            self.context.finish_background(job, outcome)
        elif isinstance(job, QuestionJob):
            self.questions.finish(job.name, outcome, job.recipe)
        elif isinstance(job, EvidenceJob):
            self.evidence.finish(job, outcome)
        elif isinstance(job, StandInJob):
            self.stand_ins[job.source].finish(outcome, job.recipe)
        else:
            self.filler.finish(outcome, job.recipe)

    def progress(self) -> dict[str, StageProgress]:
        return self.context.progress

    def summary(self) -> Summary:
        ready: Counter[str] = Counter()
        questions: Counter[str] = Counter()
        sessions: Counter[str] = Counter()
        for case in cases(self.context.store):
            question = case.question.record
            if question.origin != "generated":
                continue
            ready[question.kind] += case.ready
            questions[question.kind] += case.question.state in ("pending", "disputed")
            if case.question.state == "accepted":
                sessions[question.kind] += sum(
                    item.state in ("pending", "disputed") for item in case.evidence
                )
        quotas, advice = (
            self.questions.quotas,
            "See why with `longmemgen status`, then change the model or prompts",
        )
        short = [kind for kind, quota in quotas.items() if ready[kind] < quota]
        problems = [
            f"Only {ready[kind]} of {quotas[kind]} {kind} questions are ready, and "
            f"{self.questions.failures[kind]} drafts failed their checks. {advice}."
            for kind in short
            if not questions[kind] and not sessions[kind]
        ]
        problems += [
            f"Only {plan.have} of {plan.wanted} {plan.source} sessions passed their checks. {advice}."
            for plan in (self.filler, *self.stand_ins.values())
            if plan.have < plan.wanted
        ]
        return Summary(
            ready=ready.total(),
            wanted=self.context.order.questions,
            fillers=self.filler.have,
            questions_waiting=sum(questions[kind] for kind in short),
            sessions_waiting=sum(sessions[kind] for kind in short),
            problems=tuple(problems),
        )

    def _replace_stuck(self) -> bool:
        """Wait for a moment when nothing runs: every run reaches the same one, killed on the way or not."""
        stuck = {key: kind for key, kind in self.evidence.stuck.items() if key not in self.questions.aside}
        if self._running or not stuck:
            return False
        self.questions.set_aside(stuck)
        return True

    def _note_settings(self) -> None:
        context, self._noted = self.context, True
        if context.order.questions:
            context.store.set_meta("quotas", self.questions.quotas)
        used = {
            name: value
            for name, value in self.prompts.hashes().items()
            if name.startswith(_GENERATION_PROMPTS)
        }
        noted = {"seed": context.order.seed, "settings": context.settings.model_dump(), "prompts": used}
        context.store.set_meta("generation", context.store.meta("generation", {}) | noted)
