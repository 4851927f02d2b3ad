"""Imported filler, serialised once into a file that builds map into memory and copy from."""

import mmap
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import orjson
from filelock import FileLock

from longmemgen.corpus import ids
from longmemgen.corpus.filler import filler_fingerprint, part_paths, parts, read_part
from longmemgen.corpus.records import Source
from longmemgen.corpus.store import Store
from longmemgen.corpus.workspace import Workspace
from longmemgen.formats.files import whole_or_absent
from longmemgen.formats.longmemeval_writer import SessionJson, session_json

_VERSION = 1
_TRAILER = 8  # bytes that give the place of the table of contents


@dataclass(frozen=True, slots=True)
class PoolSession:
    """A session that can serve as filler."""

    id: str
    source: Source
    digest: str
    text: SessionJson
    group: str | None = None
    attribute: str | None = None
    model: str | None = None
    not_before: date | None = None  # the last day that it names

    @property
    def family(self) -> str:
        return ids.family(self.id, self.group, [self.source])


def imported_filler(workspace: Workspace, store: Store) -> list[PoolSession]:
    if not parts(store):
        return []
    folder = workspace.root / "index" / "cache"
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{filler_fingerprint(store)}.{_VERSION}.pack"
    with FileLock(folder / "lock"):
        try:
            return _read(path)
        except (FileNotFoundError, ValueError):  # a damaged cache is simply made again
            for stale in folder.glob("*.pack*"):
                stale.unlink()
            _write(path, workspace)
            return _read(path)


def _write(path: Path, workspace: Workspace) -> None:
    contents = []
    with whole_or_absent(path) as stream:
        for part in part_paths(workspace):
            for row in read_part(part):
                start = stream.tell()
                size = stream.write(session_json(orjson.loads(row.turns)))
                contents.append((row.id, row.source, row.digest, row.group, start, start + size))
        stream.write(orjson.dumps(contents) + stream.tell().to_bytes(_TRAILER, "little"))


def _read(path: Path) -> list[PoolSession]:
    with path.open("rb") as stream:
        data = memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
    contents = orjson.loads(data[int.from_bytes(data[-_TRAILER:], "little") : -_TRAILER])
    return [
        PoolSession(name, source, digest, data[start:stop], group)
        for name, source, digest, group, start, stop in contents
    ]
