import json
from datetime import datetime
from importlib.metadata import EntryPoint, EntryPoints
from pathlib import Path

import orjson
import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st

from longmemgen.evaluate import Memory, example
from longmemgen.evaluate.budget import TokenBudget, deliver
from longmemgen.evaluate.systems import plugins
from longmemgen.llm.tokens import DEFAULT_TOKENIZER, count_tokens
from tests.support.evaluation import HERE, AfraidOfDogs, Spy, lines, pet, pets
from tests.support.instances import write, write_blind


@pytest.fixture
def dataset(tmp_path):
    return pets(tmp_path / "pets.json")


@pytest.fixture
def retrieve(run, dataset, tmp_path):
    return lambda *flags, of=dataset: run("retrieve", of, "--out", tmp_path / "run", "--json", *flags)


@pytest.fixture
def seen():
    Spy.seen.clear()
    return Spy.seen


def test_system_sees_sessions_in_time_order_and_nothing_of_the_gold(retrieve, seen, tmp_path):
    question = pet("cat", answer="GOLD", question_id="secret_abs")
    question["haystack_dates"].reverse()
    assert retrieve("--system", f"{HERE}:Spy", of=write(tmp_path / "d.json", question)).json["questions"] == 1
    assert [call for call, _ in seen] == ["reset", *["add"] * 8, "recall"]
    sessions = [session for call, session in seen if call == "add"]
    assert [each.date for each in sessions] == sorted(each.date for each in sessions)
    assert len({each.id for each in sessions}) == 8
    assert not [
        word for word in ("GOLD", "secret", "answer", "single-session", "filler") if word in repr(seen)
    ]


def test_identical_histories_share_one_ingestion_wherever_they_lie(retrieve, seen, tmp_path):
    twin = pet("cat", question_id="twin")  # other ids, the same text
    twin["haystack_sessions"] = pet("cat")["haystack_sessions"]
    dataset = write(tmp_path / "d.json", pet("cat"), pet("dog"), twin)
    result = retrieve("--system", f"{HERE}:Spy", of=dataset).json
    assert (result["ingestions"], result["scored"], result["recall_all@1"]) == (2, 3, 1)
    assert [call for call, _ in seen].count("add") == 16


def test_memory_from_another_history_fails_the_question(retrieve):
    result = retrieve("--system", f"{HERE}:NeverForgets")
    assert result.code == 1 and list(result.json["failed"]) == ["dog", "horse", "rabbit"]
    assert result.json["recall_all@5"] == 0.25


def test_failed_question_is_listed_and_alone_is_tried_again(retrieve, monkeypatch, tmp_path):
    first = retrieve("--system", f"{HERE}:AfraidOfDogs")
    assert first.code == 1 and "RuntimeError: a dog" in first.json["failed"]["dog"]
    monkeypatch.setattr(AfraidOfDogs, "afraid", False)
    second = retrieve("--system", f"{HERE}:AfraidOfDogs").json
    assert (second["resumed"], second["ingestions"], second["recall_all@5"]) == (3, 1, 1)
    assert len(lines(tmp_path / "run" / "recalled.jsonl")) == 4


def test_killed_run_resumes_from_its_last_whole_line(retrieve, tmp_path):
    retrieve("--limit", 3)
    recalled = tmp_path / "run" / "recalled.jsonl"
    recalled.write_bytes(recalled.read_bytes()[:-40])
    result = retrieve().json
    assert (result["resumed"], result["questions"], result["recall_all@1"]) == (2, 4, 1)
    assert retrieve("--limit", 1).json["questions"] == 4


def test_run_refuses_other_settings_another_dataset_and_a_second_writer(retrieve, tmp_path):
    retrieve()
    before = (tmp_path / "run" / "recalled.jsonl").read_bytes()
    assert "budget 8000" in retrieve("--budget", 9).err
    assert "dataset" in retrieve(of=write(tmp_path / "d.json", pet("cat"))).err
    with FileLock(tmp_path / "run" / ".recalled.jsonl.lock"):
        assert "Another command" in retrieve().err
    assert (tmp_path / "run" / "recalled.jsonl").read_bytes() == before


@given(st.lists(st.text(max_size=60), max_size=6), st.integers(1, 200))
def test_what_the_reader_gets_never_passes_the_budget(texts, tokens):
    memories = (Memory(text, date=datetime(2023, 5, 1)) for text in texts)
    given = deliver(memories, {}, TokenBudget(tokens, DEFAULT_TOKENIZER))
    read = [orjson.dumps(item.model_dump(include={"date", "text"})).decode() + ",\n" for item in given.items]
    assert count_tokens(["".join(read)]) == [given.trace.tokens] and given.trace.tokens <= tokens
    assert all(any(text.startswith(item.text) for text in texts) for item in given.items)
    assert given.trace.truncated == ([item.text for item in given.items] != [t for t in texts if t.strip()])


