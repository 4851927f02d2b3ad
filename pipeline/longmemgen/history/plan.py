"""From a workspace and settings to the work of one build, with every reason to refuse it checked first."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NoReturn

import numpy as np

from longmemgen.corpus.errors import BadInput, LongmemgenError
from longmemgen.corpus.hashing import digest
from longmemgen.corpus.workspace import Workspace
from longmemgen.history.index import Index, OpenModel, Progress
from longmemgen.history.layout import Order, Planner
from longmemgen.history.pool import Pool, Subject, load
from longmemgen.history.sampler import SHARES, Stock, Wants, available, capacity
from longmemgen.history.settings import Settings
from longmemgen.history.stored import Likeness
from longmemgen.history.timeline import MOST_EVIDENCE

_SHARE_NAMES = ("ShareGPT", "UltraChat", "simulated")
_MORE = (
    "`make fillers` or `longmemgen import sharegpt FILE`",
    "`make fillers` or `longmemgen import ultrachat FILE`",
    "`longmemgen generate --fillers N` or `longmemgen import longmemeval FILE --only filler`",
)


@dataclass(frozen=True)
class Plan:
    settings: Settings
    subjects: list[Subject]
    pool: Pool
    planner: Planner
    orders: list[Order]
    conflicts: str  # hashes of what the orders were made from, for the manifest
    look_alikes: str


def make_plan(
    workspace: Workspace, settings: Settings, progress: Progress | None, open_model: OpenModel | None
) -> Plan:
    everyone, pool = load(workspace, filler=not settings.oracle)
    subjects = _choose(workspace, everyone, settings)
    for subject in subjects:
        _check(subject, settings)
    index = Index(workspace, everyone, pool, progress)
    if settings.oracle:
        return _assemble(settings, subjects, pool, {}, Likeness(), ([], {}))

    excluded = _known_conflicts(workspace, subjects, pool)
    try:
        tokens = index.tokens(settings.tokenizer)
    except LongmemgenError as error:
        # A build by sessions only reports tokens, so a Hub that is out of reach does not stop it.
        if settings.token_budget or isinstance(error, BadInput):
            raise
        tokens = [], {}
    likeness = index.likeness()
    screened = index.exclusions(settings)
    for name, sessions in excluded.items():
        sessions.update(screened[name])
    if settings.screen == "model":
        for name, more in index.verdicts(excluded, settings, open_model).items():
            excluded[name].update(more)
    plan = _assemble(settings, subjects, pool, excluded, likeness, tokens)
    _check_room(plan)
    return plan


def _choose(workspace: Workspace, ready: Sequence[Subject], settings: Settings) -> list[Subject]:
    chosen = [each for each in ready if settings.origin in (None, "all", each.question.origin)]
    if settings.questions:
        named = {name: each for each in chosen for name in (each.question.public_id, each.question.id)}
        if missing := [name for name in settings.questions if name not in named]:
            raise BadInput(_why_not(workspace, missing[0], ready))
        wanted = {named[name].question.id for name in settings.questions}
        chosen = [each for each in chosen if each.question.id in wanted]
    if not chosen:
        kind = "" if settings.origin in (None, "all") else f"{settings.origin} "
        raise BadInput(
            f"{workspace.root} has no {kind}question that is ready. Add some with `longmemgen generate` or "
            "`longmemgen import longmemeval`; `longmemgen status` shows what is waiting for review."
        )
    if settings.origin is None and len({each.question.origin for each in chosen}) > 1:
        raise BadInput(
            f"{workspace.root} has both generated and imported questions. "
            "Choose with --origin generated, --origin imported or --origin all."
        )
    seen: dict[str, Subject] = {}
    for each in chosen:
        if (other := seen.setdefault(each.question.public_id, each)) is not each:
            raise each.fault(f"would have the same id in the file as {other.question.id}")
    return chosen[: settings.limit]


def _why_not(workspace: Workspace, name: str, ready: Sequence[Subject]) -> str:
    for each in ready:
        if name in (each.question.id, each.question.public_id):
            return f"Question {name} is {each.question.origin}, so --origin leaves it out."
    with workspace.store() as store:
        if any(name in (item.record.id, item.record.public_id) for item in store.questions()):
            return f"Question {name} has not passed review. See `longmemgen review show {name}`."
    return f"No question has the id {name!r}. See `longmemgen review list`."


def _check(subject: Subject, settings: Settings) -> None:
    count, asked = len(subject.sessions), subject.question.asked
    if count > MOST_EVIDENCE:
        raise subject.fault(f"has {count} evidence sessions, and a history holds at most {MOST_EVIDENCE}")
    days = [day for day in (*map(subject.case.anchor, subject.sessions), asked) if day]
    for earlier, later in pairwise(days):
        if later < earlier:
            raise subject.fault(f"has evidence on {earlier}, but what must follow it is dated {later}")
    if days and not 1000 <= days[0].year <= days[-1].year < 9999:
        raise subject.fault("has a date outside the years 1000 to 9998")


def _known_conflicts(workspace: Workspace, subjects: Sequence[Subject], pool: Pool) -> dict[str, set[int]]:
    overlapping: dict[str | None, frozenset[str]] = {None: frozenset()}
    if attributes := {each.question.attribute for each in subjects if each.question.attribute}:
        from longmemgen.corpus.ontology import Ontology

        ontology = Ontology.load(workspace.root)
        overlapping |= {attribute: ontology.conflicts(attribute) for attribute in attributes}
    return {each.key: pool.conflicts(each, overlapping[each.question.attribute or None]) for each in subjects}


def _assemble(
    settings: Settings,
    subjects: list[Subject],
    pool: Pool,
    excluded: dict[str, set[int]],
    likeness: Likeness,
    tokens: tuple[list[int], dict[str, int]],
) -> Plan:
    sources = np.array([entry.source for entry in pool.entries], str)
    stock = Stock(
        np.array([int(each, 16) for each in pool.digests], np.uint64),
        {source: np.flatnonzero(sources == source) for share in SHARES for source in share},
        likeness.neighbours,
        likeness.likeness,
        likeness.siblings,
    )
    orders = []
    for each in subjects:
        wants = Wants(
            np.array(sorted(excluded.get(each.key, ())), np.int64),
            tuple(likeness.links.get(each.evidence_key, ())),
            frozenset(entry.source for entry in each.as_filler),
        )
        anchors = tuple(map(each.case.anchor, each.sessions))
        orders.append(
            Order(each.question.id, anchors, each.question.asked, wants, tokens[1].get(each.key, 0))
        )
    planner = Planner(
        stock, tokens[0], settings.seed, settings.mix, settings.session_count, settings.token_budget
    )
    conflicts = digest([order.wants.excluded.tolist() for order in orders])
    look_alikes = digest(
        likeness.neighbours, likeness.likeness, likeness.siblings, [order.wants.links for order in orders]
    )
    return Plan(settings, subjects, pool, planner, orders, conflicts, look_alikes)


def _check_room(plan: Plan) -> None:
    planner = plan.planner
    wanted, unit = (
        planner.session_count or planner.token_budget,
        "sessions" if planner.session_count else "tokens",
    )
    assert wanted is not None
    least = [len(order.anchors) if planner.session_count else order.evidence_tokens for order in plan.orders]
    if max(least) > wanted:
        raise BadInput(
            f"The evidence of question {plan.orders[least.index(max(least))].question_id} alone takes "
            f"{max(least):,} {unit}. Ask for --{unit} {max(least)} or more, or for --preset oracle."
        )
    reach = [_reach(planner, order, wanted) for order in plan.orders]
    if min(reach) < wanted:
        _too_small(plan, plan.orders[reach.index(min(reach))], min(reach), wanted, unit)


def _reach(planner: Planner, order: Order, enough: int) -> int:
    """The longest history that a question can have, or any length that is `enough`."""
    if planner.session_count:
        return len(order.anchors) + capacity(available(planner.stock, order.wants), planner.mix)[0]
    total = order.evidence_tokens
    for session in planner.filler(order):
        if (total := total + planner.tokens[session]) >= enough:
            break
    return total


def _too_small(plan: Plan, order: Order, longest: int, wanted: int, unit: str) -> NoReturn:
    counts, mix = available(plan.planner.stock, order.wants), plan.settings.mix
    _, share = capacity(counts, mix)
    held = sum(len(plan.planner.stock.sources[source]) for source in SHARES[share])
    raise BadInput(
        f"The filler pool is too small for {wanted} {unit}: the longest possible history is {longest} "
        f"{unit}. At the mix {'/'.join(map(str, mix))}, {_SHARE_NAMES[share]} filler runs out first: "
        f"of its {held} sessions, {counts[share]} are free of conflict with question {order.question_id}. "
        f"Get more with {_MORE[share]}; or change --mix, or ask for --{unit} {longest}."
    )
