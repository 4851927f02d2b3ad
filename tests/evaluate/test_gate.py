"""Failing a CI job on a regression. Run as a module, this prints the table of error rates in the docs."""

import os
import re
import subprocess
import sys
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import yaml
from markdown_it import MarkdownIt
from scipy.stats import binomtest

import longmemgen
from longmemgen.evaluate import example
from longmemgen.evaluate.scoring.gate import LEVEL
from longmemgen.evaluate.scoring.stats import p_of_fall
from tests.support.evaluation import HERE, life, lines, verdicts, write_lines

DOCS = Path(__file__).parents[2] / "docs" / "gate.md"
IDS = [f"{name}{n}" for name in ("ann", "bob") for n in range(20)]


def failures(total, noise, fall, margin, trials=20_000):
    """The share of seeded trials in which the gate fails."""
    chances = [noise / 2 + fall, noise / 2, 1 - noise - fall]
    draws = Counter(map(tuple, np.random.default_rng(0).multinomial(total, chances, trials).tolist()))
    return (
        sum(n for (lost, gained, _), n in draws.items() if p_of_fall(lost, gained, total, margin) < LEVEL)
        / trials
    )


def error_table():
    falls = (0, 0.05, 0.1, 0.2)
    rows = [["Margin", "Noise", *(f"A true fall of {fall:g}" for fall in falls)], ["--:"] * 6]
    for margin, noise in product((0, 0.05), (0.02, 0.1, 0.2)):
        rows.append(
            [f"{margin:g}", f"{noise:.0%}", *(f"{failures(221, noise, f, margin):.1%}" for f in falls)]
        )
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


@pytest.mark.parametrize("total", [20, 126, 500, 2000])
def test_a_fall_no_larger_than_the_margin_fails_at_most_one_job_in_forty(total):
    cases = product((0, 0.02, 0.1, 0.4), (0, 0.005, 0.02, 0.05, 0.2))
    rates = [failures(total, noise, margin, margin) for noise, margin in cases]
    assert 0.005 < max(rates) <= 0.025


def test_the_documented_error_rates_are_the_gates():
    assert error_table() in DOCS.read_text()


def test_more_margin_or_a_better_run_never_turns_a_pass_into_a_failure():
    for lost, gained in product(range(0, 40, 3), range(0, 20, 2)):
        values = [p_of_fall(lost, gained, 60, margin) for margin in (0, 0.001, 0.02, 0.1, 0.5, 0.99)]
        assert values == sorted(values)
        for margin in (0, 0.02, 0.3):
            better = p_of_fall(lost, gained + 1, 60, margin), p_of_fall(max(lost - 1, 0), gained, 60, margin)
            assert min(better) >= p_of_fall(lost, gained, 60, margin) - 1e-12
    assert p_of_fall(13, 2, 118, 0) == pytest.approx(binomtest(13, 15, alternative="greater").pvalue)


@pytest.fixture
def dataset(tmp_path):
    return write_lines(tmp_path / "d.jsonl", [life(name, 20, 20) for name in ("ann", "bob")])


@pytest.fixture
def gate(run, dataset, tmp_path):
    def compare(base, new, *flags):
        files = [
            verdicts(tmp_path / n, dict(zip(IDS, x, strict=False)))
            for n, x in (("a.jsonl", base), ("b.jsonl", new))
        ]
        return run("compare", *files, "--dataset", dataset, *flags)

    return compare


@pytest.mark.parametrize(
    ("new", "margin", "outcome"),
    [
        ([True] * 40, 0, "passed"),
        ([False] * 5 + [True] * 35, 0, "passed"),
        ([False] * 6 + [True] * 34, 0, "worse"),
        ([False] * 6 + [True] * 34, 0.1, "passed"),
        ([False] * 20 + [True] * 20, 0.1, "worse"),
        ([None] * 5 + [True] * 35, 0, "passed"),
        ([None, False] * 3 + [True] * 34, 0, "undecided"),
        ([None] * 9 + [False] * 6 + [True] * 25, 0, "worse"),
        ([True] * 3, 0, "undecided"),  # it stopped early
    ],
)
def test_the_gate_tests_over_questions_however_few_the_lives(gate, new, margin, outcome):
    result = gate([True] * 40, new, "--fail-if-worse", "--margin", margin, "--json")
    assert (result.json["gate"]["outcome"], result.code) == (outcome, int(outcome != "passed"))
    assert ("gate passed" if outcome == "passed" else "gate failed") in result.err


def test_an_undecided_base_can_fail_the_gate_and_a_rise_cannot(gate):
    assert gate([None] * 6 + [True] * 34, [False] * 6 + [True] * 34, "--fail-if-worse").code == 1
    assert gate([False] * 40, [True] * 40, "--fail-if-worse").code == 0
    assert gate([True] * 40, [False] * 40).code == 0


@pytest.mark.parametrize(
    "flags",
    [
        "--margin 0.1",
        "--fail-if-worse --margin 5",
        "--fail-if-worse --margin nan",
        "--metric f1",
        "--metric evidence_shown",
    ],
)
def test_a_gate_that_could_not_work_is_refused(gate, flags):
    assert gate([True] * 40, [False] * 40, *flags.split()).code == 2


@pytest.fixture
def recalled(run, dataset, tmp_path):
    def retrieve(name, system, *flags):
        run("retrieve", dataset, "--system", system, "--out", tmp_path / name, *flags)
        return tmp_path / name

    return retrieve


