"""When the calibrated rule stops its rounds."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator

from shadowsift import CalibratedBoruta
from shadowsift.boruta.rules import plan_looks


def fit(X, y, **settings):
    return CalibratedBoruta(random_state=0, **settings).fit(X, y)


def test_it_stops_once_no_verdict_hangs_on_the_rounds_and_a_number_is_played_in_full():
    X = np.random.default_rng(0).normal(size=(400, 150))
    y = X[:, 0] + X[:, 1] * X[:, 2] > 0
    short, full = fit(X, y), fit(X, y, n_rounds=60)
    assert (short.n_iter_, full.n_iter_) == (8, 60)
    np.testing.assert_array_equal(short.importance_history_, full.importance_history_[:8])
    np.testing.assert_array_equal(short.support_, full.support_)
    assert short.support_[:3].all()


def test_rounds_that_are_played_during_the_tests_are_the_same_rounds():
    X = np.random.default_rng(0).normal(size=(300, 400))
    alone, beside = (fit(X, X[:, :30].sum(axis=1), n_jobs=n_jobs) for n_jobs in (1, 2))
    np.testing.assert_array_equal(alone.importance_history_, beside.importance_history_)


@pytest.mark.parametrize("n_columns", [4, 150])
def test_only_all_rounds_confirm_a_column_for_its_importance(n_columns):
    class Partial(BaseEstimator):
        """It knows the first column by the order of its values, which no shadow has."""

        def fit(self, table, target):
            is_first = (np.argsort(table, axis=0) == np.argsort(X[:, :1], axis=0)).all(axis=0)
            self.feature_importances_ = rng.exponential(size=len(is_first)) + 50 * is_first
            return self

    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, n_columns))
    selector = fit(X, rng.normal(size=60), estimator=Partial(), n_jobs=1)
    assert selector.summary()[["feature", "evidence"]].iloc[0].tolist() == ["x0", "importance"]
    assert selector.n_iter_ == 60


@pytest.mark.parametrize(
    ("fdr", "n_targets", "looks"),
    [
        (0.05, 1, [8, 16, 32, 60]),
        (0.05, 5, [10, 20, 40, 60]),
        (0.05, 60, [60]),
        (0.2, 1, [5, 10, 15]),
    ],
)
def test_each_target_has_its_turn_before_the_first_look(fdr, n_targets, looks):
    assert plan_looks(fdr, n_targets) == looks
