"""Items as they came in, before any reviewer's edit."""

from collections.abc import Iterator

from longmemgen.corpus.records import Question
from longmemgen.corpus.store.items import Store


def question_drafts(store: Store) -> Iterator[Question]:
    rows = store.db.execute("SELECT draft FROM items WHERE class = 'question'")
    return (Question.model_validate_json(draft) for (draft,) in rows)
