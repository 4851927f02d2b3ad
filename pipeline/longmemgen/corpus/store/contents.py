"""The store as a whole, for snapshots and `status`."""

from collections.abc import Iterator
from typing import Any

from longmemgen.corpus.store.items import Store


def drafts(store: Store) -> Iterator[tuple[str, str, str, str, str]]:
    """Id, class, draft, flags and recipe, with the JSON unparsed. Questions come before their evidence."""
    query = "SELECT id, class, draft, flags, recipe FROM items ORDER BY parent IS NOT NULL, class, id"
    return store.db.execute(query)


def all_meta(store: Store) -> dict[str, Any]:
    return {key: store.meta(key) for (key,) in store.db.execute("SELECT key FROM meta ORDER BY key")}


def tallies(store: Store) -> list[tuple[str, str, int]]:
    """How many items there are of each class in each state."""
    return store.db.execute("SELECT class, state, count(*) FROM items GROUP BY class, state").fetchall()
