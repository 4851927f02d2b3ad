"""Adapters for memory libraries. Each loads its library, with telemetry off, when it is made."""

from collections.abc import Iterator
from datetime import datetime

from longmemgen.evaluate.protocol import Session


def messages_of(session: Session) -> list[dict[str, str]]:
    """Chat messages, which must have text and one of two roles. Any other speaker is named in the text."""
    return list(_messages(session))


def _messages(session: Session) -> Iterator[dict[str, str]]:
    for role, content in session.turns:
        if content.strip():
            usual = role in ("user", "assistant")
            yield {"role": role if usual else "user", "content": content if usual else f"{role}: {content}"}


def date_note(date: datetime) -> str:
    return (
        f"This conversation took place on {date:%A}, {date:%Y-%m-%d}. "
        'Work out words like "yesterday" from that day, and from no other.'
    )
