"""A summary of every question and evidence session, kept in step with a store that others write to."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, Literal

from longmemgen.corpus.decisions import STATES, Decision, State, opinions_on
from longmemgen.corpus.hashing import seed_from
from longmemgen.corpus.ready import case_of
from longmemgen.corpus.records import Question
from longmemgen.corpus.store import Item, Store
from longmemgen.corpus.store.changes import ChangeFeed


@dataclass(frozen=True, slots=True)
class QueueEntry:
    id: str
    what: Literal["question", "session"]
    question_id: str
    type: str
    kind: str
    attribute: str
    text: str
    state: State
    ready: bool  # of a question: it can be built
    flags: tuple[str, ...]
    traits: tuple[str, ...]  # what the chance of being kept is learnt from
    opinions: tuple[Decision, ...]  # people's and models' verdicts that count, oldest first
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
        self._by_question: dict[str, list[QueueEntry]] = defaultdict(list)
        self._changes = ChangeFeed(store) if follow else None
        with store.transaction(write=False):
            for item in store.questions():
                self._add(item)

    def refresh(self) -> None:
        """Call it outside any write transaction, which could still be rolled back."""
        with self.store.transaction(write=False):
            for question_id in self._changes.take() if self._changes else ():
                self._drop(question_id)
                if item := self.store.find(question_id):
                    self._add(item)

    def find(self, item_id: str) -> QueueEntry | None:
        return self._by_id.get(item_id)

    def entries(self, what: str, *states: str) -> list[QueueEntry]:
        """The questions or the sessions in these states, or in any."""
        return [entry for state in states or STATES for entry in self._by_state[what, state].values()]

    def _add(self, item: Item[Question]) -> None:
        question = item.record
        case = case_of(self.store, item)
        family = [self._entry(item, question, question.text, ready=case.ready)]
        for each in case.evidence if item.state != "rejected" else ():
            text = each.record.fact.statement if each.record.fact else question.text
            family.append(self._entry(each, question, text))
        self._by_question[question.id] = family
        for entry in family:
            self._by_id[entry.id] = self._by_state[entry.what, entry.state][entry.id] = entry
            self._count(entry, +1)

    def _drop(self, question_id: str) -> None:
        for entry in self._by_question.pop(question_id, []):
            del self._by_id[entry.id], self._by_state[entry.what, entry.state][entry.id]
            self._count(entry, -1)

    def _count(self, entry: QueueEntry, step: int) -> None:
        if entry.what == "question":
            self.accepted[entry.kind] += step * (entry.state == "accepted")
            self.ready[entry.kind] += step * entry.ready
        for code in entry.flags:
            self.flags[code] += step
        if entry.opinions:
            for trait in (entry.what, *entry.traits):
                self.verdicts[trait, entry.state == "accepted"] += step

    def _entry(self, item: Item[Any], question: Question, text: str, *, ready: bool = False) -> QueueEntry:
        item_id = item.record.id
        what: Literal["question", "session"] = "question" if item.record is question else "session"
        flags = tuple(dict.fromkeys(flag.code for flag in item.flags))
        operation = question.derivation.operation if question.derivation else "free"
        traits = [f"shape {question.type} {operation}", f"on {question.attribute}"]
        traits += [f"flag {code}" for code in flags]
        return QueueEntry(
            id=item_id,
            what=what,
            question_id=question.id,
            type=question.type,
            kind=question.kind,
            attribute=question.attribute or "",
            text=text[:200],
            state=item.state,
            ready=ready,
            flags=flags,
            traits=tuple(f"{what} {trait}" for trait in traits),
            opinions=() if item.state == "pending" else opinions_on(self.store.standing(item_id).applied),
            overlap_draw=seed_from("overlap", item_id) / 2**31,
            spot_draw=seed_from("spot", item_id) / 2**31,
        )
