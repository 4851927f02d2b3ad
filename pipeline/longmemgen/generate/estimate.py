"""What filling an order should take, worked out before any call is made.

Code plans every table, so the jobs can be counted. Their sizes are then scaled, prompt by prompt, by what
the workspace has paid for each thing that it kept, which takes in retries, rejections and reply lengths.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from math import ceil, sqrt

from longmemgen.corpus.lives import Life, Person
from longmemgen.corpus.ready import Case, cases, life_sessions, planned_sessions
from longmemgen.corpus.records import Fact
from longmemgen.corpus.store.calls import Usage
from longmemgen.generate import chapters
from longmemgen.generate.blueprints import Blueprint
from longmemgen.generate.life_plan import CHAT_AREAS, QUESTIONS_A_CHAPTER, LifePlan
from longmemgen.generate.plan import Planner
from longmemgen.generate.round_trips import round_trips
from longmemgen.generate.workload import Load, Workload
from longmemgen.llm.calls import ModelRole

_MOST_PLANNED = 1500  # tables; a larger order is scaled from so many
_MOST_LIVES = 12
_ENOUGH_ITEMS = 3
# With no pilot, some retries are assumed, and a model may write half or twice what it is asked to.
_RETRIES, _BLIND_RANGE = 1.2, (0.6, 1.8)


@dataclass(frozen=True)
class Estimate:
    likely: Usage
    low: Usage
    high: Usage
    measured: Usage  # the part of `likely` that rests on the workspace's own calls


def estimate(
    planner: Planner, spent: Mapping[tuple[str, str], Usage]
) -> tuple[dict[ModelRole, Estimate], int]:
    """By role, and the round trips in batches. `spent` is what earlier calls took, by role and prompt."""
    tally = _Tally(planner)
    parts: dict[ModelRole, list[tuple[Load, tuple[float, float], bool]]] = defaultdict(list)
    for (role, prompt), left in tally.left.loads.items():
        kept, paid = tally.kept.loads[role, prompt], spent.get((role, prompt))
        if paid and kept.items >= _ENOUGH_ITEMS:
            doubt = 1 / sqrt(kept.items)  # two standard errors, if an item's cost varies by half its mean
            load = Load(
                calls=left.calls * paid.calls / kept.calls,
                prompt_tokens=left.prompt_tokens * paid.prompt_tokens / kept.prompt_tokens,
                output_tokens=left.output_tokens * paid.output_tokens / kept.output_tokens,
            )
            parts[role].append((load, (1 - doubt, 1 + doubt), True))
        else:
            sizes = (left.calls, left.prompt_tokens, left.output_tokens)
            parts[role].append((Load(0, *(_RETRIES * size for size in sizes)), _BLIND_RANGE, False))
    prompts = {prompt for (_, prompt), left in tally.left.loads.items() if left.calls}
    roles = {
        role: Estimate(
            _sum([(load, 1) for load, _, _ in own]),
            _sum([(load, low) for load, (low, _), _ in own]),
            _sum([(load, high) for load, (_, high), _ in own]),
            _sum([(load, measured) for load, _, measured in own]),
        )
        for role, own in parts.items()
    }
    return {role: each for role, each in roles.items() if each.likely.calls}, round_trips(planner, prompts)


def _sum(scaled: Sequence[tuple[Load, float]]) -> Usage:
    return Usage(
        round(sum(load.calls * times for load, times in scaled)),
        round(sum(load.prompt_tokens * times for load, times in scaled)),
        round(sum(load.output_tokens * times for load, times in scaled)),
    )


class _Tally:
    """The jobs behind what the workspace has `kept`, and those that are `left`, by the same measure."""

    def __init__(self, planner: Planner) -> None:
        self._planner, self._context, self._store = planner, planner.context, planner.store
        order, settings = self._context.order, self._context.settings
        self.kept, self.left = (
            Workload(settings, life=bool(order.lives), friend=order.partner == "friend") for _ in range(2)
        )
        self.kept.background(sum(1 for _ in self._store.backgrounds()))
        self.kept.stand_in(sum(plan.have for plan in planner.stand_ins.values()))
        self.left.stand_in(sum(plan.short for plan in planner.stand_ins.values()))
        if order.lives:
            self._lives()
        else:
            needed = self._questions() | self._filler()
            self.left.background(sum(not self._context.has_background(each) for each in needed))

    def _questions(self) -> set[str]:
        """Gives the backgrounds that they are written from."""
        plan, settings = self._planner.questions, self._context.settings
        spare = 1 if self._context.auto else settings.oversample
        for case in cases(self._store):
            question = case.question.record
            if question.origin != "generated" or question.life or question.id in plan.aside:
                continue
            if case.question.state != "rejected" and self._context.stands(case.question):
                self.kept.table(1, len(question.facts), 1)
                for item in case.evidence:
                    redone = item.state in ("rejected", "retake") or not self._context.stands(item)
                    (self.left if redone else self.kept).session(1, len(item.record.tellings))
                share = 1 if case.question.state == "accepted" else 1 / spare
                self._sessions(share, case.missing)
                self._verification(share, case, question.facts)
        slots = sorted(plan.unstarted)
        for slot in slots[:_MOST_PLANNED]:
            share, blueprint = max(1, len(slots) / _MOST_PLANNED), plan.blueprint(slot)
            self._table(share, share / spare, blueprint)
            self._sessions(share / spare, [row.fact for row in blueprint.rows])
        return {plan.topic(slot)[1] for slot in slots}

    def _filler(self) -> set[str]:
        plan, have = self._planner.filler, self._planner.filler.have
        wanted, planned, groups = have + plan.short, 0, 0
        most = min(wanted, have + 4 * _MOST_PLANNED)
        scale = plan.short / max(1, most - have)
        while plan.short and planned < most:
            blueprint = plan.group(groups)[1]
            groups += 1
            for place, number in enumerate(blueprint.sessions[: most - planned]):
                work, share = (self.kept, 1.0) if planned < have else (self.left, scale)
                work.table(share * (place == 0), len(blueprint.rows), 0)
                work.session(share, sum(row.fact.session == number for row in blueprint.rows))
                planned += 1
        schedule = self._context.schedule
        return {schedule.attribute_at(at)[1] for at in range(round(groups * wanted / max(1, most)))}

    def _lives(self) -> None:
        found = {item.record.id: item.record for item in self._store.lives()}
        begun = [plan for plan in self._planner.lives if plan.name in found]
        new = [plan for plan in self._planner.lives if plan.name not in found]
        for plan in begun:
            self._life_so_far(plan)
            self._rest_of_life(1, plan, found[plan.name])
        for plan in new[:_MOST_LIVES]:
            share, end = max(1, len(new) / _MOST_LIVES), self._context.settings.period[1]
            start = end - timedelta(days=round(365 * self._context.settings.life_years))
            nobody = Person(name="-", profile="-", voice="-")
            self.left.person(share)
            self._rest_of_life(
                share, plan, Life(id=plan.name, person=nobody, start=start, end=end, events=())
            )

    def _life_so_far(self, plan: LifePlan) -> None:
        store, threads = self._store, {item.record.id: item.record for item in self._store.threads(plan.name)}
        own = list(cases(store, plan.name))
        # A question that is given up leaves its facts and sessions behind, which are then waste.
        useful = (sum(plan.quotas.values()) - sum(plan.short().values())) / len(own) if own else 1
        self.kept.person(1)
        for chapter in store.chapters(plan.name):
            self.kept.outline(1, len(chapter.storylines))
        asked = Counter(case.question.record.thread for case in own)
        for name, each in threads.items():
            self.kept.table(useful, len(each.facts), asked[name])
        written = life_sessions(store, plan.name)
        for name, facts in planned_sessions(store, plan.name).items():
            if name in written and written[name].state != "retake":
                self.kept.session(useful, len(facts))
            else:
                self.left.session(1, len(facts))
        self.kept.session(plan.filler_written(), 0)
        for case in own:
            if case.question.state != "rejected" and (
                thread := threads.get(case.question.record.thread or "")
            ):
                self._verification(useful, case, thread.facts)

    def _rest_of_life(self, share: float, plan: LifePlan, life: Life) -> None:
        before, short = list(self._store.chapters(life.id)), plan.short()
        if not before and (short or plan.fillers > plan.filler_written()):
            self.left.background(share * min(CHAT_AREAS, ceil(len(self._context.ontology.attributes) / 4)))
        while short:
            part = min(1, QUESTIONS_A_CHAPTER / sum(short.values()))
            now = {kind: ceil(number * part) for kind, number in short.items()}
            short = dict(Counter(short) - Counter(now))
            name = f"chapter_{plan.schedule.stem('chapter', len(before), 0)}"
            before.append(chapter := chapters.next_chapter(name, life, before, now, plan.schedule))
            self.left.outline(share, len(chapter.storylines))
            blueprints = chapters.blueprints(life, chapter, plan.schedule, self._context.settings)
            for blueprint in blueprints:
                self._table(share, share, blueprint)
            self._sessions(share, [row.fact for blueprint in blueprints for row in blueprint.rows])
        self.left.session(share * max(0, plan.fillers - plan.filler_written()), 0)

    def _table(self, share: float, accepted: float, blueprint: Blueprint) -> None:
        facts = [row.fact for row in blueprint.rows]
        self.left.table(share, len(facts), len(blueprint.questions))
        for each in blueprint.questions:
            self.left.verification(accepted, facts, each.query.derivation, each.asked, bool(each.query.twin))

    def _sessions(self, share: float, facts: Sequence[Fact]) -> None:
        for told in Counter(fact.session or fact.key for fact in facts).values():
            self.left.session(share, told)

    def _verification(self, share: float, case: Case, facts: Sequence[Fact]) -> None:
        question = case.question.record
        if question.shape and question.derivation and (case.verification or not case.ready):
            work = self.kept if case.verification else self.left
            work.verification(share, facts, question.derivation, question.asked, bool(question.twin))
