"""What the planner's parts share: the order, the jobs that can start, backgrounds and recipes."""

import secrets
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal

from longmemgen.corpus.decisions import AUTOMATIC, Action, Decision
from longmemgen.corpus.hashing import digest
from longmemgen.corpus.ontology import Attribute, Ontology
from longmemgen.corpus.ready import Case
from longmemgen.corpus.records import Background, Flag, Rejected
from longmemgen.corpus.store import Item, Store
from longmemgen.corpus.store.contents import SECRET_KEY
from longmemgen.generate import backgrounds
from longmemgen.generate.backgrounds import BackgroundJob
from longmemgen.generate.jobs import Drafted, Job, Outcome
from longmemgen.generate.schedule import Schedule
from longmemgen.generate.settings import GenerationSettings
from longmemgen.llm.prompts import Prompts

STAGES = ("lives", "backgrounds", "questions", "evidence", "verify", "filler", "stand-ins")

Then = Callable[[Outcome], None]


@dataclass(frozen=True)
class Order:
    """How much the workspace should hold in the end. `stand_ins` is the number of each of the two kinds."""

    questions: int
    fillers: int
    stand_ins: int = 0
    review: Literal["human", "auto"] = "human"
    seed: int | None = None  # in place of the workspace's secret
    lives: int = 0  # among whom the questions and the fillers are shared
    partner: Literal["assistant", "friend"] = "assistant"


@dataclass
class StageProgress:
    """Counts for this run. `total` grows when a rejection needs a replacement."""

    done: int = 0
    total: int = 0
    kept: int = 0


