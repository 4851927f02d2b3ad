"""Decides whether, when and where each call is made. It lives in the one process that writes the store."""

import asyncio
import random
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import count

from longmemgen.corpus.errors import BadInput, LongmemgenError
from longmemgen.llm.cache import CallCache, Usage, usage
from longmemgen.llm.calls import ModelRole, Reply
from longmemgen.llm.faults import ADVICE, Fault
from longmemgen.llm.hosts import Host, choose, meet
from longmemgen.llm.limits import Budget, FailureRate, Pacer
from longmemgen.llm.replies import holds_json
from longmemgen.llm.settings import Settings
from longmemgen.llm.wire import Attempt, Wire

Send = Callable[[Attempt], Awaitable[Reply]]

_LONGEST_BACKOFF = 60
_LONGEST_RETRY_AFTER = 3600
# A server that has not answered once is more likely broken than unlucky.
_RETRIES_BEFORE_FIRST_ANSWER = 5


@dataclass(frozen=True)
class Ticket:
    """What the dispatcher must know of a request. The text stays with the caller, which may be remote."""

    key: str
    role: ModelRole
    prompt: str
    most_prompt_tokens: int
    max_tokens: int
    wants_json: bool
    affinity: int


class Dispatcher:
    def __init__(self, settings: Settings, cache: CallCache, wire: Wire, warn: Callable[[str], None]) -> None:
        self._settings, self._cache, self._wire, self._warn = settings, cache, wire, warn
        limits = self._limits = settings.limits
        self.made = Usage()  # in this run
        self.reused = 0
        self.faults: Counter[str] = Counter()
        self._budget = Budget(limits, self._spent_before())
        self._requests, self._tokens = Pacer(limits.requests_per_minute), Pacer(limits.tokens_per_minute)
        self._failures = FailureRate(limits.max_failure_rate, limits.concurrency or 256)
        self._slots = asyncio.Semaphore(limits.concurrency) if limits.concurrency else nullcontext()
        self._hosts: dict[str, Host] = {}
        self._pools: dict[ModelRole, list[Host]] = {}
        self._meeting = asyncio.Lock()
        self._under_way: dict[str, asyncio.Event] = {}
        self._sending = 0
        self._warned: set[str] = set()

    @property
    def spent(self) -> Usage:
        """Everything in the store, earlier runs included. Caps apply to this."""
        return self._budget.spent

    async def capacity(self, roles: Iterable[ModelRole]) -> int:
        """How many calls at once keep the servers of these roles full."""
        hosts = {host.url: host for role in roles for host in await self._pool(role)}
        return self._limits.concurrency or sum(host.capacity for host in hosts.values())

    async def settle(self, ticket: Ticket, send: Send) -> Reply:
        """Answer from the store, or have `send` make the call and store its reply."""
        while same := self._under_way.get(ticket.key):
            await same.wait()
        if reply := self._cache.get(ticket.key):
            self.reused += 1
            return reply
        self._under_way[ticket.key] = asyncio.Event()
        try:
            return await self._call(ticket, send)
        finally:
            self._under_way.pop(ticket.key).set()

    async def _call(self, ticket: Ticket, send: Send) -> Reply:
        settings, pool = self._settings.roles[ticket.role], await self._pool(ticket.role)
        most = (ticket.most_prompt_tokens, ticket.max_tokens)
        async with self._budget.hold(Usage(1, *most, settings.cost(*most) or 0)):
            try:
                reply, first_try = await self._persist(ticket, send, pool)
            except Fault as fault:
                # Not stored, since a longer context cures it.
                self._warn_once(fault.kind, f"A request was too long ({fault}). {ADVICE[fault.kind]}.")
                return Reply("", settings.model, problem="truncated")
            cost = settings.cost(reply.prompt_tokens, reply.output_tokens)
            self._cache.put(ticket.key, ticket.role, ticket.prompt, reply, cost)
            used = Usage(1, reply.prompt_tokens, reply.output_tokens, cost or 0)
            self._budget.spent += used
            self.made += used
        self._tokens.refund(sum(most) - used.tokens)
        problem = reply.problem or ("malformed" if ticket.wants_json and not holds_json(reply.text) else None)
        if problem:
            self.faults[problem] += 1
        if first_try:
            self._failures.add((problem, f"{problem} replies") if problem else None, self._sending)
        return reply

    async def _persist(self, ticket: Ticket, send: Send, pool: list[Host]) -> tuple[Reply, bool]:
        """The one retry layer. A fault never turns into data: the call succeeds or the run stops."""
        strikes, answers = 0, self.made.calls
        for number in count(1):
            try:
                return await self._attempt(ticket, send, pool, strikes + 1), not strikes
            except _Failed as failed:
                host, fault = failed.host, failed.fault
            self.faults[fault.kind] += 1
            if fault.kind == "unreachable" and self._fail_over(host, fault, pool):
                continue
            if fault.kind != "busy" and not strikes:
                self._failures.add((fault.kind, fault.detail), self._sending)
            if fault.kind == "too_long":
                raise fault
            # A rate limit that lets other calls through is a queue, not a failure.
            strikes += fault.kind != "busy" or self.made.calls == answers
            answers = self.made.calls
            self._stop_if_hopeless(host, fault, strikes)
            backoff = min(self._limits.backoff * 2 ** min(number - 1, 20), _LONGEST_BACKOFF)
            if fault.retry_after > _LONGEST_BACKOFF:
                self._warn_once("wait", f"{host.url} asks for a wait of {fault.retry_after:.0f} s.")
            await asyncio.sleep(max(fault.retry_after, backoff / 2) + random.uniform(0, backoff / 2))
        raise AssertionError

    async def _attempt(self, ticket: Ticket, send: Send, pool: list[Host], number: int) -> Reply:
        async with self._slots:
            host = choose(pool, ticket.affinity + number)
            host.busy += 1
            try:
                async with host.slots:
                    await self._tokens.take(ticket.most_prompt_tokens + ticket.max_tokens)
                    await self._requests.take(1)
                    self._sending += 1
                    try:
                        reply = await send(Attempt(host.url, host.timeout, number))
                    finally:
                        self._sending -= 1
            except Fault as fault:
                raise _Failed(host, fault) from None
            finally:
                host.busy -= 1
        host.answered = True
        return reply

    def _fail_over(self, host: Host, fault: Fault, pool: list[Host]) -> bool:
        host.rest()
        if any(not other.resting for other in pool):
            self._warn_once(host.url, f"{host.url} cannot be reached ({fault}). The others take its share.")
            return True
        if not any(other.answered for other in pool):
            raise LongmemgenError(f"{host.url} cannot be reached ({fault}). {ADVICE[fault.kind]}.")
        return False

    def _stop_if_hopeless(self, host: Host, fault: Fault, strikes: int) -> None:
        retries = self._limits.retries
        if not self.made.calls and fault.kind != "busy":
            retries = min(retries, _RETRIES_BEFORE_FIRST_ANSWER)
        if fault.retry_after > _LONGEST_RETRY_AFTER:
            raise LongmemgenError(
                f"{host.url} asks for a wait of {fault.retry_after / 3600:.1f} hours ({fault}). "
                "Run the same command after that to go on."
            )
        if strikes > retries:
            raise LongmemgenError(
                f"A call to {host.url} failed {strikes} times in a row, last with {fault}. "
                f"{ADVICE[fault.kind]}, then run the same command to go on."
            )

    async def _pool(self, role: ModelRole) -> list[Host]:
        if role not in self._pools:
            async with self._meeting:
                settings = self._settings.roles[role]
                if self._limits.max_cost is not None and settings.cost(0, 0) is None:
                    raise BadInput(
                        f"A cost cap needs the prices of {settings.model}. Set input_price and output_price, "
                        "for a million tokens, under [model] in longmemgen.toml."
                    )
                new = [url for url in settings.base_url if url not in self._hosts]
                met = await asyncio.gather(
                    *(meet(u, role, self._settings, self._wire, self._warn) for u in new)
                )
                self._hosts.update(zip(new, met, strict=True))
                self._pools[role] = [self._hosts[url] for url in settings.base_url]
        return self._pools[role]

    def _spent_before(self) -> Usage:
        spent, unpriced = sum(usage(self._cache.db).values(), Usage()), usage(self._cache.db, unpriced=True)
        for role, settings in self._settings.roles.items():
            if used := unpriced.get(role):
                spent += Usage(cost=settings.cost(used.prompt_tokens, used.output_tokens) or 0)
        return spent

    def _warn_once(self, topic: str, message: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            self._warn(message)


@dataclass(eq=False)
class _Failed(Exception):
    host: Host
    fault: Fault
