"""A real scheduler, worker processes and a Prefect server named by PREFECT_API_URL."""

import json
import subprocess
import sys
from contextlib import ExitStack

import pytest

from longmemgen.flows.prefect_server import ManagedServer
from tests.support.chat_server import ChatServer
from tests.support.cli import run_process
from tests.support.generation import arguments, configured, corpus_hash, rows, wait_for
from tests.support.writer import write

ORDER = {"questions": 14, "fillers": 30}
CONCURRENCY = 8
SETTINGS = f'[limits]\nconcurrency = {CONCURRENCY}\n[build]\nscreen = "words"\nmix = "0/0/100"'


class Cluster:
    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack
        self._file = folder / "scheduler.json"
        self._start("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0")
        self.workers = [self.add_worker(), self.add_worker()]

    def _start(self, kind, *flags):
        command = [
            sys.executable,
            "-m",
            f"distributed.cli.dask_{kind}",
            "--host",
            "127.0.0.1",
            "--no-dashboard",
        ]
        log = self._stack.enter_context((self._folder / f"{kind}.log").open("ab"))
        process = subprocess.Popen([*command, "--scheduler-file", self._file, *flags], stderr=log)
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process

    def add_worker(self):
        return self._start("worker", "--no-nanny", "--nthreads", "1", "--local-directory", self._folder)

    def address(self):
        wait_for(lambda: (self._folder / "worker.log").read_text().count("Registered to") >= 2)
        return json.loads(self._file.read_text())["address"]


@pytest.fixture
def services(tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "user"))
    monkeypatch.setenv("LONGMEMGEN_CACHE", str(tmp_path))
    with ExitStack() as stack:
        yield stack.enter_context(ManagedServer()), Cluster(tmp_path, stack)


def test_losing_a_worker_midway_changes_no_byte(run, services, tmp_path):
    prefect, cluster = services
    alone, spread = configured(tmp_path / "alone", SETTINGS), configured(tmp_path / "spread", SETTINGS)
    with ChatServer(write) as clean:
        assert run(*arguments(alone, clean, **ORDER)).code == 0
    build = ["build", "--sessions", 12, "--out"]
    assert run(*build, alone / "out.json", "--workspace", alone).code == 0

    def reply(body):
        if len(one.requests) + len(two.requests) >= len(clean.requests) // 2:
            cluster.workers[0].kill()
        return write(body)

    assert prefect.wait()
    environment, dask = {"PREFECT_API_URL": prefect.api_url}, ["--dask", cluster.address()]
    with ChatServer(reply, latency=0.02) as one, ChatServer(reply, latency=0.02) as two:
        command = arguments(spread, one, "--base-url", two.url, *dask, prefect=True, **ORDER)
        generated = run_process(*command, env=environment)
    assert generated.code == 0, generated.err
    assert corpus_hash(spread) == corpus_hash(alone)
    assert min(len(one.requests), len(two.requests)) > len(clean.requests) / 5
    assert rows(spread / "corpus.db", "SELECT count(*) FROM calls") == [(len(clean.requests),)]

    assert run_process(*build, spread / "out.json", "--workspace", spread, *dask, env=environment).code == 0
    assert (spread / "out.json").read_bytes() == (alone / "out.json").read_bytes()

    def completed():
        found = rows(
            tmp_path / "prefect/prefect.db", "SELECT name FROM task_run WHERE state_type = 'COMPLETED'"
        )
        return {name.split()[0] for (name,) in found}

    wait_for(lambda: completed() >= {"backgrounds", "questions", "evidence", "filler", "layouts"})


def test_workers_keep_within_a_cap_and_a_resumed_run_repeats_no_call(run, tmp_path):
    alone, spread = configured(tmp_path / "alone", SETTINGS), configured(tmp_path / "spread", SETTINGS)
    with ChatServer(write) as clean:
        spent = run(*arguments(alone, clean, "--json")).json["spent"]
    cap = (spent["prompt_tokens"] + spent["output_tokens"]) * 3 // 4
    with ExitStack() as stack, ChatServer(write, latency=0.05) as server:
        command = arguments(spread, server, "--dask", Cluster(tmp_path, stack).address())
        stopped = run_process(*command, "--max-tokens", cap)
        assert (stopped.code, "Raise --max-tokens" in stopped.err) == (1, True)
        [(calls, tokens)] = rows(
            spread / "corpus.db", "SELECT count(*), sum(prompt_tokens + output_tokens) FROM calls"
        )
        assert calls == len(server.requests)
        assert cap * 0.8 < tokens <= cap
        assert run_process(*command).code == 0
    assert len(server.requests) == len(clean.requests)
    assert server.peak <= CONCURRENCY
    assert corpus_hash(spread) == corpus_hash(alone)


def test_lives_come_out_the_same_on_workers(run, tmp_path):
    alone, spread = configured(tmp_path / "alone", SETTINGS), configured(tmp_path / "spread", SETTINGS)
    with ExitStack() as stack, ChatServer(write) as server:
        cluster = Cluster(tmp_path, stack)
        assert run(*arguments(alone, server, "--lives", 2)).code == 0
        result = run_process(*arguments(spread, server, "--lives", 2, "--dask", cluster.address()))
    assert result.code == 0, result.err
    assert corpus_hash(spread) == corpus_hash(alone)
