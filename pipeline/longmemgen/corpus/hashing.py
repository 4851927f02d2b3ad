"""Hashes that are the same on every machine."""

import hashlib

import orjson


def digest(*parts: object, length: int = 16) -> str:
    """Hash JSON-compatible values to `length` hex digits."""
    return hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:length]


def seed_from(*parts: object) -> int:
    """Derive a 31-bit seed, which every model server accepts."""
    return int(digest(*parts, length=8), 16) >> 1
