import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from shadowsift.files.opening import open_source
from shadowsift.files.streaming import Request, bin_file
from shadowsift.table import as_table, as_target
from shadowsift.table.copies import find_sources
from shadowsift.table.interpolation import find_parents


@pytest.fixture
def as_binned(tmp_path):
    def stream(X):
        pd.DataFrame(X).add_prefix("x").assign(y=0).to_parquet(tmp_path / "table.parquet")
        with open_source(tmp_path / "table.parquet") as source:
            return bin_file(Request(source, source.names[:-1], ["y"]), lambda labels: None)

    return stream


def smote(X, y, n_new, rng):
    """The shuffled rows, their classes, and where each one's nearer parent is (itself if real)."""
    parents = [np.arange(len(y))]
    for label, count in n_new.items():
        rows = np.flatnonzero(y == label)
        nearest = np.argsort(cdist(X[rows], X[rows]), axis=1)[:, 1:6]
        one = rng.integers(len(rows), size=count)
        a, b, place = rows[one], rows[nearest[one, rng.integers(5, size=count)]], rng.random(count)
        X, y = np.r_[X, X[a] + place[:, None] * (X[b] - X[a])], np.r_[y, y[a]]
        parents.append(np.where(place < 0.5, a, b))
    order = rng.permutation(len(y))
    return X[order], y[order], np.argsort(order)[np.concatenate(parents)[order]]


def oversampled_noise(n_columns, n_rare=45, n_new=410):
    rng = np.random.default_rng(0)
    return smote(rng.normal(size=(500, n_columns)), np.arange(500) < n_rare, {True: n_new}, rng)


def sources_of(X, y, **about_rows):
    table = as_table(X)
    return find_sources(table, as_target(y, table.n_rows, **about_rows))


def check(sources, parents, at_least):
    real = parents == np.arange(len(parents))
    assert np.array_equal(sources[sources], sources)
    assert (sources != np.arange(len(parents)))[~real].mean() >= at_least
    # A missed row near the end of a segment stands in for the parent of several others.
    assert (sources == parents)[~real].mean() >= 1 - 3 * (1 - at_least)
    assert (sources == parents)[real].mean() >= 0.99


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("n_columns", [4, 70, 2000])
@pytest.mark.parametrize(("n_rare", "n_new"), [(200, 60), (45, 410), (20, 980)])
def test_interpolated_rows_name_their_nearer_parent(dtype, n_columns, n_rare, n_new):
    X, y, parents = oversampled_noise(n_columns, n_rare, n_new)
    check(sources_of(X.astype(dtype), y), parents, 0.98)


@pytest.mark.parametrize(
    "store",
    [
        lambda X: X.round(2),
        lambda X: (X * 50 + 500).astype(int),
        lambda X: X * np.logspace(-8, 8, X.shape[1]),
        lambda X: X * 1e200,
        sparse.csr_array,
    ],
    ids=["rounded", "truncated", "rescaled", "huge", "sparse"],
)
def test_however_the_rows_were_stored(store):
    X, y, parents = oversampled_noise(20)
    check(sources_of(store(X), y), parents, 0.9)


def test_in_a_binned_table(as_binned):
    X, y, parents = oversampled_noise(20)
    check(sources_of(as_binned(X), y), parents, 0.9)


def test_copies_with_fresh_ids_in_a_binned_table(as_binned):
    rng = np.random.default_rng(0)
    drawn = np.r_[np.arange(500), rng.integers(45, size=410)]
    X = np.c_[np.arange(910), rng.integers(5, size=(500, 20))[drawn]]
    assert np.array_equal(sources_of(as_binned(X), drawn < 45), drawn)


def test_on_a_five_point_scale_that_was_truncated():
    rng = np.random.default_rng(0)
    X, y, parents = smote(rng.integers(1, 6, (500, 70)), np.arange(500) < 45, {True: 410}, rng)
    originals = sources_of(X.astype(int), y) == np.arange(len(y))
    assert np.mean(originals == (parents == np.arange(len(y)))) > 0.95


def test_among_thousands_of_nearly_empty_columns():
    rng = np.random.default_rng(0)
    X = rng.random((300, 3000)) < 0.005
    X, y, parents = smote(X * 1.0, np.arange(300) < 40, {True: 220}, rng)
    check(sources_of(sparse.csr_array(X), y), parents, 0.98)


def test_beside_voted_categories_gaps_and_an_id():
    X, y, parents = oversampled_noise(4)
    rng = np.random.default_rng(1)
    X = pd.DataFrame(X).assign(
        row=np.arange(len(y)),
        grade=rng.integers(4, size=len(y)),
        region=rng.integers(50, size=len(y)),
        colour=rng.choice(["red", "blue"], len(y)),
        later=np.where(rng.random(len(y)) < 0.1, np.nan, rng.random(len(y))),
    )
    check(sources_of(X, y), parents, 0.98)


def test_several_classes_and_a_large_one():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], [300, 30, 600])
    X, y, parents = smote(rng.normal(size=(930, 12)), y, {1: 270, 2: 9_000}, rng)
    check(sources_of(X, y), parents, 0.98)


def test_copies_of_interpolated_rows_lead_to_an_original():
    X, y, parents = oversampled_noise(10)
    check(sources_of(np.r_[X, X], np.r_[y, y]), np.r_[parents, parents], 0.95)


def test_a_parent_has_weight_and_shares_the_period():
    X, y, parents = oversampled_noise(10)
    weights = np.arange(len(y)) % 5 > 0
    assert weights[sources_of(X, y, sample_weight=weights)[weights]].all()
    assert sources_of(X, y, time=np.arange(len(y))) is None
    check(sources_of(X, y, groups=parents), parents, 0.98)


@pytest.mark.parametrize("n_columns", [5, 60])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_correlated_rows_are_not_interpolated(rank, n_columns, as_binned):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, rank)) @ rng.normal(size=(rank, n_columns))
    for stored in (X, X.round(2), as_binned(X)):
        assert not len(find_parents(as_table(stored), [np.arange(1500)])[0])


STEPS = np.arange(1728.0)


@pytest.mark.parametrize(
    "X",
    [
        np.indices((12, 12, 12)).reshape(3, -1).T / 7,
        np.c_[STEPS / 10, STEPS / 4 + 3, 2000 + STEPS / 12, -STEPS / 3],
        np.sin(STEPS[:, None] / np.arange(50, 106, 7)).round(3),
        np.random.default_rng(0).normal(size=(1728, 8)).cumsum(axis=0).round(1),
        np.c_[np.ones((1728, 3)), STEPS / 7],
    ],
    ids=["grid", "counters", "curve", "walk", "constants"],
)
def test_regular_rows_are_not_interpolated(X):
    rng = np.random.default_rng(0)
    assert sources_of(X, rng.normal(size=len(X))) is None
    assert sources_of(X, rng.random(len(X)) < 0.1) is None
