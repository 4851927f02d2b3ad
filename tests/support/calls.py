"""Requests for tests of the client."""

from dataclasses import replace

from longmemgen.corpus.store.calls import CallCache, Usage, usage
from longmemgen.llm.calls import Message, Request

SCHEMA = {"title": "Draft", "type": "object", "properties": {"colour": {"type": "string"}}}


def request(number=0, **changes):
    return replace(Request("user", "chat/user", (Message("user", f"Hello {number}"),), 20, 0.5, 1), **changes)


def requests(count, **changes):
    return [request(number, **changes) for number in range(count)]


def in_turn(*replies):
    """Each reply once, then the last for ever."""
    left = list(replies)
    return lambda body: left.pop(0) if len(left) > 1 else left[0]


def spent(tmp_path):
    cache = CallCache(tmp_path / "calls.db")
    total = sum(usage(cache.db).values(), Usage())
    cache.close()
    return total
