import pytest
from hypothesis import given
from hypothesis import strategies as st

from longmemgen.corpus import ids
from longmemgen.corpus.errors import BadInput


@pytest.mark.parametrize(
    ("session_id", "source", "family"),
    [
        ("answer_85a1be56_abs_2", "simulated", "85a1be56"),
        ("85a1be56_1", "simulated", "85a1be56"),
        ("answer_ShareGPT_QZMeA7V_17", "sharegpt", "ShareGPT_QZMeA7V"),
        ("ultrachat_231069", "ultrachat", "ultrachat_231069"),
        ("wildchat_12", "wildchat", "wildchat_12"),
        ("sharegpt_v2_12", "sharegpt_v2", "sharegpt_v2_12"),
    ],
)
def test_an_id_tells_its_source_and_family(session_id, source, family):
    named = ["wildchat", "sharegpt_v2"]
    assert (ids.source_of(session_id, named), ids.family(session_id, None, named)) == (source, family)


@given(st.lists(st.sampled_from(["answer", "ans", "wer", "_", "abs", "x", "1"])).map("".join))
def test_an_unmarked_id_tells_nothing(name):
    assert not ids.marks_evidence(ids.unmarked(name)) and not ids.is_abstention(ids.unmarked(name))


@pytest.mark.parametrize("name", ["", "9lives", "my chats", "a=b", "answers", "x_abs", "x" * 41, "../x"])
def test_a_source_cannot_have_a_name_that_would_spoil_its_ids(name):
    with pytest.raises(BadInput, match="cannot name a source"):
        ids.source_name(name)
