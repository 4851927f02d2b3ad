"""A checker without the key must reach the gold from a question's sessions, and miss it without them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import starmap
from random import Random

from pydantic import BaseModel

from longmemgen.corpus.ready import verification_id
from longmemgen.corpus.records import Derivation, Fact, Flag, Question, Session, Turn, Verification
from longmemgen.generate.jobs import Drafted, Job, Outcome, all_of
from longmemgen.llm.model import Ask, Model
from longmemgen.shapes import FactTable, GoldAnswer
from longmemgen.shapes.derive import gold_answer, shape_of
from longmemgen.text.dates import full_day

PROMPTS = ("verify/answer", "verify/compare")
MOST_LEFT_OUT = 3
_UNKNOWN = "I do not know."

Chat = tuple[str, Sequence[Turn]]  # when, in words, and what was said


class _Attempt(BaseModel):
    working: str = ""
    answer: str | int | float | None


class _Comparison(BaseModel):
    right: bool


@dataclass(frozen=True)
class Trial:
    """One question to put to the checker."""

    text: str
    today: str
    gold: GoldAnswer
    by_code: Callable[[str], bool | None]
    abstention: bool = False

    @classmethod
    def of(cls, text: str, query: Derivation, facts: Sequence[Fact], asked: date | None) -> "Trial":
        shape, table = shape_of(query), FactTable(facts, query, asked)
        return cls(
            text,
            full_day(asked),
            shape.answer(table),
            partial(shape.accepts, table),
            query.operation == "absent",
        )

    async def run(self, chats: Sequence[Chat], model: Model, seed: int = 0) -> tuple[bool, str]:
        """Whether the checker was right, and its reply. Raises BadReply."""
        values = {"question": self.text, "today": self.today, "chats": chats}
        attempt = await model.ask(Ask(PROMPTS[0], "checker", values, seed, 1200, 0.0), _Attempt)
        if attempt.answer is None:
            return self.abstention or (
                self.gold.form == "withheld" and bool(self.by_code(_UNKNOWN))
            ), _UNKNOWN
        reply = str(attempt.answer)
        if (right := self.by_code(reply)) is None:
            compared = {"question": self.text, "gold": self.gold.text, "reply": reply}
            ask = Ask(PROMPTS[1], "checker", compared, 0, 60, 0.0)
            right = (await model.ask(ask, _Comparison)).right
        return right, reply


@dataclass(frozen=True)
class VerifyJob(Job):
    stage = "verify"
    question: Question
    sessions: tuple[tuple[date | None, Session], ...]  # oldest first
    basis: str

    async def write(self, model: Model) -> Outcome:
        question, trials = self.question, self._trials()
        form = trials[0].gold.form
        # A withheld answer is right with no history, and a lone two-way one can be guessed.
        testable = form != "withheld" and (form != "choice" or len(trials) > 1)
        left_out = self._needed() if testable else {}

        async def put(number: int, without: Callable[[Session], bool]) -> tuple[bool, str]:
            chats = [(full_day(day), each.turns) for day, each in self.sessions if not without(each)]
            results = await all_of(trial.run(chats, model, number) for trial in trials)
            return all(right for right, _ in results), min(results, key=lambda result: result[0])[1]

        omissions: list[Callable[[Session], bool]] = [lambda _: False, *[lambda _: True] * testable]
        omissions += [partial(_is, name) for name in left_out]
        (reached, reply), *others = await all_of(starmap(put, enumerate(omissions)))
        spare = (key for key, (right, _) in zip(left_out.values(), others[1:], strict=True) if right)
        found = Verification(
            id=verification_id(question),
            question_id=question.id,
            basis=self.basis,
            model=model.backend.model_name("checker"),
            reply=reply,
            reached=reached,
            guessed=others[0][0] if testable else None,
            spare=tuple(spare) if testable else None,
        )
        return [Drafted(found, () if found.passed else (Flag(code="unverified", message=found.summary),))]

    def _trials(self) -> list[Trial]:
        question = self.question
        if not question.shape or not question.derivation:
            gold = GoldAnswer(gold_answer(question), "name")
            return [Trial(question.text, full_day(question.asked), gold, gold.given_by)]
        wordings = [(question.text, question.derivation)]
        wordings += [(question.twin.text, question.twin.derivation)] if question.twin else []
        return [Trial.of(text, query, question.facts, question.asked) for text, query in wordings]

    def _needed(self) -> dict[str, int]:
        """A sample of the sessions that the answer needs, each with a fact that it tells."""
        question = self.question
        if not question.shape or not (query := question.derivation):
            return {}
        facts = shape_of(query).needed(FactTable(question.facts, query, question.asked))
        needed = {question.session_id(fact): fact.key for fact in facts}
        return dict(Random(question.id).sample(sorted(needed.items()), min(len(needed), MOST_LEFT_OUT)))


def _is(name: str, session: Session) -> bool:
    return session.id == name
