import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from shadowsift.table import as_table, as_target
from shadowsift.table.copies import find_sources


def sources_of(X, y, **about_rows):
    table = as_table(X)
    return find_sources(table, as_target(y, table.n_rows, **about_rows))


def first_copies(drawn):
    _, firsts, numbers = np.unique(drawn, return_index=True, return_inverse=True)
    return firsts[numbers]


def copied_up(rng):
    """The rows to draw from 500, of which the first 45 are a rare class, to balance the two."""
    return rng.permutation(np.r_[np.arange(500), rng.integers(45, size=410)])


def as_text(X):
    return pd.DataFrame(X).astype(str)


@pytest.mark.parametrize("container", [np.asarray, np.float32, sparse.csr_array, as_text])
@pytest.mark.parametrize(("n_levels", "n_columns"), [(5, 70), (5, 12), (2, 40), (10**6, 2)])
def test_a_rare_class_that_was_copied_up(container, n_levels, n_columns):
    rng = np.random.default_rng(0)
    X, drawn = rng.integers(n_levels, size=(500, n_columns)), copied_up(rng)
    assert sources_of(container(X), np.arange(500) < 45) is None
    assert np.array_equal(sources_of(container(X[drawn]), drawn < 45), first_copies(drawn))


@pytest.mark.parametrize("n_rows", [60, 30_000])
def test_a_bootstrap_sample_with_gaps_and_fresh_ids(n_rows):
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.normal(size=(n_rows, 8))), rng.normal(size=n_rows)
    drawn = rng.integers(n_rows, size=n_rows)
    X = X.mask(rng.random(X.shape) < 0.1).iloc[drawn]
    X.insert(0, "row", rng.permutation(n_rows))
    X["name"] = [f"case {row}" for row in range(n_rows)]
    assert np.array_equal(sources_of(X, y[drawn]), first_copies(drawn))


def test_a_small_class_of_a_tall_table():
    drawn = np.r_[np.arange(100_000), np.arange(10)]
    X = np.random.default_rng(0).normal(size=(100_000, 5))
    assert np.array_equal(sources_of(X[drawn], drawn < 10), drawn)


def test_a_measured_target_tells_copies_among_coarse_rows():
    rng = np.random.default_rng(0)
    X, y, drawn = rng.integers(1, 3, size=(300, 7)), rng.normal(size=300), np.arange(600) % 300
    assert np.array_equal(sources_of(X[drawn], y[drawn]), drawn)


def test_long_sparse_rows_are_copies_and_empty_ones_are_not():
    rng = np.random.default_rng(0)
    X, drawn = rng.random((400, 3000)) < 0.005, np.arange(800) % 400
    X[:100] = False
    sources = sources_of(sparse.csr_array(X[drawn]), drawn % 2)
    assert np.array_equal(sources, np.where(drawn < 100, np.arange(800), drawn))


def few_binary_columns(rng):
    return rng.integers(2, size=(2000, 8))


def one_hot(rng):
    return np.hstack([np.eye(12)[rng.integers(12, size=2000)] for _ in range(3)])


def noisy_echoes(rng):
    return np.tile(rng.integers(2, size=(2000, 3)), 15) ^ (rng.random((2000, 45)) < 0.02)


def nearly_empty(rng):
    return rng.random((2000, 300)) < 0.004


def tall_and_narrow(rng):
    return rng.integers(10, size=(200_000, 6))


def mostly_defaults(rng):
    return np.where(rng.random((2000, 1)) < 0.4, 7.0, rng.normal(size=(2000, 10)))


@pytest.mark.parametrize("noise", [0, 0.2])
@pytest.mark.parametrize(
    "make",
    [few_binary_columns, one_hot, noisy_echoes, nearly_empty, tall_and_narrow, mostly_defaults],
)
def test_rows_that_repeat_by_chance_are_evidence(make, noise):
    rng = np.random.default_rng(0)
    X = make(rng)
    assert sources_of(X, (X[:, 0] > 0) ^ (rng.random(len(X)) < noise)) is None


def test_a_target_that_the_columns_fix_is_no_coincidence():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(1000, 6))
    assert sources_of(X, X @ rng.normal(size=6)) is None


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_trials_of_the_same_things_are_evidence(rate):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 10))[rng.integers(300, size=1000)]
    assert sources_of(X, rng.random(1000) < rate) is None


@pytest.mark.parametrize("name", ["groups", "time"])
def test_copies_share_their_group_and_period(name):
    rng = np.random.default_rng(0)
    drawn = np.arange(600) % 200
    X, y = rng.normal(size=(200, 6))[drawn], drawn % 2
    assert sources_of(X, y, **{name: np.arange(600) // 10}) is None
    sources = sources_of(X, y, **{name: np.arange(600) % 400 // 10})
    assert np.array_equal(sources, np.arange(600) % 400)


def test_the_original_has_weight():
    drawn = np.arange(300) % 100
    X = np.random.default_rng(0).normal(size=(100, 6))[drawn]
    sources = sources_of(X, drawn % 2, sample_weight=np.arange(300) >= 100)
    assert np.array_equal(sources, drawn + 100)
