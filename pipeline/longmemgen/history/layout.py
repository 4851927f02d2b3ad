"""Which sessions a history holds, and when. This needs no workspace, so remote workers can do it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import islice

from longmemgen.history.chance import draws
from longmemgen.history.sampler import Stock, Wants, filler
from longmemgen.history.timeline import Timeline


@dataclass(frozen=True)
class Order:
    """One question's part of the work."""

    question_id: str
    anchors: tuple[date | None, ...]
    asked: date | None
    wants: Wants
    evidence_tokens: int


@dataclass(frozen=True)
class Layout:
    sessions: list[int]  # oldest first: filler by its number in the pool, the nth evidence session as ~n
    times: list[int]
    asked: int
    tokens: int


@dataclass(frozen=True)
class Planner:
    stock: Stock
    tokens: Sequence[int]  # by session; empty when they are not counted
    seed: int
    mix: tuple[int, ...]
    session_count: int | None
    token_budget: int | None

    def __call__(self, orders: Sequence[Order]) -> list[Layout]:
        return [self.lay_out(order) for order in orders]

    def filler(self, order: Order) -> Iterator[int]:
        return filler(self.stock, order.wants, self.mix, draws("filler", self.seed, order.question_id))

    def lay_out(self, order: Order) -> Layout:
        chosen = self._choose(order)
        timeline = Timeline(order.anchors, order.asked, draws("times", self.seed, order.question_id))
        at_time = {time: ~number for number, time in enumerate(timeline.evidence)}
        at_time |= {timeline.place(): session for session in chosen}
        times = sorted(at_time)
        tokens = order.evidence_tokens + sum(self.tokens[each] for each in chosen) if self.tokens else 0
        return Layout([at_time[time] for time in times], times, timeline.question, tokens)

    def _choose(self, order: Order) -> list[int]:
        if self.session_count is not None:
            return list(islice(self.filler(order), self.session_count - len(order.anchors)))
        if self.token_budget is None:
            return []
        chosen, room = [], self.token_budget - order.evidence_tokens
        for session in self.filler(order):
            # Skipping to a session that fits would break the nesting: a larger budget might skip that one.
            if (room := room - self.tokens[session]) < 0:
                break
            chosen.append(session)
        return chosen
