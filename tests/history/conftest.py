import pytest

from tests.support.building import offline
from tests.support.corpus import make_workspace


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Shared, so not to be changed."""
    return offline(make_workspace(tmp_path_factory.mktemp("corpus"), questions=14, fillers=80, stand_ins=40))


@pytest.fixture(scope="session")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("built") / "history.json"


@pytest.fixture
def workspace(tmp_path):
    return offline(make_workspace(tmp_path / "workspace"))
