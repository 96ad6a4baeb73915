"""The wrappers and the embedded selectors: speed beside scikit-learn, and what they keep.

python benchmarks/wrappers.py speed [ROW ...]      beside the peer
python benchmarks/wrappers.py drivers              20 seeds of the drivers table
python benchmarks/wrappers.py shapes [SHAPE ...]   CPU seconds of the defaults on awkward tables
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
from harness import cpu_timed, print_header, print_machine, print_row, timed
from sklearn import linear_model as linear
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, RFECV, SelectFromModel, SequentialFeatureSelector
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import permutation_importance
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

import shadowsift
from shadowsift.datasets import make_drivers

SELECTORS = [
    shadowsift.RecursiveElimination,
    shadowsift.ForwardSelection,
    shadowsift.PermutationImportance,
    shadowsift.L1Selection,
    shadowsift.StabilitySelection,
    shadowsift.TreeImportance,
]


def table(n_rows, n_columns, n_classes=0, seed=0, n_relevant=10):
    """Standardised columns, of which the first few matter."""
    rng = np.random.default_rng(seed)
    X = StandardScaler().fit_transform(rng.normal(size=(n_rows, n_columns)))
    y = X[:, :n_relevant] @ np.linspace(1, 2, n_relevant) + rng.normal(size=n_rows)
    return X, pd.qcut(y, n_classes, labels=False) if n_classes else y


def kept(selector):
    return lambda X, y: selector.fit(X, y).get_support()


def top_ten(scores):
    return scores >= np.sort(scores)[-10]


def elimination(model):
    ours = shadowsift.RecursiveElimination(model, n_features_to_select=10)
    return kept(ours), kept(RFE(model, n_features_to_select=10))


def elimination_by_folds(model):
    return kept(shadowsift.RecursiveElimination(model)), kept(RFECV(model, n_jobs=-1))


def forward(model, count):
    options = {"n_features_to_select": count, "cv": KFold(5), "n_jobs": -1}
    ours = shadowsift.ForwardSelection(model, **options)
    return kept(ours), kept(SequentialFeatureSelector(model, **options))


def permutation(model, frozen):
    """Frozen: both sides score one fitted model. Else both fit too: ours on each of three folds."""

    def fitted(X, y):
        if not frozen:
            return model.fit(X, y)
        return model if hasattr(model, "classes_") else model.fit(*table(*X.shape, 2, seed=1))

    def ours(X, y):
        estimator = FrozenEstimator(fitted(X, y)) if frozen else model
        return top_ten(shadowsift.PermutationImportance(estimator, n_repeats=5).fit(X, y).scores_)

    def peer(X, y):
        found = permutation_importance(fitted(X, y), X, y, n_repeats=5, n_jobs=-1, random_state=0)
        return top_ten(found.importances_mean)

    return ours, peer


def tree_importance():
    peer = forest(max_depth=8)
    own = shadowsift.Forest.from_estimator(peer)
    ours = shadowsift.TreeImportance(own, n_features_to_select=10, random_state=0)
    return kept(ours), lambda X, y: top_ten(peer.fit(X, y).feature_importances_)


def l1(model, **options):
    peer = make_pipeline(StandardScaler(), SelectFromModel(model, threshold=1e-9))
    return kept(shadowsift.L1Selection(**options)), lambda X, y: peer.fit(X, y)[-1].get_support()


forest = partial(RandomForestClassifier, 100, n_jobs=-1, random_state=0)
TREE = DecisionTreeRegressor(max_depth=4, random_state=0)
LASSO = linear.LassoCV(n_jobs=-1)
L1_LOGISTIC = linear.LogisticRegressionCV(
    l1_ratios=[1], solver="saga", scoring="neg_log_loss", n_jobs=-1
)

# name: ((rows, columns, classes), (ours, peer))
ROWS = {
    "rfe-linear": ((2000, 200, 0), elimination(linear.LinearRegression())),
    "rfe-logistic": ((1000, 500, 2), elimination(linear.LogisticRegression())),
    "forward-linear": ((2000, 200, 0), forward(linear.LinearRegression(), 10)),
    "forward-logistic": ((1000, 50, 2), forward(linear.LogisticRegression(), 3)),
    "permutation-fitted": ((2000, 200, 2), permutation(forest(n_jobs=None), frozen=True)),
    "permutation-forest": ((2000, 200, 2), permutation(forest(n_jobs=None), frozen=False)),
    "tree": ((5000, 200, 2), tree_importance()),
    "lasso": ((2000, 200, 0), l1(LASSO)),
    "lasso-wide": ((200, 2000, 0), l1(LASSO)),
    "lasso-small": ((100, 20, 0), l1(LASSO)),
    "lasso-fixed": ((2000, 200, 0), l1(linear.Lasso(0.1), alpha=0.1)),
    "l1-logistic": ((2000, 200, 2), l1(L1_LOGISTIC)),
    "rfe-other": ((1000, 100, 2), elimination(LinearSVC())),
    "rfecv-other": ((500, 30, 0), elimination_by_folds(TREE)),
    "forward-other": ((500, 30, 0), forward(TREE, 3)),
    "permutation-other": ((2000, 100, 2), permutation(GaussianNB(), frozen=False)),
}


def best_time(job):
    """The quickest of as many runs as fit in about a second, after one that warms up."""
    result, first = timed(job)
    return (result, first) if first > 4 else timed(job, int(np.clip(1 / first, 1, 7)))


def speed(*names):
    print_header(
        "Row", "Table", "Ours (s)", "On a frame (s)", "Peer (s)", "Ratio", "Kept: ours, peer, both"
    )
    for name in names or ROWS:
        shape, (ours, peer) = ROWS[name]
        X, y = table(*shape)
        ours(X, y)  # compiles kernels, and fits a frozen model
        found, our_time = best_time(partial(ours, X, y))
        _, frame_time = best_time(partial(ours, pd.DataFrame(X).add_prefix("x"), y))
        with threadpool_limits(1, "blas"):  # on these sizes, the peer's best setting
            expected, peer_time = best_time(partial(peer, X, y))
        overlap = f"{found.sum()}, {expected.sum()}, {(found & expected).sum()}"
        times = our_time, frame_time, peer_time, f"{peer_time / our_time:.1f}×"
        print_row(name, f"{shape[0]:,} × {shape[1]:,}", *times, overlap)


def drivers(*tasks):
    print_header(
        "Selector", "Task", "Seeds with every driver", "Noise kept", "Kept", "Unchanged by scale"
    )
    for task in tasks or ("classification", "regression"):
        for kind in SELECTORS:
            outcomes = []
            for seed in range(20):
                X, y, relevant = make_drivers(seed, task)
                support = kind(random_state=seed).fit(X, y).support_
                # A proxy is a column made from the driver; the weakest correlates at 0.67.
                covered = (X.corr().abs().to_numpy()[:3, support] > 0.5).any(axis=1).all()
                X[X.columns[seed]] *= 1e6
                same = (kind(random_state=seed).fit(X, y).support_ == support).all()
                outcomes.append((covered, support[~relevant].sum(), support.sum(), same))
            covered, noise, total, same = np.sum(outcomes, axis=0)
            print_row(kind.__name__, task, covered, noise / 20, total / 20, same)


# name: (rows, columns, classes)
SHAPES = {
    "small": (150, 4, 3),
    "plain": (2000, 50, 2),
    "regression": (2000, 50, 0),
    "weights": (2000, 50, 2),
    "wide": (60, 20_000, 2),
    "tall": (500_000, 20, 2),
}


def shapes(*names):
    print_header("Shape", "Table", *(f"{kind.__name__} (s)" for kind in SELECTORS))
    for kind in SELECTORS:
        kind().fit(*table(150, 4, 2, n_relevant=3))  # loads the kernels
    SELECTORS[0]().fit(*table(20, 150, 2))
    rng = np.random.default_rng(1)
    for name in names or SHAPES:
        X, y = table(*SHAPES[name], n_relevant=3)
        weights = rng.uniform(size=len(y)) if name == "weights" else None
        times = [cpu_timed(partial(kind(n_jobs=1).fit, X, y, weights))[1] for kind in SELECTORS]
        print_row(name, f"{X.shape[0]:,} × {X.shape[1]:,}", *times)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_machine()
    mode, *arguments = sys.argv[1:] or ["speed"]
    {"speed": speed, "drivers": drivers, "shapes": shapes}[mode](*arguments)
