"""The store as a whole, for snapshots and `status`."""

from collections.abc import Iterator
from typing import Any

from longmemgen.corpus.records import Question
from longmemgen.corpus.store.items import Store

SECRET_KEY = "secret"  # ids, numbers and days follow from it, so it never leaves the workspace
BLIND_SEED_KEY = "blind_seed"  # nor does this
ORDER_KEY = "order"  # nor this, which may hold a seed
DEAL_KEY = "deal"  # nor how the order is shared among lives


def drafts(store: Store) -> Iterator[tuple[str, str, str | None, str, str, str]]:
    """Id, class, parent, draft, flags and recipe, with the JSON unparsed. Parents come first."""
    query = "SELECT id, class, parent, draft, flags, recipe FROM items ORDER BY parent IS NOT NULL, class, id"
    return store.db.execute(query)


def question_drafts(store: Store) -> Iterator[Question]:
    """As they came in, before any reviewer's edit."""
    rows = store.db.execute("SELECT draft FROM items WHERE class = 'question'")
    return (Question.model_validate_json(draft) for (draft,) in rows)


def all_meta(store: Store) -> dict[str, Any]:
    return {key: store.meta(key) for (key,) in store.db.execute("SELECT key FROM meta ORDER BY key")}


def languages(store: Store) -> set[str]:
    """Those that facts were written in. A fact that names none is English, as is a question without any."""
    query = (
        "SELECT DISTINCT coalesce(json_extract(fact.value, '$.language'), 'en') "
        "FROM items LEFT JOIN json_each(draft, '$.facts') AS fact WHERE class = 'question'"
    )
    return {language for (language,) in store.db.execute(query)}


def count(store: Store, item_class: str = "", state: str = "") -> int:
    query = "SELECT count(*) FROM items WHERE ?1 IN ('', class) AND ?2 IN ('', state)"
    return int(store.db.execute(query, (item_class, state)).fetchone()[0])
