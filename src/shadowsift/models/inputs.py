"""Give each kind of model the form of a table that suits it."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from shadowsift.estimator import TableEstimator
from shadowsift.estimator.cloning import settings_of
from shadowsift.models import families
from shadowsift.models.encoding import ranks, standardised, tree_values, with_short_indices
from shadowsift.models.references import CATEGORIES, MONOTONE, References
from shadowsift.table import ModelData, Table, take_columns
from shadowsift.table.cells import stored_cells
from shadowsift.table.convert import numbered, with_categories

# Characters that XGBoost or LightGBM refuse or rewrite in a column's name.
_AWKWARD_IN_NAME = re.compile(r'[\[\]<{}":,\s]|^$')
# The setting that lists the categories, where their types in a frame do not tell.
_LIST_OF_CATEGORIES = {
    "catboost": "cat_features",
    "lightgbm": "categorical_column",
    "xgboost": "feature_types",
}


class ModelInput(NamedTuple):
    X: ModelData
    owners: np.ndarray  # per column of X, the table's column; each of those has one at least
    standardised: bool
    references: References


def model_input(table: Table, model: BaseEstimator) -> ModelInput:
    """The table as `model` should see it. A boosting model is told how to read that.

    - Histogram boosting, XGBoost, LightGBM and CatBoost get a frame with real categories.
    - A pipeline, or a model whose tags say that it reads text, gets the caller's own frame.
    - Other trees get level numbers for categories.
    - Any other model gets standardised columns, with indicators for levels and gaps.
    """
    same = np.arange(table.n_columns)
    if isinstance(model, TableEstimator):
        return ModelInput(table, same, False, References())
    first, references = families.recipient(model), References.of(model, table.names)
    is_pipeline, tags = isinstance(first, Pipeline), families.input_tags(first)
    if table.is_sparse and not tags.sparse and not is_pipeline:
        raise TypeError(
            f"X is sparse, but {type(first).__name__} takes dense data only. Use an estimator "
            "that takes sparse data, or pass X.toarray() if that fits in memory."
        )
    imputes = is_pipeline and any(map(families.is_imputer, families.steps_of(first)))
    if families.is_booster(first):
        X, references = _for_booster(table, model, references)
    elif families.takes_any_type(first):
        X = _as_given(table)
    elif is_pipeline and not table.is_category.any() and (imputes or not table.has_gaps.any()):
        X = _as_numbers(table)
    elif families.is_tree(families.final_step(model)):
        # scikit-learn's trees take gaps in dense data only, and not beside a constraint.
        is_constrained = len(references.columns(MONOTONE)) > 0
        takes_gaps = tags.allow_nan and not table.is_sparse and not is_constrained
        X = tree_values(table, keep_gaps=imputes or takes_gaps)
    elif not is_pipeline and references != References():  # it was written for the caller's columns
        X = _as_given(table)
    else:
        return ModelInput(*standardised(table, centre=not tags.positive_only), True, references)
    return ModelInput(X, same, False, references)


def _as_numbers(table: Table) -> ModelData:
    if table.is_sparse:  # a matrix, since not every library takes SciPy's arrays
        return with_short_indices(sparse.csc_matrix(table.values, copy=True))
    return table.values if table.frame is None else _frame(table.values, table.names)


def _as_given(table: Table) -> ModelData:
    if table.frame is not None:
        return table.frame
    if table.is_sparse or not table.is_category.any():
        return _as_numbers(table)
    frame = _frame(table.values, table.names)
    for position in np.flatnonzero(table.is_category).tolist():
        frame.isetitem(position, _categorical(table.column(position)))
    return frame


def _for_booster(
    table: Table, model: BaseEstimator, references: References
) -> tuple[Any, References]:
    """The categories are those of the table, and those that the model declares."""
    booster = families.recipient(model)
    library, declared = families.library_of(booster), references.columns(CATEGORIES)
    table = _without_missing_code(table, booster)
    table = with_categories(table, declared[~table.is_category[declared]])
    is_text = np.isin(np.arange(table.n_columns), references.columns(["text_features"]))
    is_category = table.is_category & ~is_text
    if table.is_sparse:
        X = sparse.csc_matrix(tree_values(table, keep_gaps=True))
        if library == "catboost" and is_category.any():
            X = _as_whole_numbers(X)
    else:
        X = _booster_frame(table, booster, is_text)

    _read_categories_by_type(booster, is_category.any())
    is_listed = is_category.any() and (library == "catboost" or (library and table.is_sparse))
    name = _LIST_OF_CATEGORIES.get(library, "")
    return X, references.with_categories(model, booster, name, is_category if is_listed else None)


def _without_missing_code(table: Table, booster: BaseEstimator) -> Table:
    """XGBoost's `missing` becomes a gap here, since the numbers that it sees may be ranks."""
    code = settings_of(booster).get("missing")
    if code is None or np.isnan(code):
        return table
    booster.set_params(missing=np.nan)
    values = table.values.copy()
    if table.is_sparse:
        is_number = np.repeat(~table.is_category, np.diff(values.indptr))
        values.data[(values.data == code) & is_number] = np.nan
    else:
        values[(values == code) & ~table.is_category] = np.nan
    return replace(table, values=values)


