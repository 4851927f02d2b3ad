"""`make test-live`: a real model, from `make local-model` or OPENAI_BASE_URL and OPENAI_MODEL.

With VLLM set to the command that runs vLLM, a batch goes through its `run-batch`, given VLLM_FLAGS.
"""

import os
import shlex
import subprocess

import pytest

from tests.conftest import USERS_MODEL
from tests.support.generation import rows

pytestmark = pytest.mark.live

SETTINGS = """
[generation]
min_rounds = 1
max_rounds = 1
background_words = 40
reply_words = 40
takes = 1
failures_per_item = 1
shares = { single-session-user = 1 }
"""


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    local = {"OPENAI_BASE_URL": "http://127.0.0.1:8080/v1", "OPENAI_MODEL": "SmolLM3-3B"}
    for name, value in (local | USERS_MODEL).items():
        monkeypatch.setenv(name, value)
    (tmp_path / "longmemgen.toml").write_text(SETTINGS)
    return ("--workspace", tmp_path)


def usable(folder):
    return dict(
        rows(folder / "corpus.db", "SELECT prompt, count(*) FROM calls WHERE problem IS NULL GROUP BY 1")
    )


def test_a_server_writes_tables_and_chats(run, workspace, tmp_path):
    """A very small model's questions may all fail their checks, so none need be ready."""
    order = ("generate", "--questions", 1, "--stand-ins", 2, "--seed", 0, "--review", "auto", "--no-prefect")
    first = run(*order, *workspace, "--json").json
    print(first, usable(tmp_path))
    assert first["status"] in ("done", "unfilled")
    assert first["stages"]["stand-ins"]["kept"] > 0
    assert {"background", "facts/thread", "sessions/reply"} <= set(usable(tmp_path))
    assert not {"error", "malformed"} & set(first["faults"])
    assert run(*order, *workspace, "--json").json["made"]["calls"] == 0


def test_a_server_answers_and_judges(run, workspace, tmp_path):
    history, out = tmp_path / "history.json", tmp_path / "run"
    for step in (
        ("init", "--starter", *workspace),
        ("build", "--preset", "oracle", "--limit", 2, "--out", history, *workspace),
        ("retrieve", history, "--out", out),
        ("answer", out, "--reading", "direct"),
        ("judge", out),
    ):
        done = run(*step)
        assert done.code == 0, done.out + done.err
    score = run("score", out, "--json").json
    assert (score["total"], score["missing"], score["failed"]) == (2, [], [])


@pytest.mark.skipif("VLLM" not in os.environ, reason="needs VLLM, the command that runs vLLM")
def test_vllm_runs_a_batch_file(run, workspace, tmp_path):
    files = tmp_path / "batch"
    order = ("generate", "--stand-ins", 3, "--seed", 0, "--batch", files, *workspace, "--json")
    [requests] = run(*order).json["batch"]["files"]
    command = [*shlex.split(os.environ["VLLM"]), "run-batch", "-i", requests, "-o", files / "results.jsonl"]
    flags = ["--model", os.environ["OPENAI_MODEL"], *shlex.split(os.environ.get("VLLM_FLAGS", ""))]
    subprocess.run([*command, *flags], check=True)
    result = run(*order)
    print(result, usable(tmp_path))
    assert rows(tmp_path / "corpus.db", "SELECT count(*) FROM calls") == [(6,)]
    assert rows(tmp_path / "corpus.db", "SELECT count(*) FROM items")[0][0] > 0
