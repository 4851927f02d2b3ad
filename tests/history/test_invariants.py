"""The ten invariants of a built history."""

import hashlib
import json
from collections import Counter
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from longmemgen.audit.run import audit_file
from longmemgen.corpus.ontology import Ontology
from longmemgen.corpus.ready import cases
from longmemgen.history.build import build
from longmemgen.history.settings import BuildSettings
from longmemgen.llm.tokens import count_tokens
from longmemgen.text.dates import format_stamp
from tests.support.building import built, dated, filler_of, moments, text_of

quick = settings(max_examples=15)
seeds = st.integers(-(2**62), 2**62)
lengths = st.integers(3, 120)
FIELDS = ["question_id", "question_type", "question", "answer", "question_date"]
FIELDS += ["haystack_session_ids", "haystack_dates", "haystack_sessions", "answer_session_ids"]


@quick
@given(seed=seeds, length=lengths)
def test_a_history_has_its_length_and_no_repeats(corpus, out, seed, length):
    histories = built(corpus, out, sessions=length, seed=seed)
    assert len(histories) == 14
    for history in histories:
        _, ids, texts = zip(*dated(history), strict=True)
        assert len(ids) == len(set(ids)) == len(set(texts)) == length


@quick
@given(seed=seeds, budget=st.integers(600, 9000))
def test_a_token_budget_is_filled_and_never_passed(corpus, out, seed, budget):
    histories = built(corpus, out, tokens=budget, seed=seed)
    tokenizer = str(corpus.root / "tokenizer.json")
    counts = count_tokens((json.dumps(each["haystack_sessions"]) for each in histories), tokenizer)
    assert all(budget - 250 < count <= budget for count in counts)


@quick
@given(seed=seeds, length=st.integers(3, 40), first=st.integers(0, 50), second=st.integers(0, 50))
def test_each_source_is_within_one_session_of_its_share(corpus, out, seed, length, first, second):
    shares = {"tasks": first, "knowledge": second, "simulated": 100 - first - second}
    for history in built(corpus, out, sessions=length, seed=seed, mix=tuple(shares.values())):
        stems = [name.partition("_")[0] for name, _ in filler_of(history)]
        counts = Counter(stem if stem in shares else "simulated" for stem in stems)
        assert all(abs(counts[name] - len(stems) * share / 100) < 1 for name, share in shares.items())


@quick
@given(seed=seeds)
def test_no_filler_shares_an_attribute_or_conflict_group(corpus, out, seed):
    with corpus.store() as store:
        sessions = [item.record for item in (*store.filler(), *store.evidence())]
        asked = {item.record.public_id: item.record.attribute for item in store.questions()}
    about = {tuple(turn.content for turn in each.turns): each.attribute for each in sessions}
    ontology = Ontology.load()
    for history in built(corpus, out, sessions=140, seed=seed):
        barred = ontology.conflicts(asked[history["question_id"]])
        assert barred & set(about.values())
        assert not barred & {about[text] for _, text in filler_of(history)}


@quick
@given(seed=seeds, length=lengths)
def test_dates_rise_and_evidence_keeps_its_order_and_days(corpus, out, seed, length):
    with corpus.store() as store:
        known = {case.question.record.public_id: case for case in cases(store)}
    for history in built(corpus, out, sessions=length, seed=seed):
        case, times = known[history["question_id"]], moments(history)
        assert all(earlier < later for earlier, later in pairwise(times))
        assert list(map(format_stamp, times[:-1])) == history["haystack_dates"]
        places = [history["haystack_session_ids"].index(item.record.id) for item in case.evidence]
        assert places == sorted(places)
        if asked := case.question.record.asked:
            days = [times[at].date() for at in (*places, -1)]
            assert days == [*(case.anchor(item.record) for item in case.evidence), asked]
        else:
            assert {(each.year, each.month) for each in times} == {(2023, 5)}


