"""What a task does: one shard of one stage."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from typing import Any


class Shard:
    """No dataclass, since Prefect would search all of one for futures."""

    def __init__(self, name: str, work: Callable[[Any], Any], items: Any) -> None:
        self.name, self.work, self.items = name, work, items


async def run_shard(shard: Shard) -> Any:
    return await shard.work(shard.items)


def run_layouts(shard: Shard) -> Any:
    return shard.work(shard.items)


@asynccontextmanager
async def task_group() -> AsyncIterator[asyncio.TaskGroup]:
    """The first failure cancels the rest, and is raised as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            yield group
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


async def run_all(work: Callable[[Any], Coroutine[Any, Any, None]], items: Sequence[Any]) -> None:
    async with task_group() as group:
        for item in items:
            group.create_task(work(item))