def test_runs_with_only_recall_are_scored_and_compared(run, recalled):
    good, bad = recalled("good", "bm25"), recalled("bad", "closed-book")
    result = run("compare", good, bad, "--fail-if-worse", "--json")
    assert (result.code, result.json["metric"], result.json["lost"]) == (1, "evidence_shown", IDS)
    assert result.json == longmemgen.compare_runs(good, bad)
    assert "ann3: Which word opens locker1?" in run("compare", bad, good).out
    score = longmemgen.score_run(good)
    assert score["retrieval"]["recall_all@5"] == score["recall_breakdown"]["accuracy"] == 1
    verdicts(good / "judged.jsonl", dict.fromkeys(IDS, False), setup=score["setup"])
    assert "Only one of the runs is judged" in run("compare", good, bad).err
    assert "is not a run" in run("compare", good / "mistyped", bad).err
    assert "judged.jsonl" in run("compare", good, bad, "--metric", "accuracy").err


def test_recall_is_compared_by_each_runs_own_session_ids(run, recalled, dataset):
    base = recalled("a", "bm25")
    dataset.write_text(re.sub(r'"s(\d+)"', r'"other\1"', dataset.read_text()))
    result = run("compare", base, recalled("b", "bm25"), "--fail-if-worse", "--json")
    assert (result.code, result.json["both"]) == (0, 40)


def test_memories_that_stop_naming_their_session_do_not_pass_on_rank(run, recalled):
    runs = recalled("a", "bm25"), recalled("b", f"{HERE}:Undated"), "--fail-if-worse"
    result = run("compare", *runs, "--metric", "recall_all@5")
    assert result.code == 1 and "undecided" in result.out


def test_a_system_whose_words_hide_the_evidence_is_gated_on_its_ranking(run, recalled, dataset):
    dataset.write_text(re.sub(r'"answer": "word', '"answer": "untold', dataset.read_text()))
    runs = [recalled(name, f"{HERE}:Paraphrases") for name in "ab"]
    result = run("compare", *runs, "--fail-if-worse", "--json")
    assert (result.code, result.json["metric"]) == (0, "recall_all@5")


def test_the_default_gate_notices_text_that_did_not_fit(run, recalled):
    runs = recalled("a", "bm25"), recalled("b", "bm25", "--budget", 12), "--fail-if-worse"
    assert [run("compare", *runs, *flags).code for flags in ((), ("--metric", "recall_all@5"))] == [1, 0]


def test_a_floor_holds_for_recall_and_for_the_low_end_of_a_range(run, recalled, dataset, tmp_path):
    def code(source, *floors):
        return run("score", *source, *(part for each in floors for part in ("--min", each))).code

    good, bad = [recalled("good", "bm25")], [recalled("bad", "closed-book")]
    assert code(good, "recall_all@5=1", "NDCG@5=0.5", "evidence_shown=1") == 0
    assert code(bad, "recall_all@5=0", "evidence_shown=0.1") == 1
    assert [code(good, each) for each in ("accuracy=0.1", "recall_all@5=20", "recall_all@5", "x=nan")] == [
        2
    ] * 4
    judged = (
        verdicts(tmp_path / "j.jsonl", dict(zip(IDS, [True, None] * 20, strict=True))),
        "--dataset",
        dataset,
    )
    floors = "accuracy=0.5", "accuracy=0.6", "by_type.single-session-user=0.6"
    assert [code(judged, each) for each in floors] == [0, 1, 1]
    made = good[0] / "run.json"
    made.write_text(made.read_text().replace('"finished":true', '"finished":false'))
    assert code(good, "recall_all@5=0.1") == 1


def test_the_summary_is_written_on_failure_and_keeps_a_question_as_text(gate, dataset, tmp_path):
    (ann, bob), text = lines(dataset), "Is `it` ![x](y) <b>@all</b>\n# | so?"
    ann["questions"][0]["question"] = text
    write_lines(dataset, [ann, bob])
    flags = "--fail-if-worse", "--markdown", tmp_path / "s.md"
    assert gate([True] * 39 + [False], [False] * 39 + [True], *flags).code == 1
    page = MarkdownIt("commonmark").enable("table").render((tmp_path / "s.md").read_text())
    assert all(part in page for part in ("gate failed", "<table>", "Lost (39)", "Gained (1)", "@all"))
    assert not re.search("<img|<b>|<h1", page)


def test_the_documented_ci_job_passes_a_harmless_change_and_fails_a_regression(tmp_path):
    workflow = yaml.safe_load(re.search(r"```yaml\n(.*?)```", DOCS.read_text(), re.S)[1])
    (script,) = (step["run"] for step in workflow["jobs"]["memory"]["steps"] if step.get("name") == "Gate")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    source = Path(example.__file__).read_text().replace("KeywordMemory", "MyMemory")

    def shell(commands):
        env = os.environ | {"PATH": path}
        return subprocess.run(
            ["bash", "-ec", commands], cwd=tmp_path, env=env, capture_output=True, text=True
        )

    def commit(text):
        (tmp_path / "memory.py").write_text(text)
        git = "git -c user.name=test -c user.email=test@example.org -c commit.gpgsign=false"
        assert shell(f"git init -q; git add memory.py; {git} commit -qm change").returncode == 0

    commit(source)
    for change, code in ((f"{source}# a comment\n", 0), (source.replace("reverse=True", "reverse=False"), 1)):
        commit(change)
        done = shell(f"rm -rf gate; git worktree prune\n{script}")
        assert done.returncode == code, done.stderr
        assert ("gate passed", "gate failed")[code] in (tmp_path / "gate" / "summary.md").read_text()


if __name__ == "__main__":
    print(error_table())
