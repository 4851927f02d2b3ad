"""What a stage may ask of any life."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from longmemgen.corpus.hashing import digest
from longmemgen.corpus.lives import Life
from longmemgen.corpus.ontology import Attribute
from longmemgen.corpus.ready import Case, verification_id
from longmemgen.corpus.records import Background, Fact, Question, Session
from longmemgen.corpus.store import Item
from longmemgen.generate import checker
from longmemgen.generate.blueprints import Blueprint
from longmemgen.generate.context import Context
from longmemgen.generate.scripts import Script


class PlannedThread(NamedTuple):
    name: str
    blueprint: Blueprint
    attribute: Attribute
    subject: str = ""
    people: tuple[str, ...] = ()


@dataclass(eq=False)
class LifeState:
    """The defaults are those of a life that has nothing, and wants nothing."""

    context: Context
    name: str

    def reread(self) -> None:
        """Forget all that was read from the store."""
        for name in [
            name for name in vars(self) if isinstance(getattr(type(self), name, 0), cached_property)
        ]:
            delattr(self, name)

    @cached_property
    def record(self) -> Life | None:
        """The person of a long life, once written."""
        return None

    @property
    def background(self) -> Background | None:
        """The person of a short life, once written."""
        return None

    @cached_property
    def cases(self) -> list[Case]:
        return []

    @property
    def own_question(self) -> Question | None:
        """The question that its sessions belong to, where they serve no other."""
        return None

    @cached_property
    def sessions(self) -> dict[str, Item[Session]]:
        """Its evidence in any state, whether or not the facts have changed since."""
        return {item.record.id: item for item in self.context.store.evidence(self.name)}

    @cached_property
    def planned_sessions(self) -> dict[str, list[Fact]]:
        return {}

    def planned_threads(self) -> Iterator[PlannedThread]:
        """Those that a model has yet to word."""
        return iter(())

    @cached_property
    def foreseen(self) -> list[Blueprint]:
        """For estimates: all the threads that it still needs, planned or not."""
        return [thread.blueprint for thread in self.planned_threads()]

    @property
    def rank(self) -> int:
        """Of two new questions that ask the same, that of the lower rank stays."""
        return 0

    def table_of(self, question: Question) -> tuple[Fact, ...]:
        """All the facts that it was drafted with."""
        return question.facts

    def script(self, name: str, facts: list[Fact]) -> Script:
        raise NotImplementedError

    @cached_property
    def tracked(self) -> tuple[str, ...]:
        """The subjects that its sessions are read back against."""
        return ()

    def needs_verifying(self, case: Case) -> bool:
        """False once the checker has had its say on the case as it now is."""
        context, question = self.context, case.question.record
        name, query = verification_id(question), question.derivation
        if case.verification:
            if context.keeps(context.store.get(name)):
                return False
        elif case.ready and not (query and query.where.kind):
            return False  # it has no typed facts, and was accepted without the checker
        return context.rejected.get(name) != digest(context.recipe(checker.PROMPTS), case.basis)

    def has_lost(self, case: Case) -> bool:
        """Whether another question must take its place, since neither a run nor a reviewer will finish it."""
        question, state = case.question.record, case.question.state
        if case.ready or state == "rejected":
            return state == "rejected"
        if any(question.session_id(fact) in self.context.rejected for fact in question.facts):
            return True
        if not self.context.auto or state != "accepted":
            return self.context.auto and bool(case.question.flags)
        return not (case.missing or case.verified or self.needs_verifying(case))

    @cached_property
    def useful(self) -> float:
        """The share of its questions that are not lost. What was paid for the others is overhead."""
        return 1 - sum(map(self.has_lost, self.cases)) / max(1, len(self.cases))
