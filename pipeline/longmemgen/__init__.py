"""Make fresh, checkable long-term-memory benchmarks for chat assistants."""

from importlib import import_module

__version__ = "0.3.0"
__all__ = ["BadInput", "LongmemgenError", "Workspace", "audit_dataset", "evaluate_system"]
__all__ += ["compare_runs", "iter_histories", "open_workspace", "score_run"]


def __getattr__(name: str) -> object:
    """Every command imports this package, so the API loads on first use. `__init__.pyi` gives its types."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("longmemgen.api"), name)
