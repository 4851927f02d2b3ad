"""One import: staged on disk beside the corpus, then added to it in one transaction."""

import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from longmemgen.corpus import filler
from longmemgen.corpus.decisions import Decision, Reviewer
from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.records import Background, Content, Flag, Question, Session, Source
from longmemgen.corpus.store import Store
from longmemgen.corpus.workspace import Workspace
from longmemgen.ingest.folders import scratch_folder
from longmemgen.ingest.screen import personal_data

IMPORTER = Reviewer(name="import", kind="check")
IMPORTS_KEY = "imports"
PUBLIC_SOURCES = ("sharegpt", "ultrachat")
RECORDS: dict[str, type[Content]] = {"background": Background, "question": Question, "session": Session}
_FLAGS = TypeAdapter(list[Flag])
_PART_CHARACTERS = 8 << 20
_USABLE_ID = re.compile(r"(?!.*answer)[\w.:#@+=-]{1,120}", re.IGNORECASE)


@dataclass
class Report:
    """What an import added, and what it left out."""

    sources: list[dict[str, Any]] = field(default_factory=list)
    questions: int = 0
    evidence: int = 0
    filler: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # the first place for each reason
    repaired: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)

    @contextmanager
    def crediting(self, form: str, source: str, revision: str | None) -> Iterator[None]:
        """Record where the things that the block adds came from."""
        questions, sessions = self.questions, self.filler.total()
        yield
        added = {"questions": self.questions - questions, "filler": self.filler.total() - sessions}
        self.sources.append({"format": form, "source": source, "revision": revision, **added})

    def skip(self, reason: str, place: str) -> None:
        self.skipped[reason] += 1
        self.examples.setdefault(reason, place)


