"""Which evidence sessions to write: one for each fact of an accepted question that lacks a good one."""

from collections import deque
from collections.abc import Iterator

from longmemgen.corpus.hashing import digest
from longmemgen.corpus.ontology import Attribute
from longmemgen.corpus.ready import states
from longmemgen.corpus.records import Fact, Question, Rejected, Session
from longmemgen.corpus.store import Item
from longmemgen.generate import reading, selfchat
from longmemgen.generate.checks import check_session
from longmemgen.generate.desk import Desk
from longmemgen.generate.jobs import EvidenceJob, Outcome

_PROMPTS = (*selfchat.PROMPTS, reading.PROMPT)


class EvidenceTrack:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self.unstarted: deque[EvidenceJob] = deque()
        self.stuck: dict[str, str] = {}  # question id → kind, where no run can do more

    def add(self, question: Question) -> None:
        jobs = list(self._due(question))
        self.unstarted += jobs
        self._desk.progress["evidence"].total += len(jobs)

    def start_next(self) -> bool:
        if not self.unstarted:
            return False
        self._desk.ready.append(self.unstarted.popleft())
        return True

    def finish(self, job: EvidenceJob, outcome: Outcome) -> None:
        desk, [result], question = self._desk, outcome, job.script.question
        assert question is not None
        auto = desk.order.review == "auto"
        recipe = _attempt(job) if isinstance(result, Rejected) else job.recipe
        desk.save(job.stage, result, recipe, accept=auto)
        if isinstance(result, Rejected) or (auto and result.flags):
            self.stuck[question.id] = question.kind

    def _due(self, question: Question) -> Iterator[EvidenceJob]:
        desk = self._desk
        written = {item.record.id: item for item in desk.store.evidence(question.id)}
        for fact in question.facts:
            item = written.get(question.session_id(fact))
            if item and self._is_good(item, fact, question):
                if desk.order.review == "auto" and desk.accept_if_clean(item).state == "pending":
                    self.stuck[question.id] = question.kind
                continue
            job = self._job(question, fact, item)
            if desk.rejected.get(job.name) == (job.stage, _attempt(job)):
                self.stuck[question.id] = question.kind
            else:
                yield job

    def _is_good(self, item: Item[Session], fact: Fact, question: Question) -> bool:
        if item.state in ("rejected", "retake") or not states(item.record, fact):
            return False
        if self._desk.reviewed(item.record.id):
            return True
        # An edit to one fact can turn what another fact's session says into a leak.
        spoilt = item.decided_by == "check" and self._desk.reviewed(question.id)
        return self._desk.unchanged(item.recipe) and not (spoilt and check_session(item.record, question))

    def _job(self, question: Question, fact: Fact, earlier: Item[Session] | None) -> EvidenceJob:
        desk, session_id = self._desk, question.session_id(fact)
        take, hint = 0, ""
        # Only a prompt's change starts again from the first take, whose calls may well be stored.
        if earlier and (desk.reviewed(session_id) or desk.unchanged(earlier.recipe)):
            take = earlier.record.take + 1
            if earlier.state in ("rejected", "retake"):
                hint = desk.store.standing(session_id).applied[-1].reason
        path = question.attribute or "daily life"
        attribute = desk.ontology.attributes.get(path) or Attribute(path, path)
        found = desk.store.find(question.background_id or "")
        group = question.id.removesuffix("_abs")
        script = selfchat.Script(
            session_id, attribute, found.record if found else None, fact, group, question, take, hint
        )
        return EvidenceJob(session_id, desk.recipe(_PROMPTS, question.background_id), desk.settings, script)


def _attempt(job: EvidenceJob) -> str:
    """Identify a job that gave no session, so that only a different one is tried."""
    return digest(job.recipe, job.script.fact.content_hash(), job.script.take, job.script.hint)
