"""What a life lacks. Its steps come in a fixed order, and each is worked out afresh from the store."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import partial
from itertools import count
from math import ceil

from longmemgen.corpus.lives import Chapter, Life, Thread
from longmemgen.corpus.ontology import Attribute
from longmemgen.corpus.ready import Case, cases, life_sessions, planned_sessions
from longmemgen.corpus.records import Fact, Rejected, Session
from longmemgen.corpus.store import Item
from longmemgen.generate import chapters, life_jobs, questions, sessions
from longmemgen.generate.backgrounds import BackgroundJob
from longmemgen.generate.closest import ClosestSessions
from longmemgen.generate.context import Context, Then
from longmemgen.generate.cues import cue, traits
from longmemgen.generate.evidence_plan import save_session, save_verification, session_job, verify_job
from longmemgen.generate.jobs import Drafted, Job, Outcome
from longmemgen.generate.life_jobs import OutlineJob, PersonJob
from longmemgen.generate.life_table import refresh
from longmemgen.generate.questions import TableJob
from longmemgen.generate.schedule import Schedule, spread
from longmemgen.generate.scripts import Script
from longmemgen.generate.session_jobs import EvidenceJob, LifeFillerJob

MOST_QUESTIONS = 300
QUESTIONS_A_CHAPTER = 150
_DAYS_AN_EVENT = 50
# Attributes that the person chats about. No thread is on one, so small talk touches no question.
CHAT_AREAS = 40
_AREAS_OFFERED = 3
_REMEMBERED = 6  # earlier facts that a session is shown, so that its prompt does not grow with the life
_TRIES = 3

Steps = Iterator[tuple[Job, Then]]


class LifePlan:
    def __init__(self, context: Context, name: str, questions: int, fillers: int) -> None:
        self._context, self._store, self.name, self.fillers = context, context.store, name, fillers
        secret, found = f"{context.schedule.secret} {name}", context.store.find(name)
        self._friend = bool(found.record.partner) if found else context.order.partner == "friend"
        self.schedule = Schedule(context.ontology, context.settings.shares, secret, partner=self._friend)
        self.quotas = self.schedule.quotas(questions)
        areas = spread(context.ontology, secret)
        self._chats = areas[: min(CHAT_AREAS, ceil(len(areas) / 4))]
        near = set().union(*(context.ontology.conflicts(each.path) for each in self._chats))
        self._areas = [each for each in areas if each.path not in near] or areas
        self.unstarted: deque[tuple[Job, Then]] = deque()
        self._open, self._settled = 0, False

    def start_next(self) -> bool:
        """A step begins once the one before has ended, so every run takes the same ones, killed or not."""
        if not self._open and not self._settled:
            self._advance()
        if not self.unstarted:
            return False
        job, then = self.unstarted.popleft()
        self._context.start(job, partial(self._finish, then))
        return True

    def _finish(self, then: Then, outcome: Outcome) -> None:
        with self._store.transaction():
            then(outcome)
        self._open -= 1

    def _advance(self) -> None:
        with self._store.transaction():
            found = self._store.find(self.name)
            steps: list[Callable[[], Steps]] = [self._person]
            if found:
                later = (self._threads, self._outline, self._sessions, self._verifications)
                steps = [partial(step, found.record) for step in later]
                self._settle()
            self.unstarted += next(filter(None, (list(step()) for step in steps)), [])
        for job, _ in self.unstarted:
            self._context.progress[job.stage].total += (
                len(job.blueprint.questions) if isinstance(job, TableJob) else 1
            )
        self._open, self._settled = len(self.unstarted), not self.unstarted

    def _settle(self) -> None:
        """Take the decisions that need no reviewer, and bring the questions up to date."""
        context = self._context
        for item in list(self._store.evidence(self.name)) if context.auto else ():
            if context.accept_if_clean(item).state == "pending" and not context.reviewed(item.record.id):
                context.decide(item, "reject", item.flags[0].message)
        refresh(self._store, self.name)
        for case in list(cases(self._store, self.name)):
            if context.auto:
                context.accept_if_clean(case.question)
            else:
                context.flag_unverified(case)

    def _saver(self, job: Job, *, accept: bool = False) -> tuple[Job, Then]:
        def save(outcome: Outcome) -> None:
            for result in outcome:
                self._context.save(job.stage, result, job.recipe, accept=accept)

        return job, save

    def _person(self) -> Steps:
        context, rng = self._context, self.schedule.luck("person")
        end = context.settings.period[1]
        span = round(365 * context.settings.life_years)
        start = end - timedelta(days=span)
        days = [
            start + timedelta(days=n + rng.randrange(_DAYS_AN_EVENT))
            for n in range(10, span - 70, _DAYS_AN_EVENT)
        ]
        who = (traits(rng), cue("voices", rng), traits(rng) if self._friend else None)
        if not context.failed(self.name):
            yield self._saver(
                PersonJob(
                    self.name,
                    context.recipe(life_jobs.PROMPTS),
                    context.settings,
                    *who,
                    (start, end),
                    tuple(days),
                )
            )

    def short(self) -> dict[str, int]:
        """How many questions of each kind are neither ready nor on their way."""
        have = Counter(
            case.question.record.kind for case in cases(self._store, self.name) if self._may_do(case)
        )
        return {kind: quota - have[kind] for kind, quota in self.quotas.items() if have[kind] < quota}

    def _may_do(self, case: Case) -> bool:
        if case.question.state == "rejected" or not self._context.auto:
            return case.question.state != "rejected"
        unwritable = any(
            case.question.record.session_id(fact) in self._context.rejected for fact in case.missing
        )
        checked = not case.missing and verify_job(self._context, case) is None
        return case.ready or (case.question.state == "accepted" and not unwritable and not checked)

    def _outline(self, life: Life) -> Steps:
        context, before = self._context, self._store.chapters(life.id)
        lines = [line for chapter in before for line in chapter.storylines]
        wanted = sum(self.quotas.values())
        short = self.short()
        if not short or sum(len(line.questions) for line in lines) - wanted >= context.failure_limit(wanted):
            return
        share = min(1, QUESTIONS_A_CHAPTER / sum(short.values()))
        short = {kind: ceil(number * share) for kind, number in short.items()}
        names = (
            f"chapter_{self.schedule.stem('chapter', len(before), attempt)}" for attempt in range(_TRIES)
        )
        if name := next((name for name in names if not context.failed(name)), None):
            chapter = chapters.next_chapter(name, life, before, short, self.schedule)
            turn = (self._areas[at % len(self._areas)] for at in count(len(lines) * _AREAS_OFFERED))
            areas = tuple(tuple(next(turn) for _ in range(_AREAS_OFFERED)) for _ in chapter.storylines)
            taken = (*(line.subject for line in lines), *(area.name for area in self._chats))
            yield self._saver(
                OutlineJob(
                    name, context.recipe(life_jobs.PROMPTS), context.settings, life, chapter, areas, taken
                )
            )

    def _threads(self, life: Life) -> Steps:
        context, written = self._context, {item.record.id for item in self._store.threads(life.id)}
        for chapter in self._store.chapters(life.id):
            names = [_thread_id(chapter, number) for number in range(len(chapter.storylines))]
            if not (due := {name for name in names if name not in written and name not in context.rejected}):
                continue
            plans = chapters.blueprints(life, chapter, self.schedule, context.settings)
            for name, line, plan in zip(names, chapter.storylines, plans, strict=True):
                if name in due:
                    recipe, area = context.recipe((questions.PROMPT,)), self._area(line.attribute)
                    job = TableJob(name, recipe, context.settings, plan, area, None, life, line.subject)
                    yield job, partial(self._save_thread, job)
        subjects = self._subjects(premises_too=False)  # they are still being drafted
        for area in self._chats if subjects or (self.fillers and not any(self.quotas.values())) else ():
            name = self._background_id(area)
            if not self._store.find(name) and name not in context.rejected:
                yield self._saver(BackgroundJob(name, "", context.settings, area, life, subjects))

    def _save_thread(self, job: TableJob, outcome: Outcome) -> None:
        for result in outcome:
            if isinstance(result, Drafted) and isinstance(result.record, Thread):
                self._store.put(result.record, recipe=job.recipe)
            else:
                self._context.save(job.stage, result, job.recipe)

    def _sessions(self, life: Life) -> Steps:
        context, current = self._context, life_sessions(self._store, life.id)
        written = {item.record.id: item for item in self._store.evidence(life.id)}
        threads, subjects = [item.record for item in self._store.threads(life.id)], self._subjects()
        # Sessions are shared, so none is written while a reviewer may still change one of its facts.
        waiting = {
            item.record.session_id(fact)
            for item in self._store.questions(life.id)
            if item.state in ("pending", "disputed")
            for fact in item.record.facts
        }
        for name, facts in planned_sessions(self._store, life.id).items():
            item = current.get(name)
            if (item and item.state != "retake" and context.stands(item)) or (
                name in waiting and not context.auto
            ):
                continue
            script = self._script(name, life, facts[0].told or life.start, facts, threads)
            if job := session_job(context, script, written.get(name), subjects):
                yield job, partial(self._save_session, job, written.get(name))
        yield from self._filler(life)

    def _save_session(self, job: EvidenceJob, earlier: Item[Session] | None, outcome: Outcome) -> None:
        save_session(self._context, job, earlier, outcome)

    def filler_written(self) -> int:
        return sum(item.state == "accepted" for item in self._store.filler(self.name))

    def _filler(self, life: Life) -> Steps:
        context, subjects = self._context, self._subjects()
        kept = {item.record.id: item.state for item in self._store.filler(life.id) if context.stands(item)}
        short, failures = self.fillers - list(kept.values()).count("accepted"), 0
        for serial in count():
            if short <= 0 or failures >= context.failure_limit(self.fillers):
                return
            name = f"{life.id}_{self.schedule.stem('filler', serial)}"
            if context.failed(name):
                failures += 1
            elif name not in kept:
                short -= 1
                day = life.start + timedelta(
                    days=self.schedule.luck(name).randrange((life.end - life.start).days)
                )
                job = LifeFillerJob(
                    name,
                    context.recipe(sessions.PROMPTS),
                    context.settings,
                    self._script(name, life, day, [], []),
                    subjects,
                )
                yield job, partial(self._save_filler, job)

    def _save_filler(self, job: Job, outcome: Outcome) -> None:
        if isinstance(outcome[0], Rejected):
            self._store.remove(job.name)  # an earlier draft, from a prompt that has since changed
        self._context.save(job.stage, outcome[0], job.recipe, accept=True)

    def _verifications(self, life: Life) -> Steps:
        due = [
            case
            for case in cases(self._store, life.id)
            if case.question.state == "accepted"
            and not case.missing
            and all(item.state != "retake" for item in case.evidence)
            and verify_job(self._context, case)
        ]
        if not due:
            return
        others = (*life_sessions(self._store, life.id).values(), *self._store.filler(life.id))
        closest = ClosestSessions(item.record for item in others if item.state != "rejected")
        for job in filter(None, (verify_job(self._context, case, closest.to(case)) for case in due)):
            yield job, partial(save_verification, self._context, job)

    def _script(self, name: str, life: Life, day: date, facts: list[Fact], threads: list[Thread]) -> Script:
        area = self.schedule.luck(name, "area").choice(self._chats)
        found = self._store.find(self._background_id(area))
        own = [thread for thread in threads if any(fact in facts for fact in thread.facts)]
        earlier = sorted(
            (f for each in own for f in each.facts if f.told and f.told < day and f.act != "lists"),
            key=lambda f: str(f.told),
        )
        return Script(
            name,
            area,
            found.record if found else None,
            tuple(facts),
            life=life,
            day=day,
            earlier=tuple(earlier[-_REMEMBERED:]),
            avoid=tuple(thread.subject for thread in own),
        )

    def _subjects(self, *, premises_too: bool = True) -> tuple[str, ...]:
        """What small talk must keep off: the threads, and whatever an abstention needs never to come up."""
        queries = (item.record.derivation for item in self._store.questions(self.name))
        premises = [query.premise for query in queries if query and query.premise] if premises_too else []
        return (
            *(line.subject for each in self._store.chapters(self.name) for line in each.storylines),
            *premises,
        )

    def _area(self, path: str) -> Attribute:
        return self._context.ontology.attributes.get(path) or Attribute(path, path)

    def _background_id(self, area: Attribute) -> str:
        return f"background_{self.schedule.stem(area.path)}"


def _thread_id(chapter: Chapter, number: int) -> str:
    return f"thread_{chapter.id.removeprefix('chapter_')}_{chapter.number}.{number:03}"
