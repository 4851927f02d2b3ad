"""From a workspace and settings to the work of one build, with every reason to refuse it checked first."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NoReturn

import numpy as np

from longmemgen.corpus.errors import BadInput, LongmemgenError
from longmemgen.corpus.hashing import digest
from longmemgen.corpus.workspace import Workspace
from longmemgen.history.index import CorpusIndex, OnProgress, OpenModel
from longmemgen.history.layout import Arranger, HistorySpec
from longmemgen.history.mix import capacity, drawn_for, how_to_get, require_sources
from longmemgen.history.pool import FillerPool, ReadyQuestion, load
from longmemgen.history.questions import choose
from longmemgen.history.sampler import FillerNeeds, FillerTable, available
from longmemgen.history.settings import BuildSettings
from longmemgen.history.stored import Likeness
from longmemgen.history.timeline import MOST_EVIDENCE


@dataclass(frozen=True)
class BuildPlan:
    settings: BuildSettings
    subjects: list[ReadyQuestion]
    pool: FillerPool
    arranger: Arranger
    specs: list[HistorySpec]
    conflicts: str  # hashes of what the specs were made from, for the manifest
    look_alikes: str


def make_plan(
    workspace: Workspace,
    settings: BuildSettings,
    progress: OnProgress | None = None,
    open_model: OpenModel | None = None,
) -> BuildPlan:
    everyone, pool = load(workspace, filler=not settings.oracle)
    subjects = _choose(workspace, everyone, settings)
    for subject in subjects:
        _check(subject, settings)
    index = CorpusIndex(workspace, everyone, pool, progress)
    if settings.oracle:
        return _assemble(settings, subjects, pool, {}, Likeness(), ([], {}))

    require_sources(settings.shares, {entry.source for entry in pool.entries})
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


def _choose(
    workspace: Workspace, ready: Sequence[ReadyQuestion], settings: BuildSettings
) -> list[ReadyQuestion]:
    cases = choose(workspace, [each.case for each in ready], settings.origin, settings.questions)
    wanted = {case.question.record.id for case in cases}
    chosen = [each for each in ready if each.question.id in wanted]
    seen: dict[str, ReadyQuestion] = {}
    for each in chosen:
        if (other := seen.setdefault(each.question.public_id, each)) is not each:
            raise each.fault(f"would have the same id in the file as {other.question.id}")
    return chosen[: settings.limit]


def _check(subject: ReadyQuestion, settings: BuildSettings) -> None:
    count, asked = len(subject.sessions), subject.question.asked
    if count > MOST_EVIDENCE:
        raise subject.fault(f"has {count} evidence sessions, and a history holds at most {MOST_EVIDENCE}")
    days = [day for day in (*map(subject.case.anchor, subject.sessions), asked) if day]
    for earlier, later in pairwise(days):
        if later < earlier:
            raise subject.fault(f"has evidence on {earlier}, but what must follow it is dated {later}")
    if days and not 1000 <= days[0].year <= days[-1].year < 9999:
        raise subject.fault("has a date outside the years 1000 to 9998")


def _known_conflicts(
    workspace: Workspace, subjects: Sequence[ReadyQuestion], pool: FillerPool
) -> dict[str, set[int]]:
    overlapping: dict[str | None, frozenset[str]] = {None: frozenset()}
    if attributes := {each.question.attribute for each in subjects if each.question.attribute}:
        from longmemgen.corpus.ontology import Ontology

        ontology = Ontology.load(workspace.root)
        overlapping |= {attribute: ontology.conflicts(attribute) for attribute in attributes}
    return {each.key: pool.conflicts(each, overlapping[each.question.attribute or None]) for each in subjects}


def _assemble(
    settings: BuildSettings,
    subjects: list[ReadyQuestion],
    pool: FillerPool,
    excluded: dict[str, set[int]],
    likeness: Likeness,
    tokens: tuple[list[int], dict[str, int]],
) -> BuildPlan:
    sources, shares = np.array([entry.source for entry in pool.entries], str), settings.shares
    table = FillerTable(
        np.array([int(each, 16) for each in pool.digests], np.uint64),
        [{each: np.flatnonzero(sources == each) for each in drawn_for(name, shares)} for name in shares],
        likeness.neighbours,
        likeness.likeness,
        likeness.siblings,
    )
    specs = []
    for each in subjects:
        needs = FillerNeeds(
            np.array(sorted(excluded.get(each.key, ())), np.int64),
            tuple(likeness.links.get(each.evidence_key, ())),
            frozenset(entry.source for entry in each.as_filler),
        )
        anchors = tuple(map(each.case.anchor, each.sessions))
        specs.append(
            HistorySpec(each.question.id, anchors, each.question.asked, needs, tokens[1].get(each.key, 0))
        )
    arranger = Arranger(
        table, tokens[0], settings.seed, tuple(shares.values()), settings.session_count, settings.token_budget
    )
    conflicts = digest([spec.needs.excluded.tolist() for spec in specs])
    look_alikes = digest(
        likeness.neighbours, likeness.likeness, likeness.siblings, [spec.needs.links for spec in specs]
    )
    return BuildPlan(settings, subjects, pool, arranger, specs, conflicts, look_alikes)


def _check_room(plan: BuildPlan) -> None:
    arranger = plan.arranger
    wanted = arranger.session_count or arranger.token_budget
    unit = "sessions" if arranger.session_count else "tokens"
    assert wanted is not None
    least = [len(spec.anchors) if arranger.session_count else spec.evidence_tokens for spec in plan.specs]
    if max(least) > wanted:
        raise BadInput(
            f"The evidence of question {plan.specs[least.index(max(least))].question_id} alone takes "
            f"{max(least):,} {unit}. Ask for --{unit} {max(least)} or more, or for --preset oracle."
        )
    reach = [_reach(arranger, spec, wanted) for spec in plan.specs]
    if min(reach) < wanted:
        _too_small(plan, plan.specs[reach.index(min(reach))], min(reach), wanted, unit)


def _reach(arranger: Arranger, spec: HistorySpec, enough: int) -> int:
    """The longest history that a question can have, or any length that is `enough`."""
    if arranger.session_count:
        return len(spec.anchors) + capacity(available(arranger.table, spec.needs), arranger.mix)[0]
    total = spec.evidence_tokens
    for session in arranger.filler(spec):
        if (total := total + arranger.tokens[session]) >= enough:
            break
    return total


def _too_small(plan: BuildPlan, spec: HistorySpec, longest: int, wanted: int, unit: str) -> NoReturn:
    table, shares = plan.arranger.table, plan.settings.shares
    counts = available(table, spec.needs)
    _, share = capacity(counts, plan.arranger.mix)
    name, held = list(shares)[share], sum(map(len, table.shares[share].values()))
    mix = ",".join(f"{source}={percent}" for source, percent in shares.items())
    raise BadInput(
        f"The filler pool is too small for {wanted} {unit}: the longest possible history is {longest} "
        f"{unit}. At the mix {mix}, {name} filler runs out first: "
        f"of its {held} sessions, {counts[share]} are free of conflict with question {spec.question_id}. "
        f"Get more with {how_to_get(name)}; or change --mix, or ask for --{unit} {longest}."
    )
