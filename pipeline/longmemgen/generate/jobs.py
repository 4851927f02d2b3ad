"""Units of work. A job holds all that it needs, so it can run in any process."""

from dataclasses import dataclass, replace
from typing import ClassVar

from longmemgen.corpus.ontology import Attribute
from longmemgen.corpus.records import Background, Content, Flag, Rejected, Session, Source
from longmemgen.generate.backgrounds import write_background
from longmemgen.generate.blueprints import Blueprint
from longmemgen.generate.checks import check_session
from longmemgen.generate.questions import bad_reply, propose_facts, propose_question
from longmemgen.generate.reading import read_session
from longmemgen.generate.selfchat import Script, write_session, write_stand_in
from longmemgen.generate.settings import GenerationSettings
from longmemgen.llm.model import BadReply, Model


@dataclass(frozen=True)
class Drafted:
    record: Content
    flags: tuple[Flag, ...] = ()


Outcome = list[Drafted | Rejected]


@dataclass(frozen=True)
class Job:
    stage: ClassVar[str]
    name: str
    recipe: str
    settings: GenerationSettings

    async def run(self, model: Model) -> Outcome:
        try:
            return await self._write(model)
        except BadReply as error:
            return [bad_reply(item_id, self.stage, error) for item_id in self.makes]

    @property
    def makes(self) -> tuple[str, ...]:
        """The ids that the outcome accounts for."""
        return (self.name,)

    async def _write(self, model: Model) -> Outcome:
        raise NotImplementedError


@dataclass(frozen=True)
class BackgroundJob(Job):
    stage = "backgrounds"
    attribute: Attribute

    async def _write(self, model: Model) -> Outcome:
        return [Drafted(await write_background(self.name, self.attribute, self.settings, model))]


@dataclass(frozen=True)
class QuestionJob(Job):
    stage = "questions"
    blueprint: Blueprint
    attribute: Attribute
    background: Background

    async def _write(self, model: Model) -> Outcome:
        result = await propose_question(self.name, self.blueprint, self.attribute, self.background, model)
        return [result if isinstance(result, Rejected) else Drafted(result)]


@dataclass(frozen=True)
class EvidenceJob(Job):
    stage = "evidence"
    script: Script

    async def _write(self, model: Model) -> Outcome:
        question, drafts = self.script.question, []
        assert question is not None
        for take in range(self.script.take, self.script.take + self.settings.takes):
            try:
                session = await write_session(replace(self.script, take=take), self.settings, model)
            except BadReply as error:
                failure = error
                continue
            flags = [*check_session(session, question), *await read_session(session, question, model)]
            drafts.append((session, tuple(flags)))
            if not flags:
                break
        if not drafts:
            raise failure
        session, found = min(drafts, key=lambda pair: len(pair[1]))
        # Counting every take that was tried lets a reviewer's next one start from a fresh seed.
        return [Drafted(session.model_copy(update={"take": take}), found)]


@dataclass(frozen=True)
class FillerJob(Job):
    """Sessions for some of one group's facts."""

    stage = "filler"
    keys: tuple[int, ...]
    blueprint: Blueprint
    attribute: Attribute
    background: Background

    @property
    def makes(self) -> tuple[str, ...]:
        return tuple(f"{self.name}_{key}" for key in self.keys)

    async def _write(self, model: Model) -> Outcome:
        facts = await propose_facts(self.name, self.blueprint, self.attribute, self.background, model)
        outcome: Outcome = []
        for session_id, key in zip(self.makes, self.keys, strict=True):
            script = Script(session_id, self.attribute, self.background, facts[key - 1], self.name)
            try:
                outcome.append(_checked(await write_session(script, self.settings, model), self.stage))
            except BadReply as error:
                outcome.append(bad_reply(session_id, self.stage, error))
        return outcome


@dataclass(frozen=True)
class StandInJob(Job):
    stage = "stand-ins"
    source: Source
    serial: int

    async def _write(self, model: Model) -> Outcome:
        session = await write_stand_in(self.name, self.source, self.serial, self.settings, model)
        return [_checked(session, self.stage)]


def _checked(session: Session, stage: str) -> Drafted | Rejected:
    """Nobody reviews filler, so a flag rejects it."""
    if flags := check_session(session, None):
        draft = session.model_dump_json(exclude_defaults=True)
        return Rejected(id=session.id, stage=stage, flags=tuple(flags), draft=draft)
    return Drafted(session)
