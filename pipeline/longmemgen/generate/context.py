"""What the planner's parts share: the order, the jobs that can start, backgrounds and recipes."""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from longmemgen.corpus.decisions import AUTOMATIC, Decision
from longmemgen.corpus.hashing import digest
from longmemgen.corpus.ontology import Attribute, Ontology
from longmemgen.corpus.records import Background, Flag, Rejected
from longmemgen.corpus.store import Item, Store
from longmemgen.generate import backgrounds
from longmemgen.generate.jobs import BackgroundJob, Drafted, Job, Outcome
from longmemgen.generate.schedule import Schedule
from longmemgen.generate.settings import GenerationSettings
from longmemgen.llm.prompts import Prompts

STAGES = ("backgrounds", "questions", "evidence", "filler", "stand-ins")


@dataclass(frozen=True)
class Order:
    """How much the workspace should hold in the end. `stand_ins` is the number of each of the two kinds."""

    questions: int
    fillers: int
    stand_ins: int = 0
    review: Literal["human", "auto"] = "human"
    seed: int = 0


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
        self.schedule = Schedule(ontology, settings.shares, order.seed)
        self.ready: deque[Job] = deque()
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

    def recipe(self, prompts: tuple[str, ...], background_id: str | None = None) -> str:
        """Name and hash what an item is made from, so that a later run can tell whether that has changed."""
        version = background_id and self._versions.get(background_id, self._fingerprint(backgrounds.PROMPT))
        return (
            f"{','.join(prompts)};{background_id or ''};{digest(self._fingerprint(*prompts), version or '')}"
        )

    def unchanged(self, recipe: str) -> bool:
        if not recipe:
            return True  # written by a reviewer
        prompts, background_id, _ = recipe.split(";")
        try:
            return recipe == self.recipe(tuple(prompts.split(",")), background_id)
        except KeyError:
            return False  # a prompt that this release no longer has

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
            else:
                self.store.remove_reject(result.record.id)
                self.store.put(result.record, result.flags, recipe)
                if accept:
                    self.accept_if_clean(self.store.get(result.record.id))
        self.progress[stage].done += 1
        self.progress[stage].kept += isinstance(result, Drafted) and not result.flags

    def accept_if_clean(self, item: Item[Any]) -> Item[Any]:
        if item.state != "pending" or item.flags:
            return item
        decision = Decision(
            item_id=item.record.id, content_hash=item.hash, action="accept", reviewer=AUTOMATIC
        )
        return self.store.decide(decision)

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
                self.ready.append(BackgroundJob(background_id, recipe, self.settings, attribute))
            self._waiting[background_id].append(then)

    def finish_background(self, job: BackgroundJob, outcome: Outcome) -> None:
        [result] = outcome
        self.save(job.stage, result, job.recipe)
        if isinstance(result, Drafted):
            self._versions[job.name] = result.record.content_hash()
        else:
            self.rejected[job.name] = (job.stage, job.recipe)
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
