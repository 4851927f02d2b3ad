"""Make fresh, checkable long-term-memory benchmarks for chat assistants."""

__version__ = "0.1.0"
