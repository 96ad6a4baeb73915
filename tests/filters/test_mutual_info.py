import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression
from sklearn.metrics import mutual_info_score

from shadowsift import MutualInfoFilter

SHAPES = {
    "slope": lambda x: x,
    "bowl": np.square,
    "wave": lambda x: np.sin(6 * x),
    "tail": lambda x: 6.0 * (x > 2.2),
}


@pytest.mark.parametrize("method", ["binned", "knn"])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_constant_and_an_id_score_exactly_zero(method, task):
    y = np.arange(200) % 5
    X = pd.DataFrame({"constant": 0.1, "id": np.arange(200).astype(str), "y": y})
    fitted = MutualInfoFilter(method=method, task=task).fit(X, y)
    assert fitted.scores_[:2].tolist() == [0, 0]
    assert fitted.support_.tolist() == [False, False, True]


def test_many_levels_earn_nothing():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    X = np.column_stack([y ^ (rng.random(600) < 0.35), rng.integers(200, size=(600, 30))])
    assert mutual_info_score(X[:, 1], y) > 2 * mutual_info_score(X[:, 0], y)
    fitted = MutualInfoFilter(categorical_features=np.arange(31)).fit(X, y)
    assert fitted.ranking_[0] == 1
    assert fitted.scores_[1:].mean() < 0.001


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_finds_effects_of_any_shape(shape, task):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(2000, 20))
        y = SHAPES[shape](X[:, 3]) + rng.normal(size=2000)
        fitted = MutualInfoFilter().fit(X, y if task == "regression" else y > 1)
        assert fitted.support_[3]
        assert fitted.ranking_[3] == 1


@pytest.mark.parametrize(("rule", "count"), [(5, 5), ("sqrt", 15), ("sturges", 9)])
def test_bin_rules(rule, count):
    x = np.arange(225.0)
    y = x // (225 // count) % 2  # only bins of that number keep the classes apart
    fitted = MutualInfoFilter(n_bins=rule).fit(x[:, None], y)
    assert fitted.scores_ == MutualInfoFilter(n_bins=count).fit(x[:, None], y).scores_
    assert 0.85 < fitted.scores_[0] / mutual_info_score(y, y) < 1


def test_nears_the_plain_estimate_and_the_true_value_with_many_rows():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 100_000))
    levels, y = np.clip(x.round(), -2, 2), x + noise
    fitted = MutualInfoFilter().fit(levels[:, None], y > 0)
    assert_allclose(fitted.scores_, mutual_info_score(levels, y > 0), atol=1e-4)
    assert_allclose(MutualInfoFilter().fit(x[:, None], y).scores_, np.log(2) / 2, rtol=0.06)


@pytest.mark.parametrize("peer", [mutual_info_classif, mutual_info_regression])
def test_the_neighbour_estimate_is_scikit_learns_at_any_scale(peer):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    y = X[:, 0] + X[:, 1] ** 2 + rng.normal(size=500)
    y = y > 1 if peer is mutual_info_classif else y
    selector = MutualInfoFilter(method="knn", n_neighbors=5, random_state=0)
    expected = peer(X, y, n_neighbors=5, random_state=0)
    assert_allclose(selector.fit(X * [1e-30, 1e6, 1], y).scores_, expected, atol=1e-3)


def test_the_neighbour_estimate_counts_what_gaps_tell():
    rng = np.random.default_rng(0)
    y = np.arange(1000) % 2
    X = np.where(y, np.nan, rng.normal(size=1000))[:, None]
    fitted = MutualInfoFilter(method="knn", random_state=0).fit(X, y)
    assert_allclose(fitted.scores_, np.log(2), atol=0.01)


def test_a_threshold_replaces_the_test():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 3))
    y = 3 * X[:, 0] + X[:, 1] > 0
    selector = MutualInfoFilter(threshold=0.1)
    assert selector.fit(X, y).support_.tolist() == [True, False, False]
    assert selector.set_params(threshold=None).fit(X, y).support_[:2].all()
    assert not hasattr(selector, "threshold_")
