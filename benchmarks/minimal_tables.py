"""The tables on which small sets of columns are compared, and the model that judges a set."""

from functools import cache
from itertools import combinations
from typing import NamedTuple

import lightgbm
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import metrics
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import train_test_split
from tables import load

TUNED = ["ames", "madelon", "credit-engineered", "soybean", "alzheimer", "reviews"]
UNSEEN = ["cells", "grants", "credit", "leaves", "prostate", "births"]
_REGRESSIONS = {"ames", "births"}


class Split(NamedTuple):
    """A selector sees `X` and `y`. The test rows are a quarter, and of a series the latest."""

    X: pd.DataFrame | sparse.csr_array
    y: np.ndarray
    X_test: pd.DataFrame | sparse.csr_array
    y_test: np.ndarray
    n_classes: int
    is_series: bool

    def model(self):
        kind = lightgbm.LGBMClassifier if self.n_classes else lightgbm.LGBMRegressor
        # With the usual least weight in a leaf, its fits of many classes diverge.
        options = {"min_child_weight": 0.1} if self.n_classes > 2 else {}
        return kind(n_jobs=1, verbose=-1, random_state=0, **options)

    @property
    def task(self):
        return "classification" if self.n_classes else "regression"

    @property
    def scoring(self):
        return {0: "r2", 2: "roc_auc"}.get(self.n_classes, "accuracy")

    @property
    def chance(self):
        if not self.n_classes:
            return metrics.r2_score(self.y_test, np.full(len(self.y_test), self.y.mean()))
        return 0.5 if self.n_classes == 2 else np.mean(self.y_test == np.bincount(self.y).argmax())

    def judge(self, columns):
        """The score of LightGBM on the test rows."""
        if not len(columns):
            return self.chance
        fitted = self.model().fit(take(self.X, np.sort(columns)), self.y)
        X_test = take(self.X_test, np.sort(columns))
        return metrics.get_scorer(self.scoring)(fitted, X_test, self.y_test)


def take(X, columns):
    return sparse.csr_matrix(X[:, columns]) if sparse.issparse(X) else X.iloc[:, columns]


def split(name, seed):
    X, y, n_classes = _table(name)
    if name == "births":
        end = len(y) - 365 * (seed % 10)
        train, test = np.split(np.arange(end), [3 * end // 4])
    else:
        strata = y if n_classes else None
        parts = train_test_split(np.arange(len(y)), stratify=strata, random_state=seed)
        train, test = map(np.sort, parts)
    rows = X if sparse.issparse(X) else X.iloc
    return Split(rows[train], y[train], rows[test], y[test], n_classes, name == "births")


@cache
def _table(name):
    X, y = load(name.removesuffix("-engineered"))
    if name == "credit-engineered":
        X, y = _with_ratios(X[:10_000]), y[:10_000]
    elif name == "births":
        lags = {f"lag_{n}": pd.Series(y).shift(n) for n in [*range(1, 36), *range(358, 372)]}
        X, y = X.assign(**lags)[371:], y[371:]
    if name == "reviews":
        X = sparse.csr_array(CountVectorizer(min_df=10, dtype=float).fit_transform(X["review"]))
    else:
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    if name in _REGRESSIONS:
        return X, y.astype(float), 0
    classes, y = np.unique(y, return_inverse=True)
    return X, y, len(classes)


def _with_ratios(X):
    """Differences, ratios and window statistics of the monthly columns."""
    months = {
        "delay": X.filter(regex=r"PAY_\d").to_numpy(),
        "bill": X.filter(like="BILL_AMT").to_numpy(),
        "paid": X.filter(like="PAY_AMT").to_numpy(),
    }
    months["used"] = months["bill"] / X[["LIMIT_BAL"]].to_numpy()
    months["repaid"] = months["paid"] / (np.abs(months["bill"]) + 1)
    made = {}
    for name, values in months.items():
        if name in ("used", "repaid"):
            made |= {f"{name}_{month}": values[:, month] for month in range(6)}
        for a, b in combinations(range(6), 2):
            made[f"{name}_{a}_less_{b}"] = values[:, a] - values[:, b]
            made[f"{name}_{a}_over_{b}"] = values[:, a] / (np.abs(values[:, b]) + 1)
            if b - a != 2 and (a == 0 or b - a < 4):
                for statistic in (np.mean, np.max, np.std):
                    window = statistic(values[:, a : b + 1], axis=1)
                    made[f"{name}_{statistic.__name__}_{a}_to_{b}"] = window
    return pd.concat([X, pd.DataFrame(made, X.index)], axis=1)
