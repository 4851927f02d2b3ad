"""What the README promises of the corpus that ships."""

import json
import re
from collections import Counter
from pathlib import Path
from statistics import quantiles

import pytest

from longmemgen.corpus.ready import cases
from longmemgen.corpus.records import KINDS
from longmemgen.corpus.workspace import Workspace, shipped
from longmemgen.scenario import shipped_scenario
from longmemgen.scenario.documents import without_documents
from longmemgen.shapes.derive import family_of
from tests.support.cli import run_process

SHIPPED = ("artifacts/starter", "artifacts/editions")


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    root = tmp_path_factory.mktemp("starter")
    assert run_process("init", "--starter", "--workspace", root).code == 0
    return Workspace.open(root)


def test_it_is_one_verified_life_of_all_families_that_is_credited_to_a_model(starter):
    assert sum(path.stat().st_size for each in SHIPPED for path in shipped(each).rglob("*")) < 8e6
    with starter.store() as store:
        ready, [life] = [case for case in cases(store) if case.ready], store.lives()
        assert store.meta("generation").keys() >= {"models", "prompts", "settings"}
        assert store.meta("secret") is None
        own = [i.record for i in (*store.evidence(), *store.filler(life.record.id)) if i.state == "accepted"]
    questions = [case.question.record for case in ready]
    at_end = Counter(each.kind for each in questions if each.asked == life.record.end)
    assert len(ready) >= 200 and all(case.verified for case in ready)
    assert at_end.total() >= 170 and at_end >= Counter(dict.fromkeys(KINDS, 6))
    families, shares = Counter(map(family_of, questions)), shipped_scenario("personal").questions.families
    assert all(abs(100 * families[name] / len(ready) - share) < 3 for name, share in shares.items())
    assert {case.question.decided_by for case in ready} == {"model"}
    turns = [turn for session in own for turn in without_documents(session)]
    assert len(own) >= 520 and sum(len(turn.content) for turn in turns) >= 4 * 450_000
    said, replies = (
        quantiles([len(turn.content.split()) for turn in turns if turn.role == role], n=10)
        for role in ("user", "assistant")
    )
    assert said[0] < 10 and said[-1] > 90 and replies[-1] > 5 * replies[0]
    assert sum(len(session.turns) == 2 for session in own) >= len(own) / 5


@pytest.mark.parametrize(
    ("flags", "unit", "least"),
    [
        (("--preset", "s", "--limit", 40), "tokens", 110_000),
        (("--sessions", 1000, "--limit", 5), "sessions", 1000),
        (("--shared",), "sessions", 1100),
    ],
)
def test_it_builds_offline_and_passes_the_audit(starter, run, tmp_path, flags, unit, least):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "LONGMEMGEN_CACHE": str(tmp_path)}
    out = tmp_path / "history.jsonl"
    built = run_process("build", *flags, "--workspace", starter.root, "--out", out, "--json", env=offline)
    assert built.code == 0, built.err
    assert built.json[unit]["min"] >= least and set(built.json["stand_ins"]) == {"tasks", "knowledge"}
    audit = run("audit", out, "--json").json
    assert (audit["findings"], audit["derived"]) == ({}, audit["instances"])
    if "--shared" in flags:
        assert audit["instances"] == run("status", "--workspace", starter.root, "--json").json["verified"]
        life, readme = json.loads(out.read_text()), (Path(__file__).parents[1] / "README.md").read_text()
        [(question, answer)] = re.findall(r"^\*(.+\?)\*\s+\*\*(.+?)\*\*", readme, re.M)
        assert {each["question"]: each["answer"] for each in life["questions"]}[question] == answer
        said = " ".join(turn["content"] for session in life["haystack_sessions"] for turn in session)
        quotes = re.findall(r'\| "(.+)" \|$', readme, re.M)
        assert quotes and all(quote in said for quote in quotes)


@pytest.mark.parametrize(("name", "language"), [("work", "en"), ("support", "ko")])
def test_a_small_edition_builds_offline_with_all_four_families(run, tmp_path, name, language):
    where, out = ("--workspace", tmp_path / "w"), tmp_path / "life.jsonl"
    made = run("init", "--starter", "--scenario", name, *where, "--json").json
    assert (made["scenario"], made["language"]) == (name, language)
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "LONGMEMGEN_CACHE": str(tmp_path)}
    built = run_process("build", "--shared", *where, "--out", out, "--json", env=offline)
    assert built.code == 0, built.err
    letters = sum(
        len(turn["content"]) for each in json.loads(out.read_text())["haystack_sessions"] for turn in each
    )
    assert built.json["tokens"]["max"] < letters  # and not the length of their escapes in JSON
    audit = run("audit", out, "--json").json
    assert (audit["findings"], audit["derived"]) == ({}, built.json["questions"])
    facts = json.loads(out.with_name("life.jsonl.facts.json").read_text())["questions"].values()
    assert {each["family"] for each in facts} == {"classic", "detail", "derived", "joined"}
    assert len(facts) >= 30 and all(each["verification"]["reached"] for each in facts)
