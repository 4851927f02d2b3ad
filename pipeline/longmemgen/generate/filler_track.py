"""Which filler to write. Ids come in a fixed order, and the first that pass are the ones kept."""

from collections.abc import Iterator
from itertools import count
from random import Random

from longmemgen.corpus.hashing import seed_from
from longmemgen.corpus.records import Background, Rejected, Source
from longmemgen.generate import selfchat
from longmemgen.generate.blueprints import Blueprint, draw_blueprint
from longmemgen.generate.desk import Desk, no_background
from longmemgen.generate.jobs import FillerJob, Outcome, StandInJob


class _Track:
    def __init__(self, desk: Desk, source: Source, stage: str, wanted: int) -> None:
        self._desk, self.source, self._stage, self.wanted = desk, source, stage, wanted
        self.have = self.failures = self._running = 0
        self._serials = count()
        self._taken: set[str] = set()
        for item in desk.store.filler():
            if item.record.source == source and desk.stands(item):
                self._taken.add(item.record.id)
                self.have += item.state == "accepted"
        desk.progress[stage].total += self.short

    @property
    def short(self) -> int:
        """How many sessions are neither there nor being written."""
        return max(0, self.wanted - self.have - self._running)

    def finish(self, outcome: Outcome, recipe: str) -> None:
        desk = self._desk
        with desk.store.transaction():
            for result in outcome:
                self._running -= 1
                if isinstance(result, Rejected):
                    desk.store.remove(result.id)  # an earlier draft, from a prompt that has since changed
                    desk.progress[self._stage].total += 1
                    self.failures += 1
                else:
                    self.have += 1
                desk.save(self._stage, result, recipe, accept=True)

    def _wants_more(self) -> bool:
        return self.short > 0 and self.failures < self._desk.failure_limit(self.wanted)

    def _claim(self, session_id: str) -> bool:
        if self._desk.failed(session_id):
            self.failures += 1
        elif session_id not in self._taken:
            self._running += 1
            return True
        return False


class FillerTrack(_Track):
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk, "simulated", "filler", desk.order.fillers)
        self._serial, self._key = 0, 1

    def groups(self) -> Iterator[tuple[int, Blueprint]]:
        """The groups that are still unwritten, each with its position in the schedule."""
        for serial in count(self._serial):
            group, blueprint = self._group(serial)
            if f"{group}_1" not in self._taken and not self._desk.failed(f"{group}_1"):
                yield serial, blueprint

    def start_next(self) -> bool:
        if not self._wants_more():
            return False
        desk = self._desk
        group, blueprint = self._group(self._serial)
        attribute, background_id = desk.schedule.attribute_at(self._serial)
        keys: list[int] = []
        while self._key <= blueprint.size and self.short:
            if self._claim(f"{group}_{self._key}"):
                keys.append(self._key)
            self._key += 1
        if self._key > blueprint.size:
            self._serial, self._key = self._serial + 1, 1

        def start(background: Background | None) -> None:
            recipe = desk.recipe((blueprint.prompt, *selfchat.PROMPTS), background_id)
            if background:
                job = FillerJob(group, recipe, desk.settings, tuple(keys), blueprint, attribute, background)
                desk.ready.append(job)
            else:
                self.finish([no_background(f"{group}_{key}", "filler") for key in keys], recipe)

        if keys:
            desk.with_background(attribute, background_id, start)
        return True

    def _group(self, serial: int) -> tuple[str, Blueprint]:
        # Groups take the kinds in the questions' shares, and so come in the same sizes as evidence.
        schedule = self._desk.schedule
        group = schedule.stem("filler", serial)
        rng = Random(seed_from(group))
        return group, draw_blueprint(schedule.kind_at(serial), self._desk.settings.max_facts, rng)


class StandInTrack(_Track):
    def __init__(self, desk: Desk, source: Source) -> None:
        super().__init__(desk, source, "stand-ins", desk.order.stand_ins)

    def start_next(self) -> bool:
        if not self._wants_more():
            return False
        desk, serial = self._desk, next(self._serials)
        session_id = f"{self.source}_{desk.schedule.stem(self.source, serial)}"
        if self._claim(session_id):
            recipe = desk.recipe(selfchat.STAND_IN_PROMPTS)
            desk.ready.append(StandInJob(session_id, recipe, desk.settings, self.source, serial))
        return True
