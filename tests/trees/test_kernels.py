"""The kernels against slow, obvious twins."""

import re

import numba
import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from shadowsift import Forest
from shadowsift.runtime.executor import Executor
from shadowsift.runtime.native.jit import helper
from shadowsift.runtime.native.vectors import load, log, store
from shadowsift.stats.shuffles import Shuffler
from shadowsift.table import as_table, as_target
from shadowsift.table.binning import bin_table
from shadowsift.trees.views import ViewReader, Views


def make_target(score, n_classes):
    """Classes of about equal size; for 0, a regression with a few distinct values."""
    edges = np.quantile(score, np.linspace(0, 1, (n_classes or 12) + 1)[1:-1])
    return np.searchsorted(edges, score) * (1 if n_classes else 0.7)


def one_tree_each(X, y, weights, ours, **settings):
    tree = DecisionTreeRegressor if y.dtype.kind == "f" else DecisionTreeClassifier
    forest = Forest(1, max_features=None, bootstrap=False, random_state=0, **ours, **settings)
    return [model.fit(X, y, weights).feature_importances_ for model in (forest, tree(**settings))]


CRITERIA = [(2, "gini"), (2, "entropy"), (5, "gini"), (5, "entropy"), (0, "squared_error")]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n_classes", "criterion"), CRITERIA)
@pytest.mark.parametrize("n_rows", [511, 2049])
def test_a_bit_tree_on_binary_columns_is_scikit_learns_tree(n_rows, n_classes, criterion, weighted):
    # A binary column has one cut, so with every column tried nothing is left to chance.
    rng = np.random.default_rng(n_rows)
    X = rng.random((n_rows, 11)) < np.linspace(0.3, 0.7, 11)
    y = make_target(X @ np.linspace(1, 0, 11) + rng.normal(size=n_rows), n_classes)
    weights = rng.choice([0, 1, np.e, np.pi], n_rows) if weighted else None
    ours, theirs = one_tree_each(X, y, weights, {}, max_depth=3, criterion=criterion)
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("min_samples_leaf", [1, 25])
@pytest.mark.parametrize(("n_classes", "criterion"), CRITERIA)
def test_a_best_cut_tree_is_scikit_learns_tree(n_classes, criterion, min_samples_leaf):
    rng = np.random.default_rng(1)
    X = rng.integers(0, 60, (1500, 11)).astype(float)
    y = make_target(X @ np.linspace(1, 0, 11) + 30 * rng.normal(size=1500), n_classes)
    gaps = rng.random(X.shape) < 0.1 * (np.arange(11) % 2)
    X[gaps] = np.nan
    settings = {"max_depth": 3, "criterion": criterion, "min_samples_leaf": min_samples_leaf}
    ours, theirs = one_tree_each(X, y, rng.random(1500), {"splitter": "best"}, **settings)
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def out_of_bag_losses(forest, X, y, loss):
    """For each tree and column, the rise in loss when the column is permuted."""
    rng = np.random.default_rng(0)
    rises = np.zeros((len(forest.estimators_), X.shape[1]))
    for number, (tree, bag) in enumerate(zip(forest, forest.estimators_samples_, strict=True)):
        rows = np.setdiff1d(np.arange(len(y)), bag)
        before = loss(tree.predict(X[rows]), y[rows]).mean()
        for column in range(X.shape[1]):
            permuted = X[rows]
            rng.shuffle(permuted[:, column])
            rises[number, column] = loss(tree.predict(permuted), y[rows]).mean() - before
    return rises


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_permutation_importance_and_z_score(task):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(250, 4)).astype(np.float32)
    y = 10 * (2 * X[:, 0] + X[:, 1] + rng.normal(size=250))
    kind, loss = RandomForestRegressor, lambda a, b: (a - b) ** 2
    if task == "classification":
        y, kind, loss = (y > 0).astype(int), RandomForestClassifier, np.not_equal
    model = kind(200, max_features=2, random_state=0).fit(X, y)
    rises = out_of_bag_losses(model, X, y, loss)
    error = rises.std(axis=0) / np.sqrt(200)

    def ours(importance):
        forest = Forest.from_estimator(model).set_params(importance=importance)
        return forest.fit(X, y).feature_importances_

    assert (abs(ours("permutation") - rises.mean(axis=0)) < 6 * error).all()
    np.testing.assert_allclose(ours("zscore"), rises.mean(axis=0) / error, rtol=0.2, atol=5)


@pytest.mark.parametrize("container", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("groups", [None, np.arange(130) % 9 // 2])
@pytest.mark.parametrize("n_rows", [40, 192])
def test_views_read_the_rows_that_shadows_name(container, groups, n_rows):
    rng = np.random.default_rng(0)
    binned = bin_table(as_table(container(rng.poisson(0.7, (130, 6)))), Executor())
    shadows = Shuffler(as_target(np.arange(130), 130, groups=groups)).apart(
        np.array([4, 1, 1]), rng
    )
    rows = rng.integers(130, size=n_rows)
    cells = ViewReader(binned, Views.of(np.array([5, 0]), shadows, rows)).gather(
        slice(None), np.empty((5, n_rows), np.uint8)
    )
    codes = binned.dense_codes(slice(None))
    moved = (shadows.orders[shadows.order_of][:, rows] + shadows.shifts[:, None]) % 130
    expected = [*codes[[5, 0]][:, rows], *codes[shadows.columns[:, None], moved]]
    np.testing.assert_array_equal(cells, expected)


def test_every_operation_is_rounded_by_itself_as_on_any_processor():
    @helper
    def multiply_and_add(a, b, c, out):
        store(out, 0, load(a, 0, 8) * load(b, 0, 8) + load(c, 0, 8))
        store(out, 8, log(load(a, 0, 8)))
        out[16] = a[0] * b[0] + c[0]

    compiled = numba.njit(lambda a, b, c, out: multiply_and_add(a, b, c, out))
    a, b = np.random.default_rng(0).random((2, 8), np.float32)
    out = np.empty(17, np.float32)
    compiled(a, b, -(a * b), out)  # a fused operation would leave the product's rounding error
    assert not out[:8].any()
    assert out[16] == 0
    np.testing.assert_allclose(out[8:16], np.log(a), atol=1e-6)
    # This holds also on a processor that has no fused operation to choose.
    (code,) = compiled.inspect_llvm().values()
    assert "fmul <8 x float>" in code
    assert not re.search(r"fmuladd|\b(fast|contract|reassoc|arcp|afn)\b", code)
