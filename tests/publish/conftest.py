import pytest

from longmemgen.corpus.decisions import Reviewer
from tests.support.building import offline
from tests.support.corpus import make_workspace
from tests.support.hub import hub  # noqa: F401


@pytest.fixture
def workspace(tmp_path):
    person = Reviewer(name="reviewer", kind="person")
    return offline(make_workspace(tmp_path / "workspace", questions=14, fillers=60, reviewer=person))


@pytest.fixture
def publish(run, workspace):
    def invoke(version, *flags, repo="owner/name"):
        lengths = ("--preset", "oracle", "--sessions", 20)
        return run("publish", repo, "--version", version, *lengths, "--workspace", workspace.root, *flags)

    return invoke
