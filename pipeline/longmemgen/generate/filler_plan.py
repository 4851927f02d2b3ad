"""Which filler to write. Ids come in a fixed order, and the first that pass are the ones kept."""

from dataclasses import replace
from functools import partial
from itertools import count

from longmemgen.corpus import ids
from longmemgen.corpus.records import Background, Rejected, Source
from longmemgen.generate import questions, sessions
from longmemgen.generate.blueprints import Blueprint, plan_alone
from longmemgen.generate.context import Context, no_background
from longmemgen.generate.jobs import Outcome
from longmemgen.generate.session_jobs import STAND_IN_PROMPTS, FillerJob, StandInJob


class _Plan:
    def __init__(self, context: Context, source: Source, stage: str, wanted: int) -> None:
        self._context, self.source, self._stage, self.wanted = context, source, stage, wanted
        self.have = self.failures = self._running = 0
        self._serials = count()
        self._taken: set[str] = set()
        for item in context.store.filler():
            if item.record.source == source and not item.record.life and context.stands(item):
                self._taken.add(item.record.id)
                self.have += item.state == "accepted"
        context.progress[stage].total += self.short

    @property
    def short(self) -> int:
        """How many sessions are neither there nor being written."""
        return max(0, self.wanted - self.have - self._running)

    def _finish(self, recipe: str, outcome: Outcome) -> None:
        context = self._context
        with context.store.transaction():
            for result in outcome:
                self._running -= 1
                if isinstance(result, Rejected):
                    context.store.remove(result.id)  # an earlier draft, from a prompt that has since changed
                    context.progress[self._stage].total += 1
                    self.failures += 1
                else:
                    self.have += 1
                context.save(self._stage, result, recipe, accept=True)

    def _wants_more(self) -> bool:
        return self.short > 0 and self.failures < self._context.failure_limit(self.wanted)

    def _claim(self, session_id: str) -> bool:
        if self._context.failed(session_id):
            self.failures += 1
        elif session_id not in self._taken:
            self._running += 1
            return True
        return False


class FillerPlan(_Plan):
    def __init__(self, context: Context, wanted: int) -> None:
        super().__init__(context, ids.SIMULATED, "filler", wanted)
        self._serial = -1
        self._group: tuple[str, Blueprint] | None = None
        self._unclaimed: list[int] = []

    def group(self, serial: int) -> tuple[str, Blueprint]:
        """Groups take the shapes in the questions' shares, and so come in the same sizes and forms as
        evidence.
        """
        schedule = self._context.schedule
        wanted = schedule.wanted(
            schedule.stem("filler", serial), schedule.kind_at(serial), schedule.serial_at(serial)
        )
        return wanted.stem, replace(
            plan_alone(wanted, schedule, self._context.settings, early=True), questions=()
        )

    def start_next(self) -> bool:
        if not self._wants_more():
            return False
        if not self._unclaimed or not self._group:
            self._serial += 1
            self._group = self.group(self._serial)
            self._unclaimed = self._group[1].sessions
        context, (group, blueprint), numbers = self._context, self._group, list[int]()
        attribute, background_id = context.schedule.attribute_at(self._serial)
        while self._unclaimed and self.short:
            if self._claim(f"{group}_{(number := self._unclaimed.pop(0))}"):
                numbers.append(number)

        def start(background: Background | None) -> None:
            recipe = context.recipe((questions.PROMPT, *sessions.PROMPTS), background_id)
            if background:
                job = FillerJob(
                    group, recipe, context.settings, blueprint, attribute, background, numbers=tuple(numbers)
                )
                context.start(job, partial(self._finish, recipe))
            else:
                self._finish(recipe, [no_background(f"{group}_{number}", "filler") for number in numbers])

        if numbers:
            context.with_background(attribute, background_id, start)
        return True


class StandInPlan(_Plan):
    def __init__(self, context: Context, source: Source) -> None:
        super().__init__(context, source, "stand-ins", context.order.stand_ins)

    def start_next(self) -> bool:
        if not self._wants_more():
            return False
        context = self._context
        session_id = ids.filler_id(self.source, context.schedule.stem(self.source, next(self._serials)))
        if self._claim(session_id):
            recipe = context.recipe(STAND_IN_PROMPTS)
            context.start(
                StandInJob(session_id, recipe, context.settings, self.source), partial(self._finish, recipe)
            )
        return True
