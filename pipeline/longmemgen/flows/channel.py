"""Calls in both directions between the driver and a shard, over Dask's queues."""

import asyncio
import pickle
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress
from itertools import count
from typing import Any

import distributed

HEARTBEAT_SECONDS = 1.0


def link_to(scheduler: str) -> Any:
    """A Dask client on the running event loop, for `async with`."""
    return distributed.Client(scheduler, asynchronous=True, set_as_default=False)  # type: ignore[no-untyped-call]


async def open_queue(name: str, link: Any) -> Any:
    return await distributed.Queue(name, link)  # type: ignore[no-untyped-call]


class Outbox:
    """Sends in order. What is posted during one trip to the scheduler goes together in the next."""

    def __init__(self, queue: Any, sender: str) -> None:
        self._queue, self._sender = queue, sender
        self._waiting: list[tuple[Any, ...]] = []
        self._wake = asyncio.Event()
        self._closing = False
        self._task = asyncio.create_task(self._send())

    def post(self, *message: Any) -> None:
        self._waiting.append(message)
        self._wake.set()

    async def close(self) -> None:
        self._closing = True
        self._wake.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._task, 10)

    def discard(self) -> None:
        self._task.cancel()

    async def _send(self) -> None:
        # Each side learns of a lost scheduler by listening.
        with suppress(OSError):
            while self._waiting or not self._closing:
                await self._wake.wait()
                self._wake.clear()
                messages, self._waiting = self._waiting, []
                await self._queue.put(pickle.dumps((self._sender, messages)))


async def receive(
    queue: Any, patience: float | None = None
) -> AsyncGenerator[tuple[str, tuple[Any, ...]], None]:
    """Each message with its sender. Raises TimeoutError after `patience` seconds of silence."""
    while True:
        sender, messages = pickle.loads(await queue.get(timeout=patience))
        for message in messages:
            yield sender, message


class Calls:
    """One end's open calls: those that it waits for, and those that it is answering."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._numbers = count()
        self._asked: dict[int, asyncio.Future[Any]] = {}
        self._answering: set[asyncio.Task[None]] = set()

    async def ask(self, name: str, *values: Any) -> Any:
        number = next(self._numbers)
        answer = self._asked[number] = asyncio.get_running_loop().create_future()
        self._outbox.post(name, number, *values)
        try:
            return await answer
        finally:
            del self._asked[number]

    def handle(self, kind: str, content: list[Any], **handlers: Callable[..., Awaitable[Any]]) -> None:
        number, *values = content
        if kind in handlers:
            task = asyncio.create_task(self._answer(number, handlers[kind], values))
            self._answering.add(task)
            task.add_done_callback(self._answering.discard)
        elif (answer := self._asked.get(number)) and not answer.done():
            (answer.set_exception if kind == "raised" else answer.set_result)(*values)

    def abandon(self, error: Exception) -> None:
        for task in self._answering:
            task.cancel()
        for answer in self._asked.values():
            if not answer.done():
                answer.set_exception(error)

    async def _answer(self, number: int, handler: Callable[..., Awaitable[Any]], values: list[Any]) -> None:
        try:
            self._outbox.post("returned", number, await handler(*values))
        except Exception as error:
            self._outbox.post("raised", number, error)
