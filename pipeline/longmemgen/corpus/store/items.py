"""Items and decisions in a workspace's store. Use one `Store` from one thread at a time."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Generic, Self, TypeVar, cast

import orjson

from longmemgen.corpus.decisions import Decision, ReviewerKind, Standing, State, replay
from longmemgen.corpus.errors import BadInput, LongmemgenError
from longmemgen.corpus.lives import Agenda, Chapter, Life, Thread
from longmemgen.corpus.records import Background, Flag, Question, Rejected, Session, Verification
from longmemgen.corpus.store import database

Content = Background | Question | Session | Verification | Life | Chapter | Thread | Agenda
R_co = TypeVar("R_co", bound=Content, covariant=True)

CLASSES: dict[str, type[Content]] = {
    "background": Background,
    "question": Question,
    "evidence": Session,
    "filler": Session,
    "verification": Verification,
    "life": Life,
    "chapter": Chapter,
    "thread": Thread,
    "agenda": Agenda,
}


class Conflict(LongmemgenError):
    """The item changed after the reviewer saw it."""


@dataclass(frozen=True)
class Item(Generic[R_co]):
    """A record as it stands now, with reviewers' edits applied."""

    record: R_co
    hash: str
    state: State
    decided_by: ReviewerKind | None
    edited: bool
    flags: tuple[Flag, ...]
    recipe: str
    replaced: Standing | None = None  # of a draft whose place another has taken


