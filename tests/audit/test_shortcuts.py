from datetime import timedelta
from itertools import accumulate
from random import Random

import pytest

from longmemgen.audit.run import audit_file
from longmemgen.text.dates import format_stamp
from tests.support.instances import START, babble, chat, record, write


def audit(tmp_path, records):
    return audit_file(write(tmp_path / "a.json", *records)).as_json()


def test_the_best_constant_guess_is_found_in_any_spelling(tmp_path):
    answers = ["3", "Three.", "3. 4 is also acceptable.", "7"]
    records = [record(f"q{n}", answer=answer) for n, answer in enumerate(answers)] + [
        record("q_abs", answer="3")
    ]
    assert audit(tmp_path, records)["guesses"] == {
        "single-session-user": {"answer": "3", "share": 0.75, "of": 4}
    }


def test_turns_are_counted_once_for_each_distinct_session(tmp_path):
    filler = chat("Name a river.")
    long = chat("My cat is called Biscuit.", True) + chat("I like it.") + chat("Can I go?")
    short = chat("Biscuit.", True) + chat("I have a lot more to say.")
    records = [
        record(f"q{n}", size=2, evidence=(1,), haystack_sessions=[filler, turns])
        for n, turns in enumerate([long, short])
    ]
    shares = audit(tmp_path, records)["shares"]
    assert shares["longest_turn"] == {"share": 0.5, "of": 2}
    assert shares["personal_in_evidence"] == {"share": pytest.approx(2 / 3), "of": 3}
    assert shares["personal_overall"] == {"share": 0.5, "of": 4}


def test_order_questions_are_traced_to_their_sessions(tmp_path):
    sessions = [chat(f"I bought a {thing}.", True) for thing in ("loom", "kiln", "lathe")]
    answers = ["loom, then kiln, then lathe", "The loom", "loom, lathe, kiln", "the kiln", "neither"]
    shape = {"size": 3, "evidence": (0, 1, 2), "haystack_sessions": sessions, "question": "Which came first?"}
    records = [record(f"q{n}", answer=answer, **shape) for n, answer in enumerate(answers)]
    assert audit(tmp_path, records)["shares"]["session_order"] == {"share": 0.5, "of": 4}


@pytest.mark.parametrize("telling", [False, True])
def test_the_classifier_and_the_pace_expose_only_what_is_there(tmp_path, telling):
    records = []
    for q in range(30):
        rng = Random(q)
        evidence = sorted(rng.sample(range(4, 56), 2))
        texts = [
            babble((q, n)) + (" yesterday" if telling and n in evidence else " gardening") for n in range(60)
        ]
        gaps = [rng.uniform(5, 15) * (30 if telling and n > evidence[0] else 1) for n in range(60)]
        dates = [format_stamp(START + timedelta(minutes=minutes)) for minutes in accumulate(gaps)]
        history = {"haystack_sessions": list(map(chat, texts)), "haystack_dates": dates}
        records.append(record(f"q{q}", size=60, evidence=evidence, **history))
    probes = audit(tmp_path, records)["probes"]
    for name in ("classifier", "pace"):
        assert (probes[name]["warning"], probes[name]["score"] > 0.9, probes[name]["questions"]) == (
            telling,
            telling,
            30,
        )
