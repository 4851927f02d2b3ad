"""The invariants of a life, and near misses, in every kind of file."""

import json
import re
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.ready import cases
from longmemgen.formats.shared import read_shared
from longmemgen.formats.sidecars import FactsFile, KeyFile, beside, read_sidecar
from longmemgen.generate.order import Order
from longmemgen.history.build import build
from longmemgen.history.settings import BuildSettings
from longmemgen.shapes.derive import derive
from longmemgen.text.dates import parse_stamp
from tests.support.building import built, dated, filler_of, moments, offline, text_of
from tests.support.lives import generate, make_life, make_shaped, new_workspace

quick = settings(max_examples=6)
seeds = st.integers(0, 2**32)


@pytest.fixture(scope="module")
def lives(tmp_path_factory):
    return offline(
        make_life(tmp_path_factory.mktemp("lives"), questions=90, fillers=40, stand_ins=100, lives=2)
    )


@pytest.fixture(scope="module")
def shaped(tmp_path_factory):
    return offline(make_shaped(tmp_path_factory.mktemp("shaped"), stand_ins=30))


@pytest.fixture(scope="module")
def known(lives):
    """The questions by id, and the sessions of lives by text."""
    with lives.store() as store:
        sessions = [item.record for item in (*store.evidence(), *store.filler()) if item.record.life]
        questions = {case.question.record.public_id: case.question.record for case in cases(store)}
    return questions, {tuple(turn.content for turn in each.turns): each for each in sessions}


def shared(workspace, out, **more):
    manifest = build(workspace, out, BuildSettings.of(workspace, shared=True, **more))
    return manifest, list(read_shared(out))


def assert_is_one_life(question, answer, dates, sessions, written):
    own = [
        (parse_stamp(day), written.get(text_of(turns))) for day, turns in zip(dates, sessions, strict=True)
    ]
    own = [(time, session) for time, session in own if session]
    assert all((session.life, session.day) == (question.life, time.date()) for time, session in own)
    told = [each.fact for _, session in own for each in session.tellings]
    assert answer == (question.free_answer or derive(question.derivation, told, question.asked))


@quick
@given(seed=seeds, length=st.integers(30, 90))
def test_a_question_gets_its_own_person_and_the_gold_of_all_that_they_said(lives, known, out, seed, length):
    for history in built(lives, out, sessions=length, seed=seed):
        question, dates = known[0][history["question_id"]], history["haystack_dates"]
        assert len(dates) == length and all(a < b for a, b in pairwise(moments(history)))
        assert all(text in known[1] or name.startswith(("tasks", "know")) for _, name, text in dated(history))
        assert_is_one_life(question, history["answer"], dates, history["haystack_sessions"], known[1])


@quick
@given(seed=seeds, short=st.integers(20, 70), extra=st.integers(1, 70))
def test_shared_histories_are_nested_mixed_and_right_at_any_length(lives, known, out, seed, short, extra):
    (_, smaller), (manifest, larger) = (
        shared(lives, out, sessions=length, seed=seed) for length in (short, short + extra)
    )
    assert manifest.questions + len(manifest.left_out) == 90
    for one, other in zip(
        *(sorted(each, key=lambda x: x.life_id) for each in (smaller, larger)), strict=True
    ):
        assert len(one.sessions) == len(set(map(text_of, one.sessions))) == short
        assert {*zip(one.session_ids, one.dates, strict=True)} < {
            *zip(other.session_ids, other.dates, strict=True)
        }
        asked = [
            {(each.question_id, each.question_date) for each in life.instances()} for life in (one, other)
        ]
        assert asked[0] <= asked[1]
        assert abs(sum(text_of(turns) in known[1] for turns in one.sessions) - short / 2) < 1
        for each in (*one.instances(), *other.instances()):
            assert_is_one_life(known[0][each.question_id], each.answer, each.dates, each.sessions, known[1])
            assert len(each.evidence_positions()) == len(each.answer_session_ids)