@quick
@given(seed=seeds, length=lengths, pick=st.integers(0, 13))
def test_a_history_depends_on_the_seed_and_not_on_what_else_is_built(corpus, out, seed, length, pick):
    whole = built(corpus, out, sessions=length, seed=seed)
    assert built(corpus, out, sessions=length, seed=seed, limit=pick + 1) == whole[: pick + 1]
    alone = built(corpus, out, sessions=length, seed=seed, questions=[whole[pick]["question_id"]])
    assert alone == [whole[pick]]
    assert built(corpus, out, sessions=length, seed=seed + 1) != whole


def test_shards_change_no_byte(corpus, out):
    wanted = BuildSettings.of(corpus, sessions=50)
    sharded = build(corpus, out, wanted, map_shards=lambda work, shards: [work(each) for each in shards])
    assert sharded == build(corpus, out, wanted)


@quick
@given(seed=seeds, short=st.integers(3, 60), extra=st.integers(1, 60))
def test_a_longer_history_contains_a_shorter(corpus, out, seed, short, extra):
    sizes = ({"preset": "oracle"}, {"sessions": short}, {"sessions": short + extra}, {"tokens": 17000})
    for smaller, larger in pairwise(built(corpus, out, seed=seed, **size) for size in sizes):
        for one, other in zip(smaller, larger, strict=True):
            one, other = sorted((one, other), key=lambda each: len(each["haystack_dates"]))
            assert one["question_date"] == other["question_date"]
            assert set(dated(one)) <= set(dated(other))


@quick
@given(seed=seeds, length=st.integers(60, 120))
def test_the_output_suits_tools_written_for_longmemeval(corpus, out, seed, length):
    histories = built(corpus, out, sessions=length, seed=seed)
    evidence = set()
    for history in histories:
        assert list(history) == FIELDS and isinstance(history["answer"], str)
        for name, turns in zip(history["haystack_session_ids"], history["haystack_sessions"], strict=True):
            is_evidence = name in history["answer_session_ids"]
            assert ("answer" in name) == is_evidence
            assert all(("has_answer" in turn) == is_evidence for turn in turns)
            evidence |= {text_of(turns)} if is_evidence else set()
    assert evidence & {text for history in histories for _, text in filler_of(history)}
    audit = audit_file(out)
    assert (audit.errors, audit.derived) == ([], 14)


@quick
@given(seed=seeds, length=lengths)
def test_a_blind_file_tells_nothing_and_its_key_tells_all(corpus, out, seed, length):
    plain = {each["question_id"]: each for each in built(corpus, out, sessions=length, seed=seed)}
    blind = built(corpus, out, sessions=length, seed=seed, blind=True)
    key = json.loads(out.with_name("history.json.key.json").read_text())["questions"]
    assert not out.with_name("history.json.facts.json").exists()
    assert not any(word in out.read_text() for word in ("answer", "question_type", "tasks_", "_abs", *plain))
    ids = [name for history in blind for name in history["haystack_session_ids"]]
    assert len(ids) == len(set(ids))
    for history in blind:
        entry = key[history["question_id"]]
        real = plain[entry["question_id"]]
        assert entry["answer"] == real["answer"]
        assert [(day, text) for day, _, text in dated(history)] == [(d, t) for d, _, t in dated(real)]
        places = map(history["haystack_session_ids"].index, entry["answer_session_ids"])
        assert [real["haystack_session_ids"][at] for at in places] == real["answer_session_ids"]


@quick
@given(seed=seeds, length=lengths)
def test_the_manifest_describes_the_file(corpus, out, seed, length):
    histories = built(corpus, out, sessions=length, seed=seed)
    manifest = json.loads(out.with_name("history.json.manifest.json").read_text())
    assert manifest["sha256"] == hashlib.sha256(out.read_bytes()).hexdigest()
    assert (manifest["seed"], manifest["models"]["generation"]) == (seed, ["scripted"])
    assert sum(manifest["mix"].values()) == sum(len(filler_of(each)) for each in histories)
