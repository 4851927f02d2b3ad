"""Make fresh, checkable long-term-memory benchmarks for chat assistants."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = ["BadInput", "LongmemgenError", "Workspace", "audit_dataset", "evaluate_system"]
__all__ += ["iter_histories", "open_workspace", "score_run"]

if TYPE_CHECKING:
    from longmemgen.api import audit_dataset, evaluate_system, iter_histories, open_workspace, score_run
    from longmemgen.corpus.errors import BadInput, LongmemgenError
    from longmemgen.corpus.workspace import Workspace
else:

    def __getattr__(name):
        """Every command imports this package, so the API loads on first use."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("longmemgen.api"), name)
