"""Check that a memory system keeps the protocol, on two small made-up histories."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from longmemgen.evaluate.protocol import Memory, MemorySystem, Question, Session, Turn
from longmemgen.evaluate.systems.plugins import SystemCaller, SystemFailed

_START = datetime(2023, 5, 1, 9, 30)
_FIRST = (
    "Any tips for a small kitchen? My parrot is called Quillon and he chews the cupboards.",
    "I need a packing list. My sailing course in Tromsø starts soon.",
    "What is a quick supper? I get home late from my cello lessons.",
)
_SECOND = (
    "How do I clean a cage? My parrot is called Brisket and he is very messy.",
    "Can you suggest a podcast for my commute to the bakery?",
)


@dataclass(frozen=True)
class ProtocolCheck:
    name: str
    problem: str | None


def check_system(system: MemorySystem) -> list[ProtocolCheck]:
    """Run every check. The system conforms if no check has a problem."""
    with asyncio.Runner() as runner:
        driver = SystemCaller(system, runner)
        return [ProtocolCheck(name, _problem(check, driver)) for name, check in _CHECKS.items()]


def _problem(check: Callable[[SystemCaller], str | None], driver: SystemCaller) -> str | None:
    try:
        return check(driver)
    except SystemFailed as error:
        return str(error)


def _history(name: str, texts: tuple[str, ...]) -> list[Session]:
    reply = Turn("assistant", "Here are a few ideas.")
    return [
        Session(f"{name}-{n}", _START + timedelta(days=n), (Turn("user", text), reply))
        for n, text in enumerate(texts)
    ]


def _recall(driver: SystemCaller, text: str = "What is my parrot called?") -> list[Memory]:
    return list(driver.recall(Question(text, _START + timedelta(days=30), 4_000)))


def _mentions(memories: list[Memory], word: str) -> bool:
    return any(word.lower() in memory.text.lower() for memory in memories)


def _empty(driver: SystemCaller) -> str | None:
    driver.ingest([])
    _recall(driver)
    return None


def _remembers(driver: SystemCaller) -> str | None:
    driver.ingest(_history("a", _FIRST))
    return (
        None if _mentions(_recall(driver), "Quillon") else "recall did not bring back a fact that was added"
    )


def _read_only(driver: SystemCaller) -> str | None:
    driver.ingest(_history("b", _FIRST))
    before = _recall(driver)
    _recall(driver, "Where is my sailing course, and is my parrot called Zanzibar?")
    if _recall(driver) != before:
        return "a question got other memories the second time; questions that share a history would interfere"
    return None


def _isolated(driver: SystemCaller) -> str | None:
    driver.ingest(_history("c", _FIRST))
    _recall(driver)
    driver.ingest(_history("d", _SECOND))
    old_facts = {"What is my parrot called?": "Quillon", "Where is my sailing course?": "Tromsø"}
    if any(_mentions(_recall(driver, question), fact) for question, fact in old_facts.items()):
        return "recall brought back a fact from before the last reset"
    return None


def _odd_sessions(driver: SystemCaller) -> str | None:
    shapes = [
        (),
        (Turn("assistant", "This session starts with a reply."),),
        (Turn("user", ""), Turn("user", "Two user turns,\u2028one blank. <|endoftext|> 日本語")),
    ]
    driver.ingest([Session(f"e-{n}", _START, turns) for n, turns in enumerate([*shapes, shapes[-1]])])
    _recall(driver)
    return None


_CHECKS: dict[str, Callable[[SystemCaller], str | None]] = {
    "recalls from an empty history": _empty,
    "remembers what was added": _remembers,
    "recall is read-only": _read_only,
    "reset forgets everything": _isolated,
    "takes empty, odd and repeated sessions": _odd_sessions,
}
