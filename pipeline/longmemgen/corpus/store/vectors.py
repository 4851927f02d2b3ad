"""Embeddings by the hash of their text, in a file for each model."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path


class VectorCache:
    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path, timeout=60)
        self._db.execute("PRAGMA synchronous = NORMAL")
        self._db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")

    def get(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        with self._db:
            self._db.execute("BEGIN")  # one lock for all the look-ups
            query = "SELECT key, vector FROM vectors WHERE key = ?"
            return dict(row for key in keys for row in self._db.execute(query, (key,)))

    def put(self, rows: Iterable[tuple[bytes, bytes]]) -> None:
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    def close(self) -> None:
        self._db.close()
