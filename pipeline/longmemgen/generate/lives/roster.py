"""Which lives an order needs. A short life that fails makes room for the next, in a fixed order."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice
from math import ceil

from longmemgen.corpus import ids
from longmemgen.corpus.records import ABSTENTION, KINDS, STAND_IN_FOR, Session
from longmemgen.corpus.store import Item
from longmemgen.corpus.store.contents import DEAL_KEY
from longmemgen.generate.blueprints import plan_alone
from longmemgen.generate.context import Context, background_in
from longmemgen.generate.lives.long import LongLife
from longmemgen.generate.lives.short import FillerGroup, LoneQuestion, StandIn
from longmemgen.generate.lives.state import LifeState

_FEWEST_TOPICS = 12


@dataclass
class Quota:
    """How many questions of one kind, or sessions of one source, short lives are to give."""

    wanted: float
    candidates: Callable[["Quota"], Iterator[tuple[LifeState, int]]]  # each with what it would give
    held: float = 0  # there, or on their way
    failed: float = 0

    def __post_init__(self) -> None:
        self.coming = self.candidates(self)


class Roster:
    """Whichever life ends first, a quota ends with the first of its candidates that come good."""

    def __init__(self, context: Context) -> None:
        self._context, order = context, context.order
        self.spare = 1 if context.auto or order.lives else context.settings.oversample
        self.kinds = context.schedule.quotas(0 if order.lives else order.questions)
        sources = {ids.SIMULATED: 0 if order.lives else order.fillers}
        self.sources = sources | dict.fromkeys(STAND_IN_FOR, order.stand_ins)
        self.quotas = {
            kind: Quota(self.kinds[kind] * self.spare, partial(self._questions, kind)) for kind in KINDS
        }
        for source, wanted in self.sources.items():
            self.quotas[source] = Quota(
                wanted, partial(self._stand_ins, source) if source in STAND_IN_FOR else self._filler
            )
        self._shares: dict[LifeState, tuple[Quota, float]] = {}
        self._taken: set[str] = set()
        self._take_stock()
        self.long = _long_lives(context)
        ordered = {life.name for life in self.long}
        others = (item.record.id for item in context.store.lives() if item.record.id not in ordered)
        # With no quotas and no filler to reach, these get only what their questions still need.
        self.unordered = [LongLife(context, name, 0) for name in others] if order.finishing else []
        self.begun = [*self._shares, *self.long, *self.unordered]

    def open(self) -> LifeState | None:
        """A new life for a quota that is short: for questions first, and of all kinds in step."""
        short = [
            ((name not in KINDS, quota.held / quota.wanted), name)
            for name, quota in self.quotas.items()
            if self.has_room(quota)
        ]
        return self.open_for(self.quotas[min(short)[1]]) if short else None

    def has_room(self, quota: Quota) -> bool:
        most = quota.wanted + self._context.failure_limit(quota.wanted)
        return quota.held < quota.wanted and quota.held + quota.failed < most

    def open_for(self, quota: Quota) -> LifeState:
        life, size = next(quota.coming)
        return self._enrol(life, quota, size)

    def close(self, life: LifeState) -> None:
        """It has nothing due, so what it has not given is left to another."""
        if isinstance(life, FillerGroup):
            given = len(life.sessions) / len(life.wanted)
        elif isinstance(life, LoneQuestion | StandIn):
            given = life.written if isinstance(life, StandIn) else bool(life.cases) * life.useful
        else:
            return
        quota, size = self._shares.pop(life)
        quota.held -= (lost := size - round(size * given, 6))
        quota.failed += lost

    def _enrol(self, life: LifeState, quota: Quota, size: float) -> LifeState:
        quota.held += size
        self._shares[life] = quota, size
        return life

    def _take_stock(self) -> None:
        context = self._context
        for item in context.store.questions():
            question = item.record
            if question.origin == "generated" and not question.life and context.keeps(item):
                self._taken.add(question.id)
                if item.state != "rejected":
                    topic = (
                        context.attribute(question.attribute or "daily life"),
                        question.background_id or "",
                    )
                    size = self.spare if item.state == "accepted" else 1
                    self._enrol(LoneQuestion(context, question.id, *topic), self.quotas[question.kind], size)
        groups: dict[str, list[Item[Session]]] = defaultdict(list)
        for each in context.store.filler():
            session = each.record
            if session.source in self.sources and not session.life and context.keeps(each):
                self._taken.add(session.id)
                if each.state == "accepted":
                    groups[session.group or session.id].append(each)
        for name, own in groups.items():
            source, topic = own[0].record.source, (context.attribute(""), background_in(own[0].recipe))
            group = FillerGroup(context, name, *topic, wanted=tuple(each.record.id for each in own))
            self._enrol(
                StandIn(context, name, source) if source in STAND_IN_FOR else group,
                self.quotas[source],
                len(own),
            )

    def _questions(self, kind: str, _: Quota) -> Iterator[tuple[LifeState, int]]:
        context, schedule = self._context, self._context.schedule
        # Replacements go round the order's backgrounds again, and so need no new one.
        topics = max(ceil(context.order.questions * self.spare), _FEWEST_TOPICS)
        for serial in count():
            stem, position = schedule.stem(kind, serial), schedule.position(kind, serial)
            if (name := ids.question_id(stem, abstention=kind == ABSTENTION)) not in self._taken:
                plan = partial(plan_alone, schedule.slot(stem, kind, serial), schedule, context.settings)
                yield (
                    LoneQuestion(context, name, *schedule.attribute_at(position % topics), plan, position),
                    1,
                )

    def _filler(self, quota: Quota) -> Iterator[tuple[LifeState, int]]:
        """Groups take the shapes in the questions' shares, and so come in the sizes of evidence."""
        context, schedule = self._context, self._context.schedule
        for serial in count():
            stem = schedule.stem("filler", serial)
            slot = schedule.slot(stem, schedule.kind_at(serial), schedule.serial_at(serial))
            plan = partial(replace, plan_alone(slot, schedule, context.settings, early=True), questions=())
            names = (name for number in plan().sessions if (name := f"{stem}_{number}") not in self._taken)
            while wanted := tuple(islice(names, ceil(quota.wanted - quota.held) or 1)):
                yield FillerGroup(context, stem, *schedule.attribute_at(serial), plan, wanted), len(wanted)

    def _stand_ins(self, source: str, _: Quota) -> Iterator[tuple[LifeState, int]]:
        for serial in count():
            if (
                name := ids.filler_id(source, self._context.schedule.stem(source, serial))
            ) not in self._taken:
                yield StandIn(self._context, name, source), 1