def test_only_a_shared_history_asks_on_the_way(lives, run, tmp_path):
    manifest, histories = shared(lives, tmp_path / "shared.jsonl", preset="oracle")
    early = sum(each.seen < len(life.sessions) for life in histories for each in life.questions)
    assert manifest.questions == 90 and early
    assert "answer_" not in json.dumps([(life.session_ids, life.sessions) for life in histories])
    done = run(
        "build", "--preset", "oracle", "--workspace", lives.root, "--out", tmp_path / "h.json", "--json"
    )
    assert (
        len(done.json["left_out"]) >= early
        and f"Left out {90 - done.json['questions']} questions" in done.err
    )


def test_a_blind_shared_file_is_the_open_one_with_its_key(lives, tmp_path):
    _, plain = shared(lives, tmp_path / "open.jsonl", seed=3)
    shared(lives, out := tmp_path / "blind.jsonl", seed=3, blind=True)
    assert not any(word in out.read_text() for word in ('"answer', "labelled", "tasks_", plain[0].life_id))
    blind = read_shared(out, key=read_sidecar(beside(out, "key"), KeyFile))
    opened, restored = (
        {
            e.real_id or e.question_id: (e.answer, e.dates, e.sessions)
            for life in each
            for e in life.instances()
        }
        for each in (plain, blind)
    )
    assert opened == restored


@pytest.mark.parametrize("more", [{}, {"blind": True, "sessions": 220}, {"blind": True, "preset": "oracle"}])
def test_without_a_length_or_blind_a_shared_history_is_the_whole_life(lives, known, out, more):
    manifest, histories = shared(lives, out, **more)
    assert (manifest.questions, manifest.left_out) == (90, {})
    assert {text_of(turns) for life in histories for turns in life.sessions} >= known[1].keys()
    assert {len(life.sessions) for life in histories} == {220} or "sessions" not in more
    if not more:
        assert manifest.mix["simulated"] == pytest.approx(sum(manifest.mix.values()) / 2, abs=2)


def test_a_whole_life_takes_what_filler_there_is_and_is_rebuilt_from_its_manifest(lives, run, tmp_path):
    where = ("--workspace", lives.root, "--out", out := tmp_path / "life.jsonl")
    done = run("build", "--shared", "--mix", "45/45/10", *where)
    assert done.code == 0 and "other filler ran out" in done.out and "90 questions" in done.out
    assert "the same bytes" in run("build", "--from-manifest", beside(out, "manifest"), *where).out
    refused = run("build", "--shared", "--blind", "--sessions", 40, *where)
    assert refused.code == 2 and "all of its person's sessions" in refused.err


def test_other_formats_hold_the_same_history_and_questions(lives, out):
    wanted = {"shared": True, "sessions": 80}
    instances = built(lives, out, **wanted, format="longmemeval")
    locomo, beam = built(lives, out, **wanted, format="locomo"), built(lives, out, **wanted, format="beam")
    assert len(instances) == sum(len(each["qa"]) for each in locomo)
    assert len(instances) == sum(len(q) for each in beam for q in each["probing_questions"].values())
    labelled = [
        t["content"] for i in instances for s in i["haystack_sessions"] for t in s if t.get("has_answer")
    ]
    cited = []
    for sample, chat in zip(locomo, beam, strict=True):
        sessions = [sample["conversation"][f"session_{n}"] for n in range(1, 81)]
        turns = {turn["dia_id"]: turn["text"] for session in sessions for turn in session}
        assert {tuple(turn) for session in sessions for turn in session} == {("speaker", "dia_id", "text")}
        assert list(turns.values()) == [turn["content"] for session in chat["chat"] for turn in session]
        assert all(each["question"].startswith("Today is ") for each in sample["qa"])
        cited += [turns[name] for each in sample["qa"] for name in each["evidence"]]
    assert Counter(cited) == Counter(labelled)


