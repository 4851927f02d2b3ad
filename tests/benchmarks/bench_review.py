"""How long a reviewer waits for the next item, with 100 and with 10,000 in each queue."""

import http.client
import itertools
import json
import statistics
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import sync_playwright

from longmemgen.cli.common import print_table, say
from longmemgen.corpus.ontology import Ontology
from longmemgen.corpus.records import KINDS, Background, Flag
from longmemgen.corpus.workspace import Workspace
from tests.support.corpus import make_evidence, make_question, make_turns
from tests.support.review import chromium, serving

SIZES = (100, 10_000)
TARGET_MS = 100
DECISIONS = 80

# From the key going down to the frame after the next item was drawn, with the decision on disk.
PRESS = """key => new Promise(resolve => {
    const start = performance.now();
    new MutationObserver((_, observer) => {
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
    }).observe(document.querySelector("#screen"), { childList: true });
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
})"""


def fill(root, size):
    """`size` questions and `size` sessions of a real length: 12 turns, with replies of 2,000 characters."""
    workspace, attributes = Workspace.open_or_create(root), itertools.cycle(Ontology.load().attributes)
    padding = tuple(
        turn.model_copy(update={"content": turn.content * 10}) if turn.role == "assistant" else turn
        for turn in make_turns(0, 4)
    )
    sessions = 0
    with workspace.store(durable=False) as store, store.transaction():
        store.set_meta("quotas", dict.fromkeys(KINDS, size // 140))
        store.put(background := Background(id="b", attribute="Belongings/cars", text=padding[1].content))
        for number in range(size):
            question = make_question(KINDS[number % len(KINDS)], number, next(attributes))
            flags = [Flag(code="not-specific", message="Vague.")] * (number % 5 == 0)
            store.put(question.model_copy(update={"background_id": background.id}), flags)
            for fact in question.facts[: size - sessions]:
                session = make_evidence(question, fact)
                store.put(session.model_copy(update={"turns": session.turns + padding}))
                sessions += 1
    return workspace


def over_http(url, queue):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)

    def call(name, **fields):
        body = json.dumps({"reviewer": "bench", "kind": "model", "filters": {"queue": queue}, **fields})
        connection.request("POST", f"/api/{name}", body, {"Content-Type": "application/json"})
        return json.load(connection.getresponse())["item"]

    item, times = call("open"), []
    for _ in range(DECISIONS):
        seen = {name: item[name] for name in ("id", "hash", "seq")}
        start = time.perf_counter()
        item = call("decide", action="accept", **seen)
        times.append(1000 * (time.perf_counter() - start))
    return times


def in_browser(url, queue):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium()).new_page()
        page.goto(f"{url}?queue={queue}&flag=none")
        times = []
        for _ in range(DECISIONS):
            page.wait_for_selector("main[aria-busy=false] .item")  # it ignores a double press
            times.append(page.evaluate(PRESS, "a"))
        return times


def main():
    way, measure = ("key to drawn page", in_browser) if chromium() else ("request to reply", over_http)
    rows, slowest = [], {}
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            workspace = fill(Path(folder), size + DECISIONS)
            start = time.perf_counter()
            with serving(
                workspace, "--reviewer", "bench", "--reviewer-kind", "model", "--overlap", "0.1"
            ) as server:
                started = time.perf_counter() - start
                for queue in ("questions", "sessions"):
                    times = measure(server.url, queue)
                    slowest[queue, size] = p95 = statistics.quantiles(times, n=20)[-1]
                    ratios = (p95 / TARGET_MS, p95 / slowest[queue, SIZES[0]])
                    figures = (f"{statistics.median(times):.0f}", f"{p95:.0f}", *(f"{r:.2f}" for r in ratios))
                    rows.append([queue, f"{size:,}", *figures])
                memory = psutil.Process(server.process.pid).memory_info().rss >> 20
    columns = ["Queue", "Queued", "Median ms", "p95 ms", f"p95 / {TARGET_MS} ms", f"p95 / p95 at {SIZES[0]}"]
    print_table(columns, rows, f"Review: accept and show the next item ({way})")
    say(f"With {SIZES[-1]:,} in each queue, the server starts in {started:.1f} s and holds {memory} MB.")


if __name__ == "__main__":
    main()
