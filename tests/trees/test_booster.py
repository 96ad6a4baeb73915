"""The booster against scikit-learn's, and against a slow twin of its arithmetic."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from shadowsift.runtime.executor import Executor
from shadowsift.table import as_table, as_target, bin_table
from shadowsift.trees.booster import Booster
from shadowsift.trees.kernels.boost_layout import Pace

EVERY_ROW = Pace(0.3, 8, 99, 8, n_drawn=1e12, n_tried=99, penalty=2.0, least_curvature=1e-3)
NO_ROWS = np.empty(0, np.intp)


def prepare(X, y, task, weights=None):
    binned = bin_table(as_table(X), Executor())
    return Booster(binned, as_target(y, len(y), task, weights), 0), binned


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_without_sampling_it_is_histogram_boosting(task):
    rng = np.random.default_rng(0)
    X = rng.integers(25, size=(700, 11)).astype(float)
    y = np.sin(X[:, 0] / 4) + X[:, 1] * X[:, 10] / 200 + rng.normal(size=700)
    options = {"max_iter": 8, "learning_rate": 0.3, "max_leaf_nodes": 8, "min_samples_leaf": 1}
    if task == "regression":
        expected = (
            HistGradientBoostingRegressor(l2_regularization=2, **options).fit(X, y).predict(X)
        )
    else:
        y = y > np.median(y)
        model = HistGradientBoostingClassifier(l2_regularization=2, **options)
        expected = model.fit(X, y).predict_proba(X)[:, 1]
    booster, binned = prepare(X, y, task)
    fitted = booster.fit(booster.course(np.arange(700), NO_ROWS), np.arange(11), EVERY_ROW)
    np.testing.assert_allclose(fitted.respond(binned.codes)[:, -1], expected, atol=1e-4)


def slow_twin(fitted, course, pace, n_columns):
    """From the splits alone: the scores after each tree, and the credits."""
    n_outputs = course.n_classes if course.n_classes > 2 else 1
    scores = np.tile(course.start[:n_outputs].astype(float), (len(course.truth), 1))
    truth = (
        course.truth[:, None] == np.arange(n_outputs) if n_outputs > 1 else course.truth[:, None]
    )
    link = (lambda s: softmax(s, axis=1)) if n_outputs > 1 else expit
    link, limit = (link, 4) if course.n_classes else (np.asarray, np.inf)
    responses, credits = [link(scores.copy())], np.zeros(n_columns)
    for count, splits, movers in zip(*fitted.trees[:3], strict=True):
        p, leaves = responses[-1], np.zeros(len(scores), int)
        bends = p * (1 - p) if course.n_classes else np.ones_like(p)

        def value_and_credit(rows, p=p, bends=bends):
            weights = course.weights * rows
            step = weights @ (truth - p) / (weights @ bends + pace.penalty)
            step = pace.rate * step.clip(-limit, limit)
            return step, (course.checks * rows) @ (truth - p) @ step

        for number, (leaf, column, last) in enumerate(splits[:count]):
            codes, whole = course.codes[column], leaves == leaf
            moved = whole & (codes > last if last >= 0 else movers[number][codes] == 1)
            parts = [value_and_credit(rows)[1] for rows in (moved, whole & ~moved, whole)]
            credits[column] += parts[0] + parts[1] - parts[2]
            leaves[moved] = number + 1
        for leaf in range(count + 1):
            scores[leaves == leaf] += value_and_credit(leaves == leaf)[0]
        responses.append(link(scores.copy()))
    losses = [course.checks @ ((truth - p) ** 2).sum(axis=1) for p in responses]
    return responses, np.array(losses), credits


@settings(max_examples=25)
@given(st.integers(0, 99), st.integers(40, 200), st.sampled_from([0, 2, 3, 8, 11]), st.booleans())
def test_values_losses_and_credits_are_those_of_a_slow_twin(seed, n_rows, n_classes, weighted):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 9))).mask(rng.random((n_rows, 9)) < 0.1)
    levels = rng.integers(6, size=n_rows)
    X[9] = levels.astype(str)
    y = X[0].fillna(2).to_numpy() + 2 * (levels % 2) + rng.normal(size=n_rows)
    y = pd.qcut(y, n_classes, labels=False) if n_classes else y
    weights = rng.exponential(size=n_rows) if weighted else None
    booster, binned = prepare(X, y, "classification" if n_classes else "regression", weights)
    course = booster.course(np.arange(10, n_rows), np.arange(10))
    pace = EVERY_ROW._replace(n_rounds=4, n_drawn=n_rows / 2, n_tried=9)
    fitted = booster.fit(course, np.arange(10), pace)

    responses, losses, credits = slow_twin(fitted, course, pace, 10)
    assert fitted.trees.n_splits.min() > 0
    assert (fitted.loss, fitted.unfitted_loss) == pytest.approx((losses.min(), losses[0]), rel=1e-3)
    np.testing.assert_allclose(fitted.credits(10), credits, atol=1e-3)
    expected = responses[fitted.n_trees][:n_rows, -1]
    expected = expected if n_classes else y.mean() + y.std() * expected
    np.testing.assert_allclose(fitted.respond(binned.codes)[:, -1], expected, atol=1e-3)


def test_an_id_is_never_split_on():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"id": np.arange(250).astype(str), "x": rng.normal(size=250)})
    booster, _ = prepare(X, X["x"] + 2 * rng.normal(size=250) > 0, "classification")
    trees = booster.fit(booster.course(np.arange(250), NO_ROWS), np.arange(2), EVERY_ROW).trees
    assert set(trees.splits[np.arange(7) < trees.n_splits[:, None], 1]) == {1}


def test_few_drawn_rows_still_find_a_rare_class():
    X = np.random.default_rng(0).random((20_000, 6))
    booster, binned = prepare(X, X[:, 4] > 0.998, "classification")
    pace = EVERY_ROW._replace(n_drawn=200.0)
    fitted = booster.fit(booster.course(np.arange(20_000), NO_ROWS), np.arange(6), pace)
    risks = fitted.respond(binned.codes)[:, 1]
    assert risks[X[:, 4] > 0.998].mean() > 0.5 > 20 * risks[X[:, 4] < 0.99].mean()


def test_the_checked_rows_end_a_fit_and_teach_it_nothing():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 3)), rng.integers(2, size=400)
    y[X[:, 0] > 1], pace = 1, EVERY_ROW._replace(n_rounds=200, patience=3)
    flipped = np.append(y[:300], 1 - y[300:])
    fits = []
    for labels in (y, flipped):
        booster, _ = prepare(X, labels, "classification")
        fits.append(booster.fit(booster.course(*np.split(np.arange(400), [300])), [0, 1, 2], pace))
    assert 0 < fits[0].n_trees < np.count_nonzero(fits[0].trees.n_splits) < 30
    assert fits[1].n_trees == 0
    np.testing.assert_array_equal(fits[0].trees.values[:3, :2], fits[1].trees.values[:3, :2])
