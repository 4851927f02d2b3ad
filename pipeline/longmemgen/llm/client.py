"""The `Backend` for any OpenAI-compatible server."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

from longmemgen.corpus.hashing import digest, seed_from
from longmemgen.llm.cache import CallCache
from longmemgen.llm.calls import ModelRole, Reply, Request
from longmemgen.llm.dialect import with_prefix
from longmemgen.llm.dispatch import Dispatcher, Send, Ticket
from longmemgen.llm.settings import Settings
from longmemgen.llm.wire import Wire


class Caller:
    """Words and sends requests. `settle` decides about each, in this process or in a driver's."""

    def __init__(
        self, settings: Settings, wire: Wire, settle: Callable[[Ticket, Send], Awaitable[Reply]]
    ) -> None:
        self.settings, self._wire, self._settle = settings, wire, settle

    def model_name(self, role: ModelRole) -> str:
        return self.settings.roles[role].model

    async def complete(self, request: Request) -> Reply:
        settings = self.settings.roles[request.role]
        request = with_prefix(request, settings.prefix)
        sampling = (request.max_tokens, request.temperature, request.seed, request.schema)
        # Neither the address nor the server's dialect is in the key, so a run can move between servers.
        key = digest(settings.model, request.messages, sampling, settings.extra_body, length=32)
        # Three bytes a token, and room for the chat template, is more than real text takes.
        most = 40 + sum(8 + len(message.content.encode()) // 3 for message in request.messages)
        affinity = seed_from(request.messages[:2]) if len(settings.base_url) > 1 else 0
        ticket = Ticket(
            key, request.role, request.prompt, most, request.max_tokens, bool(request.schema), affinity
        )
        return await self._settle(ticket, partial(self._wire.send, request))


class Client(Caller):
    def __init__(self, settings: Settings, wire: Wire, dispatcher: Dispatcher) -> None:
        super().__init__(settings, wire, dispatcher.settle)
        self.dispatcher = dispatcher


@asynccontextmanager
async def open_client(
    settings: Settings, calls: Path, warn: Callable[[str], None] = lambda _: None
) -> AsyncIterator[Client]:
    """Store calls in the SQLite file `calls`. Any number may be started at once: they wait their turn."""
    async with AsyncExitStack() as stack:
        cache = CallCache(calls)
        stack.callback(cache.close)
        wire = Wire(settings)
        stack.push_async_callback(wire.close)
        yield Client(settings, wire, Dispatcher(settings, cache, wire, warn))
