"""The tests of single columns, against SciPy."""

import numpy as np
import pytest
from scipy import sparse, stats

from shadowsift.runtime.executor import Executor
from shadowsift.stats.columns import examine_columns
from shadowsift.stats.kernels.shapes import SHAPES
from shadowsift.stats.outcome import Outcome
from shadowsift.stats.tails import fisher, log_share_tail
from shadowsift.table import as_table, as_target
from shadowsift.table.binning import bin_table

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.normal(size=3000), RNG.integers(6, size=3000), RNG.normal(size=3000)])
X[RNG.random(3000) < 0.3, 2] = np.nan
SCORE = 0.08 * (X[:, 0] + X[:, 0] ** 2 + 2 * (X[:, 1] % 2) + 3 * np.isnan(X[:, 2]))
SCORE += RNG.normal(size=3000)


def examine(X, y, categories=(), **vectors):
    """Log p-values by shape, for the target as classes if it has any."""
    binned = bin_table(as_table(X, list(categories)), Executor(), with_places=True)
    outcome = Outcome.versions_of(as_target(y, len(y), **vectors), binned)[-1]
    log_p = examine_columns(binned, outcome, Executor()).log_p
    return {shape: log_p[:, SHAPES.index(shape)] for shape in SHAPES}


def assert_close(log_p, p_value, tolerance=0.06):
    np.testing.assert_allclose(log_p, np.log(p_value), tolerance, 0.02)


def test_regression():
    found = examine(X, SCORE, [1])
    assert_close(found["trend"][0], stats.pearsonr(X[:, 0], SCORE).pvalue, 0.01)
    bend = X[:, 0] ** 2 - np.polyval(np.polyfit(X[:, 0], X[:, 0] ** 2, 1), X[:, 0])
    assert_close(found["bend"][0], stats.pearsonr(bend, SCORE).pvalue)
    levels = [SCORE[X[:, 1] == level] for level in range(6)]
    assert_close(found["trend"][1], stats.f_oneway(*levels).pvalue, 0.01)
    assert_close(found["gaps"][2], stats.pearsonr(np.isnan(X[:, 2]), SCORE).pvalue, 0.01)
    assert np.isnan(found["gaps"][:2]).all()


def test_ranges_are_an_analysis_of_variance():
    column = np.arange(3000) % 8
    y = SCORE + 0.1 * (column % 3)
    expected = stats.f_oneway(*(y[column == value] for value in range(8))).pvalue
    assert_close(examine(column[:, None], y)["ranges"], expected, 0.01)


@pytest.mark.parametrize("edges", [[0], [-0.5, 0.2, 1]])
def test_classes(edges):
    y = np.searchsorted(edges, SCORE)
    found = examine(X, y, [1])
    for column, shape, values in ((1, "trend", X[:, 1]), (2, "gaps", np.isnan(X[:, 2]))):
        counts = stats.contingency.crosstab(values, y).count
        test = stats.chi2_contingency(counts, correction=False, lambda_="log-likelihood")
        assert_close(found[shape][column], test.pvalue)


def test_few_rows_get_the_t_test():
    y = np.arange(16) % 2
    columns = np.random.default_rng(1).uniform(size=(16, 30)) + np.outer(y, np.linspace(0, 2, 30))
    plain = (abs(stats.skew(columns)) < 0.8) & (stats.kurtosis(columns) < 1)
    expected = stats.ttest_ind(columns[y == 0], columns[y == 1]).pvalue
    assert_close(examine(columns, y)["trend"][plain], expected[plain], 0.01)


def test_a_skewed_column_is_ranked():
    skewed = np.exp(3 * X[:, :1])
    scores = stats.norm.ppf(stats.rankdata(skewed) / 3001)
    assert_close(examine(skewed, SCORE)["trend"], stats.pearsonr(scores, SCORE).pvalue, 0.02)


@pytest.mark.parametrize(
    ("n_rows", "n_marked", "overlap"), [(5000, 20, 5), (2000, 3, 2), (12, 6, 6)]
)
def test_rare_or_tied_values_get_about_the_exact_tail(n_rows, n_marked, overlap):
    word, y = np.zeros((2, n_rows), int)
    start = n_marked - overlap
    word[:n_marked], y[start : start + max(n_rows // 100, overlap)] = 1, 1
    exact = stats.fisher_exact(stats.contingency.crosstab(word, y).count).pvalue
    assert_close(examine(word[:, None], y)["trend"], exact, 0.16)


@pytest.mark.parametrize("y", [SCORE, SCORE > 0, np.searchsorted([-1, 0, 1], SCORE)])
@pytest.mark.parametrize("rows", ["independent", "groups", "time"])
def test_sparse_is_dense(y, rows):
    counts = np.random.default_rng(1).poisson([0.05, 0.5, 30], (3000, 3))
    vectors = {} if rows == "independent" else {rows: np.arange(3000) // 10}
    dense, stored = (examine(each, y, **vectors) for each in (counts, sparse.csc_array(counts)))
    np.testing.assert_allclose([*stored.values()], [*dense.values()], atol=1e-3)


def test_weighing_a_whole_class_changes_nothing():
    y = SCORE > 1.5
    weighted = examine(X, y, sample_weight=np.where(y, 12, 1))
    np.testing.assert_allclose([*weighted.values()], [*examine(X, y).values()], atol=1e-3)


def test_rows_of_no_weight_are_as_good_as_absent():
    coarse, y, kept = np.rint(3 * X), SCORE > 0, np.arange(3000) % 3 > 0
    weighted = examine(coarse, y, sample_weight=kept * 1.0)
    expected = examine(coarse[kept], y[kept])
    np.testing.assert_allclose([*weighted.values()], [*expected.values()], atol=1e-3)


def grouped_columns(n_groups, size, y):
    rng = np.random.default_rng(2)
    groups = np.arange(n_groups).repeat(size)
    columns = rng.uniform(size=(n_groups, 20))[groups] + rng.uniform(size=(len(groups), 20))
    return columns + np.outer(y, np.linspace(0, 1, 20)), groups


def test_labels_of_whole_groups_get_the_t_test_on_means():
    y = np.arange(80) // 10 % 2
    columns, groups = grouped_columns(8, 10, y)
    means = columns.reshape(8, 10, 20).mean(axis=1)
    expected = stats.ttest_ind(means[::2], means[1::2]).pvalue
    assert_close(examine(columns, y, groups=groups)["trend"], expected, 0.01)


def test_matched_pairs_get_the_paired_t_test():
    y = np.arange(40) % 2
    columns, groups = grouped_columns(20, 2, y)
    expected = stats.ttest_rel(columns[::2], columns[1::2]).pvalue
    assert_close(examine(columns, y, groups=groups)["trend"], expected, 0.01)


def test_tails_go_on_where_p_values_underflow():
    shares = np.array([0.001, 0.1, 0.2, 0.5, 0.9])
    log_p = log_share_tail(shares, np.ones(5), 9999, np.ones(5))
    assert_close(log_p[:2], stats.beta.sf(shares[:2], 0.5, 4999), 1e-6)
    np.testing.assert_allclose(log_p[2:], 4999 * np.log1p(-shares[2:]), 0.01)


def test_fisher_skips_what_was_not_tested():
    log_p = np.log([[0.01, 0.3, np.nan], [0.2, np.nan, np.nan]])
    assert_close(fisher(log_p), [stats.combine_pvalues([0.01, 0.2]).pvalue, 0.3, 1], 1e-9)
