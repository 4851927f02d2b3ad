"""One person over years: who they are, what happens to them, and the threads of facts that follow."""

from datetime import date
from operator import not_

from pydantic import Field

from longmemgen.corpus.records import Derivation, Fact, Record, Text


class Person(Record):
    name: Text
    profile: Text = Field(description="Home, work, household, friends and means, as the life begins.")
    voice: Text = Field(description="How they write.")


class LifeEvent(Record):
    day: date
    text: Text
    cause: int | None = Field(default=None, description="The place of the event that led to it, from 0.")


class Life(Record):
    id: str
    person: Person
    partner: Person | None = Field(default=None, description="The friend who takes the assistant's turns.")
    start: date
    end: date = Field(description="The day on which most questions are asked. All sessions come before it.")
    events: tuple[LifeEvent, ...] = ()
    model: str | None = None


class QuestionSlot(Record):
    """A question to plan."""

    stem: str
    shape: str = Field(description="Its name; `absent:NAME` for an abstention, or `again` for a repeat.")
    serial: int = Field(description="How many of that shape came before.")


class Storyline(Record):
    """The plan of a thread."""

    about: str = Field(description="The sort of subject that its shapes need.")
    questions: tuple[QuestionSlot, ...]
    events: int = Field(default=0, description="How often a recurring thing happens, whatever is asked.")
    asked: date
    attribute: str = ""
    subject: str = ""
    event: int | None = Field(default=None, description="The life's event that it follows from.")
    people: tuple[Text, ...] = Field(default=(), exclude_if=not_, description="Names that no other has.")


class Chapter(Record):
    """Threads that are planned together and share sessions. A larger order adds a chapter."""

    id: str
    life: str
    number: int
    storylines: tuple[Storyline, ...]


class Pointer(Record):
    """A joined question as code has planned it.

    It gets its detail and its words once its chats are written.
    """

    id: str
    derivation: Derivation
    asked: date


class Thread(Record):
    """Facts on one subject. A life's fact table is all of its threads, and keys are unique in it."""

    id: str
    life: str
    attribute: str
    subject: str
    facts: tuple[Fact, ...]
    pointers: tuple[Pointer, ...] = ()

    @property
    def requests(self) -> tuple[Fact, ...]:
        """The facts that open the like chats, among which its joined questions point."""
        return tuple(fact for fact in self.facts if fact.act == "tells") if self.pointers else ()


class Task(Record):
    """Why the person opens one chat."""

    session: str = Field(description="The last part of the session's id.")
    day: date
    attribute: str
    text: Text


class Agenda(Record):
    """Tasks that were chosen together, so that none repeats another."""

    id: str
    life: str
    tasks: tuple[Task, ...]
