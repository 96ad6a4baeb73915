"""One importance for each column of a table, from any model."""

import inspect
from operator import attrgetter
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline

from shadowsift.models import families
from shadowsift.models.fitting import fit_model, model_labels, prepare_model
from shadowsift.models.inputs import ModelInput, model_input
from shadowsift.models.permutation import score_drops
from shadowsift.models.scoring import Scorer
from shadowsift.stats.folds import holdout_split
from shadowsift.stats.shuffles import Shuffler
from shadowsift.table import Table, Target

_N_SHUFFLES = 3


def column_importances(
    estimator: Any,
    table: Table,
    target: Target,
    seed: int,
    importance_getter: Any = "auto",
) -> np.ndarray:
    """Fit a clone of `estimator` and give one importance for each column of the table.

    "auto" takes `feature_importances_`; or `coef_` on standardised columns, where a column with
    several coefficients gets the standard deviation of its term in the prediction; or else the
    permutation importance on rows held out by `holdout_split(target, seed)`.

    `importance_getter` can also be an attribute path, or a function of `(model)`, `(model, X)` or
    `(model, X, y)` that returns an array with one axis for the model's columns. Any other axes
    (classes, rows) are reduced to the mean absolute value. An attribute named `coef_` counts by
    its absolute value; any other one-dimensional importance keeps its sign.
    """
    model = prepare_model(estimator, seed)
    reader = ImportanceReader(model, importance_getter, seed)
    return reader.measure(model_input(table, model), target, table.n_columns)


class ImportanceReader:
    """Fits a prepared model on one input after another, and learns where its importances are."""

    def __init__(self, model: Any, getter: Any, seed: int) -> None:
        self.model, self.getter, self.seed = model, getter, seed
        self.held_out = getter == "auto" and not _may_have_importances(model)

    def measure(self, data: ModelInput, target: Target, n_columns: int) -> np.ndarray:
        y = model_labels(self.model, target)
        fitted = None if self.held_out else fit_model(self.model, data.X, y, target.weights)
        return self.read(fitted, data, y, target, n_columns)

    def read(
        self, fitted: Any, data: ModelInput, y: np.ndarray, target: Target, n_columns: int
    ) -> np.ndarray:
        """The importances of a model fitted on all of `data`, which may be None if `held_out`."""
        found = None if self.held_out else self._of_fitted(fitted, data, y, n_columns)
        if found is None:
            self.held_out = True
            found = self._permutation(data, y, target, n_columns)
        if np.isinf(found).any():
            raise ValueError(f"The importances of {type(self.model).__name__} contain infinity.")
        return np.nan_to_num(found)  # an ensemble without a single split reports 0 / 0

    def _of_fitted(
        self, fitted: Any, data: ModelInput, y: np.ndarray, n_columns: int
    ) -> np.ndarray | None:
        if self.getter == "auto":
            return _own_importances(fitted, data, n_columns)
        if isinstance(self.getter, str):
            try:
                found = attrgetter(self.getter)(fitted)
            except AttributeError as error:
                raise ValueError(
                    f"importance_getter={self.getter!r} is not in the fitted estimator: {error}."
                ) from None
            if self.getter.endswith("coef_"):
                found = abs(found)
        else:
            found = self.getter(*(fitted, data.X, y)[: _count_arguments(self.getter)])
        per_input = _one_per_input(found, len(data.owners), len(y))
        return np.bincount(data.owners, per_input, n_columns)

    def _permutation(
        self, data: ModelInput, y: np.ndarray, target: Target, n_columns: int
    ) -> np.ndarray:
        train, test = holdout_split(target, self.seed)
        fitted = fit_model(self.model, data.rows(train), y[train], target.take(train).weights)
        columns, blocks = column_blocks(data.owners)
        drops = score_drops(
            fitted,
            data.rows(test),
            y[test],
            target.take(test).weights,
            Scorer.smooth(fitted, target),
            blocks,
            Shuffler.for_fold(target.take(test), _N_SHUFFLES, [self.seed, 1]),
        )
        return np.bincount(columns, drops.mean(axis=1), n_columns)


def column_blocks(owners: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The table's columns among `owners`, and for each the positions of its inputs."""
    columns, starts = np.unique(owners, return_index=True)
    return columns, np.split(np.arange(len(owners)), starts[1:])


def term_sizes(coef: np.ndarray, X: Any, owners: np.ndarray, n_columns: int) -> np.ndarray:
    """The standard deviation of each column's term, as a root mean square over classes.

    `coef` is (classes, inputs), and the inputs `X` have variance 1.
    """
    squares = np.bincount(owners, (coef**2).mean(axis=0), n_columns)
    for column in np.flatnonzero((np.bincount(owners, minlength=n_columns) > 1) & (squares > 0)):
        block = slice(*np.searchsorted(owners, [column, column + 1]))
        squares[column] = (X[:, block] @ coef[:, block].T).var(axis=0).mean()
    return np.sqrt(squares)


def _may_have_importances(model: Any) -> bool:
    """False where a fit on all rows is known beforehand to give none."""
    last = families.final_step(model)
    return not (
        isinstance(last, families.HISTOGRAM_BOOSTING)
        or type(last).__module__.startswith(("sklearn.neighbors", "sklearn.neural_network"))
        or getattr(last, "kernel", "linear") != "linear"
    )


def _own_importances(fitted: Any, data: ModelInput, n_columns: int) -> np.ndarray | None:
    fitted = getattr(fitted, "best_estimator_", getattr(fitted, "regressor_", fitted))
    X, is_standardised = data.X, data.standardised
    if isinstance(fitted, Pipeline):
        *transformers, fitted = families.steps_of(fitted)
        if not all(_keeps_columns(step, len(data.owners)) for step in transformers):
            return None
        for step in transformers if hasattr(fitted, "coef_") else ():
            X, is_standardised = step.transform(X), False
    if (found := getattr(fitted, "feature_importances_", None)) is not None:
        return np.bincount(data.owners, _one_per_input(found, len(data.owners), 0), n_columns)
    if (found := getattr(fitted, "coef_", None)) is None:
        return None
    coef = np.atleast_2d(found.toarray() if sparse.issparse(found) else found)
    if coef.shape[1] != len(data.owners):
        return None
    if is_standardised:
        return term_sizes(coef, X, data.owners, n_columns)
    squares = (coef**2).mean(axis=0) * _variances(X)
    return np.sqrt(np.bincount(data.owners, squares, n_columns))


def _variances(X: Any) -> np.ndarray:
    if not sparse.issparse(X):
        return np.asarray(X, dtype=np.float64).var(axis=0)
    return np.maximum(np.ravel(X.power(2).mean(axis=0)) - np.ravel(X.mean(axis=0)) ** 2, 0)


def _keeps_columns(step: Any, n_inputs: int) -> bool:
    names = getattr(step, "feature_names_in_", [f"x{position}" for position in range(n_inputs)])
    try:
        return list(step.get_feature_names_out()) == list(names)
    except (AttributeError, ValueError):
        return False


def _count_arguments(getter: Any) -> int:
    try:
        parameters = inspect.signature(getter).parameters.values()
    except (TypeError, ValueError):
        return 1
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return max(1, sum(p.default is p.empty or p.name in ("X", "y") for p in positional))


def _one_per_input(found: Any, n_inputs: int, n_rows: int) -> np.ndarray:
    found = getattr(found, "importances_mean", found)  # the result of `permutation_importance`
    if hasattr(found, "base_values"):  # a SHAP explanation
        found = found.values
    values = np.asarray(found.toarray() if sparse.issparse(found) else found, dtype=np.float64)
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
