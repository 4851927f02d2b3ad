"""The workspace's SQLite file. All SQL is in this package."""

from longmemgen.corpus.store.items import CLASSES, Conflict, Content, Item, Store

__all__ = ["CLASSES", "Conflict", "Content", "Item", "Store"]
