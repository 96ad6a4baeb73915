"""The default model of permutation importance: our booster, or scikit-learn's on a sparse table."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

from shadowsift.estimator import Scoring
from shadowsift.models.adapter import Adapter
from shadowsift.models.labels import model_labels, predictor_labels
from shadowsift.models.predictors import CodeResponder, as_predictor
from shadowsift.models.references import References
from shadowsift.runtime.executor import Executor
from shadowsift.table import BinnedTable, Classes, Table, Target, bin_table
from shadowsift.table.binned import GAP
from shadowsift.trees.booster import Booster
from shadowsift.trees.kernels.boost_layout import LANES, Pace

# A fit that stopped early would never reach the weak columns, so the course is fixed.
_N_ROUNDS, _RATE, _N_LEAVES = 200, 0.07, 31
# Less overfitting makes held-out scores steadier, so that weaker columns stand out.
_PENALTY, _SHARE_TRIED = 1.5, 0.3  # the penalty is in leaves of the least size
_LEAST_OF_LEVEL = 4  # rows; fewer can hardly be both learnt from and held out
_MOST_DRAWN = 2**16  # rows that choose a tree's splits; all rows give its values


def default_boosting(table: Table, target: Target, scoring: Scoring, seed: int) -> Adapter:
    """The model, with the table as it should see it."""
    if table.is_sparse:
        return Adapter.of(_classic(table, target), table, target, seed, scoring=scoring)
    binned = _with_rare_levels_pooled(bin_table(table, Executor()))
    columns = np.arange(table.n_columns)
    model = as_predictor(predictor_labels(target, scoring))
    X, y, kinds = binned.codes.T, model_labels(model, target, scoring), replace(binned, codes=None)
    return _OnCodes(
        model, X, y, target, columns, columns, len(columns), False, References(), seed, kinds
    )


def _with_rare_levels_pooled(binned: BinnedTable) -> BinnedTable:
    if not binned.is_category.any():
        return binned
    codes = binned.codes.copy()  # those of a streamed table are its own
    for column in np.flatnonzero(binned.is_category).tolist():
        is_rare = np.bincount(own := codes[column]) < _LEAST_OF_LEVEL
        is_rare[GAP] = False
        own[is_rare[own]] = is_rare.argmax()
    return replace(binned, codes=codes)


def _classic(table: Table, target: Target) -> BaseEstimator:
    # A round grows a tree for each class, so many classes, like few rows, get fewer, longer rounds.
    n_rounds = int(np.clip(min(300, table.n_rows) // max(target.n_strata, 3), 12, 100))
    kind = GradientBoostingClassifier if isinstance(target, Classes) else GradientBoostingRegressor
    rate, leaf_size = min(10 / n_rounds, 0.3), _leaf_size(table.n_rows)
    return kind(n_estimators=n_rounds, learning_rate=rate, min_samples_leaf=leaf_size)


def _leaf_size(n_rows: int) -> int:
    """With the usual 20 rows in a leaf, a small table could not be split at all."""
    return int(np.clip(n_rows // 15, 1, 20))


@dataclass(frozen=True)
class _OnCodes(Adapter):
    """Its `X` holds the codes, and its `model` only predicts."""

    kinds: BinnedTable  # without codes

    def fit(self, n_threads: int = 1) -> BaseEstimator:
        codes = np.asarray(self.X).T
        n_columns, n_rows = codes.shape
        booster = Booster(replace(self.kinds, codes=codes), self.target, self.seed)
        pace = Pace(
            _RATE,
            n_rounds=_N_ROUNDS,
            patience=_N_ROUNDS,
            n_leaves=_N_LEAVES,
            n_drawn=float(min(n_rows, _MOST_DRAWN)),
            n_tried=max(int(_SHARE_TRIED * n_columns), LANES),
            penalty=_PENALTY * _leaf_size(n_rows),
            least_curvature=booster.row_curvature * _leaf_size(n_rows) / 2,
        )
        fitted = booster.fit_all_rows(np.arange(n_columns), pace)
        return as_predictor(self.model.classes_, CodeResponder(fitted))
