"""Other packages as their READMEs show them, and the plain test, on a case of scenarios.py.

No package takes text, gaps, groups or an order in time, so a table is first prepared as a user
would prepare it, and `groups` and `time_ordered` are left out.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from classical import ClassicalTest
from scipy import stats
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OrdinalEncoder


@dataclass(frozen=True)
class Peer:
    build: Callable  # (task, seed, n_jobs) -> an unfitted selector
    package: str
    tasks: tuple = ("classification", "regression")
    classic: bool = True

    def select(self, case, seed, n_jobs=-1):
        """The mask of confirmed columns."""
        matrix, sources = as_matrix(case.X)
        selector = self.build(case.task, seed, n_jobs).fit(matrix, case.y)
        return np.isin(np.arange(case.X.shape[1]), sources[selector.support_])


def as_matrix(X):
    """Numbers without gaps, and for each of their columns the column of `X` that it came from.

    Text is numbered. Gaps take the median and a flag column, which keeps any signal they carry.
    """
    if isinstance(X, pd.DataFrame):
        text = X.select_dtypes(exclude=["number", "bool"]).columns
        X = X.copy()
        if len(text):
            X[text] = OrdinalEncoder().fit_transform(X[text])
    matrix = np.asarray(X, dtype=np.float32)
    sources = np.arange(matrix.shape[1])
    if not np.isnan(matrix).any():
        return matrix, sources
    imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    matrix = imputer.fit_transform(matrix)
    return matrix, np.concatenate([sources, imputer.indicator_.features_])


def _bankai(task, seed, n_jobs):
    from bankai_boruta import BankaiBoruta
    from bankai_random_forest import BankaiRandomForestClassifier

    # Its default forest, spelt out because only the forest takes a number of threads.
    forest = BankaiRandomForestClassifier(
        extra_trees=True,
        extra_trees_backend="exact",
        importance_type="gain",
        max_depth=6,
        n_jobs=n_jobs,
    )
    return BankaiBoruta(forest, random_state=seed)


def _borutapy_extra(task, seed, n_jobs):
    from boruta import BorutaPy

    # bankai refuses a regression. This is its rule and its default forest, from other parts.
    forest = ExtraTreesRegressor(max_depth=6, max_features="sqrt", n_jobs=n_jobs)
    return BorutaPy(forest, n_estimators="auto", random_state=seed)


def _borutapy(task, seed, n_jobs):
    from boruta import BorutaPy

    return BorutaPy(_readme_forest(task, n_jobs), n_estimators="auto", random_state=seed)


def _greedyboruta(task, seed, n_jobs):
    from greedyboruta import GreedyBorutaPy

    forest = _readme_forest(task, n_jobs)
    return GreedyBorutaPy(forest, n_estimators="auto", n_jobs=n_jobs, random_state=seed)


class _Ipss:
    """Integrated path stability selection with boosting, at our rate."""

    def __init__(self, task, seed, n_jobs):
        self._seed, self._n_jobs = seed, n_jobs

    def fit(self, X, y):
        from ipss import ipss

        np.random.seed(self._seed)  # noqa: NPY002, as it draws from the global stream
        found = ipss(X, y, selector="gb", target_fdr=0.05, n_jobs=self._n_jobs)
        self.support_ = np.isin(np.arange(X.shape[1]), found["selected_features"])
        return self


class PlainTest:
    """The t-test that suits the design, with Benjamini-Hochberg at 5%.

    It is paired where each group holds both of two classes, and else on the means of any groups.
    """

    package, tasks, classic = "scipy", ("classification", "regression"), False

    def select(self, case, seed, n_jobs=-1):
        matrix, sources = as_matrix(case.X)
        y = pd.factorize(case.y, sort=True)[0] if case.task == "classification" else case.y
        frame, groups = pd.DataFrame(matrix, dtype=float), case.fit_options.get("groups")
        if groups is not None and len(y) == 2 * len(set(groups)):
            differences = frame.mul(2 * y - 1, axis=0).groupby(groups).sum()
            p_values = stats.ttest_1samp(differences, 0).pvalue
        else:
            if groups is not None:
                frame, y = frame.groupby(groups).mean(), pd.Series(y).groupby(groups).mean()
            p_values = stats.pearsonr(frame, np.asarray(y, float)[:, None], axis=0).pvalue
        picked = stats.false_discovery_control(np.nan_to_num(p_values, nan=1)) <= 0.05
        return np.isin(np.arange(case.X.shape[1]), sources[picked])


def _readme_forest(task, n_jobs):
    if task == "classification":
        return RandomForestClassifier(class_weight="balanced", max_depth=5, n_jobs=n_jobs)
    # The READMEs show a classifier only. Like it, this tries the square root of the columns at a
    # split, which is what their rule for the number of trees assumes.
    return RandomForestRegressor(max_depth=5, max_features="sqrt", n_jobs=n_jobs)


PEERS = {
    "bankai": Peer(_bankai, "bankai-boruta", tasks=("classification",)),
    "borutapy-extra": Peer(_borutapy_extra, "Boruta", tasks=("regression",)),
    "borutapy": Peer(_borutapy, "Boruta"),
    "greedyboruta": Peer(_greedyboruta, "greedyboruta", classic=False),
    "ipss": Peer(_Ipss, "ipss", classic=False),
    "t-test": PlainTest(),
    "classical": ClassicalTest(),
}
