import multiprocessing
import os
import signal
import sys
from collections import Counter
from random import Random

from longmemgen.cli.main import main
from tests.support.chat_server import DROP, HANG, ChatServer, Http, error
from tests.support.generation import arguments, configured, corpus_hash, fingerprint, rows
from tests.support.writer import write

KILLS, CONCURRENCY = 20, 8
FAULTS = {
    "429": error(429, "Slow down", headers={"Retry-After": "0.02"}),
    "500": error(500, "Internal error"),
    "time-out": HANG,
    "dropped": DROP,
    "bad JSON": Http(200, '{"choices": [{"mess'),
}
LIMITS = f"[limits]\nconcurrency = {CONCURRENCY}\ntimeout = 1\nbackoff = 0.005"


class Saboteur:
    """Spoils a fifth of all attempts, and kills the run when the calls answered reach each of `moments`."""

    def __init__(self, moments):
        self.moments, self.victim = sorted(moments), None
        self.attempts, self.answers, self.injected = Counter(), Counter(), Counter()

    def __call__(self, body):
        call = fingerprint(body)
        self.attempts[call] += 1
        rng = Random(f"{call}{self.attempts[call]}")
        if rng.random() < 0.2:
            fault = rng.choice(list(FAULTS))
            self.injected[fault] += 1
            return FAULTS[fault]
        self.answers[call] += 1
        if self.victim and self.moments and len(self.answers) >= self.moments[0]:
            self.moments.pop(0)
            os.kill(self.victim, signal.SIGKILL)
            self.victim = None
        return write(body)


def command_line(words):
    sys.argv = ["longmemgen", *words]
    main()


def test_faults_and_twenty_kills_leave_the_corpus_of_a_clean_run(run, tmp_path):
    order = {"questions": 14, "fillers": 20}
    with ChatServer(write) as clean:
        assert run(*arguments(configured(tmp_path / "clean"), clean, **order)).code == 0
    saboteur = Saboteur(Random(0).sample(range(1, len(clean.requests) - 3 * CONCURRENCY), KILLS))
    workspace = configured(tmp_path / "harried", LIMITS)
    # Real processes, forked from one that has done the imports.
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(
        ["longmemgen.cli.generate_output", "longmemgen.flows.launch", "longmemgen.cli.main"]
    )
    codes, in_flight = [], Counter()
    with ChatServer(saboteur) as server:
        for _ in range(KILLS + 1):
            process = processes.Process(target=command_line, args=[arguments(workspace, server, **order)])
            process.start()
            saboteur.victim = process.pid
            process.join()
            codes.append(process.exitcode)
            stored = rows(workspace / "corpus.db", "SELECT count(*) FROM calls")[0][0]
            in_flight[len(codes)] = saboteur.answers.total() - stored - in_flight.total()

    assert codes == [-signal.SIGKILL] * KILLS + [0]
    assert set(saboteur.injected) == set(FAULTS)
    assert corpus_hash(workspace) == corpus_hash(tmp_path / "clean")
    assert set(saboteur.answers) == set(map(fingerprint, clean.requests))
    assert stored == len(clean.requests)
    # Answers that a run got but did not store, which alone are asked for again.
    assert max(in_flight.values()) <= CONCURRENCY
