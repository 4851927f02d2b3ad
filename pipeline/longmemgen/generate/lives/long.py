"""One person over years, with many threads."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Set
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property
from heapq import nsmallest
from math import ceil

from longmemgen.corpus.hashing import digest
from longmemgen.corpus.lives import Chapter, Life, Person, Pointer, Storyline, Task, Thread
from longmemgen.corpus.ontology import Attribute
from longmemgen.corpus.ready import Case, by_session, case_of, states_just
from longmemgen.corpus.records import Fact, Question, Session
from longmemgen.corpus.store import Item
from longmemgen.generate import chapters
from longmemgen.generate.blueprints import Blueprint
from longmemgen.generate.lives.state import LifeState, PlannedThread
from longmemgen.generate.schedule import DETAIL, QUOTAS, Schedule, quota_filled_by, spread
from longmemgen.generate.scripts import Script
from longmemgen.text.values import content_words

_QUESTIONS_A_CHAPTER = 150
# What a session is shown of the rest of the life, so that its prompt does not grow with that.
_EARLIER_FACTS, _EARLIER_TASKS, _AVOIDED_THREADS = 6, 3, 12
_TRIES = 3  # at an outline, and at a joined question


@dataclass(eq=False)
class LongLife(LifeState):
    fillers: int
    quotas: Mapping[str, int] = field(default_factory=dict)  # questions by kind
    ahead: Mapping[str, int] = field(default_factory=dict)  # the quotas of the lives before it
    # By a question's hash, that of the history in which its closest sessions were last found to be read.
    searched: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        context, ontology = self.context, self.context.ontology
        self.friend = bool(self.record.partner) if self.record else context.order.partner == "friend"
        secret = f"{context.schedule.secret} {self.name}"
        self.schedule = Schedule(
            ontology, context.settings.scenario.questions, secret, lives=True, partner=self.friend
        )
        self.areas = spread(ontology, secret)

    @property
    def span(self) -> tuple[date, date]:
        end = self.context.settings.period[1]
        return end - timedelta(days=round(365 * self.context.settings.life_years)), end

    @cached_property
    def record(self) -> Life | None:
        found = self.context.store.find(self.name)
        return found.record if found else None

    @cached_property
    def chapters(self) -> list[Chapter]:
        return self.context.store.chapters(self.name)

    @cached_property
    def threads(self) -> dict[str, Thread]:
        return {item.record.id: item.record for item in self.context.store.threads(self.name)}

    @cached_property
    def planned_sessions(self) -> dict[str, list[Fact]]:
        return by_session(self.name, (fact for each in self.threads.values() for fact in each.facts))

    @cached_property
    def current_sessions(self) -> dict[str, Item[Session]]:
        """The evidence that tells its facts as they now are."""
        planned, written = self.planned_sessions, self.sessions.items()
        return {name: item for name, item in written if states_just(item.record, planned.get(name, ()))}

    @cached_property
    def filler(self) -> list[Item[Session]]:
        return list(self.context.store.filler(self.name))

    @property
    def history(self) -> list[Session]:
        """Every session that a build may hold."""
        items = (*self.current_sessions.values(), *self.filler)
        return [item.record for item in items if item.state not in ("rejected", "retake")]

    @cached_property
    def cases(self) -> list[Case]:
        store = self.context.store
        return [case_of(store, item, self.current_sessions) for item in store.questions(self.name)]

    @property
    def storylines(self) -> tuple[Storyline, ...]:
        return tuple(line for chapter in self.chapters for line in chapter.storylines)

    @cached_property
    def premises(self) -> list[tuple[str, str]]:
        """What abstentions need never to come up, each with its thread."""
        questions = (case.question.record for case in self.cases)
        return [
            (q.derivation.premise, str(q.thread)) for q in questions if q.derivation and q.derivation.premise
        ]

    @cached_property
    def tracked(self) -> tuple[str, ...]:
        return (*(thread.subject for thread in self.threads.values()), *(text for text, _ in self.premises))

    @property
    def rank(self) -> int:
        return len(self.chapters)

    @cached_property
    def _unworded(self) -> dict[str, Storyline]:
        """By thread. A subject that was taken before gets none, or its facts would change old answers."""
        taken, found = set[frozenset[str]](), {}
        for chapter in self.chapters:
            for name, line in zip(chapters.thread_ids(chapter), chapter.storylines, strict=True):
                words = frozenset(content_words(line.subject) or [line.subject.casefold()])
                if words not in taken and name not in self.threads and name not in self.context.rejected:
                    found[name] = line
                taken.add(words)
        return found

    def planned_threads(self) -> Iterator[PlannedThread]:
        for chapter in self.chapters:
            if self._unworded.keys() & (names := chapters.thread_ids(chapter)):
                for name, plan in zip(names, self._blueprints(chapter), strict=True):
                    if line := self._unworded.get(name):
                        area = self.context.attribute(line.attribute)
                        yield PlannedThread(name, plan, area, line.subject, line.people)

    @cached_property
    def pointers(self) -> list[tuple[Pointer, Thread]]:
        """The joined questions that have yet to be worded, each under the id of its next try.

        Another try on the same chat is one call, where another thread has the whole life read again.
        """
        lost, due = {case.question.record.id: self.has_lost(case) for case in self.cases}, []
        for thread in self.threads.values():
            for each in thread.pointers:
                tries = [each.id, *(digest(each.id, n, length=10) for n in range(1, _TRIES))]
                left = [name for name in tries if name not in self.context.rejected and name not in lost]
                if left and all(lost.get(name, True) for name in tries):
                    due.append((each.model_copy(update={"id": left[0]}), thread))
        return due

    @cached_property
    def quoting(self) -> list[Case]:
        """Its details and joined questions, apart from the lost."""
        return [
            c for c in self.cases if any(f.quoted for f in c.question.record.facts) and not self.has_lost(c)
        ]

    @property
    def lacking_details(self) -> int:
        return max(0, self.quotas.get(DETAIL, 0) - self.held[DETAIL])

    @property
    def undrawn(self) -> int:
        """For estimates: the details and joined questions that are still to come."""
        return max(0, self.quotas.get(DETAIL, 0) + self.quotas.get("joined", 0) - len(self.quoting))

    @cached_property
    def is_written(self) -> bool:
        """Whether each session that could be written is there, and has been accepted or rejected."""
        items = (
            self.current_sessions.get(name)
            for name in self.planned_sessions
            if name not in self.context.rejected
        )
        return all(item and item.state in ("accepted", "rejected") for item in items)

    @cached_property
    def held(self) -> Counter[str]:
        """Its questions by kind, ready or on their way."""
        written = (quota_filled_by(case.question.record) for case in self.cases if not self.has_lost(case))
        return Counter(written) + chapters.kinds(self._unworded.values()) + Counter(joined=len(self.pointers))

    def next_chapters(self) -> Iterator[Chapter]:
        """Those that would fill its quotas, without their subjects."""
        number = len(self.chapters)
        wanted, short = sum(self.quotas.values()), Counter(self.quotas) - self.held
        del short[DETAIL]  # those need no thread
        planned = chapters.kinds(self.storylines)
        while short and planned.total() - wanted < self.context.failure_limit(wanted):
            names = (f"chapter_{self.schedule.stem('chapter', number, n)}" for n in range(_TRIES))
            if not (name := next((name for name in names if not self.context.failed(name)), None)):
                return
            share = min(1, _QUESTIONS_A_CHAPTER / short.total())
            now = Counter({kind: ceil(short[kind] * share) for kind in QUOTAS})
            serials = planned + Counter(self.ahead)  # so that many small lives have every shape among them
            yield chapters.next_chapter(name, self._calendar, number, now, serials, self.schedule)
            number, planned, short = number + 1, planned + now, short - now

    @cached_property
    def foreseen(self) -> list[Blueprint]:
        later = (plan for chapter in self.next_chapters() for plan in self._blueprints(chapter))
        return [*(thread.blueprint for thread in self.planned_threads()), *later]

    def _blueprints(self, chapter: Chapter) -> list[Blueprint]:
        return chapters.blueprints(self._calendar, chapter, self.schedule, self.context.settings)

    @property
    def _calendar(self) -> Life:
        """Planning needs only a life's days, so an estimate can do it before the person is written."""
        nobody = Person(name="-", profile="-", voice="-")
        return self.record or Life(id=self.name, person=nobody, start=self.span[0], end=self.span[1])

    def table_of(self, question: Question) -> tuple[Fact, ...]:
        thread = self.threads.get(question.thread or "")
        return (
            (*thread.facts, *(fact for fact in question.facts if fact.quoted)) if thread else question.facts
        )

    def small_talk_id(self, serial: int) -> str:
        return f"{self.name}_{self.schedule.stem('filler', serial)}"

    @cached_property
    def tasks(self) -> dict[str, Task]:
        """By `task_key`, oldest first."""
        tasks = (task for item in self.context.store.agendas(self.name) for task in item.record.tasks)
        return {task.session: task for task in sorted(tasks, key=lambda task: task.day)}

    @cached_property
    def _subject_words(self) -> dict[str, Set[str]]:
        return {name: content_words(thread.subject) for name, thread in self.threads.items()}

    @cached_property
    def _thread_of(self) -> dict[int, str]:
        return {fact.key: name for name, thread in self.threads.items() for fact in thread.facts}

    def script(self, name: str, facts: list[Fact]) -> Script:
        """With no facts it is small talk, on any day and in any area."""
        assert self.record is not None
        start, days, rng = (
            self.record.start,
            (self.record.end - self.record.start).days,
            self.schedule.rng(name),
        )
        day = facts[0].told or start if facts else start + timedelta(rng.randrange(days))
        own = {(key := self._thread_of[fact.key]): self.threads[key] for fact in facts}
        area = self.context.attribute(own[min(own)].attribute) if own else rng.choice(self.areas)
        earlier = [f for t in own.values() for f in t.facts if f.told and f.told < day and f.act != "lists"]
        past = [task for task in self.tasks.values() if task.attribute == area.path and task.day < day]
        task = planned.text if (planned := self.tasks.get(task_key(name))) else ""
        return Script(
            name,
            area,
            None,
            tuple(facts),
            self.context.settings.scenario.style,
            life=self.record,
            day=day,
            task=task,
            past=tuple(past[-_EARLIER_TASKS:]),
            earlier=tuple(sorted(earlier, key=lambda fact: str(fact.told))[-_EARLIER_FACTS:]),
            avoid=self._subjects_near(area, own, task),
            asks=any(facts[0] in thread.requests for thread in own.values()),
        )

    def _subjects_near(self, area: Attribute, own: Container[str], task: str) -> tuple[str, ...]:
        near, words = self.context.ontology.conflicts(area.path), content_words(task)

        def distance(thread: Thread) -> tuple[int, ...]:
            apart = thread.attribute not in near, area.category not in thread.attribute
            return thread.id not in own, -len(words & self._subject_words[thread.id]), *apart

        closest = {
            each.id: each.subject for each in nsmallest(_AVOIDED_THREADS, self.threads.values(), distance)
        }
        return (*closest.values(), *(text for text, thread in self.premises if thread in closest))


def task_key(session_id: str) -> str:
    """It stays the same when an import gives the life another id."""
    return session_id.rpartition("_")[2]