def _booster_frame(table: Table, booster: BaseEstimator, is_text: np.ndarray) -> ModelData:
    is_sklearn = families.splits_categories(booster)
    max_levels = settings_of(booster).get("max_bins", 255) if is_sklearn else None
    values = tree_values(table, keep_gaps=True, max_levels=max_levels)
    if table.frame is None and not table.is_category.any():
        return values
    is_awkward = not is_sklearn and any(map(_AWKWARD_IN_NAME.search, table.names))
    frame = _frame(values, () if is_awkward else table.names)
    for position in np.flatnonzero(table.is_category | is_text).tolist():
        levels = values[:, position]
        if families.library_of(booster) == "catboost":
            levels = np.fmax(levels + 1, 0)  # it refuses a gap in a category
        frame.isetitem(
            position, _text(table, position) if is_text[position] else _categorical(levels)
        )
    return frame


def _read_categories_by_type(booster: BaseEstimator, has_categories: bool) -> None:
    """Take from a model its own list of categories, which holds for the whole table only."""
    settings, library = settings_of(booster), families.library_of(booster)
    if library == "xgboost":
        booster.set_params(feature_types=None)
        if has_categories:
            booster.set_params(enable_categorical=True)
    elif not library:
        booster.set_params(categorical_features="from_dtype")
    elif settings.keys() & set(CATEGORIES):  # these libraries cannot unset a parameter
        vars(booster).clear()
        booster.__init__(**{k: v for k, v in settings.items() if k not in CATEGORIES})


def _as_whole_numbers(X: sparse.csc_array) -> sparse.csc_array:
    """CatBoost takes categories in a sparse matrix only if all of it is integers."""
    X = X.copy()
    for position in range(X.shape[1]):
        cells = stored_cells(X, position)
        cells[:] = ranks(cells)
    X.data[np.isnan(X.data)] = np.nanmin(X.data, initial=0) - 1
    return X.astype(np.int64)


def _text(table: Table, position: int) -> np.ndarray:
    if table.frame is None:
        raise TypeError("The estimator has text_features, so pass X as a data frame.")
    cells = np.asarray(take_columns(table.frame, np.array([position])), object)[:, 0]
    return np.where(np.isnan(table.column(position)), "", np.frompyfunc(str, 1, 1)(cells))


def _frame(values: np.ndarray, names: Any) -> pd.DataFrame:
    if len(set(names)) != values.shape[1]:
        names = numbered(values.shape[1])
    return pd.DataFrame(values, columns=list(names), copy=False)


def _categorical(levels: np.ndarray) -> pd.Categorical:
    codes = np.fmax(levels, -1).astype(np.int64)
    return pd.Categorical.from_codes(codes, np.arange(max(codes.max() + 1, 1)))
