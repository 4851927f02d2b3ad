"""`generate` against a bare `openai` loop, on a loopback server that takes 500 ms for every reply."""

import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.bench_import import measure
from tests.support.chat_server import ChatServer
from tests.support.cli import COMMAND
from tests.support.generation import arguments, configured
from tests.support.writer import write

LATENCY, CONCURRENCY = 0.5, 128
QUESTIONS, FILLERS = 100, 250
MIN_RATES, MAX_GROWTH = (0.85, 0.92), 1.2
BARE = f"""
import asyncio, sys
from openai import AsyncOpenAI

async def main():
    async with AsyncOpenAI(base_url=sys.argv[1], api_key="none") as client:
        async def loop():
            for _ in range(40):
                messages = [{{"role": "system", "content": "Chat."}}, {{"role": "user", "content": "Hello"}}]
                await client.chat.completions.create(model=sys.argv[2], messages=messages)
        await asyncio.gather(*(loop() for _ in range({CONCURRENCY})))

asyncio.run(main())
"""


def served(command_for):
    """Requests, seconds before the first and from it to the last reply, and the client's peak megabytes."""
    arrivals = []

    def reply(body):
        arrivals.append(time.perf_counter())
        return write(body)

    with ChatServer(reply, latency=LATENCY, keep=False) as server:
        started = time.perf_counter()
        _, _, peak = measure(*command_for(server))
    return len(arrivals), arrivals[0] - started, arrivals[-1] + LATENCY - arrivals[0], peak


def pipeline(folder, scale):
    order = {"questions": QUESTIONS * scale, "fillers": FILLERS * scale, "prefect": True}
    workspace = configured(folder / str(scale))
    return served(
        lambda server: [*COMMAND, *arguments(workspace, server, "--concurrency", CONCURRENCY, **order)]
    )


def main():
    calls, _, seconds, _ = served(lambda server: [sys.executable, "-c", BARE, server.url, server.model])
    bare = calls / seconds
    print(f"generate: {CONCURRENCY} requests at once; a bare openai loop makes {bare:.0f} a second")
    print(f"{'Items':>8}{'Calls':>9}{'Calls/s':>9}{'Of bare':>9}{'ms/item':>9}{'Peak MB':>9}{'Start s':>9}")
    rows = []
    with TemporaryDirectory() as name:
        os.environ["LONGMEMGEN_CACHE"] = name  # so the first run also makes Prefect's database
        for scale in (1, 10):
            calls, start, seconds, peak = pipeline(Path(name), scale)
            items, rate = (QUESTIONS + FILLERS) * scale, calls / seconds
            rows.append((rate / bare, seconds / items, peak))
            each = 1000 * seconds / items
            print(
                f"{items:>8,}{calls:>9,}{rate:>9.0f}{rate / bare:>9.0%}{each:>9.1f}{peak:>9.0f}{start:>9.1f}",
                flush=True,
            )
    (small, small_time, small_peak), (large, large_time, large_peak) = rows
    if (
        small < MIN_RATES[0]
        or large < MIN_RATES[1]
        or max(large_time / small_time, large_peak / small_peak) > MAX_GROWTH
    ):
        raise SystemExit(
            f"Missed: {MIN_RATES[0]:.0%} and {MIN_RATES[1]:.0%} of the bare rate, or flat time and memory."
        )


if __name__ == "__main__":
    main()
