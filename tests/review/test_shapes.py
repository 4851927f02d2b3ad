"""Review knows a shape only from the registry."""

import json
from contextlib import closing

import pytest

from longmemgen.review.web.api import PageApi
from longmemgen.review.web.messages import OpenRequest
from longmemgen.shapes import SHAPES, Shape


@pytest.fixture
def trial_shape():
    class Earliest(Shape):
        """The first value, counted in {unit}."""

        name = "first_told"
        fields = ("unit",)

        def answer(self, facts, derivation, asked):
            return facts[0].value

    yield
    del SHAPES["first_told"]


@pytest.fixture
def edit(review, ids, tmp_path):
    def invoke(changes, code=0):
        (path := tmp_path / "changes.json").write_text(json.dumps(changes))
        return review("edit", ids["knowledge-update"], "--from", path, code=code)

    return invoke


def test_a_new_shape_can_be_chosen_on_the_page_and_the_command_line(trial_shape, edit, workspace, store, ids):
    question = store.get(ids["knowledge-update"]).record
    printed = edit({"derivation": {"operation": "first_told", "unit": "weeks", "premise": "unused"}}).out
    assert f"Answer: {question.facts[0].value}  (the first value, counted in weeks)" in printed
    assert store.get(question.id).record.derivation.premise is None
    with closing(PageApi(workspace)) as api:
        html = api.open(OpenRequest(reviewer="r1", id=question.id))["html"]
    assert '<option value="first_told" data-fields="unit" selected>first told</option>' in html


def test_an_unknown_shape_is_refused_even_with_a_free_answer(edit):
    assert "time_between" in edit({"derivation": {"operation": "guess"}, "free_answer": "3"}, code=2).err
