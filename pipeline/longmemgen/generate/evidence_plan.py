"""Which sessions to write for an accepted question, and its verification once they are all there."""

from collections import Counter, deque
from dataclasses import replace
from functools import partial

from longmemgen.corpus.hashing import digest
from longmemgen.corpus.ontology import Attribute
from longmemgen.corpus.ready import Case, by_session, case_of, states_just, verification_id
from longmemgen.corpus.records import Fact, Question, Rejected, Session
from longmemgen.corpus.store import Item
from longmemgen.generate import sessions, verify
from longmemgen.generate.context import Context, Then
from longmemgen.generate.jobs import Drafted, Job, Outcome
from longmemgen.generate.scripts import Script
from longmemgen.generate.session_checks import check_session
from longmemgen.generate.session_jobs import EvidenceJob
from longmemgen.generate.verify import VerifyJob


class EvidencePlan:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.unstarted: deque[tuple[Job, Then]] = deque()
        self.stuck: dict[str, str] = {}  # question id → kind, where no run can do more
        self._unwritten: Counter[str] = Counter()

    def add(self, question: Question) -> None:
        context = self._context
        written = {item.record.id: item for item in context.store.evidence(question.id)}
        for name, facts in by_session(question.stem, question.facts).items():
            item = written.get(name)
            if item and self._is_good(item, facts, question):
                continue
            if job := session_job(context, self._script(name, facts, question), item):
                self._unwritten[question.id] += 1
                self._queue(job, partial(self._written, job, item, question))
            else:
                self.stuck[question.id] = question.kind
        self._verify(question)

    def start_next(self) -> bool:
        if not self.unstarted:
            return False
        self._context.start(*self.unstarted.popleft())
        return True

    def _queue(self, job: Job, then: Then) -> None:
        self._context.progress[job.stage].total += 1
        self.unstarted.append((job, then))

    def _written(
        self, job: EvidenceJob, earlier: Item[Session] | None, question: Question, outcome: Outcome
    ) -> None:
        if not save_session(self._context, job, earlier, outcome):
            self.stuck[question.id] = question.kind
        self._unwritten[question.id] -= 1
        self._verify(question)

    def _verify(self, question: Question) -> None:
        context = self._context
        if self._unwritten[question.id] or question.id in self.stuck:
            return
        case = case_of(context.store, context.store.get(question.id))
        if (
            case.question.state != "accepted"
            or case.missing
            or (case.ready and not case.verification and not _has_kind(question))
        ):
            return
        spoilt = context.auto and any(item.flags and item.state == "pending" for item in case.evidence)
        if not spoilt and (job := verify_job(context, case)):
            self._queue(job, partial(self._verified, job))
        elif not context.auto:
            context.flag_unverified(case)
        elif case.verified and not spoilt:
            for item in case.evidence:
                context.accept_if_clean(item)
        elif not case.ready:
            self.stuck[question.id] = question.kind

    def _verified(self, job: VerifyJob, outcome: Outcome) -> None:
        with self._context.store.transaction():
            save_verification(self._context, job, outcome)
            self._verify(job.question)

    def _is_good(self, item: Item[Session], facts: list[Fact], question: Question) -> bool:
        if item.state in ("rejected", "retake") or not states_just(item.record, facts):
            return False
        if self._context.reviewed(item.record.id):
            return True
        # An edit to one fact can turn what another fact's session says into a leak.
        spoilt = item.decided_by == "check" and self._context.reviewed(question.id)
        return self._context.unchanged(item.recipe) and not (spoilt and check_session(item.record, question))

    def _script(self, name: str, facts: list[Fact], question: Question) -> Script:
        context, path = self._context, question.attribute or "daily life"
        attribute = context.ontology.attributes.get(path) or Attribute(path, path)
        found = context.store.find(question.background_id or "")
        kinds = tuple(dict.fromkeys(fact.kind for fact in question.facts if fact.kind))[:1]
        background = found.record if found else None
        return Script(
            name, attribute, background, tuple(facts), question.stem, question, day=facts[0].told, avoid=kinds
        )


def _has_kind(question: Question) -> bool:
    return bool(question.derivation and question.derivation.where.kind)


def session_job(
    context: Context, script: Script, earlier: Item[Session] | None, tracked: tuple[str, ...] = ()
) -> EvidenceJob | None:
    """The next take of a session, or None if that very one has already given nothing."""
    # Only a prompt's change starts again from the first take, whose calls may well be stored.
    if earlier and (context.reviewed(script.id) or context.unchanged(earlier.recipe)):
        sent_back = earlier.state in ("rejected", "retake")
        hint = context.store.standing(script.id).applied[-1].reason if sent_back else ""
        script = replace(script, take=earlier.record.take + 1, hint=hint)
    background_id = script.question.background_id if script.question else None
    job = EvidenceJob(
        script.id, context.recipe(sessions.PROMPTS, background_id), context.settings, script, tracked
    )
    return None if context.rejected.get(job.name) == (job.stage, _attempt(job)) else job


def save_session(context: Context, job: EvidenceJob, earlier: Item[Session] | None, outcome: Outcome) -> bool:
    """Whether there is a session now. One that a reviewer has worked on since the job began is left alone."""
    [result] = outcome
    with context.store.transaction():
        now = context.store.find(job.name)
        if now and (not earlier or (now.hash, now.state) != (earlier.hash, earlier.state)):
            context.progress[job.stage].done += 1
            return True
        context.save(job.stage, result, _attempt(job) if isinstance(result, Rejected) else job.recipe)
    return isinstance(result, Drafted)


def _attempt(job: EvidenceJob) -> str:
    """Identify a job that gave no session, so that only a different one is tried."""
    script = job.script
    return digest(job.recipe, [fact.content_hash() for fact in script.facts], script.take, script.hint)


def verify_job(context: Context, case: Case, others: tuple[Session, ...] = ()) -> VerifyJob | None:
    """None if the checker has already had its say on the case as it stands.

    `others` are more of a life's sessions.
    """
    question = case.question.record
    name, recipe = verification_id(question), context.recipe(verify.PROMPTS)
    stands = case.verification and context.unchanged(context.store.get(name).recipe)
    if stands or context.rejected.get(name) == ("verify", digest(recipe, case.basis)):
        return None
    dated = [(case.anchor(item.record), item.record) for item in case.evidence]
    if others:
        dated = sorted(
            [*dated, *((each.day, each) for each in others)], key=lambda pair: (str(pair[0]), pair[1].id)
        )
    return VerifyJob(name, recipe, context.settings, question, tuple(dated), case.basis)


def save_verification(context: Context, job: VerifyJob, outcome: Outcome) -> None:
    [result] = outcome
    context.save(
        job.stage, result, job.recipe if isinstance(result, Drafted) else digest(job.recipe, job.basis)
    )
