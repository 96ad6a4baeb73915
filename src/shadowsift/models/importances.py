"""One importance for each column of a table, from any model."""

import inspect
from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from shadowsift.estimator.parameters import ImportanceGetter
from shadowsift.models import families
from shadowsift.models.adapter import Adapter
from shadowsift.models.contributions import mean_contributions
from shadowsift.models.linear import centred_gram
from shadowsift.models.permutation import score_drops
from shadowsift.models.scoring import Scorer
from shadowsift.models.shadows import ForEachCopy
from shadowsift.runtime.threads import at_most_threads
from shadowsift.stats.folds import Split, holdout_split
from shadowsift.stats.shuffles import Shuffler
from shadowsift.table import Matrix
from shadowsift.table.cells import as_dense
from shadowsift.table.convert import numbered

_N_SHUFFLES = 3  # few, since the rounds or steps repeat the measure
_WITHOUT_IMPORTANCES = (
    "sklearn.neighbors",
    "sklearn.neural_network",
    "sksurv.ensemble.forest",
    "sksurv.tree",
)


class ImportanceReader:
    """Gives one importance for each column, from one fit of a model after another.

    The `getter` "auto" takes `feature_importances_`; or `coef_` on standardised columns, where a
    column with several coefficients gets the standard deviation of its term in the prediction; or
    else the permutation importance on held-out rows. "shap" is the mean absolute contribution.

    It can also be an attribute path, or a function of `(model)`, `(model, X)` or `(model, X, y)`
    that returns an array with one axis for the model's columns. Any other axes (classes, rows) are
    reduced to the mean absolute value. An attribute named `coef_` counts by its absolute value;
    any other one-dimensional importance keeps its sign.
    """

    def __init__(self, model: BaseEstimator, getter: ImportanceGetter, n_threads: int = 1) -> None:
        self.getter, self.n_threads = getter, n_threads
        self.held_out = getter == "auto" and not _may_have_importances(model)
        if getter == "shap" and not families.library_of(last := families.final_step(model)):
            raise ValueError(
                "importance_getter='shap' needs a model of XGBoost, LightGBM or CatBoost, not "
                f"{type(last).__name__}. For others, give a function such as "
                "lambda model, X: shap.Explainer(model, X)(X)."
            )

    def measure(self, adapter: Adapter) -> np.ndarray:
        """Fit the adapter's model, and give an importance for each column."""
        with at_most_threads(self.n_threads):
            return self.read(None if self.held_out else adapter.fit(self.n_threads), adapter)

    def read(self, fitted: BaseEstimator, adapter: Adapter) -> np.ndarray:
        """The same of a model that is fitted already. If `held_out`, that may be None."""
        found = None if self.held_out else self._of_fitted(fitted, adapter)
        if found is None:
            self.held_out = True
            found = self._permutation(adapter)
        if np.isinf(found).any():
            raise ValueError(f"The importances of {type(adapter.model).__name__} contain infinity.")
        return np.nan_to_num(found)  # an ensemble without a single split reports 0 / 0

    def _of_fitted(self, fitted: BaseEstimator, adapter: Adapter) -> np.ndarray | None:
        if self.getter == "auto":
            return _own_importances(fitted, adapter)
        found: Any
        if self.getter == "shap":
            found = _contributions(fitted, adapter)
        elif isinstance(self.getter, str):
            try:
                found = attrgetter(self.getter)(fitted)
            except AttributeError as error:
                raise ValueError(
                    f"importance_getter={self.getter!r} is not in the fitted estimator: {error}."
                ) from None
            if self.getter.endswith("coef_"):
                found = abs(found)
        else:
            found = self.getter(*(fitted, adapter.X, adapter.y)[: _count_arguments(self.getter)])
        return adapter.by_column(_one_per_input(found, len(adapter.owners), len(adapter.y)))

    def _permutation(self, adapter: Adapter) -> np.ndarray:
        return held_out_drops(adapter, holdout_split(adapter.target, adapter.seed), self.n_threads)


def held_out_drops(adapter: Adapter, split: Split, n_threads: int = 1) -> np.ndarray:
    """From one fit: by how much the score on the test rows falls as each column is shuffled."""
    train, test = map(adapter.rows, split)
    fitted = train.fit(n_threads)
    columns, blocks = column_blocks(adapter.owners)
    shuffles = Shuffler.for_fold(test.target, _N_SHUFFLES, [adapter.seed, 1])
    scorer = Scorer.smooth(fitted, adapter.target)
    drops = score_drops(fitted, *test.sample, scorer, blocks, shuffles)
    return np.bincount(columns, drops.mean(axis=1), adapter.n_columns)


