"""What `generate` and `build` make passes, in each of its forms."""

import pytest

from longmemgen.audit.run import audit_file
from longmemgen.history.build import build
from longmemgen.history.settings import BuildSettings
from tests.support.building import offline
from tests.support.lives import make_life


@pytest.fixture(scope="module", params=[(0, "assistant"), (1, "assistant"), (1, "friend")], ids=str)
def workspace(request, tmp_path_factory):
    lives, partner = request.param
    return offline(make_life(tmp_path_factory.mktemp("built") / "ws", 60, 10, 30, lives, partner))


@pytest.mark.parametrize("settings", [{}, {"blind": True}, {"opaque_ids": True}, {"shared": True}], ids=str)
def test_a_build_has_no_findings(workspace, tmp_path, settings):
    with workspace.store() as store:
        if settings.get("shared") and not any(store.lives()):
            pytest.skip("only lives are shared")
    build(workspace, tmp_path / "a.jsonl", BuildSettings.of(workspace, preset="oracle", **settings))
    audit = audit_file(tmp_path / "a.jsonl")
    assert audit.details == {} and audit.derived == audit.instances > 40
    assert {"count", "order"} < set(audit.guesses) and audit.shares["session_order"].of
