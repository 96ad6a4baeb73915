import tracemalloc
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

from shadowsift import CorrelationFilter
from shadowsift.runtime.executor import Executor
from shadowsift.stats.association import measures as association
from shadowsift.stats.association import partners
from shadowsift.stats.association.scaled import Scaled
from shadowsift.stats.moments import column_moments
from shadowsift.table import as_table


def all_pairs(X, ranked=False):
    table, columns = as_table(X), np.arange(X.shape[1])
    scaled = Scaled(table, column_moments(table, Executor()), ranked, Executor())
    return association.correlate(scaled, columns, scaled, columns, Executor())


def related_columns(rng, n_rows, n_columns, n_sources):
    X = rng.normal(size=(n_rows, n_sources))[:, rng.integers(n_sources, size=n_columns)]
    X += rng.normal(size=X.shape) * rng.uniform(0, 0.6, n_columns)
    return X * rng.choice([-1, 1], n_columns)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("gaps", [0, 0.3])
def test_pearson_and_spearman_equal_pandas(storage, gaps, monkeypatch):
    monkeypatch.setattr(association, "_BLOCK_CELLS", 1)  # several blocks of rows
    rng = np.random.default_rng(0)
    X = related_columns(rng, 700, 6, 2).round()
    X[:, 0] += 1e9
    X[:, :4][rng.random((700, 4)) < gaps] = np.nan
    frame = pd.DataFrame(X - [1e9, 0, 0, 0, 0, 0])
    assert_allclose(all_pairs(storage(X)), frame.corr(), atol=1e-9)
    assert_allclose(all_pairs(storage(X), ranked=True), frame.rank().corr(), atol=1e-9)


def test_spearman_on_more_rows_than_ranks_have_steps():
    X = related_columns(np.random.default_rng(0), 100_000, 3, 1) ** 3
    assert_allclose(all_pairs(X, ranked=True), stats.spearmanr(X).statistic, atol=1e-6)


def test_categories_follow_the_textbook_formulas():
    rng = np.random.default_rng(0)
    a = rng.integers(4, size=500)
    b = a + rng.integers(3, size=500)
    X = pd.DataFrame({"a": a.astype(str), "b": b.astype(str), "x": a % 2 + rng.normal(size=500)})
    X = X.mask(rng.random(X.shape) < 0.1)
    found = all_pairs(X)

    counts = pd.crosstab(X["a"], X["b"]).to_numpy()
    n, free = counts.sum(), np.array(counts.shape) - 1
    phi_square = stats.chi2_contingency(counts).statistic / n - free.prod() / (n - 1)
    assert_allclose(found[0, 1], np.sqrt(phi_square / (min(free) - free.prod() / (n - 1))))

    x = X.dropna(subset=["a", "x"]).groupby("a")["x"]
    within = ((x.obj - x.transform("mean")) ** 2).sum() / (len(x.obj) - 4)
    assert_allclose(found[0, 2], np.sqrt(1 - within / x.obj.var()))
    assert_allclose(found, found.T)


@pytest.mark.parametrize("with_target", [False, True])
def test_a_chain_of_correlations_in_any_column_order(with_target):
    a, c, noise = np.random.default_rng(0).normal(size=(3, 1000))
    X, y = np.column_stack([a, a + c, c]), a + noise > 0 if with_target else None
    selections = set()
    for order in map(np.array, permutations(range(3))):
        fitted = CorrelationFilter(threshold=0.6).fit(X[:, order], y)
        selections.add(frozenset(order[fitted.support_]))
        assert fitted.support_[fitted.partners_[~fitted.support_]].all()
    assert selections in ([{frozenset({0, 2})}] + [{frozenset({1})}] * (not with_target))


