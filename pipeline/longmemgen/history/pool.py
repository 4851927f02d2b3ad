"""The ready questions of a workspace, and every session that can serve them as filler."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import orjson

from longmemgen.corpus import ids
from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.filler import text_digest
from longmemgen.corpus.hashing import digest
from longmemgen.corpus.ready import Case, cases
from longmemgen.corpus.records import Question, Session
from longmemgen.corpus.workspace import Workspace
from longmemgen.formats.longmemeval_writer import session_json
from longmemgen.history.pack import PoolSession, imported_filler
from longmemgen.shapes.derive import NotDerivable, gold_answer


@dataclass(frozen=True)
class ReadyQuestion:
    """A ready question, with its evidence in the forms that a build needs."""

    case: Case

    @property
    def question(self) -> Question:
        return self.case.question.record

    @cached_property
    def sessions(self) -> list[Session]:
        return [item.record for item in self.case.evidence]

    @cached_property
    def as_filler(self) -> list[PoolSession]:
        attribute = self.question.attribute
        return [_entry(session, session.attribute or attribute) for session in self.sessions]

    @cached_property
    def labelled(self) -> list[bytes]:
        return [session_json(turn.model_dump() for turn in session.turns) for session in self.sessions]

    @cached_property
    def key(self) -> str:
        """Changes with anything that the question's history shows or depends on."""
        return digest(self.case.question.hash, [item.hash for item in self.case.evidence])

    @cached_property
    def evidence_key(self) -> str:
        return digest([entry.digest for entry in self.as_filler])

    @property
    def known_answer(self) -> str:
        """The answer or nothing, so that one faulty question does not stop the others from being indexed."""
        try:
            return self.answer
        except BadInput:
            return ""

    @cached_property
    def answer(self) -> str:
        try:
            return gold_answer(self.question)
        except NotDerivable as error:
            raise self.fault(f"has no gold answer: {error}") from None

    def fault(self, problem: str) -> BadInput:
        name = self.question.id
        return BadInput(
            f"Question {name} {problem}. Correct it with `longmemgen review edit {name}`, or leave it out "
            f"with `longmemgen review reject {name} --reason TEXT`."
        )


class FillerPool:
    """Filler without repeats, in the order of its digests, so that the order of imports plays no part."""

    def __init__(self, candidates: Iterable[PoolSession]) -> None:
        copies: defaultdict[str, list[PoolSession]] = defaultdict(list)
        for entry in candidates:
            copies[entry.digest].append(entry)
        self.digests = sorted(copies)
        self.at = {each: at for at, each in enumerate(self.digests)}
        self.originals = [copies[each][0] for each in self.digests]
        self.entries = _with_public_ids(self.originals)
        self._by_id = {entry.id: at for at, entry in enumerate(self.entries)}
        self.by_attribute: defaultdict[str, set[int]] = defaultdict(set)
        self._families: defaultdict[str, set[int]] = defaultdict(set)
        # A text that came in twice answers for the attributes and the families of both.
        for at, each in enumerate(self.digests):
            for entry in copies[each]:
                self._families[entry.family].add(at)
                if entry.attribute:
                    self.by_attribute[entry.attribute].add(at)

    def __len__(self) -> int:
        return len(self.entries)

    @cached_property
    def key(self) -> str:
        return digest(
            [(each.digest, each.id, each.source, each.group, each.attribute) for each in self.originals]
        )

    def turns(self, at: int) -> list[dict[str, str]]:
        turns: list[dict[str, str]] = orjson.loads(self.entries[at].text)
        return turns

    def siblings(self, entry: PoolSession) -> set[int]:
        members = self._families[entry.family]
        return members if len(members) <= ids.LARGEST_FAMILY else set()

    def conflicts(self, subject: ReadyQuestion, attributes: Iterable[str]) -> set[int]:
        """What is known to conflict: the evidence, its copies and siblings, and sessions on `attributes`."""
        found = {at for attribute in attributes for at in self.by_attribute.get(attribute, ())}
        for entry in subject.as_filler:
            found.add(self.at[entry.digest])
            names = (entry.id, ids.unmarked(entry.id))
            found.update(self._by_id[name] for name in names if name in self._by_id)
            found |= self.siblings(entry)
        return found


def load(workspace: Workspace, *, filler: bool = True) -> tuple[list[ReadyQuestion], FillerPool]:
    """Read one consistent view of the corpus. Without `filler`, the pool is empty."""
    with workspace.store() as store, store.transaction(write=False):
        subjects = [ReadyQuestion(case) for case in cases(store) if case.ready]
        if not filler:
            return subjects, FillerPool(())
        accepted = [item.record for item in store.filler() if item.state == "accepted"]
        entries = imported_filler(workspace, store)
    entries += [_entry(session, session.attribute) for session in accepted]
    return subjects, FillerPool([*entries, *(entry for subject in subjects for entry in subject.as_filler)])


def _entry(session: Session, attribute: str | None) -> PoolSession:
    text = session_json({"role": turn.role, "content": turn.content} for turn in session.turns)
    content = text_digest(session.turns)
    return PoolSession(
        session.public_id, session.source, content, text, session.group, attribute, session.model
    )


def _with_public_ids(entries: Sequence[PoolSession]) -> list[PoolSession]:
    """Make ids bare and unique. Of those that clash, the one that needed the least change keeps its id."""
    names = [ids.unmarked(entry.id) for entry in entries]
    named = list(entries)
    taken = {""}
    for at in sorted(range(len(entries)), key=lambda at: len(entries[at].id) - len(names[at])):
        entry, name = entries[at], names[at]
        if name in taken:
            short = ids.filler_id(entry.source, entry.digest[:8])
            name = ids.filler_id(entry.source, entry.digest) if short in taken else short
        taken.add(name)
        if name != entry.id:
            named[at] = replace(entry, id=name)
    return named
