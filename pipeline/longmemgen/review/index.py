"""A summary of every question and evidence session, kept in step with a store that others write to."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from longmemgen.corpus.decisions import STATES, Decision, State, opinions_on
from longmemgen.corpus.hashing import seed_from
from longmemgen.corpus.ready import case_of
from longmemgen.corpus.records import Question
from longmemgen.corpus.store import Item, Store

# Triggers note every write, by whichever process, so that a refresh reads only what has changed.
_NOTE = (
    "DELETE FROM item_changes WHERE item_id = {row}.id; INSERT INTO item_changes (item_id, question_id)"
    " VALUES ({row}.id, coalesce({row}.parent, {row}.id));"
)
_SCHEMA = [
    "CREATE TABLE IF NOT EXISTS item_changes"
    " (seq INTEGER PRIMARY KEY AUTOINCREMENT, item_id TEXT UNIQUE, question_id TEXT NOT NULL)",
    *(
        f"CREATE TRIGGER IF NOT EXISTS note_{event.lower()} AFTER {event} ON items"
        f" WHEN {row}.class IN ('question', 'evidence') BEGIN {_NOTE.format(row=row)} END"
        for event, row in (("INSERT", "NEW"), ("UPDATE", "NEW"), ("DELETE", "OLD"))
    ),
]


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    what: Literal["question", "session"]
    question_id: str
    type: str
    kind: str
    attribute: str
    text: str
    state: State
    decided_by: str | None
    flags: tuple[str, ...]
    traits: tuple[str, ...]  # what the chance of being kept is learnt from
    opinions: tuple[Decision, ...]  # people's and models' verdicts that count, oldest first
    draw: float  # fixed and uniform in [0, 1), for choosing a share of the items
    place: float  # likewise, and independent of `draw`, for a random order


class Index:
    """Holds current items only: no session of a rejected question, or of a fact that has changed."""

    def __init__(self, store: Store, *, follow: bool = False) -> None:
        """With `follow`, `refresh` may be called."""
        self.store = store
        self.flags: Counter[str] = Counter()
        self.ready: Counter[str] = Counter()
        self.accepted: Counter[str] = Counter()
        self.verdicts: Counter[tuple[str, bool]] = Counter()  # by trait and whether it was kept
        self._by_id: dict[str, Entry] = {}
        self._by_state: dict[tuple[str, str], dict[str, Entry]] = defaultdict(dict)
        self._by_question: dict[str, list[Entry]] = defaultdict(list)
        self._ready_ids: set[str] = set()
        self._seen = 0
        if follow:
            with store.transaction():
                for statement in _SCHEMA:
                    store.db.execute(statement)
        with store.transaction(write=False):
            if follow:
                self._seen = store.db.execute("SELECT coalesce(max(seq), 0) FROM item_changes").fetchone()[0]
            for item in store.questions():
                self._add(item)

    def refresh(self) -> None:
        """Call it outside any write transaction, which could still be rolled back."""
        with self.store.transaction(write=False):
            query = "SELECT seq, question_id FROM item_changes WHERE seq > ? ORDER BY seq"
            changes = self.store.db.execute(query, (self._seen,)).fetchall()
            for question_id in {question_id for _, question_id in changes}:
                self._drop(question_id)
                if item := self.store.find(question_id):
                    self._add(item)
            self._seen = changes[-1][0] if changes else self._seen

    def find(self, item_id: str) -> Entry | None:
        return self._by_id.get(item_id)

    def entries(self, what: str, *states: str) -> list[Entry]:
        """The questions or the sessions in these states, or in any."""
        return [entry for state in states or STATES for entry in self._by_state[what, state].values()]

    def _add(self, item: Item[Question]) -> None:
        question = item.record
        family = [self._entry(item, question, question.text)]
        if item.state != "rejected":
            case = case_of(self.store, item)
            for each in case.evidence:
                text = each.record.fact.statement if each.record.fact else question.text
                family.append(self._entry(each, question, text))
            if case.ready:
                self._ready_ids.add(question.id)
        self._by_question[question.id] = family
        for entry in family:
            self._by_id[entry.id] = self._by_state[entry.what, entry.state][entry.id] = entry
        self._count(family, +1)

    def _drop(self, question_id: str) -> None:
        family = self._by_question.pop(question_id, [])
        self._count(family, -1)
        self._ready_ids.discard(question_id)
        for entry in family:
            del self._by_id[entry.id], self._by_state[entry.what, entry.state][entry.id]

    def _count(self, family: Iterable[Entry], step: int) -> None:
        for entry in family:
            if entry.what == "question":
                self.accepted[entry.kind] += step * (entry.state == "accepted")
                self.ready[entry.kind] += step * (entry.id in self._ready_ids)
            for code in entry.flags:
                self.flags[code] += step
            if entry.opinions:
                for trait in (entry.what, *entry.traits):
                    self.verdicts[trait, entry.state == "accepted"] += step

    def _entry(self, item: Item[Any], question: Question, text: str) -> Entry:
        item_id = item.record.id
        what: Literal["question", "session"] = "question" if item.record is question else "session"
        flags = tuple(dict.fromkeys(flag.code for flag in item.flags))
        operation = question.derivation.operation if question.derivation else "free"
        traits = (
            f"shape {question.type} {operation}",
            f"on {question.attribute}",
            *(f"flag {c}" for c in flags),
        )
        return Entry(
            id=item_id,
            what=what,
            question_id=question.id,
            type=question.type,
            kind=question.kind,
            attribute=question.attribute or "",
            text=text[:200],
            state=item.state,
            decided_by=item.decided_by,
            flags=flags,
            traits=tuple(f"{what} {trait}" for trait in traits),
            opinions=() if item.state == "pending" else opinions_on(self.store.standing(item_id).applied),
            draw=seed_from("overlap", item_id) / 2**31,
            place=seed_from("spot", item_id) / 2**31,
        )