def column_blocks(owners: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The table's columns among `owners`, and for each the positions of its inputs."""
    columns, starts = np.unique(owners, return_index=True)
    return columns, np.split(np.arange(len(owners)), starts[1:])


class TermSizes:
    """The standard deviation of each column's term, as a root mean square over classes.

    A column's only input in `X` has variance 1.
    """

    def __init__(
        self, X: Matrix, owners: np.ndarray, n_columns: int, rows: np.ndarray | None = None
    ) -> None:
        self._X, self._owners = X, owners
        counts = np.ones(X.shape[0]) if rows is None else np.bincount(rows, minlength=X.shape[0])
        self._shares = counts / counts.sum()
        self._widths = np.bincount(owners, minlength=n_columns)
        self._ends = self._widths.cumsum()
        self._covariances: dict[int, np.ndarray] = {}

    def __call__(self, coef: np.ndarray) -> np.ndarray:
        """`coef` is (classes, inputs)."""
        squares = np.bincount(self._owners, (coef**2).mean(axis=0), len(self._widths))
        for column in np.flatnonzero((self._widths > 1) & (squares > 0)).tolist():
            block = slice(self._ends[column] - self._widths[column], self._ends[column])
            if column not in self._covariances:
                self._covariances[column] = centred_gram(self._X[:, block], self._shares)[0]
            own = coef[:, block]
            squares[column] = max(np.vdot(own @ self._covariances[column], own), 0) / len(coef)
        return np.sqrt(squares)


def _may_have_importances(model: BaseEstimator) -> bool:
    """False where a fit on all rows is known beforehand to give none."""
    last = families.final_step(model)
    return not (
        isinstance(last, families.HISTOGRAM_BOOSTING)
        or type(last).__module__.startswith(_WITHOUT_IMPORTANCES)
        or getattr(last, "kernel", "linear") != "linear"
    )


def _opened(fitted: BaseEstimator) -> tuple[list[BaseEstimator], BaseEstimator]:
    """The fitted transformers and the model after them, out of any searches and pipelines."""
    inner = getattr(fitted, "best_estimator_", getattr(fitted, "regressor_", fitted))
    if inner is not fitted:
        return _opened(inner)
    if not isinstance(fitted, Pipeline):
        return [], fitted
    *steps, last = families.steps_of(fitted)
    later, last = _opened(last)
    return [step for step in steps if not families.is_sampler(step)] + later, last


def _own_importances(fitted: BaseEstimator, adapter: Adapter) -> np.ndarray | None:
    steps, last = _opened(fitted)
    owners = adapter.owners
    if not all(map(_keeps_columns, steps)):
        return None
    found = getattr(last, "feature_importances_", None)
    # One of scikit-survival's models counts its intercept among them.
    if found is not None and np.shape(found) != (len(owners) + 1,):
        return adapter.by_column(_one_per_input(found, len(owners), 0))
    if (found := getattr(last, "coef_", None)) is None:
        return None
    coef = np.atleast_2d(as_dense(found))
    if coef.shape[1] != len(owners):
        return None
    if adapter.standardised and not steps:
        return TermSizes(adapter.X, owners, adapter.n_columns)(coef)
    squares = (coef**2).mean(axis=0) * _variances(families.transformed(steps, adapter.X))
    return np.sqrt(adapter.by_column(squares))


def _contributions(fitted: BaseEstimator, adapter: Adapter) -> np.ndarray:
    steps, last = _opened(fitted)
    obstacles = [step for step in steps if not _keeps_columns(step)]
    if obstacles or not families.library_of(last):
        culprit = getattr(obstacles[0], "step", obstacles[0]) if obstacles else last
        raise ValueError(
            "importance_getter='shap' cannot trace contributions back to the columns through "
            f"{type(culprit).__name__}. Give the boosting model alone, which takes text and gaps "
            "as they are, or use importance_getter='auto'."
        )
    X, target = families.transformed(steps, adapter.X), adapter.target
    return mean_contributions(last, X, target.weights, target.n_strata)


def _variances(X: Any) -> np.ndarray:
    if not sparse.issparse(X):
        return np.asarray(X, dtype=np.float64).var(axis=0)
    return np.maximum(np.ravel(X.power(2).mean(axis=0)) - np.ravel(X.mean(axis=0)) ** 2, 0)


def _keeps_columns(step: BaseEstimator) -> bool:
    if isinstance(step, ForEachCopy):
        return all(map(_keeps_columns, step.steps_))
    try:
        names = getattr(step, "feature_names_in_", None)
        names = numbered(step.n_features_in_) if names is None else list(names)
        return list(step.get_feature_names_out()) == names
    except AttributeError, ValueError:
        return False


def _count_arguments(getter: Callable[..., object]) -> int:
    try:
        parameters = inspect.signature(getter).parameters.values()
    except TypeError, ValueError:
        return 1
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return max(1, sum(p.default is p.empty or p.name in ("X", "y") for p in positional))


def _one_per_input(found: Any, n_inputs: int, n_rows: int) -> np.ndarray:
    found = getattr(found, "importances_mean", found)  # the result of `permutation_importance`
    if hasattr(found, "base_values"):  # a SHAP explanation
        found = found.values
    values = np.asarray(as_dense(found), dtype=np.float64)
    axes = [axis for axis, size in enumerate(values.shape) if size == n_inputs]
    if not axes:
        raise ValueError(
            f"The importances have the shape {values.shape}, but the model was given {n_inputs} "
            "columns. Use an importance_getter that returns a value for each of them."
        )
    if values.ndim == 1:
        return values
    # Where sizes coincide: (rows, columns, classes) as in SHAP, else (classes, columns).
    axis = 1 if 1 in axes and (values.ndim == 2 or values.shape[0] == n_rows) else axes[-1]
    return np.abs(np.moveaxis(values, axis, 0)).reshape(n_inputs, -1).mean(axis=1)
