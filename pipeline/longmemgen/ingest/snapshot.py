"""A corpus as a folder of plain files: what the starter and a release carry."""

import hashlib
import shutil
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from orjson import Fragment
from pydantic import AfterValidator, JsonValue, PositiveInt, StringConstraints

from longmemgen.corpus import filler, ids
from longmemgen.corpus.migrate import NEWEST
from longmemgen.corpus.records import Flag, Record, Rejected, Role
from longmemgen.corpus.store import contents
from longmemgen.corpus.workspace import SCENARIO_FILE, Workspace
from longmemgen.formats.files import write_zstd_lines
from longmemgen.formats.sidecars import FileLanguage
from longmemgen.ingest.batch import IMPORTS_KEY
from longmemgen.ingest.folders import files_in
from longmemgen.scenario import load_scenario
from longmemgen.scenario.writer import as_yaml
from longmemgen.text.languages import ENGLISH

MANIFEST = "corpus.json"
INDEX, ONTOLOGY = "index", "ontology"
TABLES = ("items", "decisions", "rejects", "filler")
# What a store notes for itself alone.
LOCAL_META = (
    filler.PARTS_KEY,
    filler.LANGUAGES_KEY,
    IMPORTS_KEY,
    contents.SECRET_KEY,
    contents.BLIND_SEED_KEY,
    contents.ORDER_KEY,
    contents.DEAL_KEY,
)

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
    format_version: PositiveInt
    counts: dict[str, int]
    imports: tuple[ImportRecord, ...]
    meta: dict[str, JsonValue]
    files: dict[FileName, str]  # the SHA-256 of each


class ItemRow(Record):
    kind: Literal["background", "question", "session", "verification", "life", "chapter", "thread", "agenda"]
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
    language: FileLanguage = ENGLISH


def write_snapshot(workspace: Workspace, folder: Path) -> SnapshotManifest:
    """Write the whole corpus, with its review log and its rejects, into `folder`."""
    with workspace.store() as store, store.transaction(write=False):
        items = (
            item_row(name, Fragment(draft), recipe, Fragment(flags))
            for _, name, _, draft, flags, recipe in contents.drafts(store)
        )
        tables = {
            "items": items,
            "decisions": (each.model_dump(mode="json", exclude_defaults=True) for each in store.decisions()),
            "rejects": (
                {"reject": r.model_dump(mode="json"), "recipe": recipe} for r, recipe in store.rejects()
            ),
            "filler": filler_rows(workspace),
        }
        return write_tables(workspace, folder, tables, store.meta(IMPORTS_KEY, []), contents.all_meta(store))


def write_tables(
    workspace: Workspace,
    folder: Path,
    tables: Mapping[str, Iterable[object]],
    imports: Sequence[Any],
    meta: Mapping[str, Any],
    *,
    comments: bool = True,
) -> SnapshotManifest:
    """Write a snapshot of these rows, with the workspace's own ontology and scenario."""
    counts = {name: write_zstd_lines(table_path(folder, name), tables.get(name, ())) for name in TABLES}
    for path in (workspace.root / ONTOLOGY).glob("[!.]*"):
        if path.suffix.lower() in (".yaml", ".yml"):
            (folder / ONTOLOGY).mkdir(exist_ok=True)
            shutil.copyfile(path, folder / ONTOLOGY / path.name)
    if (own := workspace.root / SCENARIO_FILE).is_file():
        text = own.read_bytes() if comments else as_yaml(load_scenario(workspace.root)).encode()
        (folder / SCENARIO_FILE).write_bytes(text)
    return seal(
        folder,
        SnapshotManifest(
            format="longmemgen-corpus",
            format_version=NEWEST["snapshot"],
            counts=counts,
            imports=tuple(imports),
            meta={key: value for key, value in meta.items() if key not in LOCAL_META},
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


def item_row(item_class: str, record: object, recipe: str, flags: object = ()) -> object:
    kind = "session" if item_class in ("evidence", "filler") else item_class
    return {"kind": kind, "record": record, "flags": flags, "recipe": recipe}


def filler_rows(workspace: Workspace, only: Container[str] | None = None) -> Iterator[object]:
    with workspace.store() as store:
        languages = store.meta(filler.LANGUAGES_KEY, {})
    for path in filler.part_paths(workspace):
        for row in filler.read_part(path):
            if only is None or row.id in only:
                fields = {
                    "id": row.id,
                    "source": row.source,
                    "group": row.group,
                    "turns": Fragment(row.turns),
                }
                yield fields | ({"language": languages[row.source]} if row.source in languages else {})
