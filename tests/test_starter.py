"""What the README promises of the corpus that ships."""

from collections import Counter

import pytest

from longmemgen.corpus.ready import cases
from longmemgen.corpus.records import KINDS
from longmemgen.corpus.workspace import Workspace, shipped
from tests.support.cli import run_process


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    root = tmp_path_factory.mktemp("starter")
    assert run_process("init", "--starter", "--workspace", root).code == 0
    return Workspace.open(root)


def test_it_is_small_varied_and_credited_to_a_model(starter):
    assert sum(path.stat().st_size for path in shipped("artifacts/starter").rglob("*")) < 5e6
    with starter.store() as store:
        ready = [case for case in cases(store) if case.ready]
        assert store.meta("generation").keys() >= {"models", "prompts", "settings", "seed"}
    questions = [case.question.record for case in ready]
    assert Counter(each.kind for each in questions) >= Counter(dict.fromkeys(KINDS, 6))
    assert len({each.attribute.partition("/")[0] for each in questions}) == 5
    assert max(len(case.evidence) for case in ready) >= 3
    assert {item.decided_by for case in ready for item in (case.question, *case.evidence)} == {"model"}


@pytest.mark.parametrize(("preset", "unit", "least"), [("s", "tokens", 114_000), ("m", "sessions", 500)])
def test_it_builds_offline_and_passes_the_audit(starter, run, tmp_path, preset, unit, least):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "LONGMEMGEN_CACHE": str(tmp_path)}
    out = tmp_path / "history.json"
    built = run_process(
        "build", "--preset", preset, "--workspace", starter.root, "--out", out, "--json", env=offline
    )
    assert built.code == 0, built.err
    assert built.json[unit]["min"] >= least and set(built.json["stand_ins"]) == {"tasks", "knowledge"}
    audit = run("audit", out, "--json").json
    assert (audit["findings"], audit["derived"]) == ({}, audit["instances"])
