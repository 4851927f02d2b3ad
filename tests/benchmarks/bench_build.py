"""Builds of a long life and of the official questions, against writing and hashing as many bytes."""

import hashlib
import json
import os
import time
from datetime import timedelta
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from longmemgen.corpus.records import Session, Turn
from longmemgen.formats.longmemeval import read_instances
from longmemgen.formats.sidecars import beside
from longmemgen.llm.tokens import count_tokens
from tests.benchmarks.bench_import import measure
from tests.support.cli import COMMAND, SHARED
from tests.support.corpus import add
from tests.support.lives import make_life

SOURCES = [SHARED / "longmemeval" / name for name in ("oracle.json.xz", "s_half.json.xz")]
MAX_RATIO, MAX_MEGABYTES, MAX_TOKEN_ERROR = 2.5, 1000, 0.005
ROUNDS = 2
LIFE_SESSIONS = 2200
BUILDS = {
    "S, 500 questions": ("s.json", "--preset", "s"),
    "M, 500 questions": ("m.json", "--preset", "m"),
    "5,000 sessions, 50 questions": ("long.json", "--sessions", 5000, "--limit", 50),
    "M, blind, JSON Lines": ("m.jsonl", "--preset", "m", "--blind"),
    "M, Parquet": ("m.parquet", "--preset", "m"),
}
BOUND = ("M, 500 questions", "5,000 sessions, 50 questions")


def floor(path, size):
    """Seconds to write and hash `size` bytes from memory. Unlike a build, it does not wait for the disk."""
    block, hashed = memoryview(os.urandom(1 << 22)), hashlib.sha256()
    start = time.perf_counter()
    with path.open("wb") as stream:
        for done in range(0, size, len(block)):
            stream.write(block[: size - done])
            hashed.update(block[: size - done])
    seconds = time.perf_counter() - start
    path.unlink()
    return seconds


def race(workspace, out, flags, size=None):
    """The best of alternating builds and floors, with the build's manifest."""
    builds, floors = [], []
    for _ in range(ROUNDS):
        builds.append(measure(*COMMAND, "build", "--workspace", workspace, "--out", out, *flags))
        manifest = json.loads(beside(out, "manifest").read_text())
        out.unlink()
        floors.append(floor(out, size or manifest["bytes"]))
    return min(builds), min(floors), manifest


def token_error(workspace, out):
    """The largest relative gap between the stored counts and tokenising a whole history, over 20 of S."""
    measure(*COMMAND, "build", "--workspace", workspace, "--out", out, "--preset", "s", "--limit", 20)
    counted = json.loads(beside(out, "manifest").read_text())["tokens"]
    whole = count_tokens(json.dumps(each.sessions) for each in islice(read_instances(out), 20))
    actual = {"min": min(whole), "mean": sum(whole) / len(whole), "max": max(whole)}
    return max(abs(counted[name] / actual[name] - 1) for name in actual), max(whole)


def synthetic_life(root):
    """A scripted life, with made-up sessions of about 2,500 tokens until it passes 10M."""
    workspace, rng = make_life(root, questions=100, fillers=0, stand_ins=0), Random(0)
    words = [
        f"{word}{ending}" for word in Path(__file__).read_text().split() if word.isalpha() for ending in "s "
    ]

    def turns():
        sizes = (("user", 40), ("assistant", 330)) * 6
        return [Turn(role=role, content=" ".join(rng.choices(words, k=size))) for role, size in sizes]

    with workspace.store(durable=False) as store, store.transaction():
        [life] = [item.record for item in store.lives()]
        for n in range(LIFE_SESSIONS):
            day = life.start + timedelta(days=rng.randrange((life.end - life.start).days))
            add(store, Session(id=f"{life.id}_chat{n}", life=life.id, day=day, turns=turns()))
            source = ("tasks", "knowledge")[n % 2]
            add(store, Session(id=f"{source}_{n}", source=source, turns=turns()))


def shared_build(folder):
    """Whether 10M tokens take at most twice the floor, beyond what the shortest build of that life takes."""
    synthetic_life(root := folder / "life")
    flags, out = ("--shared", "--screen", "words"), folder / "life.jsonl"
    measure(*COMMAND, "build", "--workspace", root, "--out", out, *flags, "--sessions", 50)  # makes the index
    bare = min(measure(*COMMAND, "build", "--help")[0] for _ in range(ROUNDS))
    (start, _, _), _, _ = race(root, out, (*flags, "--sessions", 50))
    (seconds, cpu, peak), least, manifest = race(root, out, (*flags, "--tokens", 10**7))
    print(
        f"Shared, {manifest['tokens']['max']:,} tokens in {manifest['sessions']['max']:,} sessions, "
        f"{manifest['bytes'] / 1e6:.0f} MB: {seconds:.2f} s ({cpu:.2f} CPU s, {peak:.0f} MB). The floor is "
        f"{least:.2f} s, 50 sessions of that life take {start:.2f} s, and `build --help` {bare:.2f} s.",
        flush=True,
    )
    return seconds <= 2 * least + start


def main():
    with TemporaryDirectory() as name:
        missed = [] if shared_build(Path(name)) else ["a shared build is over twice the floor, plus start-up"]
    official(missed)
    if missed:
        raise SystemExit(f"Missed: {'; '.join(missed)}.")


def official(missed):
    if not all(source.is_file() for source in SOURCES):
        print(f"build: the rest is skipped, since {SOURCES[0].parent} is missing")
        return
    with TemporaryDirectory() as name:
        folder, workspace = Path(name), Path(name) / "workspace"
        first = ("build", "--preset", "s", "--limit", 1, "--out", folder / "one.json")
        for label, command in (("Import", ("import", "longmemeval", *SOURCES)), ("Index, once", first)):
            wall, cpu, peak = measure(*COMMAND, *command, "--workspace", workspace)
            print(f"{label}: {wall:.1f} s, {cpu:.1f} CPU s, {peak:.0f} MB", flush=True)

        print(
            f"{'Build':<30}{'File MB':>10}{'Seconds':>9}{'CPU s':>7}{'Floor s':>9}{'Ratio':>7}{'Peak MB':>9}"
        )
        seconds, size = {}, 0
        for label, (file, *flags) in BUILDS.items():
            as_json = size if file.endswith(".parquet") else None  # it is held to the floor of its JSON
            (seconds[label], cpu, peak), least, manifest = race(workspace, folder / file, flags, as_json)
            size = manifest["bytes"] if file == "m.json" else size
            ratio = seconds[label] / least
            print(
                f"{label:<30}{manifest['bytes'] / 1e6:>10,.0f}{seconds[label]:>9.1f}{cpu:>7.1f}"
                f"{least:>9.1f}{ratio:>7.2f}{peak:>9.0f}",
                flush=True,
            )
            if label in BOUND and (ratio > MAX_RATIO or peak > MAX_MEGABYTES):
                missed.append(f"{label} is over {MAX_RATIO} times the floor or {MAX_MEGABYTES} MB")
        if seconds["S, 500 questions"] > seconds["M, 500 questions"]:
            missed.append("S takes longer than M")
        error, longest = token_error(workspace, folder / "s.json")
        print(f"Token counts are within {error:.3%} of the true ones; the longest history has {longest:,}.")
        if error > MAX_TOKEN_ERROR:
            missed.append("token counts are off")


if __name__ == "__main__":
    main()
