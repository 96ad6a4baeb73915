"""SHAP values, as XGBoost, LightGBM and CatBoost work them out themselves."""

from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from shadowsift.models.families import library_of
from shadowsift.models.fitting import catboost_pool
from shadowsift.runtime.threads import spans
from shadowsift.table import ModelData, take_rows

_BATCH_CELLS = 2**23  # of contributions, which are dense even where the table is not


def mean_contributions(
    model: BaseEstimator, X: Any, weights: np.ndarray | None, n_outputs: int
) -> np.ndarray:
    """For each column of `X`, the size of its contribution as a mean over rows and classes."""
    n_rows, n_columns = X.shape
    X = X.tocsr() if sparse.issparse(X) else X
    weights = np.ones(n_rows) if weights is None else weights
    sums = np.zeros(n_columns + 1)  # the last is the base value
    for span in spans(n_rows, _BATCH_CELLS // (len(sums) * n_outputs)):
        found = _contributions(model, take_rows(X, np.arange(n_rows)[span]))
        sums += (weights[span] @ abs(found)).reshape(-1, len(sums)).mean(axis=0)
    return sums[:-1] / weights.sum()


def _contributions(model: BaseEstimator, X: ModelData) -> Any:
    """(rows, outputs · (columns + 1)), output by output."""
    library = library_of(model)
    if library == "lightgbm":
        found = model.predict(X, pred_contrib=True)
        return sparse.hstack(found) if isinstance(found, list) else found
    if library == "catboost":
        found = model.get_feature_importance(catboost_pool(model, X), type="ShapValues")
    else:
        rows = import_module("xgboost").DMatrix(
            X,
            missing=model.missing,
            nthread=model.n_jobs,
            feature_types=model.feature_types,
            enable_categorical=True,
        )
        # After an early stop, the trees past the best are still there. 0 stands for all.
        rounds = 0, getattr(model, "best_iteration", -1) + 1
        found = model.get_booster().predict(rows, pred_contribs=True, iteration_range=rounds)
    return found.reshape(len(found), -1)
