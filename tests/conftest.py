import os
import sys

import pytest
from hypothesis import settings

from longmemgen.cli.main import main
from tests.support.cli import Result

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

os.environ.update(DO_NOT_TRACK="1", HF_HUB_DISABLE_TELEMETRY="1", PREFECT_SERVER_ANALYTICS_ENABLED="false")
os.environ.pop("PREFECT_API_URL", None)
# Only the live test may reach the developer's own server.
USERS_MODEL = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("OPENAI_")}


@pytest.fixture
def run(monkeypatch, capsys):
    """Run the command line in this process: `run("status", "--json").json`."""

    def invoke(*args):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["longmemgen", *map(str, args)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        return Result(stop.value.code or 0, printed.out, printed.err)

    return invoke
