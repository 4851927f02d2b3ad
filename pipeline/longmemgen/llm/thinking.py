"""Room for a reasoning model's thinking, which counts against a reply's token limit."""

from collections.abc import Callable

from longmemgen.corpus.store.calls import CallCache
from longmemgen.llm.calls import Request
from longmemgen.llm.settings import ClientSettings

_ROOMS = (0, 2048, 16384)


class Thinking:
    """A call starts with no room, and is made again with more if thinking used up its limit.

    The attempt that failed is stored too, so it counts as spent and later runs start with enough.
    """

    def __init__(self, settings: ClientSettings, cache: CallCache, warn: Callable[[str], None]) -> None:
        self._settings, self._cache, self._warn = settings, cache, warn
        self.too_little: dict[tuple[str, str], int] = {}  # by model and prompt; "" is any prompt
        for key, model, prompt in cache.cut_while_thinking():
            self._note(model, prompt, split_attempt(key)[1])

    def room(self, key: str, request: Request) -> int | None:
        """For the call's next attempt. None once the most has proved too little."""
        settings = self._settings.roles[request.role]
        known = max(self.too_little.get((settings.model, prompt), -1) for prompt in ("", request.prompt))
        rooms = [room for room in _ROOMS if room > known] or [_ROOMS[-1]]
        if settings.thinking_tokens is not None or settings.output_limit is not None:
            rooms = [settings.thinking_tokens or 0]
        if known < 0:
            return rooms[0]
        return next((room for room in rooms if not self._cache.get(attempt_key(key, room))), None)

    def ran_out(self, model: str, prompt: str, room: int) -> None:
        if (model, "") not in self.too_little:
            self._warn(
                f"{model} thinks before it answers, so its replies get up to {_ROOMS[-1]:,} more tokens. "
                "To fix that number, set thinking_tokens under [model] in longmemgen.toml."
            )
        self._note(model, prompt, room)

    def _note(self, model: str, prompt: str, room: int) -> None:
        self.too_little[model, ""] = 0
        self.too_little[model, prompt] = max(room, self.too_little.get((model, prompt), 0))


def attempt_key(key: str, room: int) -> str:
    return f"{key}_{room}"


def split_attempt(attempt: str) -> tuple[str, int]:
    key, _, room = attempt.partition("_")
    return key, int(room) if room.isdecimal() else 0
