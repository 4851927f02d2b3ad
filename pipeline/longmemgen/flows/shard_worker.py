"""Generation on Dask: the task that a worker runs. It needs no workspace and writes nothing."""

import asyncio
from contextlib import aclosing, suppress
from itertools import count
from typing import Any
from uuid import uuid4

import distributed

from longmemgen.flows.channel import Calls, Outbox, link_to, open_queue, receive
from longmemgen.generate.jobs import Job
from longmemgen.llm.calls import Reply
from longmemgen.llm.client import Caller
from longmemgen.llm.dispatch import Send, Ticket
from longmemgen.llm.model import Model
from longmemgen.llm.prompts import Prompts
from longmemgen.llm.settings import Settings
from longmemgen.llm.wire import Attempt, Wire

# After this long without a word, the driver has been killed.
_PATIENCE_SECONDS = 120


class _Runner:
    def __init__(self, outbox: Outbox, settings: Settings, prompts: Prompts) -> None:
        self.calls, self.wire = Calls(outbox), Wire(settings)
        self._model = Model(Caller(settings, self.wire, self._settle), prompts)
        self._sends: dict[int, Send] = {}
        self._numbers = count()

    async def run(self, job: Job) -> Any:
        return await job.run(self._model)

    async def send(self, call: int, attempt: Attempt) -> Reply:
        return await self._sends[call](attempt)

    async def _settle(self, ticket: Ticket, send: Send) -> Reply:
        call = next(self._numbers)
        self._sends[call] = send
        try:
            reply: Reply = await self.calls.ask("settle", ticket, call)
        finally:
            del self._sends[call]
        return reply


def run_shard(driver: str) -> None:
    worker = distributed.get_worker()
    # It mostly waits, so it gives its thread back to the worker's other tasks.
    distributed.secede()  # type: ignore[no-untyped-call]
    with suppress(TimeoutError, OSError):
        asyncio.run(_serve(worker.scheduler.address, worker.address, driver))


async def _serve(scheduler: str, worker: str, driver: str) -> None:
    async with link_to(scheduler) as link:
        inbox = await open_queue(f"{driver}-{uuid4().hex}", link)
        outbox = Outbox(await open_queue(driver, link), inbox.name)
        outbox.post("hello", worker)
        async with aclosing(receive(inbox, _PATIENCE_SECONDS)) as messages:
            _, (_, settings, prompts) = await anext(messages)
            runner = _Runner(outbox, settings, prompts)
            try:
                async for _, (kind, *content) in messages:
                    if kind == "stop":
                        return
                    if kind != "alive":
                        runner.calls.handle(kind, content, job=runner.run, send=runner.send)
            finally:
                runner.calls.abandon(ConnectionError())
                outbox.discard()
                await runner.wire.close()
