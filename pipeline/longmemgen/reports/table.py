"""A table, for a page or a terminal. It is apart from `page` so that printing loads no matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[list[object]]
    title: str = ""
    numeric: Sequence[int] = ()  # the columns that a page aligns on the right