def _long_lives(context: Context) -> list[LongLife]:
    """The workspace's lives come first, whichever secret they were made under."""
    order, store = context.order, context.store
    have = [item.record.id for item in store.lives()]
    names = (context.schedule.stem("life", serial) for serial in count())
    own = list(islice((name for name in names if not context.failed(name) or name in have), order.lives))
    lives = [
        LongLife(context, name, (order.fillers + order.lives - 1 - place) // order.lives)
        for place, name in enumerate([*(name for name in have if name not in own), *own][: order.lives])
    ]
    # The deal rests on what the lives held when the order was placed, so a killed run must find it again.
    placed = [
        order.questions,
        context.settings.scenario.questions.model_dump(),
        [life.name for life in lives],
    ]
    if lives and store.meta(DEAL_KEY, {}).get("order") != placed:
        seats = list(map(context.schedule.kind_at, range(order.questions)))
        store.set_meta(DEAL_KEY, {"order": placed, "quotas": deal(seats, [life.held for life in lives])})
    ahead = Counter[str]()
    for life, quotas in zip(lives, store.meta(DEAL_KEY, {}).get("quotas", ()), strict=False):
        life.quotas, life.ahead, ahead = quotas, ahead, ahead + Counter(quotas)
        life.reread()
    return lives


def deal(seats: list[str], held: list[Mapping[str, int]]) -> list[Counter[str]]:
    """Share out the kinds of a whole order. Each life keeps what it holds, and the emptiest gets the next."""
    quotas = [Counter(each) for each in held]
    covered = sum(quotas, Counter[str]())
    lacking = len(seats) - covered.total()
    for _ in range(-lacking):
        fullest = max(quotas, key=Counter.total)
        fullest[fullest.most_common(1)[0][0]] -= 1
    for kind in seats:
        covered[kind] -= 1
        if covered[kind] < 0 and lacking > 0:
            min(quotas, key=lambda quota: (quota.total(), quota[kind]))[kind] += 1
            lacking -= 1
    return quotas