@pytest.mark.parametrize("form", ["locomo", "beam"])
def test_an_export_converts_back_to_its_questions(run, lives, out, form):
    def gist(record):
        turns = [
            turn for session in record["haystack_sessions"] for turn in session if turn.get("has_answer")
        ]
        return (
            record["question"],
            record["question_date"][:10],
            record["question_id"].endswith("_abs"),
            len(turns),
        )

    ours = built(lives, out, shared=True, sessions=80, format="longmemeval")
    built(lives, out, shared=True, sessions=80, format=form)
    assert run("convert", form, out, "--out", back := out.with_name("back.json")).code == 0
    assert any(each["question_id"].endswith("_abs") for each in ours)
    assert sorted(map(gist, json.loads(back.read_text()))) == sorted(map(gist, ours))


def test_beam_has_an_event_on_each_line_of_an_order(tmp_path, out):
    workspace = new_workspace(tmp_path / "w")
    (workspace.root / "scenario.yaml").write_text("questions: {shapes: {order: 500, before: 200}}")
    generate(workspace, Order(30, 5, 0, "auto", 0, 1, "assistant"))
    beam = built(offline(workspace), out, shared=True, format="beam")
    orders = [each for life in beam for each in life["probing_questions"].get("event_ordering", ())]
    assert orders
    for each in orders:
        assert (
            each["answer"].splitlines() == each["rubric"] == each["ordering_tested"]
            and len(each["rubric"]) > 2
        )


@pytest.mark.parametrize("length", [{"preset": "oracle"}, {"sessions": 100}])
def test_near_misses_are_in_every_length_unlabelled_and_count_as_simulated(shaped, out, length):
    histories, seen = built(shaped, out, **length), 0
    listed = read_sidecar(beside(out, "facts"), FactsFile).questions
    for history in histories:
        facts, evidence = listed[history["question_id"]], history["answer_session_ids"]
        sessions = dict(zip(history["haystack_session_ids"], history["haystack_sessions"], strict=True))
        assert facts.shape and facts.verification.passed
        assert {each.session_id for each in facts.evidence} == set(evidence)
        marked = {(name, n) for name in sessions for n, t in enumerate(sessions[name]) if t.get("has_answer")}
        assert marked == {(each.session_id, each.span.turn) for each in facts.evidence}
        for each in facts.near_misses:
            assert each.span.quote in sessions[each.session_id][each.span.turn]["content"]
            assert ("answer" in each.session_id) == (each.session_id in evidence)
            seen += 1
        if "sessions" in length:
            names = [name for name, _ in filler_of(history)]
            assert abs(sum(name.startswith(("tasks", "know")) for name in names) - len(names) / 2) < 1
    assert seen > 30


def test_no_filler_tells_of_a_later_day(shaped, out):
    with shaped.store() as store:
        sessions = [item.record for item in (*store.evidence(), *store.filler())]
    named = {tuple(turn.content for turn in each.turns): each.not_before for each in sessions}
    told = [(day, named[text]) for each in built(shaped, out, sessions=100) for day, _, text in dated(each)]
    assert any(last for _, last in told)
    assert all(parse_stamp(day).date() >= last for day, last in told if last)


@pytest.mark.parametrize("is_shared", [False, True])
def test_each_way_out_of_too_short_a_life_works(tmp_path, is_shared):
    workspace = offline(make_life(tmp_path / "w", questions=6, fillers=10, stand_ins=80))

    def length(**flags):
        settings = BuildSettings.of(workspace, **{"shared": is_shared, "sessions": 110} | flags)
        build(workspace, out := tmp_path / "h.jsonl", settings)
        return len(json.loads(out.read_text().splitlines()[0])["haystack_sessions"])

    with pytest.raises(BadInput) as refusal:
        length()
    mix, longest, fillers = re.search(
        r"`--mix (\S+)`.*`--sessions (\d+)`.*generate --lives 1 --fillers (\d+) ", str(refusal.value)
    ).groups()
    assert (length(mix=mix), length(sessions=int(longest))) == (110, int(longest))
    generate(workspace, Order(0, int(fillers), 0, "auto", 0, 1))
    assert length() == 110
