"""The workspace's SQLite file. All SQL is in this package."""

from longmemgen.corpus.store.items import Conflict, Item, Store

__all__ = ["Conflict", "Item", "Store"]
