"""A corpus as a folder of plain files: what the starter and a release carry."""

import hashlib
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from orjson import Fragment
from pydantic import AfterValidator, JsonValue, StringConstraints

from longmemgen.corpus import filler, ids
from longmemgen.corpus.records import Flag, Record, Rejected, Role
from longmemgen.corpus.store import Store, contents
from longmemgen.corpus.workspace import Workspace
from longmemgen.formats.files import write_zstd_lines
from longmemgen.ingest.batch import IMPORTS_KEY
from longmemgen.ingest.folders import files_in

MANIFEST = "corpus.json"
FORMAT_VERSION = 2
INDEX, ONTOLOGY = "index", "ontology"

# No step starts with a dot, so that no name leads out of the folder.
FileName = Annotated[
    str, StringConstraints(pattern=r"^([^./\\:\x00][^/\\:\x00]*/)?[^./\\:\x00][^/\\:\x00]*$")
]


class ImportRecord(Record):
    """One source that was imported."""

    format: str
    source: str
    revision: str | None
    questions: int
    filler: int


class SnapshotManifest(Record):
    format: Literal["longmemgen-corpus"]
    format_version: Literal[1, 2]  # 2 added lives, chapters, threads and verifications
    counts: dict[str, int]
    imports: tuple[ImportRecord, ...]
    meta: dict[str, JsonValue]
    files: dict[FileName, str]  # the SHA-256 of each


class ItemRow(Record):
    kind: Literal["background", "question", "session", "verification", "life", "chapter", "thread"]
    record: dict[str, Any]  # as drafted; edits are among the decisions
    flags: tuple[Flag, ...] = ()
    recipe: str = ""


class RejectRow(Record):
    reject: Rejected
    recipe: str = ""


class FillerTurn(Record):
    role: Role
    content: str


class FillerRow(Record):
    id: str
    source: Annotated[str, AfterValidator(ids.source_name)]
    group: str | None
    turns: tuple[FillerTurn, ...]


@dataclass(frozen=True)
class Selection:
    """The part of a corpus to write. By default, all of it.

    An item brings its verification, and its life with the life's chapters and threads.
    """

    items: frozenset[str] | None = None  # without flags and rejects, which can quote other items
    filler: frozenset[str] | None = None
    meta: dict[str, Any] | None = None  # in place of the store's


def write_snapshot(
    workspace: Workspace, folder: Path, index: Callable[[Path], None] | None, selection: Selection
) -> SnapshotManifest:
    """Fill the empty `folder`. `index` writes the stored token counts, exclusions and groups."""
    if index:
        (folder / INDEX).mkdir()
        index(folder / INDEX)
    with workspace.store() as store, store.transaction(write=False):
        tables = {
            "items": _items(store, selection),
            "decisions": _decisions(store, selection),
            "rejects": _rejects(store, selection),
            "filler": _filler(workspace, selection),
        }
        counts = {name: write_zstd_lines(table_path(folder, name), rows) for name, rows in tables.items()}
        meta = contents.all_meta(store)
    meta.pop(filler.PARTS_KEY, None)
    imports = meta.pop(IMPORTS_KEY, [])
    meta = meta if selection.meta is None else selection.meta
    for path in (workspace.root / ONTOLOGY).glob("[!.]*"):
        if path.suffix.lower() in (".yaml", ".yml"):
            (folder / ONTOLOGY).mkdir(exist_ok=True)
            shutil.copyfile(path, folder / ONTOLOGY / path.name)
    return seal(
        folder,
        SnapshotManifest(
            format="longmemgen-corpus",
            format_version=2,
            counts=counts,
            imports=imports,
            meta={key: value for key, value in meta.items() if key != contents.SECRET_KEY},
            files={},
        ),
    )


def seal(folder: Path, manifest: SnapshotManifest) -> SnapshotManifest:
    """Write the manifest, with a checksum for every file that is in the folder now."""
    files = {name: sha256_of(folder / name) for name in files_in(folder) if name != MANIFEST}
    sealed = manifest.model_copy(update={"files": files})
    (folder / MANIFEST).write_bytes(sealed.model_dump_json(indent=2).encode() + b"\n")
    return sealed


def sha256_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def table_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.jsonl.zst"


def _items(store: Store, selection: Selection) -> Iterator[object]:
    chosen = selection.items or frozenset()
    owners = chosen | {parent for name, parent in contents.parents(store).items() if name in chosen}
    for item_id, name, parent, draft, flags, recipe in contents.drafts(store):
        implied = name in ("life", "chapter", "thread", "verification") and (parent or item_id) in owners
        if selection.items is None or item_id in chosen or implied:
            kind = "session" if name in ("evidence", "filler") else name
            yield {
                "kind": kind,
                "record": Fragment(draft),
                "flags": Fragment(flags) if selection.items is None else [],
                "recipe": recipe,
            }


def _decisions(store: Store, selection: Selection) -> Iterator[object]:
    for decision in store.decisions():
        if selection.items is None or decision.item_id in selection.items:
            yield decision.model_dump(mode="json", exclude_defaults=True)


def _rejects(store: Store, selection: Selection) -> Iterator[object]:
    for reject, recipe in store.rejects() if selection.items is None else ():
        yield {"reject": reject.model_dump(mode="json"), "recipe": recipe}


def _filler(workspace: Workspace, selection: Selection) -> Iterator[object]:
    for path in filler.part_paths(workspace):
        for row in filler.read_part(path):
            if selection.filler is None or row.id in selection.filler:
                yield {"id": row.id, "source": row.source, "group": row.group, "turns": Fragment(row.turns)}
