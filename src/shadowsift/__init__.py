"""Which columns of a table matter."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `shadowsift --help` imports neither scikit-learn nor Numba.
_HOMES = {
    "Boruta": "boruta",
    "BorutaPy": "boruta",
    "CalibratedBoruta": "boruta",
    "GreedyBoruta": "boruta",
    "GreedyBorutaPy": "boruta",
    "Forest": "forest",
    "ChiSquareFilter": "filters",
    "CorrelationFilter": "filters",
    "MRMR": "filters",
    "MutualInfoFilter": "filters",
    "VarianceFilter": "filters",
    "ForwardSelection": "wrappers",
    "PermutationImportance": "wrappers",
    "RecursiveElimination": "wrappers",
    "L1Selection": "embedded",
    "StabilitySelection": "embedded",
    "TreeImportance": "embedded",
    "compare": "evaluation",
    "recommend": "evaluation",
    "SelectionWarning": "selector",
}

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
    from shadowsift.forest import Forest
    from shadowsift.selector import SelectionWarning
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
    if name in _HOMES:
        return getattr(import_module(f"shadowsift.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'shadowsift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
