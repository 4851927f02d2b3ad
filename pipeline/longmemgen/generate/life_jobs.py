"""The jobs that invent a person, and that choose the subjects of their threads."""

from dataclasses import dataclass
from datetime import date

from pydantic import BaseModel

from longmemgen.corpus.hashing import seed_from
from longmemgen.corpus.lives import Chapter, Life, LifeEvent, Person
from longmemgen.corpus.ontology import Attribute
from longmemgen.corpus.records import Text
from longmemgen.generate.jobs import Drafted, Job, Outcome
from longmemgen.llm.model import Ask, BadReply, Model, with_lengths

PROMPTS = ("lives/person", "lives/outline")


class _PersonDraft(BaseModel):
    name: Text
    profile: Text
    voice: Text


class _EventDraft(BaseModel):
    text: Text
    cause: int | None = None


class _LifeDraft(BaseModel):
    person: _PersonDraft
    partner: _PersonDraft | None = None
    events: list[_EventDraft]


class _SubjectDraft(BaseModel):
    area: int = 1
    subject: Text
    event: int | None = None


class _OutlineDraft(BaseModel):
    subjects: list[_SubjectDraft]


@dataclass(frozen=True)
class PersonJob(Job):
    stage = "lives"
    traits: str
    voice: str
    partner: str | None
    span: tuple[date, date]
    days: tuple[date, ...]  # of the events

    async def write(self, model: Model) -> Outcome:
        values = {"traits": self.traits, "voice": self.voice, "partner": self.partner, "days": self.days}
        size = len(self.days)
        shape = with_lengths(_LifeDraft, "Life", events=size)
        draft = await model.ask(
            Ask(PROMPTS[0], "background", values, seed_from(self.name), 1200 + 90 * size), shape
        )
        if self.partner and not draft.partner:
            raise BadReply("malformed", "the friend is missing")
        life = Life(
            id=self.name,
            person=Person(**draft.person.model_dump()),
            partner=Person(**draft.partner.model_dump()) if self.partner and draft.partner else None,
            start=self.span[0],
            end=self.span[1],
            events=tuple(
                LifeEvent(day=day, text=event.text, cause=_place(event.cause, number))
                for number, (day, event) in enumerate(zip(self.days, draft.events, strict=True))
            ),
            model=model.backend.model_name("background"),
        )
        return [Drafted(life)]


@dataclass(frozen=True)
class OutlineJob(Job):
    stage = "lives"
    life: Life
    chapter: Chapter  # without its subjects
    areas: tuple[tuple[Attribute, ...], ...]  # offered for each storyline
    taken: tuple[str, ...]

    async def write(self, model: Model) -> Outcome:
        planned = list(zip(self.chapter.storylines, self.areas, strict=True))
        slots = [
            {"about": line.about, "often": line.events > 0 or len(line.questions) > 3, "areas": areas}
            for line, areas in planned
        ]
        shape = with_lengths(_OutlineDraft, "Outline", subjects=len(slots))
        values = {"life": self.life, "slots": slots, "taken": self.taken}
        draft = await model.ask(
            Ask(PROMPTS[1], "background", values, seed_from(self.name), 200 + 70 * len(slots)), shape
        )
        storylines = tuple(
            line.model_copy(
                update={
                    "attribute": areas[_place(chosen.area, len(areas)) or 0].path,
                    "subject": chosen.subject,
                    "event": _place(chosen.event, len(self.life.events)),
                }
            )
            for (line, areas), chosen in zip(planned, draft.subjects, strict=True)
        )
        return [Drafted(self.chapter.model_copy(update={"storylines": storylines}))]


def _place(number: int | None, among: int) -> int | None:
    """The model counts from 1, and may name what is not there."""
    return number - 1 if number and 1 <= number <= among else None
