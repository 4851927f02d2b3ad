"""`serve-model`, with small programs standing in for the engines."""

import json
import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from tests.support.cli import COMMAND
from tests.support.generation import has_ended, wait_for

# Unhealthy twice, as an engine is while it loads, and with a worker of its own.
ENGINE = """
import http.server, json, pathlib, subprocess, sys
here = pathlib.Path(sys.argv[0]).parent
(here / "arguments.json").write_text(json.dumps(sys.argv[1:]))
subprocess.Popen(["sleep", "600"])
statuses = [503, 503]
class Health(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if not statuses:
            (here / "healthy").touch()
        self.send_response(statuses.pop() if statuses else 200)
        self.end_headers()
http.server.HTTPServer(("127.0.0.1", int(sys.argv[sys.argv.index("--port") + 1])), Health).serve_forever()
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("LONGMEMGEN_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def program(name, source):
        (tmp_path / name).write_text(f"#!{sys.executable}\n{source}")
        (tmp_path / name).chmod(0o755)

    return program


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return str(probe.getsockname()[1])


def serve_until(stop, tmp_path, *flags):
    """Gives the exit code, what was printed and the engine's arguments, once nothing is left running."""
    command = [*COMMAND, "serve-model", "--port", free_port(), *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            printed = process.stdout.readline() + process.stdout.readline()
            assert (tmp_path / "healthy").exists()
            family = psutil.Process(process.pid).children(recursive=True)
        finally:
            process.send_signal(stop)
    assert len(family) == 3
    wait_for(lambda: all(map(has_ended, family)))
    return process.returncode, printed, " ".join(json.loads((tmp_path / "arguments.json").read_text()))


def test_vllm_runs_pinned_and_parallel_until_it_is_stopped(install, tmp_path):
    install("nvidia-smi", "for n in range(6): print(f'GPU {n}: NVIDIA H100 (UUID: GPU-{n})')")
    install("uv", ENGINE)
    code, printed, arguments = serve_until(signal.SIGTERM, tmp_path, "--engine", "vllm", "--", "--seed", "3")
    assert code == 0
    assert "--model meta-llama/Llama-3.3-70B-Instruct" in printed
    assert arguments.startswith("tool run --from vllm==")
    for flag in ("--tensor-parallel-size 4", "--enable-prefix-caching", "--host 127.0.0.1", "--seed 3"):
        assert flag in arguments


def test_a_killed_command_leaves_no_llama_server(install, tmp_path):
    install("llama-server", ENGINE)
    (tmp_path / "tiny.gguf").write_bytes(b"GGUF")
    flags = ("--engine", "llama.cpp", "--model", tmp_path / "tiny.gguf", "--slots", "3", "--threads", "1")
    _, printed, arguments = serve_until(signal.SIGKILL, tmp_path, *flags)
    assert "--model tiny" in printed
    assert "--threads 1 --parallel 3" in arguments


def test_without_a_gpu_the_alternatives_are_named(install, run):
    install("nvidia-smi", "raise SystemExit(9)")
    result = run("serve-model", "--engine", "vllm")
    assert result.code == 1
    assert all(words in result.err for words in ("GPU", "make local-model", "--base-url"))


def test_an_engine_that_fails_shows_the_end_of_its_log(install, run):
    install("nvidia-smi", "print('GPU 0: NVIDIA L4')")
    install("uv", "raise SystemExit('CUDA out of memory')")
    result = run("serve-model", "--engine", "vllm", "--port", free_port())
    assert result.code == 1
    assert "CUDA out of memory" in result.err


def test_a_busy_port_or_a_wrong_file_is_refused_before_any_set_up(install, run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        result = run("serve-model", "--engine", "llama.cpp", "--port", busy.getsockname()[1])
    assert (result.code, "--port" in result.err) == (2, True)
    (tmp_path / "page.gguf").write_text("<html>")
    result = run(
        "serve-model", "--engine", "llama.cpp", "--port", free_port(), "--model", tmp_path / "page.gguf"
    )
    assert (result.code, "not a GGUF" in result.err) == (2, True)
