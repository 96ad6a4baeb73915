"""What MinimalSet says of its choice: the curve, and the role of each column."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import Ridge

from shadowsift import MinimalSet
from shadowsift.chains import build_selector, fit_selector
from shadowsift.minimal.curve import FoldScores, count_grid
from shadowsift.minimal.search import Ordering, order_columns
from shadowsift.report import render_report
from shadowsift.runtime.executor import Executor
from shadowsift.selection.steps import selection_of
from shadowsift.stats.folds import make_splits
from shadowsift.table import as_table, as_target, bin_table


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1500, 5)), columns=["size", "age", "tilt", "faint", "noise"])
    y = (
        3 * X["size"]
        + 2 * X["age"]
        + X["tilt"] ** 2
        + 0.15 * X["faint"]
        + rng.normal(size=1500) / 2
    )
    X["volume"] = np.exp(X["size"])
    X["tilt squared"] = X["tilt"] ** 2
    X["guessed age"] = X["age"] + rng.normal(size=1500)
    return X, y


@pytest.fixture(scope="module")
def fitted(table):
    return MinimalSet().fit(*table)


def test_each_column_has_its_role(fitted):
    summary = fitted.summary().set_index("feature")
    size, age, tilt = summary.index[summary["selected"]]
    assert (age, summary["role"][age]) == ("age", "essential")
    for own, pair in [(size, {"size", "volume"}), (tilt, {"tilt", "tilt squared"})]:
        (other,) = pair - {own}
        assert summary["reason"][own] == f"could be replaced by {other}"
        assert (summary["stand_ins"][own], summary["covered_by"][other]) == (other, own)
    assert summary["reason"]["guessed age"] == "covered by age"
    assert summary["role"][["faint", "noise"]].tolist() == ["minor", "unrelated"]


def test_the_gains_are_the_shares_of_the_variance_and_add_up_to_the_curve(fitted):
    summary, curve = fitted.summary(), fitted.curve_
    np.testing.assert_allclose(summary["score"][:3], np.array([9, 4, 2]) / 15.3, atol=0.04)
    assert summary["rank"].tolist() == curve["n_features"][1:].tolist() == [*range(1, 9)]
    np.testing.assert_allclose(summary["total_score"], curve["mean_score"][1:])
    np.testing.assert_allclose(summary["score"], np.diff(curve["mean_score"]))


def test_a_column_that_was_only_asked_for_is_not_called_essential(table):
    X, y = table
    summary = MinimalSet(n_features_to_select=3).fit(X[["size", "age", "noise"]], y).summary()
    assert summary["role"].tolist() == ["essential", "essential", "spare"]


def test_a_column_that_adds_nothing_beside_its_source_is_spare(table):
    X, y = table
    summary = MinimalSet(keep=["guessed age"]).fit(X[["size", "age", "guessed age"]], y).summary()
    assert summary["role"].tolist() == ["spare", "essential", "essential"]


def test_a_column_past_the_count_is_not_covered_by_an_unrelated_one(table):
    X, y = table
    selector = MinimalSet(n_features_to_select=2, keep=["age", "noise"])
    summary = selector.fit(X[["size", "age", "noise"]], y).summary()
    assert summary["role"].tolist() == ["essential", "spare", "next"]


def test_only_measured_scores_of_the_callers_model_are_given():
    X = np.random.default_rng(0).normal(size=(300, 12))
    summary = MinimalSet(Ridge(), n_features_to_select=3).fit(X, 2 * X[:, 0] + X[:, 1]).summary()
    np.testing.assert_allclose(summary["score"][:3], [0.8, 0.2, 0], atol=0.06)
    assert summary["total_score"][5:11].isna().all()


def test_the_plot_and_a_pickle_hold_the_curve(fitted):
    ax = pickle.loads(pickle.dumps(fitted)).plot(Figure())
    assert ax.get_ylabel() == "Held-out R²"
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), fitted.curve_["mean_score"])
    assert len(ax.collections) == 1


def test_the_test_rows_of_a_fold_have_no_say_in_its_order():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(150, 40)), rng.normal(size=150)
    binned = bin_table(as_table(X), Executor(), with_places=True)
    splits = make_splits(3, as_target(y, 150), 0)
    other = y.copy()
    other[splits[0][1]] = 9 * X[splits[0][1], 5]
    searches = [
        Ordering(binned, as_target(v, 150), splits, np.arange(0), 30, 0) for v in (y, other)
    ]
    orders = [[order_columns(search, fold, int) for search in searches] for fold in (0, 1)]
    assert [np.array_equal(*pair) for pair in orders] == [True, False]


def test_a_curve_after_a_step_that_saw_the_target_is_not_called_fair(table):
    X, y = table[0][:200], table[1][:200]
    for first, is_fair in [("variance", True), ("chi2", False)]:
        chain = fit_selector(build_selector(f"{first},minimal", {"cv": 2}), X, y)
        assert bool(selection_of(chain).fair_curves) == is_fair
        assert ("can flatter" in render_report(chain)) != is_fair


class Formula:
    """A judge whose score depends on the number of columns alone."""

    def __init__(self, score):
        self.score = score

    def scores(self, split, sets, tick):
        return [self.score(split, len(columns)) for columns in sets]


def scores_by(formula, tolerance=0.01):
    return FoldScores(
        Formula(formula), range(5), [np.arange(2000)] * 5, 0, 0, tolerance, Executor()
    )


@pytest.mark.parametrize("needed", [1, 3, 7, 14, 44, 457])
def test_tracing_and_bisecting_find_the_count_that_is_enough(needed):
    traced, bisected = (scores_by(lambda fold, count: min(count / needed, 1)) for _ in range(2))
    traced.trace(20, 256, 1024)
    bisected.bisect(1024)
    assert needed in count_grid(0, 1024)
    assert traced.enough() == bisected.enough() == needed
    assert len(bisected.by_count) <= 8


def test_one_lucky_fold_buys_no_columns():
    curve = scores_by(lambda fold, count: min(count, 2) / 2 + 0.2 * (count == 9 == 9 + fold))
    curve.trace(20, 20, 20)
    assert (curve.by_count[9].mean(), curve.enough()) == (pytest.approx(1.04), 2)
