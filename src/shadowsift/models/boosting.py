"""The default model of permutation importance, and the weights that default models take."""

from dataclasses import replace

import numpy as np
from sklearn import ensemble
from sklearn.base import BaseEstimator

from shadowsift.models.encoding import pool_levels
from shadowsift.runtime.executor import Executor
from shadowsift.table import Table, Target, bin_table
from shadowsift.table.binned import GAP

# Histogram boosting ignores a level with under 10 training rows.
_LEAST_ROWS_OF_LEVEL = 15


def _boosting(task: str, sparse: bool) -> BaseEstimator:
    """Histogram boosting; for a sparse table, which that cannot read, classic boosting."""
    kind = "Classifier" if task == "classification" else "Regressor"
    name = f"GradientBoosting{kind}" if sparse else f"HistGradientBoosting{kind}"
    return getattr(ensemble, name)()


def with_unit_weights(target: Target) -> Target:
    """Weights of mean 1, so that the penalty of a default model does not depend on their unit."""
    if target.weights is None:
        return target
    return replace(target, weights=target.weights / target.weights[target.weights > 0].mean())


def sized_boosting(table: Table, target: Target) -> tuple[BaseEstimator, Table]:
    """A model that suits the table's size, and the table as it should see it."""
    # A round grows a tree for each class, so many classes, like few rows, get fewer, longer rounds.
    n_rounds = int(np.clip(min(300, table.n_rows) // max(target.n_strata, 3), 12, 100))
    # With its usual 20 rows in a leaf, it could not split a small table at all.
    leaf_size = int(np.clip(table.n_rows // 15, 1, 20))
    model = _boosting(target.task, table.is_sparse)
    model.set_params(learning_rate=min(10 / n_rounds, 0.3), min_samples_leaf=leaf_size)
    if table.is_sparse:
        return model.set_params(n_estimators=n_rounds), table

    # Its own binning takes a tenth of a second for each column once the rows have weights.
    n_bins = int(np.clip(table.n_rows // 4, 16, 64))
    codes = bin_table(table, Executor(), n_bins).codes.T
    values, n_levels = np.where(codes == GAP, np.float32("nan"), codes), table.n_levels.copy()
    for position in np.flatnonzero(table.is_category).tolist():
        levels = values[:, position] = pool_levels(table.column(position), 255)
        counts = np.bincount(levels[~np.isnan(levels)].astype(np.intp))
        n_bins = max(n_bins, len(counts))
        if counts[counts < _LEAST_ROWS_OF_LEVEL].sum() > counts.sum() / 3:
            n_levels[position] = 0  # as numbers, small leaves can still single the levels out
            model.set_params(min_samples_leaf=min(leaf_size, 3))
    # Less overfitting makes held-out scores steadier, so that weaker columns stand out.
    model.set_params(max_features=0.3, l2_regularization=10.0, max_iter=n_rounds, max_bins=n_bins)
    return model, replace(table, values=values, n_levels=n_levels, frame=None, levels={})
