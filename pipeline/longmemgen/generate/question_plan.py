"""Which questions to draft next, until every kind has its quota."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from heapq import heappop, heappush
from math import ceil

from longmemgen.corpus import ids
from longmemgen.corpus.ontology import Attribute
from longmemgen.corpus.ready import case_of
from longmemgen.corpus.records import ABSTENTION, KINDS, Background, Question, Rejected
from longmemgen.generate.blueprints import Blueprint, plan_alone
from longmemgen.generate.context import Context, no_background
from longmemgen.generate.duplicates import SeenQuestions
from longmemgen.generate.jobs import Drafted, Outcome
from longmemgen.generate.questions import PROMPT, TableJob

_SET_ASIDE = "set_aside"
_FEWEST_TOPICS = 12


@dataclass(frozen=True, order=True)
class Slot:
    position: int
    kind: str = field(compare=False)
    serial: int = field(compare=False)
    id: str = field(compare=False)


class QuestionPlan:
    """Drafts finish in any order but are saved in the schedule's, so timing never picks the duplicate."""

    def __init__(self, context: Context, wanted: int, on_accepted: Callable[[Question], None]) -> None:
        self._context, self._on_accepted = context, on_accepted
        self.quotas = context.schedule.quotas(wanted)
        self.failures: Counter[str] = Counter()
        self.unstarted: list[Slot] = []
        self.aside: set[str] = set()
        self._spare = 1 if context.auto else context.settings.oversample
        self._topics = max(ceil(wanted * self._spare), _FEWEST_TOPICS)
        self._unsaved: list[Slot] = []
        self._results: dict[str, tuple[Drafted | Rejected, str]] = {}
        self._seen = SeenQuestions()
        self._taken: set[str] = set()
        self._started: set[str] = set()
        self._serials: Counter[str] = Counter()
        self._accepted: Counter[str] = Counter()
        self._open: Counter[str] = Counter()  # being drafted, or waiting for a reviewer
        self._drafting: Counter[str] = Counter()
        self._passed: Counter[str] = Counter()
        self._refused: Counter[str] = Counter()
        self._take_stock()
        for kind in KINDS:
            self._top_up(kind)

    def blueprint(self, slot: Slot) -> Blueprint:
        context = self._context
        wanted = context.schedule.wanted(ids.question_stem(slot.id), slot.kind, slot.serial)
        return plan_alone(wanted, context.schedule, context.settings)

    def topic(self, slot: Slot) -> tuple[Attribute, str]:
        """Replacements go round the order's backgrounds again, so that drafting ahead writes no new one."""
        return self._context.schedule.attribute_at(slot.position % self._topics)

    def start_next(self) -> bool:
        if not self.unstarted:
            return False
        self._start(heappop(self.unstarted))
        return True

    def start_ahead(self) -> bool:
        """With room to spare, draft the replacements that the yield so far foretells.

        They are saved only if they turn out to be needed, so the corpus is the same without them.
        """
        context = self._context
        for kind in KINDS:
            odds = self._refused[kind] / (self._passed[kind] + 1)
            room = context.failure_limit(self.quotas[kind]) - self.failures[kind]
            for serial in range(
                self._serials[kind], self._serials[kind] + min(int(self._drafting[kind] * odds), room)
            ):
                slot = self._slot(kind, serial)
                known = slot.id in self._started or slot.id in self._taken or context.failed(slot.id)
                if not known and context.has_background(self.topic(slot)[1]):
                    self._start(slot)
                    return True
        return False

    def set_aside(self, stuck: dict[str, str]) -> None:
        """Draft replacements for accepted questions, given as id and kind, whose evidence keeps failing."""
        self.aside.update(stuck)
        self._context.store.set_meta(_SET_ASIDE, sorted(self.aside))
        self._accepted.subtract(stuck.values())
        self.failures.update(stuck.values())
        for kind in KINDS:
            self._top_up(kind)

    def _slot(self, kind: str, serial: int) -> Slot:
        schedule = self._context.schedule
        name = ids.question_id(schedule.stem(kind, serial), abstention=kind == ABSTENTION)
        return Slot(schedule.position(kind, serial), kind, serial, name)

    def _start(self, slot: Slot) -> None:
        context, (attribute, background_id) = self._context, self.topic(slot)

        def start(background: Background | None) -> None:
            recipe = context.recipe((PROMPT,), background_id)
            if background:
                job = TableJob(slot.id, recipe, context.settings, self.blueprint(slot), attribute, background)
                context.start(job, partial(self._finish, slot, recipe))
            else:
                self._finish(slot, recipe, [no_background(slot.id, "questions")])

        if slot.id in self._started:
            self._save_due()
        else:
            self._started.add(slot.id)
            context.with_background(attribute, background_id, start)

    def _finish(self, slot: Slot, recipe: str, outcome: Outcome) -> None:
        self._results[slot.id] = (outcome[0], recipe)
        (self._passed if isinstance(outcome[0], Drafted) else self._refused)[slot.kind] += 1
        self._save_due()

    def _save_due(self) -> None:
        while self._unsaved and self._unsaved[0].id in self._results:
            slot = heappop(self._unsaved)
            self._save(slot, *self._results.pop(slot.id))

    def _take_stock(self) -> None:
        context = self._context
        aside = set(context.store.meta(_SET_ASIDE, []))
        for item in list(context.store.questions()):
            question = item.record
            if question.origin != "generated" or question.life or not context.stands(item):
                continue
            self._taken.add(question.id)
            self._seen.add(question)
            if context.auto:
                item = context.accept_if_clean(item)
            if item.state == "accepted":
                self._on_accepted(question)
                if question.id in aside and not case_of(context.store, item).ready:
                    self.aside.add(question.id)
                    self.failures[question.kind] += 1
                else:
                    self._accepted[question.kind] += 1
            elif item.state in ("pending", "disputed"):
                self._open[question.kind] += 1

    def _top_up(self, kind: str) -> None:
        context = self._context
        wanted = ceil((self.quotas[kind] - self._accepted[kind]) * self._spare)
        limit = context.failure_limit(ceil(self.quotas[kind] * self._spare))
        while self._open[kind] < wanted and self.failures[kind] < limit:
            slot = self._slot(kind, self._serials[kind])
            self._serials[kind] += 1
            if context.failed(slot.id):
                self.failures[kind] += 1
                self._refused[kind] += 1
            elif slot.id not in self._taken:
                heappush(self.unstarted, slot)
                heappush(self._unsaved, slot)
                self._open[kind] += 1
                self._drafting[kind] += 1
                context.progress["questions"].total += 1

    def _save(self, slot: Slot, result: Drafted | Rejected, recipe: str) -> None:
        context = self._context
        self._drafting[slot.kind] -= 1
        question = result.record if isinstance(result, Drafted) else None
        if isinstance(question, Question) and (twin := self._seen.check(question)):
            draft = question.model_dump_json(exclude_defaults=True)
            result = Rejected(id=slot.id, stage="questions", flags=(twin,), draft=draft)
        with context.store.transaction():
            context.store.remove(slot.id)  # an earlier draft, from a prompt that has since changed
            context.save("questions", result, recipe, accept=context.auto)
        if isinstance(result, Rejected) or not isinstance(question, Question):
            self._open[slot.kind] -= 1
            self.failures[slot.kind] += 1
            self._top_up(slot.kind)
            return
        self._seen.add(question)
        if context.auto:
            self._open[slot.kind] -= 1
            self._accepted[slot.kind] += 1
            self._on_accepted(question)
