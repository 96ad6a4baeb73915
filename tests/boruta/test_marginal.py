"""The tests of single columns, against SciPy."""

import numpy as np
import pytest
from scipy import sparse, stats

from shadowsift.binning import bin_table
from shadowsift.boruta.kernels.shapes import SHAPES
from shadowsift.boruta.marginal import MarginalScan
from shadowsift.native.threads import Inline
from shadowsift.table import as_table, as_target

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.normal(size=3000), RNG.integers(6, size=3000), RNG.normal(size=3000)])
X[RNG.random(3000) < 0.3, 2] = np.nan
SCORE = 0.08 * (X[:, 0] + X[:, 0] ** 2 + 2 * (X[:, 1] % 2) + 3 * np.isnan(X[:, 2]))
SCORE += RNG.normal(size=3000)


def scan(X, y, weights=None, categories=(1,)):
    binned = bin_table(as_table(X, list(categories)), Inline())
    return MarginalScan(binned, as_target(y, len(y), sample_weight=weights), False, Inline())


def assert_surprise(found, column, shape, p_value):
    assert found[column, SHAPES.index(shape)] == pytest.approx(-np.log(p_value), 0.06, 0.3)


def test_regression():
    found = scan(X, SCORE).real
    scores = stats.norm.ppf(stats.rankdata(X[:, 0]) / 3001)
    assert_surprise(found, 0, "trend", stats.pearsonr(scores, SCORE).pvalue)
    assert_surprise(found, 0, "bend", stats.pearsonr(scores**2, SCORE).pvalue)
    levels = [SCORE[X[:, 1] == level] for level in range(6)]
    assert_surprise(found, 1, "trend", stats.f_oneway(*levels).pvalue)
    assert_surprise(found, 2, "gaps", stats.pearsonr(np.isnan(X[:, 2]), SCORE).pvalue)
    assert np.isnan(found[:2, SHAPES.index("gaps")]).all()


@pytest.mark.parametrize("edges", [[0], [-0.5, 0.2, 1]])
def test_classes(edges):
    y = np.searchsorted(edges, SCORE)
    found = scan(X, y).real
    for column, shape, values in ((1, "trend", X[:, 1]), (2, "gaps", np.isnan(X[:, 2]))):
        counts = stats.contingency.crosstab(values, y).count
        test = stats.chi2_contingency(counts, correction=False, lambda_="log-likelihood")
        assert_surprise(found, column, shape, test.pvalue)


def test_a_few_rows_of_a_rare_class_get_an_honest_tail():
    word, y = np.zeros((2, 5000), int)
    word[:20], y[15:65] = 1, 1
    exact = -np.log(stats.fisher_exact(stats.contingency.crosstab(word, y).count).pvalue)
    assert scan(word[:, None], y, categories=()).real[0, 0] == pytest.approx(exact, rel=0.1)


@pytest.mark.parametrize("y", [SCORE, SCORE > 0, np.searchsorted([-1, 0, 1], SCORE)])
def test_each_lane_is_a_scan_of_its_own_and_sparse_is_dense(y):
    counts = np.random.default_rng(1).poisson([0.05, 0.5, 30], (3000, 3))
    orders = [np.random.default_rng(seed).permutation(3000) for seed in range(7)]
    together = scan(sparse.csc_array(counts), y, categories=()).shuffled(
        orders.__getitem__, range(7)
    )
    apart = [scan(counts, y[order], categories=()).real for order in orders]
    np.testing.assert_allclose(together, np.stack(apart, axis=2), atol=0.01)


def test_weighing_a_whole_class_changes_nothing():
    y = SCORE > 1.5
    np.testing.assert_allclose(scan(X, y, np.where(y, 12, 1)).real, scan(X, y).real, atol=0.01)
