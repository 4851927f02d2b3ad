"""`make test-live`: a real model, from `make local-model` or OPENAI_BASE_URL and OPENAI_MODEL."""

import pytest

from tests.conftest import USERS_MODEL

SETTINGS = """
[generation]
min_rounds = 2
max_rounds = 2
background_words = 25
reply_words = 30
takes = 1
shares = { single-session-user = 1 }
"""


@pytest.mark.live
def test_a_real_model_takes_a_question_from_the_ontology_to_a_score(run, tmp_path, monkeypatch):
    local = {"OPENAI_BASE_URL": "http://127.0.0.1:8080/v1", "OPENAI_MODEL": "SmolLM3-3B"}
    for name, value in (local | USERS_MODEL).items():
        monkeypatch.setenv(name, value)
    (tmp_path / "longmemgen.toml").write_text(SETTINGS)
    workspace, history, out = ("--workspace", tmp_path), tmp_path / "history.json", tmp_path / "run"
    order = ("generate", "--questions", 1, "--fillers", 1, "--review", "auto", "--no-prefect", *workspace)

    first = run(*order, "--json")
    assert first.code == 0, first.err
    assert (first.json["ready"], first.json["fillers"]) == (1, 1)
    assert run(*order, "--json").json["made"]["calls"] == 0
    assert run("build", "--preset", "oracle", "--out", history, *workspace).code == 0
    assert run("audit", history, "--json").json["errors"] == []
    for step in (("retrieve", history, "--out", out), ("answer", out, "--reading", "direct"), ("judge", out)):
        done = run(*step)
        assert done.code == 0, done.err
    score = run("score", out, "--json").json
    assert (score["total"], score["missing"], score["failed"]) == (1, [], [])
