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
from longmemgen.generate.context import Context
from longmemgen.generate.jobs import EvidenceJob, Outcome

_PROMPTS = (*selfchat.PROMPTS, reading.PROMPT)


class EvidencePlan:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.unstarted: deque[EvidenceJob] = deque()
        self.stuck: dict[str, str] = {}  # question id → kind, where no run can do more

    def add(self, question: Question) -> None:
        jobs = list(self._due(question))
        self.unstarted += jobs
        self._context.progress["evidence"].total += len(jobs)

    def start_next(self) -> bool:
        if not self.unstarted:
            return False
        self._context.ready.append(self.unstarted.popleft())
        return True

    def finish(self, job: EvidenceJob, outcome: Outcome) -> None:
        context, [result], question = self._context, outcome, job.script.question
        assert question is not None
        auto = context.order.review == "auto"
        recipe = _attempt(job) if isinstance(result, Rejected) else job.recipe
        context.save(job.stage, result, recipe, accept=auto)
        if isinstance(result, Rejected) or (auto and result.flags):
            self.stuck[question.id] = question.kind

    def _due(self, question: Question) -> Iterator[EvidenceJob]:
        context = self._context
        written = {item.record.id: item for item in context.store.evidence(question.id)}
        for fact in question.facts:
            item = written.get(question.session_id(fact))
            if item and self._is_good(item, fact, question):
                if context.order.review == "auto" and context.accept_if_clean(item).state == "pending":
                    self.stuck[question.id] = question.kind
                continue
            job = self._job(question, fact, item)
            if context.rejected.get(job.name) == (job.stage, _attempt(job)):
                self.stuck[question.id] = question.kind
            else:
                yield job

    def _is_good(self, item: Item[Session], fact: Fact, question: Question) -> bool:
        if item.state in ("rejected", "retake") or not states(item.record, fact):
            return False
        if self._context.reviewed(item.record.id):
            return True
        # An edit to one fact can turn what another fact's session says into a leak.
        spoilt = item.decided_by == "check" and self._context.reviewed(question.id)
        return self._context.unchanged(item.recipe) and not (spoilt and check_session(item.record, question))

    def _job(self, question: Question, fact: Fact, earlier: Item[Session] | None) -> EvidenceJob:
        context, session_id = self._context, question.session_id(fact)
        take, hint = 0, ""
        # Only a prompt's change starts again from the first take, whose calls may well be stored.
        if earlier and (context.reviewed(session_id) or context.unchanged(earlier.recipe)):
            take = earlier.record.take + 1
            if earlier.state in ("rejected", "retake"):
                hint = context.store.standing(session_id).applied[-1].reason
        path = question.attribute or "daily life"
        attribute = context.ontology.attributes.get(path) or Attribute(path, path)
        found = context.store.find(question.background_id or "")
        group = question.id.removesuffix("_abs")
        script = selfchat.Script(
            session_id, attribute, found.record if found else None, fact, group, question, take, hint
        )
        return EvidenceJob(
            session_id, context.recipe(_PROMPTS, question.background_id), context.settings, script
        )


def _attempt(job: EvidenceJob) -> str:
    """Identify a job that gave no session, so that only a different one is tried."""
    return digest(job.recipe, job.script.fact.content_hash(), job.script.take, job.script.hint)
