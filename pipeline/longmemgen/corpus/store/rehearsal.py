"""Trying changes without keeping them."""

from collections.abc import Iterator
from contextlib import contextmanager

from longmemgen.corpus.store.items import Store


@contextmanager
def rehearsal(store: Store) -> Iterator[None]:
    store.db.execute("BEGIN IMMEDIATE")
    try:
        yield
    finally:
        store.db.rollback()
