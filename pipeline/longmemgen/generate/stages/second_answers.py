"""A question that quotes a chat must have no answer in any other."""

from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import BaseModel

from longmemgen.corpus.hashing import digest
from longmemgen.corpus.ready import verification_id
from longmemgen.corpus.records import Flag, Question, Session, Verification
from longmemgen.generate import sizes
from longmemgen.generate.closest import ClosestSessions
from longmemgen.generate.jobs import Drafted, Job, Outcome
from longmemgen.generate.lives.long import LongLife
from longmemgen.generate.stages.stage import Calls, Stage, Work
from longmemgen.llm.model import Ask, Model
from longmemgen.scenario.documents import without_documents

PROMPT = "details/rival"
_READ = 3  # other sessions


class _Found(BaseModel):
    quote: str | None


@dataclass(frozen=True)
class SecondAnswerJob(Job):
    """It gives a record of what was read, or else a refusal."""

    question: Question
    sessions: tuple[Session, ...]

    @property
    def basis(self) -> str:
        return digest(self.question.text, sorted(session.words_hash for session in self.sessions))

    async def write(self, model: Model) -> Outcome:
        known = [fact for fact in self.question.facts if fact.act == "links"]
        values = {
            "question": self.question.text,
            "known": known,
            "sessions": [(each.day, without_documents(each)) for each in self.sessions],
        }
        found = await model.ask(Ask(PROMPT, "checker", values, 0, 300, 0.0), _Found)
        if found.quote:
            flag = Flag(code="second-answer", message=f"Another chat answers it: {found.quote!r}.")
            return [self.reject(self.name, [flag])]
        return [Drafted(self.record(model.backend.model_name("checker"), reached=True))]

    def record(self, model: str, *, reached: bool) -> Verification:
        about = self.question.id
        return Verification(
            id=self.name, question_id=about, basis=self.basis, model=model, reply="", reached=reached
        )


class SecondAnswers(Stage[LongLife, SecondAnswerJob]):
    """Read the sessions closest to a quoting question, and again when others become the closest."""

    name = "second answers"
    applies_to = LongLife

    def due(self, life: LongLife) -> Iterator[SecondAnswerJob]:
        history = digest([each.words_hash for each in life.history] if life.quoting else [])
        open_cases = [case for case in life.quoting if life.searched.get(case.question.hash) != history]
        closest = ClosestSessions(life.history if open_cases else ())
        for case in open_cases:
            question = case.question.record
            own = {question.session_id(fact) for fact in question.facts}  # verification reads these
            others = closest.to(question, _READ, own)
            job = SecondAnswerJob(
                f"{verification_id(question)}_others", "", life.context.settings, question, others
            )
            if not (read := life.context.store.find(job.name)) or read.record.basis != job.basis:
                yield job
            else:
                life.searched[case.question.hash] = history

    def save(self, life: LongLife, job: SecondAnswerJob, outcome: Outcome) -> None:
        context, [result] = life.context, outcome
        if isinstance(result, Drafted):
            context.save(self.name, result, "")
        elif context.store.decisions(job.question.id):
            # The log keeps the reason, and a reviewer who accepts it again has the last word.
            context.decide(context.store.get(job.question.id), "reject", result.flags[0].message)
            context.save(self.name, Drafted(job.record("", reached=False), result.flags), "")
        else:
            context.withdraw(self.name, context.store.get(job.question.id), result.flags[0])

    def cost(self, life: LongLife) -> Iterator[Work]:
        calls = [Calls("checker", PROMPT, 200 + _READ * sizes.session_text(life), 10)]
        unread = sum(1 for _ in self.due(life))
        yield Work(calls, done=True, times=len(life.quoting) - unread)
        yield Work(calls, times=unread)
        yield Work(calls, times=life.undrawn, after_review=True)
