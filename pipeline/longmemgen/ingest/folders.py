"""Scratch folders that clean up after themselves, and folders that are replaced whole."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import orjson
from filelock import FileLock

from longmemgen.corpus.errors import BadInput


@contextmanager
def scratch_folder(path: Path) -> Iterator[Path]:
    """An empty folder for one process at a time. Parents that were made for it and stayed empty go too."""
    made = [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = path.with_name(f"{path.name}.lock")
    try:
        with FileLock(lock):
            shutil.rmtree(path, ignore_errors=True)  # left by a process that was killed
            path.mkdir()
            try:
                yield path
            finally:
                shutil.rmtree(path, ignore_errors=True)
                with suppress(OSError):
                    lock.unlink()
    finally:
        for folder in made:
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def replacing(out: Path, marker: str) -> Iterator[Path]:
    """A new folder that takes the place of `out` once the block completes. Its parent is for scratch.

    Only an empty folder is replaced, or one whose `marker` file lists everything else in it.
    """
    _require_ours(out, marker)
    out = out.resolve()
    with scratch_folder(out.with_name(f".{out.name[:60]}.partial")) as work:
        (work / "new").mkdir()
        yield work / "new"
        if out.exists():
            _require_ours(out, marker)
            out.rename(work / "old")
        (work / "new").rename(out)


def files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


def _require_ours(out: Path, marker: str) -> None:
    try:
        ours = {marker, *orjson.loads((out / marker).read_bytes())["files"]}
    except (OSError, ValueError, KeyError, TypeError):
        ours = set()
    if out.resolve() == Path.cwd() or (out.exists() and not out.is_dir()):
        raise BadInput(f"{out} is a file or the current folder. Give --out a new or empty folder.")
    if foreign := [name for name in files_in(out) if name not in ours]:
        raise BadInput(
            f"{out} holds {foreign[0]}, which this command did not write. Give --out a new or empty folder."
        )
