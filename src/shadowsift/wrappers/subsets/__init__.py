"""Fit one model on many subsets of columns: by refitting, or by a shortcut with the same result."""

from shadowsift.runtime.executor import QUICK_CELLS
from shadowsift.wrappers.subsets.least_squares import LeastSquares
from shadowsift.wrappers.subsets.logistic import Logistic
from shadowsift.wrappers.subsets.refit import Refit, Search


def open_fold(search: Search, fold: int | None) -> Refit:
    """The quickest way to fit the search's model on a fold, or on all rows."""
    kind = next((kind for kind in (LeastSquares, Logistic) if kind.suits(search)), Refit)
    return kind(search, fold)


def has_shortcut(search: Search) -> bool:
    return LeastSquares.suits(search) or Logistic.suits(search)


def is_quick(search: Search) -> bool:
    """Whether a fit takes so little that threads would spend their time waiting for each other."""
    return has_shortcut(search) and bool(search.X.shape[0] * search.X.shape[1] < QUICK_CELLS)
