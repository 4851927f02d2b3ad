import pytest

from longmemgen.audit.run import audit_file
from tests.support.instances import chat, record, write

SOUND = record()
CAT = SOUND["haystack_sessions"][3][0]["content"]


def changed(field, at, value):
    return {field: [value if n == at else each for n, each in enumerate(SOUND[field])]}


@pytest.mark.parametrize(
    ("code", "changes"),
    [
        ("question-not-after-history", {"question_date": SOUND["haystack_dates"][-1]}),
        ("sessions-out-of-order", changed("haystack_dates", 2, "2023/05/02 (Tue) 09:29")),
        ("repeated-session", changed("haystack_session_ids", 1, "q1filler0")),
        ("answer-not-text", {"answer": 0}),
        ("answer-not-text", {"answer": None}),
        ("unequal-lists", {"haystack_dates": SOUND["haystack_dates"][1:]}),
        ("unequal-lists", {"haystack_sessions": SOUND["haystack_sessions"][:2]}),
        ("unreadable-date", changed("haystack_dates", 0, "2023/02/30 (Thu) 09:30")),
        ("wrong-weekday", changed("haystack_dates", 0, "2023/05/01 (Tue) 09:30")),
        ("wrong-weekday", {"question_date": "Friday, 1 June 2023 10:00"}),
        ("evidence-missing", {"answer_session_ids": ["answer_q1_3", "answer_lost"]}),
        ("evidence-missing", changed("haystack_sessions", 3, [])),
        ("evidence-as-filler", changed("haystack_sessions", 0, chat(CAT))),
        ("evidence-as-filler", changed("haystack_sessions", 6, chat(f" {CAT.upper()}\r\n"))),
        ("evidence-unlabelled", changed("haystack_sessions", 3, chat(CAT, False))),
        ("answer-in-question", {"question": "What is my cat, biscuit, called?"}),
        ("evidence-turn-in-filler", changed("haystack_sessions", 0, chat("Hello") + chat(CAT))),
        ("repeated-text", changed("haystack_sessions", 0, SOUND["haystack_sessions"][1])),
        ("label-outside-evidence", changed("haystack_sessions", 0, chat("Hello", True))),
        ("unknown-role", changed("haystack_sessions", 0, [{"role": "customer", "content": "Hello"}])),
        ("id-misleads", changed("haystack_session_ids", 0, "answer_other_1")),
    ],
)
def test_each_fault_is_found_under_its_own_code_alone(tmp_path, code, changes):
    path = write(tmp_path / "a.json", record("sound"), record(**changes))
    assert audit_file(path).findings == {code: ["q1"]}


@pytest.mark.parametrize(
    "changes",
    [
        changed("haystack_dates", 1, SOUND["haystack_dates"][0]),
        changed("haystack_dates", 0, "2023-05-01T09:30:00"),
        changed("haystack_dates", 0, "2023/05/01 (MONDAY) 09:30"),
        {"question_id": "q1_abs", **changed("haystack_sessions", 3, chat(CAT))},
        {"question": "Is my cat called Biscuit or Toast?"},
        {"question": "How many fish did I catch on 7/22?", "answer": "7"},
        {"question": "Which biscuits do I like?"},
        {"haystack_sessions": [[], [], *SOUND["haystack_sessions"][2:]]},
    ],
)
def test_what_only_resembles_a_fault_passes(tmp_path, changes):
    assert audit_file(write(tmp_path / "a.json", record(**changes))).findings == {}


def test_evidence_may_be_filler_for_another_question(tmp_path):
    other = record("q2")
    other["haystack_sessions"][0] = chat(CAT)
    assert audit_file(write(tmp_path / "a.json", SOUND, other)).findings == {}


def test_a_repeated_question_id_is_reported_with_both_places(tmp_path):
    audit = audit_file(write(tmp_path / "a.json", SOUND, record("q2"), SOUND))
    assert audit.details == {"duplicate-question-id": {"q1": "record 1 and record 3"}}
    assert audit.instances == 3


def test_naming_no_evidence_is_an_error_only_where_labels_show_that_there_is_some(tmp_path):
    records = record("a", evidence=()), record("b_abs", evidence=()), record("c", answer_session_ids=[])
    audit = audit_file(write(tmp_path / "a.json", *records))
    assert audit.errors == ["evidence-missing"]
    assert (audit.findings["no-evidence"], audit.findings["evidence-missing"]) == (["a"], ["c"])
