"""From what the user typed to the files that it means."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from longmemgen.corpus.errors import BadInput
from longmemgen.formats.files import Readable
from longmemgen.formats.hub import HubAddress

_DATA = re.compile(r"\.(json|jsonl|ndjson|parquet)(\.(gz|xz|zst|bz2))?$", re.IGNORECASE)
_METADATA = re.compile(r"(\.(manifest|facts|key)|(^|/)(dataset_infos?|dataset_dict|state))\.json$")


@dataclass(frozen=True)
class ImportSource:
    name: str  # as recorded in the corpus, which may be published: never a path on this machine
    typed: str
    files: dict[str, Readable]  # by path within the source
    revision: str | None = None
    single: bool = False  # a file that was named, and is read whatever it is called

    def data_files(self) -> list[Readable]:
        """In the order of their names, with numbers by value. An oracle file goes first: its dates win."""
        names = [name for name in self.files if self.single or _is_data(name)]
        if not names:
            raise BadInput(f"{self.typed} holds no .json, .jsonl or .parquet file. Name the file itself.")
        return [self.files[name] for name in sorted(names, key=_order)]


def _is_data(name: str) -> bool:
    hidden = any(part.startswith((".", "__")) for part in PurePosixPath(name).parts)
    return bool(_DATA.search(name)) and not _METADATA.search(name) and not hidden


def _order(name: str) -> tuple[bool, str, str]:
    return "oracle" not in name.lower(), re.sub(r"\d+", lambda digits: digits[0].zfill(12), name), name


def resolve(typed: str) -> ImportSource:
    if typed.lower().startswith("hf:"):
        return _on_hub(typed)
    if "://" in typed:
        raise BadInput(f"{typed} is not a file, a folder or an hf://OWNER/NAME source. Download it first.")
    path = Path(typed).expanduser()
    if not typed or not path.exists():
        hint = (
            f" For a dataset on the Hub, write hf://{typed}." if re.fullmatch(r"[\w-]+/[\w-]+", typed) else ""
        )
        raise BadInput(f"{typed!r} does not exist. Check the path.{hint}")
    name = path.absolute().name.encode(errors="replace").decode()
    if not path.is_dir():
        return ImportSource(name, typed, {path.name: path}, single=True)
    found = (each for each in path.rglob("*") if each.is_file())
    return ImportSource(name, typed, {each.relative_to(path).as_posix(): each for each in found})


def _on_hub(typed: str) -> ImportSource:
    address = HubAddress.parse(typed)
    files = address.files()
    name = f"hf://{address.repo}/{address.path}".rstrip("/")
    prefix = f"{address.path}/" if address.path else ""
    chosen = {
        path.removeprefix(prefix): file
        for path, file in files.items()
        if path.startswith(prefix) or path == address.path or fnmatchcase(path, address.path)
    }
    if not chosen:
        listed = ", ".join([path for path in files if _is_data(path)][:8]) or "no data"
        raise BadInput(f"{typed} matches no file. The repository holds {listed}.")
    commit = next(iter(chosen.values())).commit
    return ImportSource(name, typed, dict(chosen), commit, single=address.path in files)
