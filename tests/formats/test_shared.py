import json

import pytest

from longmemgen.corpus.errors import BadInput
from longmemgen.formats.shared import is_shared, read_any_instances, read_shared


def question(name, day):
    return {
        "question_id": name,
        "question_type": "multi-session",
        "question": "How many?",
        "answer": "1",
        "question_date": f"2023/05/0{day} 22:40",
        "answer_session_ids": ["b"],
        "labelled_turns": {"b": [0]},
    }


LIFE = {
    "format_version": 1,
    "life_id": "ana",
    "questions": [question("late", 4), question("early", 2)],
    "haystack_session_ids": ["a", "b", "c"],
    "haystack_dates": ["2023/05/01 09:00", "2023/05/02 09:00", "2023/05/03 09:00"],
    "haystack_sessions": [[{"role": "user", "content": name}] for name in "abc"],
}


def saved(tmp_path, **changes):
    (path := tmp_path / "shared.jsonl").write_text(json.dumps(LIFE | changes) + "\n")
    return path


def test_a_question_sees_only_earlier_sessions_and_its_own_labels(tmp_path):
    assert is_shared(saved(tmp_path))
    early, late = read_any_instances(saved(tmp_path))
    assert (early.session_ids, late.session_ids) == (["a", "b"], ["a", "b", "c"])
    assert [session[0].get("has_answer") for session in late.sessions] == [None, True, None]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 2}, "Upgrade"),
        ({"questions": ["what?"]}, "questions"),
        ({"questions": [question("q", 4)] * 2}, "'q' occurs twice"),
        ({"haystack_dates": LIFE["haystack_dates"][::-1]}, "out of order"),
        ({"haystack_session_ids": ["a"]}, "differ in length"),
    ],
)
def test_a_damaged_life_is_refused_with_the_cause(tmp_path, changes, message):
    with pytest.raises(BadInput, match=message):
        list(read_shared(saved(tmp_path, **changes)))
