"""Questions on what the chats happened to say. They are drawn last, so nothing in a chat can mark them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from math import ceil

from pydantic import BaseModel

from longmemgen.corpus.hashing import seed_from
from longmemgen.corpus.lives import Life, Pointer, Thread
from longmemgen.corpus.records import (
    QUOTED_KEY,
    Derivation,
    Fact,
    Filter,
    Flag,
    Question,
    QuestionType,
    Quoted,
    Rejected,
    Role,
    Session,
    Span,
    Words,
    session_id,
)
from longmemgen.generate import sizes
from longmemgen.generate.jobs import Drafted, Job, Outcome
from longmemgen.generate.lives.long import LongLife
from longmemgen.generate.question_checks import check_question
from longmemgen.generate.stages.stage import Calls, Stage, Work
from longmemgen.llm.model import Ask, Model
from longmemgen.scenario.documents import without_documents
from longmemgen.shapes import SHAPES, FactTable, NotDerivable
from longmemgen.shapes.catalogue.joined.pointing import Pointing
from longmemgen.shapes.derive import bearing_on
from longmemgen.text.values import find_quote, holds

PROMPT = "details/draw"
_SHORTEST_TURN = 120  # characters; a shorter one seldom holds anything to come back for
_LONGEST_QUOTE = 400


class _DetailDraft(BaseModel):
    # What the rival chats answer. It comes first, so that the question follows from it.
    others: list[Words] = []
    question: Words | None
    quote: Words = ""
    value: Words = ""


@dataclass(frozen=True)
class DetailJob(Job):
    life: Life
    session: Session
    turn: int
    pointer: Pointer | None = None  # of a joined question
    thread: Thread | None = None  # the pointer's
    rivals: tuple[tuple[str, str], ...] = ()  # of each other like chat, the request and its reply

    async def write(self, model: Model) -> Outcome:
        values: dict[str, object] = {
            "turns": without_documents(self.session),
            "marked": self.turn,
            "how_to_name": "",
        }
        values["planned"] = [each.span.quote for each in self.session.tellings if each.span]
        if self.pointer and self.thread:
            shape, table = _pointing(self.pointer, self.thread)
            values["how_to_name"] = shape.how_to_name(table)
            values["rivals"] = self.rivals
        flags: list[Flag] = []
        for _ in range(self.settings.takes):
            values["problem"] = " ".join(flag.message for flag in flags)
            draft = await model.ask(
                Ask(PROMPT, "question", values, seed_from(self.name), 500, 0.7), _DetailDraft
            )
            if not draft.question:
                return [
                    self.reject(self.name, [Flag(code="nothing-to-ask", message="The turn has no detail.")])
                ]
            question = self._question(draft, model.backend.model_name("question"))
            if question and not (flags := [*check_question(question), *self._unrivalled(draft)]):
                return [Drafted(question)]
            if not question:
                message = (
                    "The quote must be short, new and in the marked message, and the value in the quote."
                )
                flags = [Flag(code="quote-missing", message=message)]
        return [self.reject(self.name, flags, question)]

    def _unrivalled(self, draft: _DetailDraft) -> Iterator[Flag]:
        """If only one chat has such a thing, the question needs no pointer."""
        answers = [each for each in draft.others if not holds(each, draft.value or draft.quote)]
        if not all(any(find_quote(answer, reply) for answer in answers) for _, reply in self.rivals):
            message = (
                "Each other chat must answer the question too, and otherwise. Copy those answers exactly."
            )
            yield Flag(code="quote-missing", message=message)

    def _question(self, draft: _DetailDraft, model: str) -> Question | None:
        session, turn = self.session, self.session.turns[self.turn]
        quote = find_quote(draft.quote, without_documents(session)[self.turn].content) or ""
        value = find_quote(draft.value or quote, quote)
        planned = any(each.span and holds(each.span.quote, value or "") for each in session.tellings)
        if not value or planned or len(quote) > _LONGEST_QUOTE:
            return None
        query = (
            self.pointer.derivation
            if self.pointer
            else Derivation(operation="detail", where=Filter(kind="detail"))
        )
        fact = Fact(
            key=QUOTED_KEY,
            statement=quote,
            value=value,
            speaker=turn.role,
            told=session.day,
            kind=query.where.kind,
            act="quotes",
            language=self.settings.scenario.language,
            quoted=Quoted.of(session, Span(turn=self.turn, quote=quote)),
        )
        question = Question(
            id=self.name,
            type="multi-session" if self.pointer else _TYPES[turn.role],
            text=draft.question or "",
            attribute=session.attribute,
            derivation=query,
            asked=self.pointer.asked if self.pointer else self.life.end,
            model=model,
            life=self.life.id,
            thread=self.thread.id if self.thread else None,
        )
        return question.model_copy(
            update={"facts": bearing_on(question, (*(self.thread.facts if self.thread else ()), fact), ())}
        )


_TYPES: dict[Role, QuestionType] = {"user": "single-session-user", "assistant": "single-session-assistant"}


class Details(Stage[LongLife, DetailJob]):
    """Word a question on a turn that code has picked, once reviewers have decided on all the sessions."""

    name = "details"
    applies_to = LongLife

    def settle(self, life: LongLife) -> bool:
        """A joined question is given up when its pointer or its chat was never told."""
        lost = [pair[0] for pair in life.pointers if life.is_written and not _chat(life, *pair)]
        flag = Flag(code="facts-disagree", message="A session that it rests on was rejected.")
        for pointer in lost:
            life.context.save(self.name, Rejected(id=pointer.id, stage=self.name, flags=(flag,)), "")
        return bool(lost)

    def due(self, life: LongLife) -> Iterator[DetailJob]:
        if not life.record or not (life.pointers or life.lacking_details) or not life.is_written:
            return
        recipe, settings = life.context.recipe((PROMPT,)), life.context.settings
        for pointer, thread in life.pointers:
            if session := _chat(life, pointer, thread):
                alike = (session_id(life.name, fact) for fact in _pointing(pointer, thread)[1].passing)
                others = (life.current_sessions[name].record for name in alike if name != session.id)
                pairs = (each.turns[_reply_to_request(each) - 1 :] for each in others)
                rivals = tuple((request.content, reply.content) for request, reply, *_ in pairs)
                turn = _reply_to_request(session)
                yield DetailJob(
                    pointer.id, recipe, settings, life.record, session, turn, pointer, thread, rivals
                )
        for name, session, turn in islice(_draws(life), life.lacking_details):
            yield DetailJob(name, recipe, settings, life.record, session, turn)

    def save(self, life: LongLife, job: DetailJob, outcome: Outcome) -> None:
        super().save(life, job, outcome)
        if isinstance(result := outcome[0], Drafted) and isinstance(result.record, Question):
            life.context.drafts.add(result.record, life.rank)

    def cost(self, life: LongLife) -> Iterator[Work]:
        # Its questions are verified after the others, which takes that stage's two round trips again.
        again = bool(life.foreseen) or any(
            life.needs_verifying(case) and not life.has_lost(case) for case in life.cases
        )
        calls = [Calls("question", PROMPT, 400 + sizes.session_text(life), 70, round_trips=1 + 2 * again)]
        yield Work(calls, done=True, times=len(life.quoting))
        yield Work(calls, times=life.undrawn, after_review=True)


def _draws(life: LongLife) -> Iterator[tuple[str, Session, int]]:
    """Every session comes once before any comes twice, in an order that follows from the secret."""
    alike = {session_id(life.name, fact) for thread in life.threads.values() for fact in thread.requests}
    turns = {
        session.id: [
            at
            for at, turn in enumerate(without_documents(session))
            if len(turn.content) >= _SHORTEST_TURN
            and not (session.id in alike and at == _reply_to_request(session))  # a joined question has it
        ]
        for session in life.history
    }
    taken = {case.question.record.id for case in life.cases} | life.context.rejected.keys()
    most = life.quotas.get("detail", 0) + life.context.failure_limit(life.quotas.get("detail", 0))
    draws = [
        (lap, life.schedule.stem("detail", session.id, turn), session, turn)
        for session in life.history
        for lap, turn in enumerate(
            life.schedule.rng("turns", session.id).sample(turns[session.id], len(turns[session.id]))
        )
    ]
    for _, name, session, turn in sorted(draws, key=lambda draw: draw[:2])[: ceil(most)]:
        if name not in taken:
            yield name, session, turn


def _reply_to_request(session: Session) -> int:
    """Like chats share one request, so it is here that each has its own answer to the same question."""
    return min((session.span.turn if session.span else 0) + 1, len(session.turns) - 1)


def _pointing(pointer: Pointer, thread: Thread) -> tuple[Pointing, FactTable]:
    shape = SHAPES[pointer.derivation.operation]
    assert isinstance(shape, Pointing)
    return shape, FactTable(thread.facts, pointer.derivation, pointer.asked)


def _chat(life: LongLife, pointer: Pointer, thread: Thread) -> Session | None:
    """None unless the whole thread was told, for which words such as "the first" were planned."""
    told = {fact: life.current_sessions.get(session_id(life.name, fact)) for fact in thread.facts}
    sessions = {fact: item.record for fact, item in told.items() if item and item.state == "accepted"}
    shape, table = _pointing(pointer, thread)
    with suppress(NotDerivable):
        return sessions[shape.pointed(table)[1]] if len(sessions) == len(told) else None
    return None
