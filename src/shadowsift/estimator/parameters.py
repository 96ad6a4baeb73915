"""The types and checks of parameters. No other file imports scikit-learn's private names."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import HasMethods, Interval, RealNotInt, StrOptions

from shadowsift.table.reading import TASKS


class Fittable(Protocol):
    """A model in scikit-learn's manner, from any library."""

    def fit(self, X: Any, y: Any, /) -> object: ...


type Randomness = int | np.random.RandomState | np.random.Generator | None
type Scoring = str | Callable[..., float] | None
type ImportanceGetter = str | Callable[..., ArrayLike]

# The constraints that recur.
COUNT = Interval(Integral, 1, None, closed="left")
SHARE = Interval(RealNotInt, 0, 1, closed="right")
RATE = Interval(Real, 0, 1, closed="right")
AUTO = StrOptions({"auto"})

# Parameters that mean the same wherever they appear. A class adds its own.
SHARED_CONSTRAINTS: dict[str, list[Any]] = {
    "alpha": [RATE],
    "categorical_features": [str, "array-like", None],
    "cv": ["cv_object"],
    "estimator": [HasMethods(["fit"]), None],
    "given": [str, Integral, "array-like", None],
    "importance_getter": [str, callable],
    "keep": [str, Integral, "array-like", None],
    "min_features": [Interval(Integral, 0, None, closed="left")],
    "n_bins": [Interval(Integral, 2, None, closed="left"), StrOptions({"auto", "sqrt", "sturges"})],
    "n_features_to_select": [COUNT, SHARE, AUTO],
    "n_jobs": [Integral, None],
    "perc": [Interval(Real, 0, 100, closed="right")],
    "random_state": ["random_state", np.random.Generator],
    "scoring": [str, callable, None],
    "task": [StrOptions({"auto", *TASKS})],
    "time_ordered": ["boolean", AUTO],
    "verbose": ["verbose"],
}


def draw_seed(random_state: Randomness) -> int:
    """One integer from which a whole fit draws its random numbers."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))
