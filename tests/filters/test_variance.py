from fractions import Fraction
from statistics import pvariance

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_selection import VarianceThreshold

from shadowsift import VarianceFilter

LAYOUTS = [np.ascontiguousarray, np.asfortranarray, sparse.csr_array]


@pytest.mark.parametrize("threshold", [0, 1, 74.25, 100])
def test_the_variance_is_the_same_at_any_threshold(threshold):
    X = np.column_stack([np.arange(0, 28, 3), np.arange(10) * 100])
    fitted = VarianceFilter(threshold=threshold).fit(X)
    assert fitted.scores_[0] == fitted.variances_[0] == 74.25
    assert fitted.support_[0] == (threshold < 74.25)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(70_000, 3), (30, 40_000), (700, 200)])
def test_agrees_with_scikit_learn(shape, layout):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape) * (rng.random(shape) < 0.7)
    X[::9, ::2] = np.nan
    ours, theirs = VarianceFilter(threshold=0.69).fit(layout(X)), VarianceThreshold(0.69).fit(X)
    assert_allclose(ours.variances_, theirs.variances_)
    assert_array_equal(ours.support_, theirs.get_support())


@given(
    arrays(float, st.integers(1, 30), elements=st.integers(-50, 50)),
    st.sampled_from([0, 0.1, 1e9, 1e15]),
    st.sampled_from(LAYOUTS),
)
def test_agrees_with_exact_arithmetic_at_any_offset(steps, offset, layout):
    column = steps + offset
    fitted = VarianceFilter(min_features=1).fit(layout(column[:, None]))
    assert_allclose(fitted.scores_, float(pvariance(map(Fraction, column))), rtol=1e-12)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_constants_are_found_exactly(layout):
    X = np.tile([0.1, 1e300, 0, np.nan, 1, 1e-200, 7], (1001, 1))
    X[500, 4:] = np.nextafter(1, 2), 2e-200, np.nan
    fitted = VarianceFilter().fit(layout(X))
    assert fitted.support_.tolist() == [False] * 4 + [True] * 3
    assert not fitted.scores_[:4].any()
    reasons = fitted.summary().set_index("feature")["reason"]
    assert reasons[["x0", "x3", "x4"]].tolist() == ["constant", "empty", "varies"]


def test_long_integers_that_differ_by_one_vary():
    X = pd.DataFrame({"steps": 2**60 + np.arange(2), "same": 2**60})
    assert VarianceFilter().fit(X).scores_.tolist() == [0.25, 0]


@pytest.mark.parametrize(("n_others", "kept"), [(400, False), (401, True)])
def test_near_constants(n_others, kept):
    rng = np.random.default_rng(0)
    others, rare = rng.normal(size=400_000), np.arange(400_000) < n_others
    X = np.column_stack([np.where(rare, others, usual) for usual in (0, 0.3, -9, np.nan)])
    X = np.column_stack([X, rare, others])
    for data in (X, sparse.csc_array(X)):
        fitted = VarianceFilter(near_constant=0.999, categorical_features=[4]).fit(data)
        assert fitted.support_.tolist() == [kept] * 5 + [True]


def test_a_category_of_two_levels_varies_as_a_flag_does():
    flag = np.arange(50) < 10
    X = pd.DataFrame({"flag": flag, "text": np.where(flag, "yes", "no")})
    assert_allclose(VarianceFilter().fit(X).scores_, 0.16)
