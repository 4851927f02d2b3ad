"""BM25 by session against a plain rank_bm25 loop, on the real histories of S."""

import lzma
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from longmemgen.evaluate.retrieve import Retrieval, retrieve
from longmemgen.evaluate.runs import RunFolder
from longmemgen.evaluate.systems.choice import SystemChoice
from tests.support.cli import COMMAND, SHARED

ROUNDS = 3
PLAIN = """
import json, re, sys
import numpy as np
from rank_bm25 import BM25Okapi

def loop(path):
    words = lambda text: re.findall(r"\\w+", text.lower())
    with open(path, encoding="utf-8") as stream:
        questions = json.load(stream)
    found = []
    for q in questions:
        keys = [" ".join(t["content"] for t in s if t["role"] == "user") for s in q["haystack_sessions"]]
        scores = BM25Okapi([words(key) for key in keys]).get_scores(words(q["question"]))
        top = {q["haystack_session_ids"][at] for at in np.argsort(-scores)[:5]}
        if not q["question_id"].endswith("_abs"):
            found.append(top >= set(q["answer_session_ids"]))
    return sum(found) / len(found)

if __name__ == "__main__":
    loop(sys.argv[1])
"""


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(work):
    started = cpu_seconds()
    result = work()
    return cpu_seconds() - started, result


def race(plain, ours):
    """The best of a few alternating rounds, with each side's result."""
    rounds = [(timed(plain), timed(ours)) for _ in range(ROUNDS)]
    return [min(side, key=lambda each: each[0]) for side in zip(*rounds, strict=True)]


def main():
    source = SHARED / "longmemeval" / "s_half.json.xz"
    if not source.is_file():
        print(f"retrieve: skipped, since {source} is missing")
        return
    script = {"__name__": "plain"}
    exec(PLAIN, script)
    with TemporaryDirectory() as folder:
        dataset = Path(folder) / "s_half.json"
        with lzma.open(source) as packed, dataset.open("wb") as stream:
            shutil.copyfileobj(packed, stream)

        def run():
            system, out = SystemChoice("index"), RunFolder(Path(mkdtemp(dir=folder)))
            return retrieve(Retrieval(dataset, out, system))

        def process(*command):
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

        (plain, recall), (ours, result) = race(lambda: script["loop"](dataset), run)
        (plain_whole, _), (ours_whole, _) = race(
            lambda: process(sys.executable, "-c", PLAIN, dataset),
            lambda: process(*COMMAND, "retrieve", dataset, "--out", mkdtemp(dir=folder)),
        )
    print(
        f"retrieve: BM25 by session, {result['questions']} histories, {result['scored']} scored (CPU seconds)"
    )
    print(f"  recall_all@5    {result['recall_all@5']:.3f}  (rank_bm25: {recall:.3f}; target: 0.80)")
    print(f"  file to scores  {ours:.2f} s against {plain:.2f} s: {ours / plain:.2f}x  (target: at most 1)")
    print(
        f"  as a process    {ours_whole:.2f} s against {plain_whole:.2f} s: {ours_whole / plain_whole:.2f}x"
    )
    print("  Only ours counts tokens and saves what it recalls; a new process also loads the tokenizer.")


if __name__ == "__main__":
    main()
