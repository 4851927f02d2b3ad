"""Question shapes, and the gold answers that they compute. Each file of `catalogue/` registers one."""

from importlib import import_module
from pkgutil import iter_modules

from longmemgen.shapes import catalogue
from longmemgen.shapes.answers import GoldAnswer
from longmemgen.shapes.shape import SHAPES, Shape
from longmemgen.shapes.table import FactTable, NotDerivable

for _module in iter_modules(catalogue.__path__):
    import_module(f"{catalogue.__name__}.{_module.name}")

__all__ = ["SHAPES", "FactTable", "GoldAnswer", "NotDerivable", "Shape"]
