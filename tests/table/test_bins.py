"""Bins that were fitted on one table, applied to another."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from shadowsift.runtime.executor import Executor
from shadowsift.table import as_table
from shadowsift.table.binned import GAP
from shadowsift.table.binning import bin_table
from shadowsift.table.bins import Bins

EVERY = slice(None)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "number": rng.normal(size=2000),
            "ratio": np.where(rng.random(2000) < 0.1, np.inf, rng.lognormal(size=2000)),
            "colour": rng.choice(["red", "green", "blue", None], 2000),
            "town": [f"town {number}" for number in rng.zipf(1.2, 2000)],
            "code": rng.choice([3, 10, np.inf], 2000),
        }
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("max_bins", [4, 255])
def test_a_code_is_the_place_among_the_edges(dtype, max_bins):
    rng = np.random.default_rng(0)
    bins = Bins.fit(as_table(rng.normal(size=(1000, 3)).astype(dtype)), max_bins)
    new = np.vstack([3 * rng.normal(size=(500, 3)), bins.edges[:, :3].T.astype(float) + 1e-12])
    expected = [1 + np.searchsorted(edges, x) for edges, x in zip(bins.edges, new.T, strict=True)]
    np.testing.assert_array_equal(bins.transform(as_table(new)).codes, expected)


def test_some_rows_get_the_codes_that_they_had_among_all(frame):
    table = as_table(frame, ["code"])
    bins, whole = Bins.fit(table), bin_table(table, Executor())
    # These rows have other level numbers, and a narrower range around their infinities.
    rows = np.flatnonzero((frame["colour"] != "blue") & ~frame["ratio"].between(2, 1e9))[::9]
    rows = rows[frame["code"][rows] > 3]
    part = bins.transform(as_table(frame.iloc[rows], ["code"]))
    np.testing.assert_array_equal(part.codes, whole.codes[:, rows])
    np.testing.assert_array_equal(part.n_bins, whole.n_bins)
    assert bins.levels[2].by_name == {"blue": 1, "green": 2, "red": 3}
    assert bins.levels[4].by_name == {3: 1, 10: 2, np.inf: 3}


def test_a_new_level_joins_those_seen_once_or_else_the_gaps(frame):
    bins = Bins.fit(as_table(frame[["colour", "town"]].dropna()))
    binned = bins.transform(as_table(pd.DataFrame({"colour": ["pink"], "town": ["new"]})))
    assert binned.codes[:, 0].tolist() == [GAP, bins.n_bins[1]]
    assert binned.has_gaps.tolist() == [True, False]


def test_sparse_and_dense_tables_share_bins():
    rng = np.random.default_rng(0)
    X = rng.integers(-9, 9, (400, 6)) * (rng.random((400, 6)) < [0, 0.01, 0.1, 0.5, 0.9, 0.3]) * 1.0
    X[::11, 2] = np.nan
    dense, stored = as_table(X, [5]), as_table(sparse.csr_array(X), [5])
    for fitted_on in (dense, stored):
        bins = Bins.fit(fitted_on)
        np.testing.assert_array_equal(
            bins.transform(stored).dense_codes(EVERY), bins.transform(dense).codes
        )


def test_a_streamed_table_keeps_the_bins_of_memory(frame):
    dd = pytest.importorskip("dask.dataframe")
    from shadowsift.table.streamed.frames import bin_frame

    chosen = np.array([3, 1, 2])
    streamed = bin_frame(dd.from_pandas(frame, 3), [], "auto")[0][:, chosen].values
    table = as_table(frame)[:, chosen]
    assert streamed.bins.levels == Bins.fit(table).levels
    np.testing.assert_array_equal(streamed.bins.edges[1], Bins.fit(table).edges[1])
    np.testing.assert_array_equal(streamed.bins.transform(table).codes, streamed.codes)


@pytest.mark.parametrize("store", [np.array, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("rows", [EVERY, slice(2, 9, 3), np.array([7, 0, 7])])
def test_every_storage_reads_alike(store, rows):
    X, columns = np.arange(40.0).reshape(10, 4) % 7, np.array([3, 1])
    table = as_table(store(X))
    np.testing.assert_array_equal(table.cells(columns, rows), X[rows][:, columns].T)
    table.column(2, rows)[:] = -1  # a copy
    np.testing.assert_array_equal(table.column(2, rows), X[rows, 2])
