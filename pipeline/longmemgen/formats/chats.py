"""ShareGPT and UltraChat records, in the many forms that copies of them take."""

from dataclasses import dataclass
from itertools import cycle
from typing import Any

MAX_CHAT_BYTES = 32 << 20
TURN_FIELDS = ("conversations", "messages", "data", "conversation", "items")
_ID_FIELDS = ("id", "conversation_id", "prompt_id")
_ROLES = {
    **dict.fromkeys(("user", "human", "prompter"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "bing", "bard", "bot", "model", "ai"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
}


class Unusable(Exception):
    """A sound record that holds no chat fit for filler. The message is the reason."""


class Malformed(Unusable):
    """A record in no known form."""


@dataclass(frozen=True)
class Chat:
    id: str | None
    turns: list[dict[str, str]]  # the user starts, the roles alternate and the assistant ends
    repairs: frozenset[str]


def read_chat(record: dict[str, Any]) -> Chat:
    """Raises Unusable."""
    record = _lower_keys(record)
    listed = next((record[name] for name in TURN_FIELDS if isinstance(record.get(name), list)), None)
    if listed is None:
        raise Malformed("no list of turns")
    if all(isinstance(turn, str | None) for turn in listed):
        spoken = list(zip(cycle(("user", "assistant")), map(_text, listed)))
    else:
        spoken = [pair for turn in listed for pair in _spoken(turn)]
    turns, repairs = _alternating(spoken)
    if not turns:
        raise Unusable("no user turn with a reply")
    if any(turn["content"].startswith('<div class="markdown') for turn in turns):
        raise Unusable("scraped HTML instead of text")
    name = next((record[name] for name in _ID_FIELDS if type(record.get(name)) in (str, int)), "")
    return Chat(str(name).strip() or None, turns, frozenset(repairs))


def _lower_keys(record: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in record.items() if value is not None}


def _spoken(turn: object) -> list[tuple[str, str]]:
    if not isinstance(turn, dict):
        raise Malformed("a turn that is not an object")
    turn = _lower_keys(turn)
    speaker = turn.get("from", turn.get("role"))
    if speaker is None and "human" in turn:  # a whole round in one object
        return [("user", _text(turn["human"])), ("assistant", _text(turn.get("assistant")))]
    if not isinstance(speaker, str):
        raise Malformed("a turn with no `from` or `role`")
    role = _ROLES.get(speaker.strip().lower())
    if role is None or turn.get("tool_calls"):
        raise Unusable("a tool call or an unknown role")
    return [(role, _text(turn.get("value", turn.get("content", turn.get("text")))))]


def _text(content: object) -> str:
    if isinstance(content, list):
        texts = [part.get("text") if isinstance(part, dict) else part for part in content]
        if all(isinstance(text, str) for text in texts):
            return "\n".join(map(str, texts))
    elif isinstance(content, str | int | float | None):
        return "" if content is None else str(content)
    raise Unusable("a turn that is not text")


def _alternating(spoken: list[tuple[str, str]]) -> tuple[list[dict[str, str]], set[str]]:
    """Give a chat the shape of an evidence session, so that its shape does not mark it as filler."""
    runs: list[tuple[str, list[str]]] = []
    repairs = set()
    for role, content in spoken:
        if role == "system":
            repairs.add("system turn dropped")
        elif not content.strip():
            repairs.add("blank turn dropped")
        elif not runs and role == "assistant":
            repairs.add("opening assistant turn dropped")
        elif runs and runs[-1][0] == role:
            runs[-1][1].append(content)
            repairs.add("turns of one speaker joined")
        else:
            runs.append((role, [content]))
    if runs and runs[-1][0] == "user":
        runs.pop()
        repairs.add("unanswered last turn dropped")
    return [{"role": role, "content": "\n\n".join(texts)} for role, texts in runs], repairs
