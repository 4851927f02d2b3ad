"""Audit's time against merely reading the file, its memory, and what its temporal warning catches."""

import os
import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import orjson

from longmemgen.audit.probes import session_key
from longmemgen.audit.temporal import check_temporal
from longmemgen.formats.longmemeval import read_instances
from longmemgen.text.quantities import with_digits
from tests.support.cli import COMMAND, SHARED
from tests.support.instances import record

SHAPES = [(50, 500), (500, 500), (5, 5000)]  # questions, and sessions in each history
READ = """
import sys, pathlib
from longmemgen.formats.files import read_records
for _ in read_records(pathlib.Path(sys.argv[1])): pass
"""


def write_histories(folder):
    """Deal the real sessions of S into longer histories."""
    real = list(read_instances(SHARED / "longmemeval" / "s_half.json.xz"))
    hidden = {session_key(each.sessions[at]) for each in real for at in each.evidence_positions()}
    filler = {
        name: turns
        for each in real
        for name, turns in zip(each.session_ids, each.sessions, strict=True)
        if session_key(turns) not in hidden
    }
    for questions, size in SHAPES:
        with (folder / f"{questions}x{size}.json").open("wb") as stream:
            for n in range(questions):
                source, rng = real[n % len(real)], Random(n)
                evidence = {source.session_ids[at]: source.sessions[at] for at in source.evidence_positions()}
                names = [*evidence, *rng.sample(list(filler), size - len(evidence))]
                rng.shuffle(names)
                history = record(f"q{n}", size=size, question=source.question, haystack_session_ids=names)
                history["haystack_sessions"] = [evidence.get(name) or filler[name] for name in names]
                history["answer_session_ids"] = list(evidence)
                stream.write((b"," if n else b"[") + orjson.dumps(history))
            stream.write(b"]")


def measure(command):
    """CPU seconds and peak megabytes of a whole process."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status):
        raise SystemExit(f"{command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def planted_durations():
    flagged, caught = [], []
    for each in read_instances(SHARED / "longmemeval" / "oracle.json.xz"):
        asks = re.search(r"how (many (days|weeks|months|years)|long)", each.question.lower())
        if asks and each.question_type == "temporal-reasoning" and not each.abstention:
            flagged.append(any(check_temporal(each)))
            answer = with_digits(each.answer)
            number = re.search(r"\d+", answer)[0]
            for wrong in (int(number) + 3, 2 * int(number) + 3):
                caught.append(
                    any(check_temporal(replace(each, answer=answer.replace(number, str(wrong), 1))))
                )
    print(f"temporal warning: {sum(flagged)} of {len(flagged)} official durations flagged")
    print(f"temporal warning: {sum(caught)} of {len(caught)} planted errors caught")


def main():
    if not SHARED.is_dir():
        print(f"audit: skipped, for want of the real data in {SHARED}")
        return
    with TemporaryDirectory() as scratch:
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
            pool.submit(write_histories, Path(scratch)).result()
        for questions, size in SHAPES:
            path = Path(scratch) / f"{questions}x{size}.json"
            floor, _ = measure([sys.executable, "-c", READ, path])
            seconds, peak = measure([*COMMAND, "audit", path, "--json"])
            print(
                f"audit {questions} questions x {size} sessions, {path.stat().st_size / 1e9:.2f} GB: "
                f"{seconds:.1f} CPU s, {seconds / floor:.1f}x reading it ({floor:.1f} s), {peak:.0f} MB"
            )
    planted_durations()


if __name__ == "__main__":
    main()
