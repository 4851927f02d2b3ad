"""Read a chat completion, and tell whether its text may become data."""

import re
from typing import Any, Literal

import orjson

from longmemgen.llm.calls import Reply
from longmemgen.llm.faults import CallFault

# Some chat templates open the thinking themselves, so that a reply holds only its end.
_THINKING_ENDS = re.compile(
    r"</(?:think|thinking|reasoning)>|\[/THINK\]|<\|channel\|>final<\|message\|>", re.IGNORECASE
)
_THINKING_STARTS = re.compile(
    r"<(?:think|thinking|reasoning)>|\[THINK\]|<\|channel\|>analysis", re.IGNORECASE
)
_REFUSAL = re.compile(
    r"(?:(?:I['’]m|I am) sorry|Sorry|I apologi[sz]e)?[,.]? ?(?:but )?"
    r"I(?: can['’]?t| cannot| won['’]t|(?: am|['’]m) (?:unable|not able) to) "
    r"(?:(?:help|assist)(?: you)? with (?:that|this)|comply|fulfill?\b|(?:create|generate|provide) content)",
    re.IGNORECASE,
)
_LONGEST_REFUSAL = 300
_CUT_OFF = ("length", "max_tokens", "model_length", "abort", "error")


def read_reply(body: bytes, role: str, prompt_guess: int, model: str, seconds: float) -> Reply:
    """Raises CallFault when the body is not a chat completion."""
    try:
        completion = orjson.loads(body)
        choice = completion["choices"][0]
        message = choice["message"]
        raw = _content(message.get("content"))
        counts = completion.get("usage") or {}
        prompt_tokens = int(counts.get("prompt_tokens") or prompt_guess)
        output_tokens = int(counts.get("completion_tokens") or len(raw) // 4)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise CallFault("error", "a reply that is not a chat completion") from None
    text = _THINKING_ENDS.split(raw)[-1].strip()
    problem: Literal["truncated", "refused", "empty"] | None = None
    if message.get("refusal") or choice.get("finish_reason") == "content_filter" or _refuses(text, role):
        problem = "refused"
    elif _THINKING_STARTS.search(text):
        text, problem = "", "truncated"
    elif choice.get("finish_reason") in _CUT_OFF:
        problem = "truncated"
    elif not text:
        problem = "empty"
    return Reply(text, model, prompt_tokens, output_tokens, round(seconds, 3), problem)


def holds_json(text: str) -> bool:
    try:
        orjson.loads(text[text.find("{") : text.rfind("}") + 1])
    except orjson.JSONDecodeError:
        return False
    return True


def _content(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    if not isinstance(content, str | None):
        raise TypeError
    return content or ""


def _refuses(text: str, role: str) -> bool:
    # When a system under test declines, that is its answer.
    return role != "reader" and len(text) < _LONGEST_REFUSAL and bool(_REFUSAL.match(text))
