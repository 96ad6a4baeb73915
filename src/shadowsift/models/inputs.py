"""Give each kind of model the form of a table that suits it."""

import re
from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.pipeline import Pipeline

from shadowsift.estimator import TableEstimator
from shadowsift.models import families
from shadowsift.models.encoding import pool_levels, standardised, tree_values, with_short_indices
from shadowsift.table import Table, take_columns, take_rows
from shadowsift.table.columns import as_category
from shadowsift.table.table import find_columns

# Characters that XGBoost or LightGBM refuse or rewrite in a column's name.
_AWKWARD_IN_NAME = re.compile(r'[\[\]<{}":,\s]|^$')


@dataclass(frozen=True)
class ModelInput:
    """What a model is fitted on, and which column of the table each of its columns came from."""

    X: Any  # an array, a CSC array, a data frame or, for our own estimators, a Table
    owners: np.ndarray  # per column of X; never falls, and every column of the table has one
    standardised: bool = False
    fixed_columns: bool = False  # the model refers to columns, so none can be taken out

    def rows(self, rows: np.ndarray) -> Any:
        """Some rows of `X`."""
        return subset_rows(self.X, rows)

    def select(self, columns: np.ndarray) -> "ModelInput":
        """The input with only these columns of the table; `owners` keeps the table's positions.

        Where the model refers to columns, the others stay in place as constants.
        """
        is_chosen = np.zeros(self.owners[-1] + 1, bool)
        is_chosen[columns] = True
        wanted = is_chosen[self.owners]
        if wanted.all():
            return self
        if self.fixed_columns:
            return replace(self, X=_with_constants(self.X, np.flatnonzero(~wanted)))
        positions = np.flatnonzero(wanted)
        return replace(self, X=_subset_columns(self.X, positions), owners=self.owners[positions])


def model_input(table: Table, model: Any) -> ModelInput:
    """The table as `model` should see it. Fit on it with `fit_model`.

    - Histogram boosting, XGBoost, LightGBM and CatBoost get a frame with real categories.
    - A pipeline, or a model whose tags say that it reads text, gets the caller's own frame.
    - Other trees get level numbers for categories.
    - Any other model gets standardised columns, with indicators for levels and gaps.
    """
    same = np.arange(table.n_columns)
    if isinstance(model, TableEstimator):
        return ModelInput(table, same)
    inner, last = families.unwrap(model), families.final_step(model)
    fixed = families.names_columns(model)
    is_pipeline = isinstance(inner, Pipeline)
    tags = families.input_tags(inner)
    if table.is_sparse and not tags.sparse and not is_pipeline:
        raise TypeError(
            f"X is sparse, but {type(inner).__name__} takes dense data only. Use an estimator "
            "that takes sparse data, or pass X.toarray() if that fits in memory."
        )
    if families.is_booster(inner):
        return ModelInput(_for_booster(table, inner), same, fixed_columns=fixed)
    if families.takes_any_type(inner):
        return ModelInput(_as_given(table), same, fixed_columns=fixed)
    imputes = is_pipeline and any(map(families.is_imputer, families.steps_of(inner)))
    if is_pipeline and not table.is_category.any() and (imputes or not table.has_gaps.any()):
        return ModelInput(_as_numbers(table), same, fixed_columns=fixed)
    if families.is_tree(last):
        keep_gaps = imputes or (tags.allow_nan and not (table.is_sparse or fixed))
        return ModelInput(tree_values(table, keep_gaps), same, fixed_columns=fixed)
    values, owners = standardised(table, centre=not tags.positive_only)
    return ModelInput(values, owners, standardised=True, fixed_columns=fixed)


def subset_rows(X: Any, rows: np.ndarray) -> Any:
    """Rows of anything that `ModelInput.X` can be, a `Table` included."""
    if not isinstance(X, Table):
        return take_rows(X, rows)
    frame = None if X.frame is None else take_rows(X.frame, rows)
    return replace(X, values=X.values[rows], frame=frame)


def _subset_columns(X: Any, positions: np.ndarray) -> Any:
    if isinstance(X, np.ndarray) and X.flags.c_contiguous:
        return X.take(positions, axis=1)  # quicker than indexing, and keeps the layout
    if not isinstance(X, Table):
        return take_columns(X, positions)
    names = [X.names[position] for position in positions]
    return Table(X.values[:, positions], names, X.n_levels[positions], X.has_gaps[positions])


def _with_constants(X: Any, positions: np.ndarray) -> Any:
    if sparse.issparse(X):
        factors = np.ones(X.shape[1])
        factors[positions] = 0
        return with_short_indices(X @ sparse.diags_array(factors, format="csc"))
    if isinstance(X, np.ndarray):
        X = X.copy()
        X[:, positions] = 0
        return X
    frame = nw.from_native(X, eager_only=True)
    for position in positions.tolist():
        present = (~frame[:, position].is_null()).to_numpy()
        X = with_rows_from(X, [position], np.full(len(frame), present.argmax()))
    return X


def with_rows_from(frame: Any, positions: Any, rows: np.ndarray) -> Any:
    """A copy of a data frame in which some columns take their values from other rows."""
    if isinstance(frame, pd.DataFrame):
        frame = frame.copy(deep=False)
        for position in positions:
            column = frame.iloc[:, position]
            frame.isetitem(position, column.take(rows).set_axis(column.index))
        return frame
    other = nw.from_native(frame, eager_only=True)
    return other.with_columns([other[:, int(at)][rows] for at in positions]).to_native()


def _as_numbers(table: Table) -> Any:
    if table.is_sparse:
        return with_short_indices(table.values.copy())
    return table.values if table.frame is None else _frame(table.values, table.names)


def _as_given(table: Table) -> Any:
    if table.frame is not None:
        return table.frame
    if table.is_sparse or not table.is_category.any():
        return _as_numbers(table)
    frame = _frame(table.values, table.names)
    for position in np.flatnonzero(table.is_category):
        frame.isetitem(position, _categorical(table.values[:, position]))
    return frame


def _for_booster(table: Table, model: Any) -> Any:
    if table.is_sparse:
        return tree_values(table, keep_gaps=True)
    settings = model.get_params()
    declared = settings.get("cat_features", settings.get("categorical_features"))
    is_category = table.is_category
    if not isinstance(declared, str):
        is_category[find_columns(declared, table.names, "The estimator's list of categories")] = 1
    max_levels = settings.get("max_bins", 255 if families.splits_categories(model) else None)
    values = tree_values(table, keep_gaps=True, max_levels=max_levels)
    if table.frame is None and not is_category.any():
        return values
    awkward = any(map(_AWKWARD_IN_NAME.search, table.names))
    plain = awkward and not families.splits_categories(model)
    frame = _frame(values, () if plain else table.names)
    for position in np.flatnonzero(is_category):
        levels = values[:, position]
        if not table.n_levels[position]:
            levels = pool_levels(as_category(levels).values, max_levels)
        if families.comes_from(model, "catboost"):
            levels = np.fmax(levels + 1, 0)  # it refuses a gap in a category
        frame.isetitem(position, _categorical(levels))
    return frame


def _frame(values: np.ndarray, names: Any) -> pd.DataFrame:
    if len(set(names)) != values.shape[1]:
        names = [f"x{position}" for position in range(values.shape[1])]
    return pd.DataFrame(values, columns=list(names), copy=False)


def _categorical(levels: np.ndarray) -> pd.Categorical:
    codes = np.fmax(levels, -1).astype(np.int64)
    return pd.Categorical.from_codes(codes, np.arange(max(codes.max() + 1, 1)))
