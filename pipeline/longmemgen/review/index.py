"""A summary of every question and evidence session, kept in step with a store that others write to."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from longmemgen.corpus.decisions import STATES, Decision, State, opinions_on, sole_reviewer
from longmemgen.corpus.hashing import seed_from
from longmemgen.corpus.lives import Life
from longmemgen.corpus.ready import case_of, life_sessions
from longmemgen.corpus.records import Question
from longmemgen.corpus.store import Item, Store
from longmemgen.corpus.store.changes import ChangeFeed
from longmemgen.review.lookup import answer_of, earlier_takes


@dataclass(frozen=True, slots=True)
class QueueEntry:
    id: str
    what: Literal["question", "session"]
    question_id: str  # of a life's session, the first that rests on it, if any
    type: str
    kind: str
    kinds: frozenset[str]  # of all the questions that rest on it
    life: str
    generated: bool
    words: str  # what a search looks through
    attribute: str
    text: str
    state: State
    ready: bool  # of a question: it can be built
    flags: tuple[str, ...]
    traits: tuple[str, ...]  # what the chance of being kept is learnt from
    opinions: tuple[Decision, ...]  # people's and models' verdicts that count, oldest first
    judged_by: tuple[str, ...]  # for each of its drafts that only one reviewer has judged, that reviewer
    overlap_draw: float  # fixed and uniform in [0, 1), for choosing a share of the items
    spot_draw: float  # likewise and independent, for a random order


class QueueIndex:
    """Holds current items only: no session of a rejected question, or of a fact that has changed."""

    def __init__(self, store: Store, *, follow: bool = False) -> None:
        """With `follow`, `refresh` takes in what has changed since."""
        self.store = store
        self.flags: Counter[str] = Counter()
        self.ready: Counter[str] = Counter()
        self.accepted: Counter[str] = Counter()
        self.verdicts: Counter[tuple[str, bool]] = Counter()  # by trait and whether it was kept
        self._by_id: dict[str, QueueEntry] = {}
        self._by_state: dict[tuple[str, str], dict[str, QueueEntry]] = defaultdict(dict)
        self._families: dict[str, list[QueueEntry]] = {}  # by life, or else by question
        self._changes = ChangeFeed(store) if follow else None
        with store.transaction(write=False):
            for item in store.questions():
                if not item.record.life:
                    self._add(item.record.id, self._of_question(item))
            for life in store.lives():
                self._add(life.record.id, self._of_life(life.record.id))

    def refresh(self) -> None:
        """Call it outside any write transaction, which could still be rolled back."""
        with self.store.transaction(write=False):
            names = {name for pair in self._changes.take() for name in pair} if self._changes else set()
            names |= {entry.life for entry in map(self.find, names) if entry and entry.life}
            for name in names:
                self._drop(name)
            for item in filter(None, map(self.store.find, names)):
                if isinstance(item.record, Life):
                    self._add(item.record.id, self._of_life(item.record.id))
                elif isinstance(item.record, Question) and not item.record.life:
                    self._add(item.record.id, self._of_question(item))

    def find(self, item_id: str) -> QueueEntry | None:
        return self._by_id.get(item_id)

    def entries(self, what: str, *states: str) -> list[QueueEntry]:
        """The questions or the sessions in these states, or in any."""
        return [entry for state in states or STATES for entry in self._by_state[what, state].values()]

    def _of_question(self, item: Item[Question]) -> list[QueueEntry]:
        case, question = case_of(self.store, item), [item.record]
        sessions = case.evidence if item.state != "rejected" else ()
        return [self._entry(item, question, ready=case.ready), *(self._entry(s, question) for s in sessions)]

    def _of_life(self, life: str) -> list[QueueEntry]:
        """Its sessions are shared, so each is there once, whatever becomes of the questions."""
        sessions, resting, family = life_sessions(self.store, life), defaultdict(list), []
        for item in self.store.questions(life):
            case = case_of(self.store, item, sessions)
            family.append(self._entry(item, [item.record], ready=case.ready))
            for each in case.evidence if item.state != "rejected" else ():
                resting[each.record.id].append(item.record)
        return family + [self._entry(item, resting[name]) for name, item in sessions.items()]

    def _add(self, name: str, family: list[QueueEntry]) -> None:
        self._families[name] = family
        for entry in family:
            self._by_id[entry.id] = self._by_state[entry.what, entry.state][entry.id] = entry
            self._count(entry, +1)

    def _drop(self, name: str) -> None:
        for entry in self._families.pop(name, []):
            del self._by_id[entry.id], self._by_state[entry.what, entry.state][entry.id]
            self._count(entry, -1)

    def _count(self, entry: QueueEntry, step: int) -> None:
        if entry.what == "question" and entry.generated:  # quotas are orders to `generate`
            self.accepted[entry.kind] += step * (entry.state == "accepted")
            self.ready[entry.kind] += step * entry.ready
        for code in entry.flags:
            self.flags[code] += step
        if entry.opinions:
            for trait in (entry.what, *entry.traits):
                self.verdicts[trait, entry.state == "accepted"] += step

    def _entry(self, item: Item[Any], questions: Sequence[Question], *, ready: bool = False) -> QueueEntry:
        record, question = item.record, questions[0] if questions else None
        what: Literal["question", "session"] = "question" if record is question else "session"
        flags = tuple(dict.fromkeys(flag.code for flag in item.flags))
        attribute = (question or record).attribute or ""
        operation = question.derivation.operation if question and question.derivation else "free"
        traits = [f"shape {question and question.type} {operation}", f"on {attribute}"]
        traits += [f"flag {code}" for code in flags]
        if what == "question":
            said = [record.text, answer_of(record), operation, *(fact.statement for fact in record.facts)]
        else:
            said = [each.fact.statement for each in record.tellings] + [each.text for each in questions]
            said += [turn.content for turn in record.turns if turn.has_answer]
        applied = self.store.applied(item)
        takes = [self.store.applied(each) for each in earlier_takes(self.store, item)]
        return QueueEntry(
            id=record.id,
            what=what,
            question_id=question.id if question else "",
            type=question.type if question else "",
            kind=question.kind if question else "",
            kinds=frozenset(each.kind for each in questions),
            life=record.life or "",
            generated=not question or question.origin == "generated",
            words=" ".join([record.id, record.public_id, *said]).casefold(),
            attribute=attribute,
            text=said[0][:200],
            state=item.state,
            ready=ready,
            flags=flags,
            traits=tuple(f"{what} {trait}" for trait in traits),
            opinions=() if item.state == "pending" else opinions_on(applied),
            judged_by=tuple(filter(None, map(sole_reviewer, [*takes, applied]))),
            overlap_draw=seed_from("overlap", record.id) / 2**31,
            spot_draw=seed_from("spot", record.id) / 2**31,
        )
