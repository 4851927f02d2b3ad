"""A reviewer can judge and correct details, joined questions, chains and documents."""

import pytest

from longmemgen.corpus.errors import BadInput
from longmemgen.generate.life_table import told_facts
from longmemgen.shapes.derive import family_of, gold_answer
from tests.support.review import of_shape, offered, on_families, save

pytestmark = on_families


@pytest.fixture
def detail(store):
    """One that quotes small talk."""
    details = (item.record for item in store.questions() if item.record.shape == "detail")
    return next(each for each in details if not store.get(each.session_id(each.facts[0])).record.fact)


def test_a_quote_is_marked_in_its_chat_from_the_question_and_from_the_chat(api, review, detail):
    [fact] = detail.facts
    for name in (detail.id, detail.session_id(fact)):
        assert f"<mark>{fact.statement}</mark>" in offered(api, "r1", item_id=name)["html"]
    assert f">>>{fact.statement}<<<" in review("show", detail.id).out


def test_a_quote_and_its_value_are_corrected_only_to_the_chats_words(api, review, store, detail):
    [fact], table = detail.facts, told_facts(store, detail.life)
    turn = store.get(detail.session_id(fact)).record.turns[fact.quoted.span.turn].content
    screen, word = offered(api, "r1", item_id=detail.id), turn.split()[-2]
    refused = {"statement": "does not say this", "value": "words of the quote", "owner": "only its statement"}
    for field, cause in refused.items():
        with pytest.raises(BadInput, match=cause):
            save(api, "r1", screen, {"facts": [{"key": fact.key, field: "something invented"}]})
    save(api, "r1", screen, {"facts": [{"key": fact.key, "statement": turn, "value": word}]})
    saved = store.get(detail.id)
    assert (saved.state, gold_answer(saved.record)) == ("accepted", word)
    assert saved.record.facts[0].quoted.span.quote == turn.strip()
    review("undo", detail.id)
    assert (store.get(detail.id).record, told_facts(store, detail.life)) == (detail, table)


def test_a_joined_question_shows_its_pointers_and_its_rival_chats(review, store):
    question = next(item.record for item in store.questions() if family_of(item.record) == "joined")
    shown = review("show", question.id, "--json").json
    *pointers, chat = shown["steps"]
    assert {each["role"] for each in pointers} == {"pointer"}
    quoted, *rivals = shown["chats"]
    assert quoted["id"] == question.session_id(next(f for f in question.facts if f.key == chat["key"]))
    assert rivals
    assert all(each["id"] != quoted["id"] and not each["span"] for each in rivals)


def test_a_chain_is_shown_as_steps_that_end_at_the_answer(review, store):
    question = of_shape(store, "hop")
    steps = review("show", question.id, "--json").json["steps"]
    assert [each["role"] for each in steps] == ["event", "fact", "link", "link"]
    assert steps[-1]["value"] == gold_answer(question)


def test_the_marked_rows_of_a_document_are_those_that_are_counted(api, store):
    questions = (item.record for item in store.questions() if item.record.shape == "documents")
    question = next(each for each in questions if not each.derivation.summed)
    html = offered(api, "r1", item_id=question.id)["html"]
    assert html.count('<tr class="counted">') == int(gold_answer(question))
    assert '<tr class="near">' in html


def test_every_question_opens_and_keeps_its_answer_through_an_edit(api, store):
    for question in {item.record.shape: item.record for item in store.questions()}.values():
        save(api, "r1", offered(api, "r1", item_id=question.id), {"text": f"So: {question.text}"}, agreed="")
        assert store.get(question.id).record.facts == question.facts