def test_system_that_names_no_sources_is_cut_but_not_scored(retrieve):
    result = retrieve("--system", f"{HERE}:Endless", "--budget", 500).json
    assert 490 <= result["tokens"]["recalled"]["max"] <= 500 and result["truncated"] == 4
    assert result["scored"] == 0 and result["recall_all@5"] is None


@pytest.mark.parametrize(("system", "sessions"), [("closed-book", 0), ("oracle", 1), ("full", 8)])
def test_plain_baselines_show_what_they_should(retrieve, tmp_path, system, sessions):
    result = retrieve("--system", system)
    assert result.json["evidence_shown"]["rate"] == bool(sessions) and "truncated" not in result.err
    dates = [item["date"] for item in lines(tmp_path / "run" / "recalled.jsonl")[0]["items"]]
    assert len(dates) == sessions and dates == sorted(dates)


def test_full_context_says_when_it_truncates_and_keeps_the_newest(retrieve, tmp_path):
    result = retrieve("--system", "full", "--budget", 100)
    assert "4 of 4 histories were truncated" in result.err and result.json["evidence_shown"]["count"] == 0
    assert lines(tmp_path / "run" / "recalled.jsonl")[0]["items"][-1]["session_id"] == "catfiller7"


def test_blind_dataset_runs_without_its_key_and_is_scored_with_it(retrieve, tmp_path):
    write_blind(blind := tmp_path / "blind.json", pet("cat"))
    key = (tmp_path / "blind.json.key.json").rename(tmp_path / "key.json")
    assert "--key" in retrieve("--system", "oracle", of=blind).err
    assert retrieve(of=blind).json["scored"] == 0
    result = retrieve("--key", key, of=blind).json
    assert (result["resumed"], result["recall_all@1"], result["turn"]["recall_all@1"]) == (1, 1, 1)


def test_system_loads_from_a_file_or_an_entry_point(run, monkeypatch):
    assert run("check-memory", f"{example.__file__}:KeywordMemory").code == 0
    point = EntryPoint("keywords", "longmemgen.evaluate.example:KeywordMemory", plugins.ENTRY_POINTS)
    monkeypatch.setattr(plugins, "entry_points", lambda group: EntryPoints([point]).select(group=group))
    assert run("check-memory", "keywords").code == 0
    assert "keywords" in run("check-memory", "typo").err


@pytest.mark.parametrize("name", ["no.such:Thing", "absent.py:Thing", "json:JSONDecoder", "json:loads"])
def test_what_is_no_memory_system_is_refused(retrieve, name):
    result = retrieve("--system", name)
    assert result.code == 2 and name in result.err


@pytest.mark.parametrize(
    ("system", "broken"),
    [
        ("index", None),
        ("full", None),
        (f"{HERE}:Async", None),
        ("closed-book", "remembers what was added"),
        (f"{HERE}:NeverForgets", "reset forgets everything"),
        (f"{HERE}:LearnsFromQuestions", "recall is read-only"),
        (f"{HERE}:Undated", "keeps a session's date"),
        (f"{HERE}:DatesByTheClock", "keeps a session's date"),
        (f"{HERE}:WrongType", "recalls from an empty history"),
    ],
)
def test_conformance_check_names_the_broken_rule(run, system, broken):
    result = run("check-memory", system, "--json")
    failed = [check["name"] for check in result.json["checks"] if check["problem"]]
    assert (result.code, broken in failed) == ((1, True) if broken else (0, False))


def test_the_documented_example_conforms(run, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "systems.md").read_text(encoding="utf-8")
    (tmp_path / "newest.py").write_text(page.split("```python")[1].split("```")[0])
    assert run("check-memory", f"{tmp_path / 'newest.py'}:Newest", "--json").json["conforms"]


def test_report_scores_shared_questions_and_notices_unnested_histories(run, tmp_path):
    sizes = {"short": [pet("cat", size=5), pet("dog", size=5)], "long": [pet("cat", size=9)]}
    for name, questions in sizes.items():
        run("retrieve", write(tmp_path / f"{name}.json", *questions), "--out", tmp_path / name)
    result = run(
        "report", tmp_path / "long", tmp_path / "short", "--html", tmp_path / "r.html", "--json"
    ).json
    assert [(each["sessions"], each["retrieval"]["scored"]) for each in result["runs"]] == [(5, 1), (9, 1)]
    assert "not nested" in json.dumps(result["warnings"])
    assert "recall_all@5 against length" in (tmp_path / "r.html").read_text()
