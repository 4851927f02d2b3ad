"""Cut what a system recalls to the token budget, and note where it came from."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from longmemgen.evaluate.gold import round_starts
from longmemgen.evaluate.protocol import Memory, Session
from longmemgen.evaluate.records import RecalledText, Trace
from longmemgen.evaluate.scoring.recall import SESSION_DEPTHS, TURN_DEPTHS
from longmemgen.llm.tokens import load_tokenizer
from longmemgen.text.dates import format_stamp

SourceSession = tuple[int, str, Session]  # its place in the history, the dataset's id for it, and the session


class TokenBudget:
    def __init__(self, tokens: int, tokenizer: str) -> None:
        self.tokens = tokens
        loader = ThreadPoolExecutor(1)  # loading takes a second, in which the rest of a run can start
        self._loading = loader.submit(load_tokenizer, tokenizer)
        loader.shutdown(wait=False)
        self._counts: dict[int, int] = {}  # by the text's hash: a session recurs in many histories

    def count(self, text: str) -> int:
        key = hash(text)
        if key not in self._counts:
            self._counts[key] = len(self._encode(text))
        return self._counts[key]

    def cut(self, text: str, room: int) -> str:
        """A beginning of `text` that fills, but does not pass, `room` tokens."""
        decoded = self._loading.result().decode(self._encode(text).ids[:room], skip_special_tokens=False)
        text = text[: len(decoded)]
        while (over := self.count(text) - room) > 0:  # the cut may split a character or regroup tokens
            text = text[:-over]
        return text

    def _encode(self, text: str) -> Any:
        return self._loading.result().encode(text, add_special_tokens=False)


@dataclass
class _Ranking:
    """Distinct sessions and rounds, in the order in which memories name them."""

    sessions: dict[str, None] = field(default_factory=dict)
    rounds: dict[tuple[str, int], None] = field(default_factory=dict)

    def add(self, name: str, session: Session, turns: Sequence[int]) -> None:
        self.sessions[name] = None
        if turns and len(self.rounds) < max(TURN_DEPTHS):
            starts = round_starts(turn.role for turn in session.turns)
            self.rounds.update(dict.fromkeys((name, starts[number]) for number in turns))

    @property
    def deep_enough(self) -> bool:
        return not (0 < len(self.sessions) < max(SESSION_DEPTHS) or 0 < len(self.rounds) < max(TURN_DEPTHS))


def deliver(
    memories: Iterator[Memory], sources: Mapping[str, SourceSession], budget: TokenBudget
) -> tuple[list[RecalledText], Trace]:
    """Take memories until the budget is full, and cut the one that overflows. The ranking goes on past it."""
    ranking, shown = _Ranking(), list[Memory]()
    room, truncated, seconds, given = budget.tokens, False, 0.0, False
    while not (truncated and ranking.deep_enough):
        started = perf_counter()
        memory = next(memories, None)
        seconds += perf_counter() - started
        if memory is None:
            break
        given = True
        source = sources.get(memory.session_id or "")
        if source:
            ranking.add(source[1], source[2], memory.turns)
        if not truncated:
            fitted, truncated = _fitted(memory, source, room, budget)
            room -= budget.count(fitted.text)
            shown += [fitted] if fitted.text.strip() else []
    return _in_time_order(shown, sources), Trace(
        sessions=tuple(ranking.sessions)[: max(SESSION_DEPTHS)] or (None if given else ()),
        rounds=tuple(ranking.rounds)[: max(TURN_DEPTHS)] or (None if given else ()),
        shown=_shown(shown, sources),
        tokens=budget.tokens - room,
        truncated=truncated,
        recall_seconds=seconds,
    )


def _fitted(
    memory: Memory, source: SourceSession | None, room: int, budget: TokenBudget
) -> tuple[Memory, bool]:
    text = memory.text.encode(errors="replace").decode()  # half a surrogate pair cannot be saved
    if budget.count(text) <= room:
        return Memory(text, memory.session_id, memory.turns, memory.date), False
    text = budget.cut(text, room)
    whole = [n for n in memory.turns if source and source[2].turns[n].content.strip() in text]
    # With no whole turn left, the text no longer stands for its session.
    named = memory.session_id if whole or not memory.turns else None
    return Memory(text, named, whole, memory.date or (source[2].date if source else None)), True


def _shown(
    memories: Sequence[Memory], sources: Mapping[str, SourceSession]
) -> dict[str, tuple[int, ...] | None]:
    shown: dict[str, tuple[int, ...] | None] = {}
    for memory in memories:
        if memory.session_id:
            name = sources[memory.session_id][1]
            before = shown.get(name, ())
            shown[name] = (*before, *memory.turns) if memory.turns and before is not None else None
    return shown


def _in_time_order(memories: Sequence[Memory], sources: Mapping[str, SourceSession]) -> list[RecalledText]:
    """Undated memories come first, in the system's order."""
    placed = []
    for memory in memories:
        place, name, session = sources.get(memory.session_id or "") or (-1, None, None)
        date = memory.date or (session.date if session else None)
        item = RecalledText(text=memory.text, date=format_stamp(date) if date else None, session_id=name)
        placed.append(((item.date or "", place, min(memory.turns, default=0)), item))
    return [item for _, item in sorted(placed, key=lambda pair: pair[0])]
