import asyncio

import pytest

from longmemgen.llm.client import open_client
from longmemgen.llm.settings import ClientSettings
from tests.support.calls import request


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def ask(tmp_path, warnings):
    def complete(server, *asked, **flags):
        flags = {"base_url": server.url, "model": server.model, "backoff": 0.001} | flags

        async def go():
            async with open_client(
                ClientSettings.load(**flags), tmp_path / "calls.db", warnings.append
            ) as client:
                async with asyncio.TaskGroup() as group:
                    tasks = [group.create_task(client.complete(each)) for each in asked or [request()]]
                return [task.result() for task in tasks]

        try:
            return asyncio.run(go())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    return complete
