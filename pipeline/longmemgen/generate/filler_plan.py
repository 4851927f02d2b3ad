"""Which filler to write. Ids come in a fixed order, and the first that pass are the ones kept."""

from collections.abc import Iterator
from itertools import count
from random import Random

from longmemgen.corpus.hashing import seed_from
from longmemgen.corpus.records import Background, Rejected, Source
from longmemgen.generate import selfchat
from longmemgen.generate.blueprints import Blueprint, draw_blueprint
from longmemgen.generate.context import Context, no_background
from longmemgen.generate.jobs import FillerJob, Outcome, StandInJob


class _Plan:
    def __init__(self, context: Context, source: Source, stage: str, wanted: int) -> None:
        self._context, self.source, self._stage, self.wanted = context, source, stage, wanted
        self.have = self.failures = self._running = 0
        self._serials = count()
        self._taken: set[str] = set()
        for item in context.store.filler():
            if item.record.source == source and context.stands(item):
                self._taken.add(item.record.id)
                self.have += item.state == "accepted"
        context.progress[stage].total += self.short

    @property
    def short(self) -> int:
        """How many sessions are neither there nor being written."""
        return max(0, self.wanted - self.have - self._running)

    def finish(self, outcome: Outcome, recipe: str) -> None:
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
    def __init__(self, context: Context) -> None:
        super().__init__(context, "simulated", "filler", context.order.fillers)
        self._serial, self._key = 0, 1

    def groups(self) -> Iterator[tuple[int, Blueprint]]:
        """The groups that are still unwritten, each with its position in the schedule."""
        for serial in count(self._serial):
            group, blueprint = self._group(serial)
            if f"{group}_1" not in self._taken and not self._context.failed(f"{group}_1"):
                yield serial, blueprint

    def start_next(self) -> bool:
        if not self._wants_more():
            return False
        context = self._context
        group, blueprint = self._group(self._serial)
        attribute, background_id = context.schedule.attribute_at(self._serial)
        keys: list[int] = []
        while self._key <= blueprint.size and self.short:
            if self._claim(f"{group}_{self._key}"):
                keys.append(self._key)
            self._key += 1
        if self._key > blueprint.size:
            self._serial, self._key = self._serial + 1, 1

        def start(background: Background | None) -> None:
            recipe = context.recipe((blueprint.prompt, *selfchat.PROMPTS), background_id)
            if background:
                job = FillerJob(
                    group, recipe, context.settings, tuple(keys), blueprint, attribute, background
                )
                context.ready.append(job)
            else:
                self.finish([no_background(f"{group}_{key}", "filler") for key in keys], recipe)

        if keys:
            context.with_background(attribute, background_id, start)
        return True

    def _group(self, serial: int) -> tuple[str, Blueprint]:
        # Groups take the kinds in the questions' shares, and so come in the same sizes as evidence.
        schedule = self._context.schedule
        group = schedule.stem("filler", serial)
        rng = Random(seed_from(group))
        return group, draw_blueprint(schedule.kind_at(serial), self._context.settings.max_facts, rng)


class StandInPlan(_Plan):
    def __init__(self, context: Context, source: Source) -> None:
        super().__init__(context, source, "stand-ins", context.order.stand_ins)

    def start_next(self) -> bool:
        if not self._wants_more():
            return False
        context, serial = self._context, next(self._serials)
        session_id = f"{self.source}_{context.schedule.stem(self.source, serial)}"
        if self._claim(session_id):
            recipe = context.recipe(selfchat.STAND_IN_PROMPTS)
            context.ready.append(StandInJob(session_id, recipe, context.settings, self.source, serial))
        return True
