"""Calls that travel as OpenAI batch files, in a folder, in place of a server."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import orjson

from longmemgen.corpus.errors import BadInput, LongmemgenError
from longmemgen.corpus.store.calls import AskedCall, CallCache
from longmemgen.llm.batch_results import Result, key_of, read_results
from longmemgen.llm.calls import Request
from longmemgen.llm.dialect import Dialect
from longmemgen.llm.dispatch import Dispatcher, most_tokens
from longmemgen.llm.faults import CallFault, NotCached
from longmemgen.llm.replies import read_reply
from longmemgen.llm.settings import ClientSettings

ENDPOINT = "/v1/chat/completions"
# OpenAI's limits on one file, which must also be for one model.
MOST_LINES, MOST_BYTES = 50_000, 200_000_000
_REQUESTS = re.compile(r"requests-(\d+)\.jsonl", re.IGNORECASE)


@dataclass(frozen=True)
class RequestFile:
    path: Path
    model: str
    calls: int


class WaitingForBatch(LongmemgenError):
    """The run has gone as far as it can, and has written the calls that it needs."""

    def __init__(self, files: list[RequestFile]) -> None:
        super().__init__(files)
        self.files = files

    def as_json(self) -> dict[str, object]:
        calls = sum(file.calls for file in self.files)
        return {"calls": calls, "files": [str(file.path) for file in self.files]}

    def __str__(self) -> str:
        names = ", ".join(str(file.path) for file in self.files)
        calls = sum(file.calls for file in self.files)
        return f"Waiting for the results of {calls:,} call{'s' * (calls != 1)}, in {names}."


class BatchFolder:
    """Takes in the results that the folder holds, and gathers the calls that have none."""

    def __init__(
        self,
        folder: Path,
        settings: ClientSettings,
        cache: CallCache,
        dispatcher: Dispatcher,
        warn: Callable[[str], None],
    ) -> None:
        self._folder, self._settings, self._cache = folder, settings, cache
        self._dispatcher, self._warn = dispatcher, warn
        self._wanted: dict[str, tuple[AskedCall, bytes]] = {}
        self._seen: set[str] = set()  # has a result, good or failed
        self._unclaimed: dict[str, Result] = {}
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"--batch needs a folder, and {folder} cannot be one: {error.strerror}.") from None
        for path in sorted(folder.iterdir()):
            if path.suffix.lower() == ".jsonl" and path.is_file() and not _REQUESTS.fullmatch(path.name):
                for result in read_results(path, warn):
                    self._take_in(result)

    def ask(self, key: str, request: Request) -> None:
        """Store the call's result. Raises NotCached if the folder has none, and notes the call."""
        settings = self._settings.roles[request.role]
        asked = AskedCall(key, request.role, request.prompt, settings.model, most_tokens(request)[0])
        if (result := self._unclaimed.pop(key, None)) and self._store(asked, result):
            return
        if key not in self._wanted:
            chosen = settings.structured_output
            body = (Dialect() if chosen == "auto" else Dialect(chosen)).body(request, settings)
            line = {"custom_id": _custom_id(asked), "method": "POST", "url": ENDPOINT, "body": body}
            self._wanted[key] = asked, orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)
        raise NotCached

    def write(self) -> list[RequestFile]:
        """The files to run. One that has no result yet is named again, so that it is not paid for twice."""
        for path in dict.fromkeys(result.path for result in self._unclaimed.values()):
            count = sum(result.path == path for result in self._unclaimed.values())
            self._warn(
                f"{path}: {count:,} results answer no call of this run, and were left alone. "
                "They come from another workspace, model or seed: give each run a folder of its own."
            )
        wanted, files, last = dict(self._wanted), [], 0
        for number, path in self._request_files():
            last, keys = number, _keys_in(path)
            if keys and keys <= wanted.keys() and not keys & self._seen:
                files.append(RequestFile(path, wanted[min(keys)][0].model, len(keys)))
                for key in keys:
                    del wanted[key]
        self._cache.note_asked(asked for asked, _ in self._wanted.values())
        for model in sorted({asked.model for asked, _ in wanted.values()}):
            for lines in _within_limits(
                sorted(line for each, line in wanted.values() if each.model == model)
            ):
                last += 1
                path = self._folder / f"requests-{last}.jsonl"
                partial = path.with_suffix(".partial")
                partial.write_bytes(b"".join(lines))
                files.append(RequestFile(partial.replace(path), model, len(lines)))
        return files

    def _take_in(self, result: Result) -> None:
        self._seen.add(result.key)
        if self._cache.get(result.key):
            return
        if asked := self._cache.asked(result.key):
            self._store(asked, result)
        elif result.status == 200:
            self._unclaimed[result.key] = result

    def _store(self, asked: AskedCall, result: Result) -> bool:
        try:
            if result.status != 200:
                raise CallFault("error", result.body.decode())
            reply = read_reply(result.body, asked.role, asked.prompt_tokens, asked.model, 0.0)
        except CallFault:
            return False
        self._dispatcher.keep(asked.key, asked.role, asked.prompt, reply)
        return True

    def _request_files(self) -> list[tuple[int, Path]]:
        named = ((_REQUESTS.fullmatch(path.name), path) for path in self._folder.iterdir())
        return sorted((int(match[1]), path) for match, path in named if match)


def _custom_id(asked: AskedCall) -> str:
    """The prompt comes first, so that a file can be split by it. Some APIs take only 64 such characters."""
    return f"{re.sub(r'[^A-Za-z0-9_]', '_', asked.prompt)[:31]}-{asked.key}"


def _keys_in(path: Path) -> set[str]:
    try:
        with path.open("rb") as lines:
            return {key_of(orjson.loads(line)["custom_id"]) for line in lines}
    except (ValueError, LookupError, TypeError):
        return set()  # not as it was written, so its calls go into a new file


def _within_limits(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    part: list[bytes] = []
    size = 0
    for line in lines:
        if part and (len(part) == MOST_LINES or size + len(line) > MOST_BYTES):
            yield part
            part, size = [], 0
        part.append(line)
        size += len(line)
    yield part
