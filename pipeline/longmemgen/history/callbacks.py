"""What a build's caller may hand in."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from longmemgen.llm.model import Model

OnProgress = Callable[[str, int, int], None]
OpenModel = Callable[[], AbstractAsyncContextManager["Model"]]
