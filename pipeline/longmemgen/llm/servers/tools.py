"""Programs that setting up a server needs. They live in the user's cache, apart from our own dependencies."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from longmemgen.corpus.errors import LongmemgenError
from longmemgen.corpus.hashing import digest
from longmemgen.llm.folders import cache_folder


def last_lines(log: Path, count: int = 12) -> str:
    with log.open("rb") as stream:
        stream.seek(max(0, log.stat().st_size - 4096))
        lines = stream.read().decode(errors="replace").splitlines()
    return "\n".join([f"The end of {log}:", *lines[-count:]])


@dataclass(frozen=True)
class Tools:
    tell: Callable[[str], None]

    def run(self, doing: str, *command: str | Path) -> None:
        log = cache_folder() / "setup.log"
        self.tell(f"{doing}...")
        with log.open("wb") as stream:
            done = subprocess.run(command, stdout=stream, stderr=stream, stdin=subprocess.DEVNULL)
        if done.returncode:
            raise LongmemgenError(f"{doing} failed. Put the cause right and run again. {last_lines(log)}")

    def environment(self, *packages: str) -> Path:
        """The `bin` folder of a virtual environment with pip and these packages."""
        folder = cache_folder() / "environments" / digest(packages, sys.version_info[:2], length=12)
        if not (folder / ".complete").exists():
            self.run("Making a Python environment", sys.executable, "-m", "venv", "--clear", folder)
            if packages:
                self.run(f"Installing {', '.join(packages)}", folder / "bin/pip", "install", *packages)
            (folder / ".complete").touch()
        return folder / "bin"

    def program(self, name: str) -> Path:
        """From PATH, or else from the Python package of the same name."""
        found = shutil.which(name)
        return Path(found) if found else self.environment(name) / name


def usable_cores() -> int:
    """Physical cores, since two threads on one core slow llama.cpp down."""
    import psutil

    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, psutil.cpu_count(logical=False) or allowed)
