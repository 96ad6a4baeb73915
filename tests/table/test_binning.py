import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from shadowsift.runtime.executor import Executor
from shadowsift.table import as_table
from shadowsift.table.binned import GAP
from shadowsift.table.binning import bin_table


def codes_of(X, **options):
    return bin_table(as_table(X), Executor(), **options).dense_codes(slice(None))


@st.composite
def columns(draw):
    width = draw(st.sampled_from([32, 64]))
    values = st.floats(allow_infinity=False, width=width)
    return draw(arrays(f"float{width}", st.integers(1, 600), elements=values))


@given(columns(), st.sampled_from([2, 3, 16, 255]))
def test_codes_rise_with_the_value(column, max_bins):
    codes = codes_of(column[:, None], max_bins=max_bins)[0]
    present = ~np.isnan(column)
    np.testing.assert_array_equal(codes != GAP, present)
    distinct, first, ranks = np.unique(column[present], return_index=True, return_inverse=True)
    by_value = codes[present][first].astype(int)
    np.testing.assert_array_equal(codes[present], by_value[ranks])
    assert set(np.diff(by_value)) <= {0, 1}
    assert codes.max() <= max_bins
    if len(distinct) <= max_bins:
        np.testing.assert_array_equal(codes[present], ranks + 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_adjacent_and_extreme_floats_stay_apart(dtype):
    info, one = np.finfo(dtype), dtype(1)
    values = [info.min, -info.smallest_subnormal, 0, one, np.nextafter(one, dtype(2)), info.max]
    assert codes_of(np.array(values, dtype)[:, None])[0].tolist() == [1, 2, 3, 4, 5, 6]


def test_tails_get_narrow_bins():
    column = np.random.default_rng(0).normal(size=100_000)
    counts = np.bincount(codes_of(column[:, None])[0])[1:]
    assert max(counts[0], counts[-1]) <= 10


def test_a_rare_repeated_value_gets_its_own_bin():
    column = np.random.default_rng(0).normal(size=20_000)
    column[:15] = 0.123
    codes = codes_of(column[:, None])[0]
    assert np.flatnonzero(codes == codes[0]).tolist() == list(range(15))


def test_common_levels_keep_their_own_bins_among_thousands():
    levels = ["common"] * 50 + ["second"] * 20 + [f"level {row // 2}" for row in range(4000)]
    codes = codes_of(pd.DataFrame({"text": levels}))[0]
    assert [np.count_nonzero(codes == codes[row]) for row in (0, 50)] == [50, 20]


def test_memory_layout_and_sparsity_change_no_code():
    rng = np.random.default_rng(0)
    X = rng.integers(-5, 60, (700, 9)) * (rng.random((700, 9)) < 0.2) * 1.0
    X[::7, 3], X[:, 4], X[:, 5] = np.nan, 0, np.arange(700) % 4 + 1
    expected = codes_of(X)
    for other in (np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], sparse.csr_array(X)):
        np.testing.assert_array_equal(codes_of(other), expected)