@given(
    seed=st.integers(0, 10**6),
    threshold=st.sampled_from([0.3, 0.8, 0.9, 0.99]),
    n_rows=st.sampled_from([60, 600]),
    kind=st.sampled_from(["plain", "gaps", "sparse", "sparse with gaps"]),
)
def test_blocks_and_shortcuts_give_what_the_whole_matrix_gives(seed, threshold, n_rows, kind):
    rng = np.random.default_rng(seed)
    X = related_columns(rng, n_rows, 30, 8)
    if "sparse" in kind:
        X[np.abs(X) < 1] = 0
        X[:, :6] = X[:, :6] > 0
        X[:, 6], X[:, 7] = 1 - X[:, 0], 5 - X[:, 20]
    if "gaps" in kind:
        X[:5, ::4] = np.nan
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(partners, "_BLOCK_COLUMNS", 8)
        data = sparse.csr_array(X) if "sparse" in kind else X
        fitted = CorrelationFilter(threshold=threshold).fit(data, rng.normal(size=n_rows))
    matrix = pd.DataFrame(X).corr().fillna(0).to_numpy()
    above = np.abs(matrix) > threshold + 1e-12
    kept, dropped = np.flatnonzero(fitted.support_), np.flatnonzero(~fitted.support_)
    assert not np.triu(above[np.ix_(kept, kept)], 1).any()
    found = fitted.partners_[dropped]
    assert fitted.support_[found].all()
    assert above[dropped, found].all()
    assert (fitted.scores_[found] >= fitted.scores_[dropped] - 1e-12).all()
    reported = fitted.summary().set_index("feature")["partner_correlation"]
    assert_allclose(reported[[f"x{column}" for column in dropped]], matrix[dropped, found])


def test_20_000_columns_without_their_matrix():
    X = np.random.default_rng(0).normal(size=(60, 20_000))
    X[:, -1] = -3 * X[:, 5]
    CorrelationFilter().fit(X[:, :3])  # loading the kernels takes memory too
    tracemalloc.start()
    fitted = CorrelationFilter().fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # the matrix takes 3.2 GB
    assert fitted.n_features_ == 19_999
    assert fitted.partners_[-1] == 5


def test_the_more_telling_of_a_pair_stays_unless_the_other_is_named():
    x1, x3, first, second = np.random.default_rng(0).normal(size=(4, 2000))
    X = pd.DataFrame({"x1": x1, "x2": x1 + 0.3 * first, "x3": x3})
    y = np.square(X["x2"] + 0.3 * second)  # which neither column correlates with
    summary = CorrelationFilter().fit(X, y).summary()
    assert summary.iloc[-1][["feature", "reason"]].tolist() == ["x1", "correlated with x2"]
    assert CorrelationFilter(keep=["x1"]).fit(X, y).support_.tolist() == [True, False, True]
    assert CorrelationFilter(keep=["x1", "x2"]).fit(X, y).support_.all()


def test_without_a_target_the_fuller_column_stays():
    x = np.arange(100.0)
    X = np.column_stack([np.where(x < 5, np.nan, x), x])
    assert CorrelationFilter().fit(X).support_.tolist() == [False, True]


def test_a_threshold_of_one_drops_exact_copies_only():
    x, noise = np.random.default_rng(0).normal(size=(2, 500))
    text = np.where(noise > 0, "up", "down")
    X = pd.DataFrame({"x": x, "near": x + 1e-4 * noise, "x again": 3 - 0.1 * x, "text": text})
    X["text again"], X["text as flag"] = X["text"].str.upper(), noise > 0
    kept = CorrelationFilter(threshold=1).fit(X).get_feature_names_out()
    assert kept.tolist() == ["x", "near", "text"]


@pytest.mark.parametrize("scale", [1e-300, 1.7e308])
def test_copies_are_found_at_the_ends_of_the_float_range(scale):
    x = np.random.default_rng(0).uniform(-1, 1, 500) ** 3
    assert CorrelationFilter(threshold=1).fit(np.column_stack([x, scale * x])).n_features_ == 1


def test_spearman_sees_a_bent_copy():
    x = np.random.default_rng(0).normal(size=500)
    X = np.column_stack([x, np.exp(3 * x)])
    assert CorrelationFilter().fit(X).n_features_ == 2
    assert CorrelationFilter(method="spearman").fit(X).n_features_ == 1


def test_a_few_shared_rows_or_an_id_make_no_pair():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["early", "late"])
    X.loc[101:, "early"] = X.loc[:98, "late"] = np.nan
    X["id"], X["group"] = np.arange(200).astype(str), (np.arange(200) % 3).astype(str)
    assert CorrelationFilter().fit(X).support_.all()


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_correlations_with_the_target_are_reported_and_can_cut(method):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 3)))
    y = X[0] - X[1] + rng.normal(size=500)
    for target in (y, y > 0):
        fitted = CorrelationFilter(method=method, target_threshold=0.3).fit(X, target)
        assert_allclose(fitted.target_correlations_, X.corrwith(target * 1.0, method=method))
        assert_array_equal(fitted.support_, [True, True, False])
    with pytest.raises(ValueError, match="target_threshold needs a target"):
        fitted.fit(X)
