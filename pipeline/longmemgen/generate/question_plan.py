"""Which questions to draft next, until every kind has its quota."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from heapq import heappop, heappush
from math import ceil
from random import Random

from longmemgen.corpus.hashing import seed_from
from longmemgen.corpus.ready import case_of
from longmemgen.corpus.records import ABSTENTION, KINDS, Background, Question, Rejected
from longmemgen.generate.blueprints import Blueprint, draw_blueprint
from longmemgen.generate.context import Context, no_background
from longmemgen.generate.duplicates import SeenQuestions
from longmemgen.generate.jobs import Drafted, Outcome, QuestionJob
from longmemgen.generate.questions import ABSTENTION_PROMPT

_SET_ASIDE = "set_aside"


@dataclass(frozen=True, order=True)
class Slot:
    position: int
    kind: str = field(compare=False)
    id: str = field(compare=False)


class QuestionPlan:
    """Drafts finish in any order but are saved in the schedule's, so timing never picks the duplicate."""

    def __init__(self, context: Context, on_accepted: Callable[[Question], None]) -> None:
        self._context, self._on_accepted = context, on_accepted
        self.quotas = context.schedule.quotas(context.order.questions)
        self.failures: Counter[str] = Counter()
        self.unstarted: list[Slot] = []
        self._unsaved: list[Slot] = []
        self._results: dict[str, tuple[Drafted | Rejected, str]] = {}
        self._seen = SeenQuestions()
        self._taken: set[str] = set()
        self._serials: Counter[str] = Counter()
        self._accepted: Counter[str] = Counter()
        self._open: Counter[str] = Counter()  # being drafted, or waiting for a reviewer
        self.aside: set[str] = set()
        self._take_stock()
        for kind in KINDS:
            self._top_up(kind)

    def blueprint(self, slot: Slot) -> Blueprint:
        return draw_blueprint(slot.kind, self._context.settings.max_facts, Random(seed_from(slot.id)))

    def start_next(self) -> bool:
        if not self.unstarted:
            return False
        context, slot = self._context, heappop(self.unstarted)
        blueprint = self.blueprint(slot)
        attribute, background_id = context.schedule.attribute_at(slot.position)
        prompts = (blueprint.prompt, ABSTENTION_PROMPT) if blueprint.abstention else (blueprint.prompt,)

        def start(background: Background | None) -> None:
            recipe = context.recipe(prompts, background_id)
            if background:
                context.ready.append(
                    QuestionJob(slot.id, recipe, context.settings, blueprint, attribute, background)
                )
            else:
                self.finish(slot.id, [no_background(slot.id, "questions")], recipe)

        context.with_background(attribute, background_id, start)
        return True

    def finish(self, question_id: str, outcome: Outcome, recipe: str) -> None:
        self._results[question_id] = (outcome[0], recipe)
        while self._unsaved and self._unsaved[0].id in self._results:
            slot = heappop(self._unsaved)
            self._save(slot, *self._results.pop(slot.id))

    def set_aside(self, stuck: dict[str, str]) -> None:
        """Drafted replacements for accepted questions, given as id and kind, whose evidence keeps failing."""
        self.aside.update(stuck)
        self._context.store.set_meta(_SET_ASIDE, sorted(self.aside))
        self._accepted.subtract(stuck.values())
        self.failures.update(stuck.values())
        for kind in KINDS:
            self._top_up(kind)

    def _take_stock(self) -> None:
        context = self._context
        aside = set(context.store.meta(_SET_ASIDE, []))
        for item in list(context.store.questions()):
            question = item.record
            if question.origin != "generated" or not context.stands(item):
                continue
            self._taken.add(question.id)
            self._seen.add(question)
            if context.order.review == "auto":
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
        spare = context.settings.oversample if context.order.review == "human" else 1
        wanted = ceil((self.quotas[kind] - self._accepted[kind]) * spare)
        while self._open[kind] < wanted and self.failures[kind] < context.failure_limit(
            ceil(self.quotas[kind] * spare)
        ):
            serial = self._serials[kind]
            self._serials[kind] += 1
            question_id = context.schedule.stem(kind, serial) + ("_abs" if kind == ABSTENTION else "")
            if context.failed(question_id):
                self.failures[kind] += 1
            elif question_id not in self._taken:
                slot = Slot(context.schedule.position(kind, serial), kind, question_id)
                heappush(self.unstarted, slot)
                heappush(self._unsaved, slot)
                self._open[kind] += 1
                context.progress["questions"].total += 1

    def _save(self, slot: Slot, result: Drafted | Rejected, recipe: str) -> None:
        context = self._context
        question = result.record if isinstance(result, Drafted) else None
        if isinstance(question, Question) and (twin := self._seen.check(question)):
            draft = question.model_dump_json(exclude_defaults=True)
            result = Rejected(id=slot.id, stage="questions", flags=(twin,), draft=draft)
        with context.store.transaction():
            context.store.remove(slot.id)  # an earlier draft, from a prompt that has since changed
            context.save("questions", result, recipe, accept=context.order.review == "auto")
        if isinstance(result, Rejected) or not isinstance(question, Question):
            self._open[slot.kind] -= 1
            self.failures[slot.kind] += 1
            self._top_up(slot.kind)
            return
        self._seen.add(question)
        if context.order.review == "auto":
            self._open[slot.kind] -= 1
            self._accepted[slot.kind] += 1
            self._on_accepted(question)
