import os
import subprocess

import psutil
import pytest

from tests.support.chat_server import ChatServer
from tests.support.cli import COMMAND, run_process
from tests.support.generation import arguments, configured, has_ended, rows, wait_for
from tests.support.writer import write


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "prefect"


def start_until_first_call(tmp_path, server):
    command = [*COMMAND, *arguments(configured(tmp_path / "workspace"), server, prefect=True)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    wait_for(lambda: server.requests)
    [prefect_server] = psutil.Process(process.pid).children()
    return process, prefect_server


def test_the_managed_server_keeps_every_record_and_leaves_quietly(home, tmp_path):
    with ChatServer(write) as server:
        process, prefect_server = start_until_first_call(tmp_path, server)
        assert {each.laddr.ip for each in prefect_server.net_connections()} == {"127.0.0.1"}
        assert prefect_server.environ()["PREFECT_SERVER_ANALYTICS_ENABLED"] == "false"
        _, err = process.communicate()
    assert process.returncode == 0
    assert has_ended(prefect_server)
    assert all(line.startswith(("Prefect's UI", "backgrounds")) for line in err.splitlines()), err
    database = home / "prefect.db"
    assert rows(database, "SELECT state_type FROM flow_run") == [("COMPLETED",)]
    assert rows(database, "SELECT name, state_type FROM task_run ORDER BY 1") == [
        (f"{stage} 1", "COMPLETED") for stage in ("backgrounds", "evidence", "filler", "questions")
    ]
    [(key, summary)] = rows(database, "SELECT key, data FROM artifact")
    assert key == "generate-summary"
    assert "Ready: 7 of 7 questions" in summary


def test_kill_9_leaves_no_orphan(home, tmp_path):
    with ChatServer(write, latency=60) as server:
        process, prefect_server = start_until_first_call(tmp_path, server)
        process.kill()
        process.communicate()
    wait_for(lambda: has_ended(prefect_server))


def test_a_configured_server_that_is_down_stops_the_run_before_it_spends(home, tmp_path):
    with ChatServer(write) as server:
        with ChatServer(write) as down:
            pass
        environment = os.environ | {"PREFECT_API_URL": f"http://127.0.0.1:{down.port}/api"}
        result = run_process(*arguments(tmp_path, server, prefect=True), env=environment)
    assert (result.code, "PREFECT_API_URL" in result.err, server.requests) == (1, True, [])
