"""Read a file of batch results, keeping every line that is whole."""

import codecs
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import orjson


@dataclass(frozen=True)
class Result:
    path: Path
    key: str
    status: int
    body: bytes  # a chat completion, or an error


def key_of(custom_id: str) -> str:
    return str(custom_id).rpartition("-")[2]


def read_results(path: Path, warn: Callable[[str], None]) -> Iterator[Result]:
    bad = []
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if not (line := line.removeprefix(codecs.BOM_UTF8).strip()):
                continue
            try:
                row = orjson.loads(line)
                response = row["response"] or {}
                body = response.get("body") or {"error": row.get("error")}
                status = response.get("status_code", 200) if response else 500
                yield Result(path, key_of(row["custom_id"]), status, orjson.dumps(body))
            except (ValueError, LookupError, TypeError, AttributeError):
                bad.append(number)
    if bad:
        warn(f"{path}, line {bad[0]}: not a batch result ({len(bad):,} such lines). The rest were read.")
