"""Walking only the changed paths of trees, against asking the model to predict each shuffle."""

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, tree
from sklearn.base import is_classifier
from sklearn.metrics import get_scorer

from shadowsift.models import Scorer, trees
from shadowsift.models.boosting import default_boosting
from shadowsift.models.permutation import score_drops
from shadowsift.table import as_table, as_target


@pytest.mark.parametrize(
    ("model", "n_classes", "scoring"),
    [
        (tree.DecisionTreeRegressor(), 0, "r2"),
        (tree.DecisionTreeRegressor(max_leaf_nodes=64), 0, "r2"),
        (ensemble.RandomForestClassifier(5), 2, "accuracy"),
        (ensemble.RandomForestClassifier(5, max_depth=3), 3, "neg_log_loss"),
        (ensemble.ExtraTreesRegressor(5), 0, "neg_mean_absolute_error"),
        (ensemble.HistGradientBoostingClassifier(max_iter=5), 2, "roc_auc"),
        (ensemble.HistGradientBoostingClassifier(max_iter=5), 3, "f1_macro"),
        (ensemble.HistGradientBoostingRegressor(max_iter=5, loss="poisson"), 0, "r2"),
    ],
)
def test_the_falls_are_those_of_predicting_again(model, n_classes, scoring):
    check_falls(model, n_classes, scoring, n_shuffles=4)


def test_more_shuffles_than_one_walk_takes():
    check_falls(tree.DecisionTreeRegressor(), 0, "r2", n_shuffles=trees.SHUFFLES_PER_WALK + 2)


def check_falls(model, n_classes, scoring, n_shuffles):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 5)), columns=list("abcde")).assign(e=1.0)
    X["c"] = rng.integers(6, size=300)
    y = X["a"] * X["b"] + X["c"] % 2
    y = pd.qcut(y, n_classes, labels=False).to_numpy() if n_classes else np.exp(y.to_numpy() / 3)
    X.loc[::7, "a"] = np.nan
    if "Hist" in type(model).__name__:
        X["c"] = X["c"].astype("category")
    model.set_params(random_state=0).fit(X[:200], y[:200])
    X, y, weights = X[200:], y[200:], rng.uniform(size=100)
    assert trees.flatten(model, X) is not None

    def score(block, rows):
        shuffled = X.assign(**{name: X[name].array[rows] for name in X.columns[block]})
        return get_scorer(scoring)(model, shuffled, y, sample_weight=weights)

    blocks = [np.array([0, 3]), *np.array([[1], [2], [4]])]
    shuffles = rng.permuted(np.tile(np.arange(100), (n_shuffles, 1)), axis=1)
    expected = score([], None) - np.array([[score(b, rows) for rows in shuffles] for b in blocks])
    target = as_target(y, 100, "classification" if is_classifier(model) else "regression")
    scorer = Scorer.of(scoring, model, target)
    assert score_drops(model, X, y, weights, scorer, blocks, shuffles) == pytest.approx(expected)


@pytest.mark.parametrize("n_classes", [0, 2, 11])
@pytest.mark.parametrize("n_rows", [30, 400])
def test_our_booster_responds_as_its_flat_trees_do(n_classes, n_rows, monkeypatch):
    monkeypatch.setattr(trees, "_FEW_COLUMNS", 0)
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=list("abc"))
    levels = rng.integers(n_rows // 8, size=n_rows)
    y = 50 + X["a"] * X["b"] + levels % 2
    y = pd.qcut(y, n_classes, labels=False) if n_classes else y
    X = X.assign(c=X["c"].mask(X["a"] > 1), d=pd.Series(levels).astype(str).mask(X["b"] > 1))
    target = as_target(y, n_rows, "classification" if n_classes else "regression")
    adapter = default_boosting(as_table(X), target, None, 0)
    model, codes = adapter.rows(np.arange(0, n_rows, 2)).fit(), adapter.X
    blocks = [np.array([0, 2]), np.array([1]), np.array([3])]
    shuffles = rng.permuted(np.tile(np.arange(n_rows), (3, 1)), axis=1)
    unshuffled, *shuffled = map(np.copy, trees.flatten(model, codes).shuffled(blocks, shuffles))
    respond = model.responder_.respond
    np.testing.assert_allclose(unshuffled[0], respond(codes), atol=1e-5)
    for block, responses in zip(blocks, shuffled, strict=True):
        is_moved = np.isin(np.arange(4), block)
        expected = [respond(np.where(is_moved, codes[rows], codes)) for rows in shuffles]
        np.testing.assert_allclose(responses, expected, atol=1e-5)
    assert np.ptp(shuffled[2] - unshuffled) > 0.01


def test_a_subclass_is_asked_itself():
    class Own(tree.DecisionTreeRegressor):
        pass

    assert trees.flatten(Own().fit(np.eye(3), [1, 2, 3]), np.eye(3)) is None
