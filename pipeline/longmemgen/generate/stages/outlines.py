"""The subjects of a long life's next threads."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from pydantic import BaseModel

from longmemgen.corpus.hashing import seed_from
from longmemgen.corpus.lives import Chapter, Life, Storyline
from longmemgen.corpus.ontology import Attribute
from longmemgen.corpus.records import (
    Derivation,
    Text,
)
from longmemgen.generate import sizes
from longmemgen.generate.jobs import Drafted, Job, Outcome
from longmemgen.generate.lives.long import LongLife
from longmemgen.generate.schedule import AGAIN, worded_like
from longmemgen.generate.stages.people import PROMPTS, from_one
from longmemgen.generate.stages.stage import Calls, Stage, Work
from longmemgen.llm.model import Ask, Model, with_lengths
from longmemgen.shapes import Shape

_AREAS_OFFERED = 5


class _SubjectDraft(BaseModel):
    area: int = 1
    subject: Text
    event: int | None = None
    people: list[Text] = []


class _OutlineDraft(BaseModel):
    subjects: list[_SubjectDraft]


@dataclass(frozen=True)
class OutlineJob(Job):
    life: Life
    chapter: Chapter  # without its subjects
    areas: tuple[tuple[Attribute, ...], ...]  # offered for each storyline
    taken: tuple[Storyline, ...]

    async def write(self, model: Model) -> Outcome:
        planned = list(zip(self.chapter.storylines, self.areas, strict=True))
        slots = [
            {
                "about": line.about,
                "often": line.events > 0 or len(line.questions) > 3,
                "areas": areas,
                "asked": [shape.describe(Derivation(operation=shape.name)) for shape in _shapes(line)],
                "people": max(shape.people for shape in _shapes(line)),
            }
            for line, areas in planned
        ]
        shape = with_lengths(_OutlineDraft, "Outline", subjects=len(slots))
        taken = [line.subject + f" ({', '.join(line.people)})" * bool(line.people) for line in self.taken]
        values = {"life": self.life, "slots": slots, "taken": taken}
        draft = await model.ask(
            Ask(PROMPTS[1], "background", values, seed_from(self.name), 200 + 90 * len(slots)), shape
        )
        storylines = tuple(
            line.model_copy(
                update={
                    "attribute": areas[from_one(chosen.area, len(areas)) or 0].path,
                    "subject": chosen.subject,
                    "people": tuple(chosen.people),
                    "event": from_one(chosen.event, len(self.life.events)),
                }
            )
            for (line, areas), chosen in zip(planned, draft.subjects, strict=True)
        )
        return [Drafted(self.chapter.model_copy(update={"storylines": storylines}))]


def _shapes(line: Storyline) -> list[Shape]:
    return [worded_like(each.shape) for each in line.questions if each.shape != AGAIN]


class Outlines(Stage[LongLife, OutlineJob]):
    """Choose subjects for a chapter of threads, while a life is short of questions."""

    name = "lives"
    applies_to = LongLife

    def due(self, life: LongLife) -> Iterator[OutlineJob]:
        if life.record and (chapter := next(life.next_chapters(), None)):
            offered = (
                life.areas[at % len(life.areas)] for at in count(len(life.storylines) * _AREAS_OFFERED)
            )
            areas = tuple(tuple(next(offered) for _ in range(_AREAS_OFFERED)) for _ in chapter.storylines)
            recipe, settings = life.context.recipe(PROMPTS), life.context.settings
            yield OutlineJob(chapter.id, recipe, settings, life.record, chapter, areas, life.storylines)

    def cost(self, life: LongLife) -> Iterator[Work]:
        for chapter in (*life.chapters, *life.next_chapters()):
            size = len(chapter.storylines)
            calls = Calls("background", PROMPTS[1], 350 + sizes.PROFILE + 60 * size, 25 * size)
            yield Work([calls], done=chapter.number < len(life.chapters))
