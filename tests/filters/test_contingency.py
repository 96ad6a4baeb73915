"""The counting and statistics kernels against slow, obvious twins."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.metrics import mutual_info_score

from shadowsift.filters.binnings import column_labels, equal_counts
from shadowsift.filters.contingency import count_rows, cross
from shadowsift.runtime.executor import Executor
from shadowsift.selector.cutoff import requested_count, top_scores
from shadowsift.stats.multiple import benjamini_hochberg
from shadowsift.stats.tails import log_chi_square_tail
from shadowsift.table import as_table
from shadowsift.table.binning import bin_table


def measure(X, labels, strata=None):
    binned = bin_table(as_table(X), Executor())
    return cross(binned, np.arange(X.shape[1]), labels, [equal_counts(255)], Executor(), strata)


@given(
    st.lists(st.tuples(st.integers(-1, 5), st.integers(0, 3), st.integers(0, 2)), min_size=2),
    st.booleans(),
)
def test_statistics_are_scipys_summed_over_strata(rows, is_sparse):
    x, labels, strata = np.array(rows).T
    X = np.where(x < 0, np.nan, x)[:, None]
    tables = measure(sparse.csr_array(X) if is_sparse else X, labels, strata.astype(np.uint16))
    expected = np.zeros(4)
    for within in (strata == stratum for stratum in set(strata)):
        counts = stats.contingency.crosstab(x[within], labels[within]).count
        if counts.shape[1] > 1:
            pearson, _, degrees, _ = stats.chi2_contingency(counts, correction=False)
            g = 2 * within.sum() * mutual_info_score(None, None, contingency=counts)
            expected += g, pearson, degrees, 2 * within.sum() * stats.entropy(counts.sum(axis=1))
    found = tables.g, tables.pearson, tables.degrees, tables.most_g
    assert_allclose(np.ravel(found), expected, atol=1e-9)


def test_the_chance_mean_is_that_of_all_shuffles():
    X = np.array([*permutations([0, 0, 0, 1, 1, 2, 3])]).T
    tables = measure(X, np.array([0, 0, 0, 0, 1, 1, 2]))
    assert_allclose(tables.chance_mean, tables.g.mean())


@pytest.mark.parametrize(
    ("n_rows", "n_levels", "n_classes"), [(60, 8, 2), (200, 60, 3), (300, 10, 26), (1200, 3, 2)]
)
def test_chance_matches_random_shuffles(n_rows, n_levels, n_classes):
    rng = np.random.default_rng(0)
    x = rng.integers(n_levels, size=n_rows).astype(np.float32)
    tables = measure(rng.permuted(np.tile(x, (4000, 1)), axis=1).T, np.arange(n_rows) % n_classes)
    assert abs(tables.excess.mean()) < 4 * tables.g.std() / np.sqrt(4000)
    assert_allclose(np.sqrt(tables.chance_variance), tables.g.std(), rtol=0.15)
    assert np.mean(tables.log_p_values() < np.log(0.01)) < 0.016


def test_the_tail_is_scipys_and_goes_on_where_that_underflows():
    statistic = np.array([0.0, 3, 50, 900, 1500, 1e5])
    assert_allclose(log_chi_square_tail(statistic, np.full(6, 2)), -statistic / 2)
    one_degree = np.log(2) + stats.norm.logsf(np.sqrt(statistic))
    assert_allclose(log_chi_square_tail(statistic, np.ones(6)), one_degree, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("n_bins", [2, 7, 20])
def test_merged_bins_are_ordered_and_about_equal(n_bins):
    x = np.sort(np.random.default_rng(0).lognormal(size=10_000))
    labels = column_labels(bin_table(as_table(x[:, None]), Executor()), 0, n_bins)
    assert (np.diff(labels.astype(int)) >= 0).all()
    assert_allclose(np.bincount(labels) / len(x), np.full(n_bins, 1 / n_bins), atol=0.008)


@given(st.lists(st.floats(0, 1), min_size=1))
def test_benjamini_hochberg_is_scipys(p_values):
    assert_allclose(benjamini_hochberg(np.array(p_values)), stats.false_discovery_control(p_values))


def test_counts_shares_and_ties():
    wanted = ["auto", 1, 1.0, 0.29, 0.001]
    assert [requested_count(each, 100) for each in wanted] == [None, 1, 100, 29, 1]
    assert top_scores(np.array([1, 3, 1, 0]), 2).tolist() == [True, True, False, False]


def test_a_sparse_column_of_gaps_is_counted_within_the_table():
    binned = bin_table(as_table(sparse.csr_array(np.full((3, 1), np.nan))), Executor())
    counts = count_rows(binned, np.arange(1), np.array([1, 0, 0], np.uint32), np.array([2, 1]))
    assert binned.zero_codes[0] < counts.shape[1]
    assert counts[0, 0].tolist() == [2, 1]
