"""The linear shortcuts against the general path, which refits scikit-learn's own model."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

from shadowsift import RecursiveElimination
from shadowsift.table import as_table, as_target
from shadowsift.wrappers.subsets import Search, has_shortcut, open_fold, wide
from shadowsift.wrappers.subsets.linear import LinearFold
from shadowsift.wrappers.subsets.refit import Refit

EXACT = {"tol": 1e-9, "max_iter": 1000}
STRONG = {"alpha": 10} if hasattr(LogisticRegression(), "alpha") else {"C": 0.1}
MODELS = {
    "least squares": (LinearRegression(), 0, None),
    "ridge": (Ridge(3, tol=1e-10), 0, "neg_mean_absolute_error"),
    "logistic": (LogisticRegression(**EXACT), 2, "neg_log_loss"),
    "balanced": (LogisticRegression(class_weight="balanced", **STRONG, **EXACT), 3, "neg_log_loss"),
}


def open_search(name, kind, model=None):
    usual, n_classes, scoring = MODELS[name]
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 90 if kind == "wide" else 12))
    y = X[:, :4] @ [1, -2, 1, 0.5] + rng.normal(size=90)
    y = np.digitize(y, [-1, 2][: n_classes - 1]) if n_classes else y
    categories, weights = "auto", None
    if kind == "mixed":
        X[:, 1], X[:, 5], X[:9, 2], categories = np.digitize(X[:, 1], [-1, 0, 1]), 7, np.nan, [1]
    elif kind == "copies":
        X[:, 3] = X[:, 0]
    elif kind == "sparse":
        X = sparse.csr_array(X * (X > 0))
    if kind in ("weights", "wide"):
        weights = rng.integers(4, size=90)
    task = "classification" if n_classes else "regression"
    selector = RecursiveElimination(model or usual, cv=3, scoring=scoring)
    return Search.of(selector, as_table(X, categories), as_target(y, 90, task, weights), 0, True)


@pytest.mark.parametrize("kind", ["plain", "weights", "mixed", "copies", "sparse", "wide"])
@pytest.mark.parametrize("name", MODELS)
def test_a_shortcut_gives_the_result_of_refitting(name, kind, monkeypatch):
    search = open_search(name, kind)
    subsets = [np.arange(search.n_columns - gone) for gone in (0, 1, 2, 6)]
    base, candidates = np.array([0, 2]), np.array([1, 3, 5, 6])

    def results(fold):
        steps = [np.append(*fold.shrink_to(columns)) for columns in subsets]
        first = fold.score_additions(base[:0], candidates, lambda: None)
        return np.concatenate([*steps, first, fold.score_additions(base, candidates, lambda: None)])

    expected = results(Refit(search, 0))
    if name != "least squares" or kind in ("plain", "weights", "sparse"):
        monkeypatch.delattr(Refit, "_fit")  # only a singular problem may fall back
    assert results(open_fold(search, 0)) == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize("name", ["ridge", "logistic", "balanced"])
def test_runs_of_steps_on_a_wide_table_give_the_result_of_single_steps(name, monkeypatch):
    model, n_classes, scoring = MODELS[name]
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(24, 130)), rng.uniform(size=24)
    y = X[:, 0] + 5 if n_classes == 0 else np.argsort(np.argsort(X[:, 0])) * n_classes // 24
    X[:4, 1:9], X[:, 9], X[:, 10:13], X[:, 13] = np.nan, np.arange(24) % 4, 1, X[:, 14]
    split = np.arange(6, 24), np.arange(6)
    selector = RecursiveElimination(model, cv=[split], scoring=scoring, keep=[20])
    selector.set_params(categorical_features=[9], scoring="accuracy" if n_classes > 2 else scoring)
    monkeypatch.setattr(wide, "_FEWEST_COLUMNS", 130)
    expected = clone(selector).fit(X, y, weights)

    counts, solve = [], LinearFold.shrink_to
    monkeypatch.setattr(wide, "_FEWEST_COLUMNS", 0)
    monkeypatch.setattr(wide, "_FEWEST_WATCHED", 20)
    monkeypatch.setattr(
        LinearFold, "shrink_to", lambda fold, left: counts.append(len(left)) or solve(fold, left)
    )
    selector.fit(X, y, weights)
    assert max(counts) <= max(2 * 24, selector.n_features_)
    assert selector.ranking_.tolist() == expected.ranking_.tolist()
    assert selector.scores_ == pytest.approx(expected.scores_, abs=1e-6)
    assert selector.curve_["mean_score"] == pytest.approx(expected.curve_["mean_score"], abs=1e-6)


class OwnRegression(LinearRegression):
    pass


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("ridge", OwnRegression()),
        ("ridge", LinearRegression(positive=True)),
        ("ridge", Ridge(fit_intercept=False)),
        ("ridge", Ridge(solver="sag")),
        ("logistic", LogisticRegression(l1_ratio=1, solver="saga")),
        ("logistic", LogisticRegression(max_iter=3)),
    ],
)
def test_a_model_that_would_answer_otherwise_is_really_fitted(name, model):
    assert not has_shortcut(open_search(name, "plain", model))
