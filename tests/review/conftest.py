import shutil

import pytest

from longmemgen.corpus.ready import cases
from longmemgen.corpus.workspace import Workspace
from tests.support.corpus import make_workspace
from tests.support.review import add_imported


@pytest.fixture(scope="session")
def master(tmp_path_factory):
    """One pending question of each kind with its sessions, two fillers, and one imported question."""
    workspace = make_workspace(tmp_path_factory.mktemp("master"), fillers=2, stand_ins=0, reviewer=None)
    with workspace.store() as store:
        add_imported(store, "tank")
    return workspace


@pytest.fixture
def workspace(master, tmp_path):
    return Workspace(shutil.copytree(master.root, tmp_path / "workspace"))


@pytest.fixture
def store(workspace):
    with workspace.store(durable=False) as opened:
        yield opened


@pytest.fixture
def ids(store):
    """The generated questions' ids, by kind."""
    return {each.record.kind: each.record.id for each in store.questions() if each.record.facts}


@pytest.fixture
def ready(store):
    return lambda: {case.question.record.id for case in cases(store) if case.ready}


@pytest.fixture
def review(run, workspace):
    def invoke(*args, code=0):
        result = run("review", *args, "--workspace", workspace.root)
        assert result.code == code, result.err
        return result

    return invoke
