"""Which columns of a table matter."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from shadowsift import methods
from shadowsift.version import __version__ as __version__

# Names load on first use, so that `shadowsift --help` imports neither scikit-learn nor Numba.
if TYPE_CHECKING:
    from shadowsift import datasets
    from shadowsift.boruta import Boruta, BorutaPy, CalibratedBoruta, GreedyBoruta, GreedyBorutaPy
    from shadowsift.embedded import L1Selection, StabilitySelection, TreeImportance
    from shadowsift.evaluation import compare, recommend
    from shadowsift.filters import (
        MRMR,
        ChiSquareFilter,
        CorrelationFilter,
        MutualInfoFilter,
        VarianceFilter,
    )
    from shadowsift.selection import Selection
    from shadowsift.selector import SelectionWarning
    from shadowsift.trees import Forest
    from shadowsift.wrappers import ForwardSelection, PermutationImportance, RecursiveElimination

__all__ = [
    "MRMR",
    "Boruta",
    "BorutaPy",
    "CalibratedBoruta",
    "ChiSquareFilter",
    "CorrelationFilter",
    "Forest",
    "ForwardSelection",
    "GreedyBoruta",
    "GreedyBorutaPy",
    "L1Selection",
    "MutualInfoFilter",
    "PermutationImportance",
    "RecursiveElimination",
    "Selection",
    "SelectionWarning",
    "StabilitySelection",
    "TreeImportance",
    "VarianceFilter",
    "compare",
    "datasets",
    "recommend",
]


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return import_module("shadowsift.datasets")
    if name in methods.PACKAGES:
        return methods.load(name)
    raise AttributeError(f"module 'shadowsift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