class Store:
    def __init__(self, path: Path, *, durable: bool = True) -> None:
        self.db = database.connect(path, durable=durable)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()

    def transaction(self, *, write: bool = True) -> AbstractContextManager[None]:
        return database.transaction(self.db, write=write)

    def put(self, record: Content, flags: Iterable[Flag] = (), recipe: str = "") -> None:
        """Add or replace a draft. One with decisions or sessions is kept aside, and may come back."""
        parent = getattr(record, "question_id", None) or getattr(record, "life", None)
        name = type(record).__name__.lower()
        if isinstance(record, Session):
            name = "evidence" if record.is_evidence else "filler"
        draft, content_hash = record.model_dump_json(exclude_defaults=True), record.content_hash()
        with self.transaction():
            self.db.execute(
                "INSERT OR REPLACE INTO replaced SELECT id, draft_hash, class, draft, recipe, flags"
                " FROM items WHERE id = ?1 AND (EXISTS (SELECT 1 FROM decisions WHERE item_id = ?1)"
                " OR EXISTS (SELECT 1 FROM items WHERE parent = ?1))",
                (record.id,),
            )
            self.db.execute("DELETE FROM replaced WHERE id = ? AND draft_hash = ?", (record.id, content_hash))
            self.db.execute(
                "INSERT OR REPLACE INTO items VALUES (?, ?, ?, ?, ?, ?, ?, NULL, ?, 'pending', NULL)",
                (record.id, name, parent, draft, content_hash, recipe, _dump(flags), content_hash),
            )
            self._settle(record.id)

    def replaced(self, item_id: str) -> list[Item[Any]]:
        """An item's earlier drafts that were kept, newest first, each as its reviewers left it."""
        query = (
            "SELECT class, draft, draft_hash, flags, recipe FROM replaced WHERE id = ? ORDER BY rowid DESC"
        )
        found = []
        for name, draft, draft_hash, flags, recipe in self.db.execute(query, (item_id,)):
            was = replay(draft, draft_hash, self.decisions(item_id))
            record, edited = CLASSES[name].model_validate_json(was.body), was.hash != draft_hash
            found.append(Item(record, was.hash, was.state, was.decided_by, edited, _load(flags), recipe, was))
        return found

    def restore(self, item: Item[R_co]) -> Item[R_co]:
        """Give a replaced draft its place back, with its decisions."""
        assert item.replaced is not None
        self.put(item.record.model_validate_json(item.replaced.draft), item.flags, item.recipe)
        return self.get(item.record.id)

    def applied(self, item: Item[Any]) -> tuple[Decision, ...]:
        """The decisions that count for this draft."""
        return (item.replaced or self.standing(item.record.id)).applied

    def remove(self, item_id: str) -> None:
        """Drop a draft and the evidence written for it. Their decisions stay in the log."""
        self.db.execute("DELETE FROM items WHERE id = ?1 OR parent = ?1", (item_id,))

    def set_flags(self, item_id: str, flags: Iterable[Flag]) -> None:
        self.db.execute("UPDATE items SET flags = ? WHERE id = ?", (_dump(flags), item_id))

    def find(self, item_id: str) -> Item[Any] | None:
        return next(self._select("id = ?", item_id), None)

    def get(self, item_id: str) -> Item[Any]:
        if (item := self.find(item_id)) is None:
            raise BadInput(f"No question or session has the id {item_id!r}. See `longmemgen review list`.")
        return item

    def backgrounds(self) -> Iterator[Item[Background]]:
        return self._select("class = 'background'")

    def questions(self, life: str | None = None) -> Iterator[Item[Question]]:
        return self._of("question", life)

    def evidence(self, parent: str | None = None) -> Iterator[Item[Session]]:
        """All, or a question's or a life's, those for facts that have since changed or gone included."""
        return self._of("evidence", parent)

    def filler(self, life: str | None = None) -> Iterator[Item[Session]]:
        """Generated filler: all, that of lives included, or one life's. Imported filler is in Parquet."""
        return self._of("filler", life)

    def lives(self) -> Iterator[Item[Life]]:
        return self._of("life")

    def chapters(self, life: str) -> list[Chapter]:
        return sorted((item.record for item in self._of("chapter", life)), key=lambda each: each.number)

    def threads(self, life: str) -> Iterator[Item[Thread]]:
        return self._of("thread", life)

    def agendas(self, life: str) -> Iterator[Item[Agenda]]:
        return self._of("agenda", life)

    def _of(self, item_class: str, parent: str | None = None) -> Iterator[Item[Any]]:
        if parent:  # the plus keeps SQLite on the index of parents
            return self._select("+class = ? AND parent = ?", item_class, parent)
        return self._select("class = ?", item_class)

    def imported_as(self, session_id: str) -> list[Item[Session]]:
        """Imported evidence is stored as QUESTION/SESSION, once for each question that it serves."""
        return list(self._select("class = 'evidence' AND substr(id, -length(?1)) = ?1", f"/{session_id}"))

    def states(self, item_class: str) -> dict[str, tuple[State, ReviewerKind | None]]:
        """By id, the state of each "question" or "evidence" and what decided it, without reading records."""
        rows = self.db.execute("SELECT id, state, decided_by FROM items WHERE class = ?", (item_class,))
        return {item_id: (state, decided_by) for item_id, state, decided_by in rows}

    def decide(self, decision: Decision) -> Item[Any]:
        """Append a decision, unless the content that it was made on has changed."""
        with self.transaction():
            item_id, seen = decision.item_id, decision.content_hash
            # A second opinion is on the draft that the first was on, even if that has been replaced.
            late = self.replaced(item_id) if decision.purpose == "overlap" else []
            if seen not in (each.hash for each in (self.get(item_id), *late)):
                raise Conflict(f"{item_id} has changed since you opened it. Look at it again.")
            stamped = decision.model_copy(update={"at": datetime.now(UTC).isoformat(timespec="seconds")})
            self.db.execute(
                "INSERT INTO decisions (item_id, body) VALUES (?, ?)",
                (decision.item_id, stamped.model_dump_json(exclude_defaults=True, exclude={"seq"})),
            )
            self._settle(decision.item_id)
            return self.get(decision.item_id)

    def decisions(self, item_id: str | None = None) -> list[Decision]:
        """The whole log, or one item's, oldest first."""
        where, values = ("WHERE item_id = ?", (item_id,)) if item_id else ("", ())
        rows = self.db.execute(f"SELECT seq, body FROM decisions {where} ORDER BY seq", values)
        return [Decision.model_validate({**orjson.loads(body), "seq": seq}) for seq, body in rows]

    def last_seq(self, item_id: str) -> int:
        """The newest entry in an item's log. With the content's hash, it tells whether a view is stale."""
        row = self.db.execute("SELECT max(seq) FROM decisions WHERE item_id = ?", (item_id,)).fetchone()
        return int(row[0] or 0)

    def last_decision(self) -> int:
        """The newest entry by a person or a model in the whole log."""
        query = "SELECT max(seq) FROM decisions WHERE json_extract(body, '$.reviewer.kind') != 'check'"
        return int(self.db.execute(query).fetchone()[0] or 0)

    def standing(self, item_id: str) -> Standing:
        row = self.db.execute("SELECT draft, draft_hash FROM items WHERE id = ?", (item_id,)).fetchone()
        return replay(row[0], row[1], self.decisions(item_id))

    def versions(self, item: Item[R_co]) -> dict[str, R_co]:
        """An item as it has been, by hash. A draft that was replaced before any decision is gone."""
        query, item_id = "SELECT draft_hash, draft FROM {} WHERE id = ?1", item.record.id
        drafts = self.db.execute(" UNION ALL ".join(map(query.format, ("items", "replaced"))), (item_id,))
        edits = [(d.body_hash, d.body) for d in self.decisions(item_id) if d.body and d.body_hash]
        return {name: cast(R_co, item.record.model_validate_json(body)) for name, body in (*drafts, *edits)}

    def put_reject(self, reject: Rejected, recipe: str = "") -> None:
        row = (reject.id, recipe, reject.model_dump_json())
        self.db.execute("INSERT OR REPLACE INTO rejects VALUES (?, ?, ?)", row)

    def remove_reject(self, reject_id: str) -> None:
        self.db.execute("DELETE FROM rejects WHERE id = ?", (reject_id,))

    def rejects(self) -> Iterator[tuple[Rejected, str]]:
        """Drafts that failed their checks, each with its recipe."""
        for body, recipe in self.db.execute("SELECT body, recipe FROM rejects ORDER BY id"):
            yield Rejected.model_validate_json(body), recipe

    def meta(self, key: str, default: Any = None) -> Any:
        row = self.db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return orjson.loads(row[0]) if row else default

    def set_meta(self, key: str, value: object) -> None:
        self.db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, orjson.dumps(value).decode()))

    def _settle(self, item_id: str) -> None:
        now = self.standing(item_id)
        self.db.execute(
            "UPDATE items SET edit = iif(draft_hash = ?1, NULL, ?2), hash = ?1, state = ?3, decided_by = ?4,"
            " parent = coalesce(json_extract(?2, '$.question_id'), json_extract(?2, '$.life')) WHERE id = ?5",
            (now.hash, now.body, now.state, now.decided_by, item_id),
        )

    def _select(self, where: str, *values: str) -> Iterator[Item[Any]]:
        rows = self.db.execute(
            "SELECT class, coalesce(edit, draft), hash, state, decided_by, edit IS NOT NULL, flags, recipe"
            f" FROM items WHERE {where} ORDER BY id",
            values,
        )
        for name, body, content_hash, state, decided_by, edited, flags, recipe in rows:
            record = _parsed(name, body)
            yield Item(record, content_hash, state, decided_by, bool(edited), _load(flags), recipe)


@lru_cache(maxsize=2048)  # the items of the largest life, which `generate` reads again after each stage
def _parsed(name: str, body: str) -> Any:
    return CLASSES[name].model_validate_json(body)


def _load(flags: str) -> tuple[Flag, ...]:
    return tuple(Flag(**flag) for flag in orjson.loads(flags))


def _dump(flags: Iterable[Flag]) -> str:
    return orjson.dumps([flag.model_dump() for flag in flags]).decode()
