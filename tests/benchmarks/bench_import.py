"""Import's time against a bare read of the same file, and its memory as the file grows."""

import json
import lzma
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from tests.support.chats import instance
from tests.support.cli import COMMAND, SHARED
from tests.support.corpus import word

MAX_GROWTH = 1.25
# What any importer must do: unpack and parse. It holds the whole file, which import may not.
FLOOR = (
    "import json, lzma, sys\n"
    "for path in sys.argv[1:]: json.load((lzma.open if path.endswith('.xz') else open)(path, 'rb'))"
)


def measure(*command):
    """Wall seconds, CPU seconds and peak megabytes of a whole process."""
    start = time.perf_counter()
    process = subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    complaints = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(complaints.decode())
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak


def show(name, megabytes, figures):
    print(f"{name:<44}{megabytes:>9,.0f}{figures[0]:>9.1f}{figures[1]:>9.1f}{figures[2]:>9.0f}", flush=True)
    return figures


def session(number, texts):
    """Twelve turns and 10 KB, like the official sessions."""
    rng = Random(number)
    pairs = (("user", 230), ("assistant", 1450)) * 6
    return [{"role": role, "content": f"{number} {rng.choice(texts)[:size]}"} for role, size in pairs]


def write_array(path, records):
    with path.open("w") as stream:
        for at, record in enumerate(records):
            stream.write(("," if at else "[") + json.dumps(record))
        stream.write("]")
    return path


def histories(count, texts):
    """Shaped like M: 500 sessions each, a fifth of them new to the file."""
    for n in range(count):
        record = instance(f"q{n}", filler=())
        numbers = range(n * 100, n * 100 + 499)
        record["haystack_session_ids"][:0] = [
            f"{('sharegpt_', 'ultrachat_', '', '')[k % 4]}{k:08x}" for k in numbers
        ]
        record["haystack_sessions"][:0] = [session(k, texts) for k in numbers]
        record["haystack_dates"] *= 500
        yield record


def chats(count, texts):
    return ({"id": n, "messages": session(n, texts)} for n in range(count))


def official(folder):
    files = [SHARED / "longmemeval" / name for name in ("oracle.json.xz", "s_half.json.xz")]
    size = 0
    for file in files:
        with lzma.open(file) as stream:
            size += stream.seek(0, os.SEEK_END) / 1e6
    floor = show("oracle + s_half: unpack and json.load", size, measure(sys.executable, "-c", FLOOR, *files))
    command = [*COMMAND, "import", "longmemeval", *files, "--workspace", folder / "official"]
    first = show("oracle + s_half: import", size, measure(*command))
    show("oracle + s_half: import again", size, measure(*command))
    print(f"  against the floor: {first[1] / floor[1]:.1f}x the CPU, {first[2] / floor[2]:.2f}x the memory")


def growth(folder, form, make, counts, texts):
    peaks = []
    for count in counts:
        file = write_array(folder / "data.json", make(count, texts))
        figures = measure(*COMMAND, "import", form, file, "--workspace", folder / f"{form}{count}")
        peaks.append(show(f"{form}: one array of {count:,} records", file.stat().st_size / 1e6, figures)[2])
    ratio = peaks[1] / peaks[0]
    print(
        f"  {counts[1] // counts[0]} times the file takes {ratio:.2f} times the memory (at most {MAX_GROWTH})"
    )
    return ratio <= MAX_GROWTH


def main():
    rng = Random(0)
    texts = [" ".join(word(rng) for _ in range(220)) for _ in range(500)]
    print(f"{'Import':<44}{'MB':>9}{'Wall s':>9}{'CPU s':>9}{'Peak MB':>9}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if SHARED.is_dir():
            official(folder)
        flat = [
            growth(folder, "longmemeval", histories, (20, 200), texts),
            growth(folder, "ultrachat", chats, (3000, 30000), texts),
        ]
    sys.exit(0 if all(flat) else "Memory grows with the file.")


if __name__ == "__main__":
    main()
