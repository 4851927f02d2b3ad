"""Rate limits, spending caps, and the stop on a high failure rate."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from longmemgen.corpus.errors import LongmemgenError
from longmemgen.corpus.store.calls import Usage
from longmemgen.llm.faults import ADVICE, CapReached
from longmemgen.llm.settings import Limits

_FEWEST_CALLS_TO_JUDGE = 30


class Pacer:
    """Spaces work evenly. Providers enforce a limit per minute over shorter spans, so there is no burst.

    A call is charged its most tokens and refunded the rest, which aiolimiter cannot do.
    """

    def __init__(self, per_minute: float | None) -> None:
        self._seconds_each = 60 / per_minute if per_minute else 0.0
        self._free_at = 0.0
        self._turn = asyncio.Lock()

    async def take(self, amount: float) -> None:
        if not self._seconds_each:
            return
        arrived = time.monotonic()
        async with self._turn:
            # Short naps, because a refund may bring the time forward.
            while (wait := self._free_at - time.monotonic()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(min(wait, 0.25))
            # Counted from when the turn was due, or every late wake-up would lower the rate.
            due = max(self._free_at, arrived, time.monotonic() - 0.1)
            self._free_at = due + amount * self._seconds_each

    def refund(self, amount: float) -> None:
        self._free_at -= amount * self._seconds_each


class SpendingCap:
    """Holds back the most that each call in flight can cost, so that a cap is not passed."""

    def __init__(self, limits: Limits, spent: Usage) -> None:
        self.spent = spent
        self._limits = limits
        self.is_set = limits.max_tokens is not None or limits.max_cost is not None
        self._held = Usage()
        self._reached: str | None = None
        self._released = asyncio.Event()
        self._turn = asyncio.Lock()

    @asynccontextmanager
    async def hold(self, most: Usage) -> AsyncIterator[None]:
        async with self._turn:
            while cap := self._reached or self.passed_by(self.spent + self._held + most):
                if not self._held.calls:
                    # A smaller call that still fits would be paid for, and then cut off by the stop.
                    self._reached = cap
                    raise CapReached(f"Stopped at {cap} Everything is saved, and the same command goes on.")
                self._released.clear()
                await self._released.wait()
            self._held += most
        try:
            yield
        finally:
            self._held += Usage(-most.calls, -most.prompt_tokens, -most.output_tokens, -most.cost)
            self._released.set()

    def passed_by(self, total: Usage) -> str | None:
        tokens, cost = self._limits.max_tokens, self._limits.max_cost
        if tokens is not None and total.tokens > tokens:
            return f"the cap of {tokens:,} tokens, with {self.spent.tokens:,} spent. Raise --max-tokens."
        if cost is not None and total.cost > cost:
            return f"the cost cap of {cost:g}, with {self.spent.cost:.4f} spent. Raise --max-cost."
        return None


class FailureRate:
    """Judges recent calls by their first attempts, so that a short outage does not count many times."""

    def __init__(self, most: float, concurrency: int) -> None:
        self._most = most
        self._recent: deque[tuple[str, str] | None] = deque(maxlen=max(100, 4 * concurrency))
        self._failed = 0

    def add(self, failure: tuple[str, str] | None, in_flight: int) -> None:
        """Note a success, or a failure's kind and detail. Raises when too many have failed."""
        if len(self._recent) == self._recent.maxlen:
            self._failed -= self._recent.popleft() is not None
        self._recent.append(failure)
        self._failed += failure is not None
        # Errors come back sooner than answers, so calls still in flight count as good.
        judged = len(self._recent)
        if failure and judged >= _FEWEST_CALLS_TO_JUDGE and self._failed > self._most * (judged + in_flight):
            failures = [each for each in self._recent if each]
            kind = Counter(kind for kind, _ in failures).most_common(1)[0][0]
            raise LongmemgenError(
                f"Stopped because {self._failed} of the last {judged} calls failed, mostly with "
                f"{dict(failures)[kind]}. {ADVICE[kind]}, then run the same command to go on. "
                "The threshold is max_failure_rate under [limits]."
            )
