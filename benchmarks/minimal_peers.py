"""Other ways to a small set of columns, each on one thread.

Each gives its CPU seconds, the columns that it chooses by itself (or None), and its best
columns for each of `COUNTS`.
"""

import numpy as np
import pandas as pd
from harness import cpu_timed
from minimal_tables import take
from scipy import sparse
from sklearn.feature_selection import RFE, RFECV
from sklearn.model_selection import KFold, StratifiedKFold, TimeSeriesSplit

from shadowsift import MRMR

COUNTS = (5, 10, 20)


def firsts(order):
    return {count: order[:count] for count in COUNTS}


def _folds(split):
    if split.is_series:
        return TimeSeriesSplit(5)
    return (StratifiedKFold if split.n_classes else KFold)(5, shuffle=True, random_state=0)


def _frame(X):
    X = pd.DataFrame(X.toarray()) if sparse.issparse(X) else X.reset_index(drop=True)
    return X.set_axis([f"x{at}" for at in range(X.shape[1])], axis=1)


def _by_gain(split, columns):
    fitted = split.model().fit(take(split.X, columns), split.y)
    return columns[np.argsort(-fitted.booster_.feature_importance("gain"), kind="stable")]


def gain(split):
    order, seconds = cpu_timed(lambda: _by_gain(split, np.arange(split.X.shape[1])))
    return seconds, None, firsts(order)


def gain_elimination(split):
    """A fifth of the columns at each step, and from 20 one at a time."""

    def eliminate():
        order = np.arange(split.X.shape[1])
        left = len(order)
        while left > min(COUNTS):
            order[:left] = _by_gain(split, np.sort(order[:left]))
            left = max(int(0.8 * left), 20) if left > 20 else left - 1
        return order

    order, seconds = cpu_timed(eliminate)
    return seconds, None, firsts(order)


def rfecv(split):
    """Its best few are those of `RFE` with the same step, which is not timed."""
    X = split.X
    if not sparse.issparse(X):
        codes = {name: X[name].cat.codes for name in X.select_dtypes("category")}
        X = X.assign(**codes)
    step = max(X.shape[1] // 20, 1)
    selector = RFECV(split.model(), step=step, cv=_folds(split), scoring=split.scoring)
    _, seconds = cpu_timed(lambda: selector.fit(X, split.y))
    chosen = selector.get_support(indices=True)
    left, best = np.argsort(selector.ranking_, kind="stable"), {}
    left = left[selector.ranking_[left] <= selector.ranking_[left[max(COUNTS) - 1]]]
    for count in reversed(COUNTS):
        further = RFE(split.model(), n_features_to_select=count, step=step)
        best[count] = left = left[further.fit(take(X, left), split.y).support_]
    return seconds, chosen, best


def probatus(split):
    from probatus.feature_elimination import ShapRFECV

    X, options = _frame(split.X), {"cv": _folds(split), "scoring": split.scoring}
    selector = ShapRFECV(split.model(), step=0.2, n_jobs=1, random_state=0, **options)
    y = pd.Series(split.y)
    report, seconds = cpu_timed(lambda: selector.fit_compute(X, y, check_additivity=False))
    chosen = selector.get_reduced_features_set("best_parsimonious")
    order = [*report["features_set"].iloc[-1]]
    order += [name for names in report["eliminated_features"][::-1] for name in names]
    return seconds, X.columns.get_indexer(chosen), firsts(X.columns.get_indexer(order))


def catboost(split):
    """In four steps, with 100 trees as LightGBM has. Its default takes too long on wide tables."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    X = _frame(split.X)
    text = list(X.select_dtypes("category"))
    X = X.assign(**{name: X[name].cat.codes for name in text})
    kind = CatBoostClassifier if split.n_classes else CatBoostRegressor
    model = kind(100, thread_count=1, cat_features=text, allow_writing_files=False)
    options = {
        "features_for_select": list(range(X.shape[1])),
        "num_features_to_select": min(COUNTS),
        "steps": 4,
        "algorithm": "RecursiveBy" + ("ShapValues" if X.shape[1] < 1000 else "LossFunctionChange"),
        "train_final_model": False,
        "logging_level": "Silent",
    }
    found, seconds = cpu_timed(lambda: model.select_features(X, split.y, **options))
    order = np.array(found["selected_features"] + found["eliminated_features"][::-1])
    return seconds, None, firsts(order)


def mrmr(split):
    selector = MRMR(n_features_to_select=max(COUNTS), task=split.task, n_jobs=1)
    _, seconds = cpu_timed(lambda: selector.fit(split.X, split.y))
    return seconds, None, firsts(np.argsort(selector.ranking_, kind="stable"))


PEERS = {
    "gain": gain,
    "gain elimination": gain_elimination,
    "RFECV": rfecv,
    "probatus": probatus,
    "CatBoost": catboost,
    "mRMR": mrmr,
}
