"""Compare a workspace with an order, and hand out the jobs that close the gap.

All that a run knows comes from the store, so a new planner takes up where a killed one stopped. What is
saved does not depend on the order in which jobs finish.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import count, islice

from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.ontology import Ontology
from longmemgen.corpus.ready import cases
from longmemgen.corpus.records import STAND_IN_FOR
from longmemgen.corpus.store import Store
from longmemgen.corpus.workspace import Workspace
from longmemgen.generate.context import STAGES, Context, Order, StageProgress
from longmemgen.generate.evidence_plan import EvidencePlan
from longmemgen.generate.filler_plan import FillerPlan, StandInPlan
from longmemgen.generate.jobs import Job, Outcome
from longmemgen.generate.life_plan import MOST_QUESTIONS, LifePlan
from longmemgen.generate.question_plan import QuestionPlan
from longmemgen.generate.settings import GenerationSettings
from longmemgen.llm.prompts import Prompts

__all__ = ["STAGES", "Job", "Order", "Outcome", "Planner", "StageProgress", "Summary"]

_GENERATION_PROMPTS = ("background", "facts/", "sessions/", "lives/", "verify/")
_ADVICE = "See why with `longmemgen status`, then change the model or prompts"


@dataclass(frozen=True)
class Summary:
    ready: int
    wanted: int
    fillers: int
    questions_waiting: int  # for a reviewer, in kinds that are short of their quota
    sessions_waiting: int
    problems: tuple[str, ...]  # why the order cannot be filled


class Planner:
    def __init__(
        self, workspace: Workspace, store: Store, prompts: Prompts, order: Order, *, batch: bool = False
    ) -> None:
        """With `batch` a call takes a round trip, so by default a session is written in one."""
        settings = workspace.settings("generation", GenerationSettings)
        if settings.sessions == "auto":
            settings = settings.model_copy(update={"sessions": "whole" if batch else "turns"})
        if order.lives and order.questions > order.lives * MOST_QUESTIONS:
            raise BadInput(
                f"A life holds at most {MOST_QUESTIONS} questions. Raise --lives, or lower --questions."
            )
        if order.partner == "friend" and not order.lives:
            raise BadInput("A friend is someone in a person's life. Add --lives 1, or drop --partner.")
        self.store, self.prompts = store, prompts
        self.context = context = Context(store, Ontology.load(workspace.root), prompts, settings, order)
        self.evidence = EvidencePlan(context)
        with store.transaction():
            self.questions = QuestionPlan(context, 0 if order.lives else order.questions, self.evidence.add)
        self.filler = FillerPlan(context, 0 if order.lives else order.fillers)
        self.stand_ins = {source: StandInPlan(context, source) for source in STAND_IN_FOR}
        self.lives = [
            LifePlan(
                context,
                name,
                *(
                    (total + order.lives - 1 - place) // order.lives
                    for total in (order.questions, order.fillers)
                ),
            )
            for place, name in enumerate(self._life_names())
        ]
        self._first_decision = store.last_decision()
        self._noted = False

    def _life_names(self) -> list[str]:
        """The workspace's lives come first, whichever secret they were made under."""
        context, wanted = self.context, self.context.order.lives
        have = [item.record.id for item in self.store.lives()]
        names = (context.schedule.stem("life", serial) for serial in count())
        own = list(islice((name for name in names if not context.failed(name) or name in have), wanted))
        return [*(name for name in have if name not in own), *own][:wanted] if set(have) - set(own) else own

    def take(self) -> Job | None:
        """The next job, or None if none can start until another finishes."""
        starts = [
            self.evidence.start_next,
            self.questions.start_next,
            *(life.start_next for life in self.lives),
        ]
        starts += [self.filler.start_next, *(plan.start_next for plan in self.stand_ins.values())]
        starts += [self.questions.start_ahead, self._replace_stuck]
        while not self.context.ready:
            if not any(start() for start in starts):
                return None
        if not self._noted:
            self._note_settings()
        return self.context.ready.popleft()

    def finish(self, job: Job, outcome: Outcome) -> None:
        self.context.then.pop(id(job))(outcome)

    def progress(self) -> dict[str, StageProgress]:
        return self.context.progress

    def summary(self) -> Summary:
        quotas = {(life.name, kind): quota for life in self.lives for kind, quota in life.quotas.items()}
        quotas |= {("", kind): quota for kind, quota in self.questions.quotas.items() if not self.lives}
        ready, questions = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        sessions: dict[tuple[str, str], set[str]] = {place: set() for place in quotas}
        for case in cases(self.store):
            question = case.question.record
            if (
                question.origin != "generated"
                or (place := (question.life or "", question.kind)) not in quotas
            ):
                continue
            ready[place] += case.ready
            questions[place] += case.question.state in ("pending", "disputed")
            if case.question.state == "accepted":
                sessions[place] |= {
                    item.record.id for item in case.evidence if item.state in ("pending", "disputed")
                }
        short = [place for place, quota in quotas.items() if ready[place] < quota]
        held_up = {
            life
            for life, _ in short
            if life and any(questions[place] for place in quotas if place[0] == life)
        }
        waiting = [place for place in quotas if place in short or place[0] in held_up]
        edited = self.store.last_decision() > self._first_decision
        advice = "Reviewers were at work meanwhile, so run it again" if edited else _ADVICE
        problems = [
            f"Only {ready[life, kind]} of {quotas[life, kind]} {kind} questions are ready"
            + (
                f" in the life {life}"
                if life
                else f", and {self.questions.failures[kind]} drafts failed their checks"
            )
            + f". {advice}."
            for life, kind in short
            if not questions[life, kind] and not sessions[life, kind] and life not in held_up
        ]
        filler = [(plan.have, plan.wanted, plan.source) for plan in (self.filler, *self.stand_ins.values())]
        filler += [(life.filler_written(), life.fillers, f"{life.name}'s other") for life in self.lives]
        problems += [
            f"Only {have} of {wanted} {what} sessions passed their checks. {_ADVICE}."
            for have, wanted, what in filler
            if have < wanted
        ]
        return Summary(
            ready=ready.total(),
            wanted=self.context.order.questions,
            fillers=sum(life.filler_written() for life in self.lives) if self.lives else self.filler.have,
            questions_waiting=sum(questions[place] for place in waiting),
            sessions_waiting=len(set().union(*(sessions[place] for place in short))),
            problems=tuple(problems),
        )

    def _replace_stuck(self) -> bool:
        """Wait for a moment when nothing runs: every run reaches the same one, killed on the way or not."""
        stuck = {key: kind for key, kind in self.evidence.stuck.items() if key not in self.questions.aside}
        if self.context.then or not stuck:
            return False
        self.questions.set_aside(stuck)
        return True

    def _note_settings(self) -> None:
        context, self._noted = self.context, True
        if context.order.questions:
            quotas = [self.questions.quotas, *(life.quotas for life in self.lives)]
            self.store.set_meta("quotas", {kind: sum(each[kind] for each in quotas) for kind in quotas[0]})
        used = {
            name: value
            for name, value in self.prompts.hashes().items()
            if name.startswith(_GENERATION_PROMPTS)
        }
        noted = {"settings": context.settings.model_dump(mode="json"), "prompts": used}
        self.store.set_meta("generation", self.store.meta("generation", {}) | noted)