class Batch:
    """What has been seen is kept in a scratch database, so that memory does not grow with the input."""

    def __init__(self, staging: Path, scratch: sqlite3.Connection) -> None:
        self.report = Report()
        self.on_commit: list[Callable[[Store], None]] = []  # run inside the transaction
        self.after_commit: list[Callable[[Workspace], None]] = []
        self.staging, self._scratch = staging, scratch
        self._rows: list[filler.Filler] = []
        self._characters = 0
        self._parts: list[filler.Part] = []
        scratch.executescript(
            """
            PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
            CREATE TABLE ids (id TEXT PRIMARY KEY) WITHOUT ROWID;
            CREATE TABLE texts (digest TEXT PRIMARY KEY, met INTEGER) WITHOUT ROWID;
            -- An item without flags is one that the workspace holds already.
            CREATE TABLE items (id TEXT PRIMARY KEY, class TEXT, draft TEXT, flags BLOB, recipe TEXT);
            CREATE TABLE decisions (body TEXT);
            """
        )

    def note_existing(self, workspace: Workspace) -> None:
        for path in filler.part_paths(workspace):
            for session_id, digest in filler.read_columns(path, "id", "digest"):
                self._note(session_id, digest)
        with workspace.store() as store:
            for session in store.filler():
                self._note(session.record.id, filler.text_digest(session.record.turns))
            drafts = store.db.execute("SELECT id, class, iif(class = 'question', draft, NULL) FROM items")
            self._scratch.executemany("INSERT INTO items VALUES (?, ?, ?, NULL, NULL)", drafts)
            self._scratch.executemany(  # a generated question's id in built files is taken too
                "INSERT OR IGNORE INTO items VALUES (?, 'question', ?, NULL, NULL)",
                ((each.record.public_id, each.record.model_dump_json()) for each in store.questions()),
            )

    def add_filler(self, name: str | None, source: Source, turns: Sequence[Any], place: str) -> bool:
        """Stage a session. True if the pool holds it now, and this import meets it for the first time."""
        digest = filler.text_digest(turns)
        known = self._scratch.execute("SELECT met FROM texts WHERE digest = ?", (digest,)).fetchone()
        if known and known[0]:
            self.report.skip("duplicate filler", place)
            return False
        self._scratch.execute("INSERT OR REPLACE INTO texts VALUES (?, 1)", (digest,))
        if known:
            self.report.skip("filler already in the workspace", place)
            return True
        if source in PUBLIC_SOURCES and (found := personal_data(turn["content"] for turn in turns)):
            self.report.skip(f"personal data: {found}", place)
            return False
        session_id = self._free_id(name, source, digest)
        group = filler.group_of(session_id) if session_id == name else None
        self._stage(filler.Filler(session_id, source, group, digest, filler.turns_json(turns)))
        return True

    def restore_filler(self, name: str, source: Source, group: str | None, turns: Sequence[Any]) -> bool:
        """Stage a session of a snapshot. It is not screened again, or a release could not be rebuilt."""
        digest = filler.text_digest(turns)
        if not self._scratch.execute("INSERT OR IGNORE INTO texts VALUES (?, 1)", (digest,)).rowcount:
            return False
        session_id = self._free_id(name, source, digest)
        self._stage(filler.Filler(session_id, source, group, digest, filler.turns_json(turns)))
        return True

    @property
    def joins_a_corpus(self) -> bool:
        return bool(self._scratch.execute("SELECT 1 FROM items UNION ALL SELECT 1 FROM ids").fetchone())

    def holds(self, item_id: str) -> bool:
        return bool(self._scratch.execute("SELECT 1 FROM items WHERE id = ?", (item_id,)).fetchone())

    def staged(self, item_id: str) -> bool:
        query = "SELECT 1 FROM items WHERE id = ? AND flags IS NOT NULL"
        return bool(self._scratch.execute(query, (item_id,)).fetchone())

    def record_class(self, item_id: str) -> type[Content]:
        return RECORDS[
            self._scratch.execute("SELECT class FROM items WHERE id = ?", (item_id,)).fetchone()[0]
        ]

    def earlier(self, question_id: str) -> Question | None:
        """The question that has this id already, before any reviewer's edit."""
        query = "SELECT draft FROM items WHERE id = ? AND class = 'question'"
        row = self._scratch.execute(query, (question_id,)).fetchone()
        return Question.model_validate_json(row[0]) if row else None

    def add_item(self, record: Content, flags: Sequence[Flag] = (), recipe: str = "") -> None:
        """Stage a record whose id the workspace does not hold."""
        name = type(record).__name__.lower()
        row = (record.id, name, record.model_dump_json(), _FLAGS.dump_json(list(flags)), recipe)
        self._scratch.execute("INSERT INTO items VALUES (?, ?, ?, ?, ?)", row)
        if isinstance(record, Question):
            self.report.questions += 1
        elif isinstance(record, Session) and record.question_id:
            self.report.evidence += 1
        elif isinstance(record, Session):
            self.report.filler[record.source] += 1

    def add_decision(self, decision: Decision) -> None:
        self._scratch.execute("INSERT INTO decisions VALUES (?)", (decision.model_dump_json(),))

    def add_accepted(self, record: Question | Session) -> None:
        self.add_item(record)
        self.add_decision(
            Decision(
                item_id=record.id,
                content_hash=record.content_hash(),
                action="accept",
                reviewer=IMPORTER,
                at=datetime.now(UTC).isoformat(timespec="seconds"),
            )
        )

    def commit(self, workspace: Workspace) -> None:
        self._flush()
        for part in self._parts:
            filler.folder(workspace).mkdir(exist_ok=True)
            name = f"{part.name}.parquet"
            (self.staging / name).replace(filler.folder(workspace) / name)
        with workspace.store() as store, store.transaction():
            self._copy_decisions(store)
            query = "SELECT class, draft, flags, recipe FROM items WHERE flags IS NOT NULL"
            for name, draft, flags, recipe in self._scratch.execute(query):
                store.put(RECORDS[name].model_validate_json(draft), _FLAGS.validate_json(flags), recipe)
            if self._parts:
                filler.register(store, self._parts)
            if fruitful := [each for each in self.report.sources if each["questions"] or each["filler"]]:
                store.set_meta(IMPORTS_KEY, [*store.meta(IMPORTS_KEY, []), *fruitful])
            for step in self.on_commit:
                step(store)
        for last_step in self.after_commit:
            last_step(workspace)

    def _copy_decisions(self, store: Store) -> None:
        """Append them with their own times, under new numbers. `put` then applies them to their items."""
        renumbered: dict[int | None, int | None] = {}
        for (body,) in self._scratch.execute("SELECT body FROM decisions ORDER BY rowid"):
            decision = Decision.model_validate_json(body)
            moved = decision.model_copy(update={"undoes": renumbered.get(decision.undoes)})
            row = (moved.item_id, moved.model_dump_json(exclude_defaults=True, exclude={"seq"}))
            added = store.db.execute("INSERT INTO decisions (item_id, body) VALUES (?, ?)", row)
            renumbered[decision.seq] = added.lastrowid

    def _stage(self, row: filler.Filler) -> None:
        self._rows.append(row)
        self._characters += len(row.turns) + 500  # what a row costs besides its text
        self.report.filler[row.source] += 1
        if self._characters >= _PART_CHARACTERS:
            self._flush()

    def _note(self, session_id: str, digest: str) -> None:
        self._scratch.execute("INSERT OR IGNORE INTO ids VALUES (?)", (session_id,))
        self._scratch.execute("INSERT OR IGNORE INTO texts VALUES (?, 0)", (digest,))

    def _free_id(self, name: str | None, source: Source, digest: str) -> str:
        """The official scripts take any id that holds "answer" as evidence, so no filler may have one."""
        if name and _USABLE_ID.fullmatch(name) and self._claim(name):
            return name
        if name:
            self.report.repaired["id taken or unusable, replaced"] += 1
        made = digest if source == "simulated" else f"{source}_{digest}"
        while not self._claim(made):
            made += "x"
        return made

    def _claim(self, session_id: str) -> bool:
        return self._scratch.execute("INSERT OR IGNORE INTO ids VALUES (?)", (session_id,)).rowcount == 1

    def _flush(self) -> None:
        if self._rows:
            self._parts.append(filler.write_part(self.staging, self._rows))
        self._rows, self._characters = [], 0


@contextmanager
def importing(root: Path) -> Iterator[Batch]:
    """Add all that the block stages to the workspace at `root`, or nothing if the block fails."""
    if root.exists() and not root.is_dir():
        raise BadInput(f"{root} is a file. Give --workspace a folder.")
    workspace = Workspace(root)
    with scratch_folder(root / ".import") as folder, closing(sqlite3.connect(folder / "seen.db")) as scratch:
        batch = Batch(folder, scratch)
        if workspace.exists:
            batch.note_existing(workspace)
        yield batch
        batch.commit(workspace)
