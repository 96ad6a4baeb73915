import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from shadowsift import ChiSquareFilter


def scipy_test(x, y):
    return stats.chi2_contingency(stats.contingency.crosstab(x, y).count, correction=False)


def test_a_middle_value_that_decides_the_class():
    x = np.array([0, 1, 2, 1] * 25)
    fitted = ChiSquareFilter().fit(x[:, None], x == 1)
    assert_allclose(fitted.p_values_, 1.9287e-22, rtol=1e-4)


def test_a_flag_and_its_opposite_score_alike():
    rng = np.random.default_rng(0)
    flag = rng.random(300) < 0.2
    y = rng.random(300) < 0.3 + 0.4 * flag
    fitted = ChiSquareFilter().fit(np.column_stack([flag, 1 - flag]), y)
    assert_allclose(fitted.scores_, scipy_test(flag, y).statistic)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_equals_scipy_on_text_counts_and_gaps(n_classes, as_frame):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=800)
    X = pd.DataFrame(
        {
            "text": rng.choice(["a", "b", "c", None], 800),
            "many": rng.integers(200, size=800).astype(str),
            "count": rng.poisson(3 + y),
            "signed": np.where(y + rng.random(800) < 0.5, np.nan, rng.integers(-3, 3, 800)),
        }
    )
    summary = ChiSquareFilter().fit(as_frame(X), y).summary().set_index("feature")
    for name in X:
        expected = scipy_test(pd.factorize(X[name])[0], y)[:3]
        found = summary.loc[name, ["score", "p_value", "degrees_of_freedom"]]
        assert_allclose(found.astype(float), expected)


def test_continuous_columns_and_targets_are_cut_at_quantiles():
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=240)
    y = np.log(x) + rng.normal(size=240)
    expected = scipy_test(*(pd.qcut(each, 4, labels=False) for each in (x, y)))
    assert_allclose(ChiSquareFilter(n_bins=4).fit(x[:, None], y).scores_, expected.statistic)


def test_many_tests_are_corrected_for():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(2000, 500))
    fitted = ChiSquareFilter().fit(X, X[:, 0] + rng.normal(size=2000) > 1)
    assert (fitted.p_values_ < 0.05).sum() > 15
    assert fitted.support_[0]
    assert fitted.n_features_ <= 2
    assert_allclose(fitted.q_values_, stats.false_discovery_control(fitted.p_values_), atol=0.02)


def test_one_coincidence_is_no_evidence():
    y = np.arange(1000) < 10
    X = np.column_stack([np.arange(1000) == 0, np.zeros((1000, 50)), y])
    fitted = ChiSquareFilter().fit(X, y)
    assert fitted.p_values_[0] < 1e-20  # the true chance is one in a hundred
    assert fitted.get_support(indices=True).tolist() == [51]


def test_ranks_follow_significance_where_p_values_underflow():
    rng = np.random.default_rng(0)
    y = np.arange(20_000) % 2
    X = y[:, None] ^ (rng.random((20_000, 3)) < [0.2, 0.01, 0.1])
    fitted = ChiSquareFilter().fit(X, y)
    assert not fitted.p_values_.any()
    assert fitted.ranking_.tolist() == [3, 1, 2]