class Context:
    def __init__(
        self, store: Store, ontology: Ontology, prompts: Prompts, settings: GenerationSettings, order: Order
    ) -> None:
        self.store, self.ontology, self.settings, self.order = store, ontology, settings, order
        self.auto = order.review == "auto"
        self.schedule = Schedule(ontology, settings.shares, self._secret())
        self.ready: deque[Job] = deque()
        self.then: dict[int, Then] = {}  # by the job's `id`, for those that are ready or running
        self.progress = {stage: StageProgress() for stage in STAGES}
        self._fingerprint = cache(prompts.fingerprint)
        self._waiting: dict[str, list[Callable[[Background | None], None]]] = defaultdict(list)
        # A reviewer's work is never redone, nor the question and background that it rests on.
        self._reviewed = {each.item_id for each in store.decisions() if each.reviewer.kind != "check"}
        for item in filter(None, map(store.find, list(self._reviewed))):
            self._reviewed.add(getattr(item.record, "question_id", None) or item.record.id)
        found = filter(None, map(store.find, self._reviewed))
        pinned = {getattr(item.record, "background_id", None) for item in found}
        self._versions = {
            item.record.id: item.hash
            for item in store.backgrounds()
            if item.record.id in pinned
            or item.recipe == self._background_recipe(item.record.attribute, item.recipe)
        }
        self.rejected: dict[str, tuple[str, str]] = {
            reject.id: (reject.stage, recipe) for reject, recipe in store.rejects()
        }

    def _secret(self) -> str:
        """Ids, numbers and days follow from it, so one workspace's run says nothing of another's."""
        given = None if self.order.seed is None else str(self.order.seed)
        if self.store.meta(SECRET_KEY) is None:
            self.store.set_meta(SECRET_KEY, given or secrets.token_hex(16))
        return given or str(self.store.meta(SECRET_KEY))

    def start(self, job: Job, then: Then) -> None:
        self.ready.append(job)
        self.then[id(job)] = then

    def recipe(self, prompts: tuple[str, ...], background_id: str | None = None) -> str:
        """Name and hash what an item is made from, so that a later run can tell whether that has changed."""
        version = background_id and self._versions.get(background_id, self._fingerprint(backgrounds.PROMPT))
        return (
            f"{','.join(prompts)};{background_id or ''};{digest(self._fingerprint(*prompts), version or '')}"
        )

    def unchanged(self, recipe: str) -> bool:
        if recipe.count(";") != 2:
            return True  # written by a reviewer, or brought from another workspace
        prompts, background_id, _ = recipe.split(";")
        try:
            return recipe == self.recipe(tuple(prompts.split(",")), background_id)
        except KeyError:
            return True  # an upgrade that retires a prompt does not undo what was paid for

    def stands(self, item: Item[Any]) -> bool:
        """Whether an item is to be kept as it is."""
        return self.reviewed(item.record.id) or self.unchanged(item.recipe)

    def reviewed(self, item_id: str) -> bool:
        return item_id in self._reviewed

    def failed(self, item_id: str) -> bool:
        """Whether the checks have already rejected what the same recipe would make again."""
        return item_id in self.rejected and self.unchanged(self.rejected[item_id][1])

    def failure_limit(self, wanted: int) -> int:
        return self.settings.failures_per_item * (wanted + 1)

    def save(self, stage: str, result: Drafted | Rejected, recipe: str, *, accept: bool = False) -> None:
        with self.store.transaction():
            if isinstance(result, Rejected):
                self.store.put_reject(result, recipe)
                self.rejected[result.id] = (stage, recipe)
            else:
                self.store.remove_reject(result.record.id)
                self.rejected.pop(result.record.id, None)
                self.store.put(result.record, result.flags, recipe)
                if accept:
                    self.accept_if_clean(self.store.get(result.record.id))
        self.progress[stage].done += 1
        self.progress[stage].kept += isinstance(result, Drafted) and not result.flags

    def accept_if_clean(self, item: Item[Any]) -> Item[Any]:
        return item if item.state != "pending" or item.flags else self.decide(item, "accept")

    def decide(self, item: Item[Any], action: Action, reason: str = "") -> Item[Any]:
        seen = Decision(
            item_id=item.record.id, content_hash=item.hash, action=action, reviewer=AUTOMATIC, reason=reason
        )
        return self.store.decide(seen)

    def flag_unverified(self, case: Case) -> None:
        """Put a failed verification before whoever reviews the question's sessions."""
        if case.verification and not case.verified:
            flag = Flag(code="unverified", message=f"{case.question.record.id}: {case.verification.summary}")
            for item in (self.store.get(each.record.id) for each in case.evidence):
                if item.state == "pending" and flag not in item.flags:
                    self.store.set_flags(item.record.id, (*item.flags, flag))

    def has_background(self, background_id: str) -> bool:
        return background_id in self._versions

    def with_background(
        self, attribute: Attribute, background_id: str, then: Callable[[Background | None], None]
    ) -> None:
        """Call `then` now, or once the background is written; with None if it cannot be."""
        recipe = self._background_recipe(attribute.path, "")
        if background_id in self._versions:
            then(self.store.get(background_id).record)
        elif self.rejected.get(background_id) == ("backgrounds", recipe):
            then(None)
        else:
            if background_id not in self._waiting:
                self.progress["backgrounds"].total += 1
                job = BackgroundJob(background_id, recipe, self.settings, attribute)
                self.start(job, partial(self._finish_background, job))
            self._waiting[background_id].append(then)

    def _finish_background(self, job: BackgroundJob, outcome: Outcome) -> None:
        [result] = outcome
        self.save(job.stage, result, job.recipe)
        if isinstance(result, Drafted):
            self._versions[job.name] = result.record.content_hash()
        for then in self._waiting.pop(job.name):
            self.with_background(job.attribute, job.name, then)

    def _background_recipe(self, path: str, if_unknown: str) -> str:
        attribute = self.ontology.attributes.get(path)
        return (
            digest(self._fingerprint(backgrounds.PROMPT), attribute.description) if attribute else if_unknown
        )


def no_background(item_id: str, stage: str) -> Rejected:
    flag = Flag(code="no-background", message="The model gave no usable background to write from.")
    return Rejected(id=item_id, stage=stage, flags=(flag,))
