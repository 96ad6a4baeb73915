import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.signal import lfilter

from shadowsift.table import as_table
from shadowsift.table.runs import find_runs


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_subjects_are_told_apart_beside_columns_that_ignore_them(container):
    rng = np.random.default_rng(0)
    subjects = np.arange(40).repeat(rng.integers(3, 15, 40))
    X = rng.normal(size=(40, 30))[subjects] + 0.3 * rng.normal(size=(len(subjects), 30))
    X[:, :10] = rng.normal(size=(len(X), 10))
    X[rng.random(len(X)) < 0.05, 12] = np.nan
    np.testing.assert_array_equal(find_runs(as_table(container(X))), subjects)


@pytest.mark.parametrize("memory", [0, 0.5, 0.9, 1])
@pytest.mark.parametrize("n_columns", [1, 3, 30])
def test_a_series_has_no_runs(memory, n_columns):
    noise = np.random.default_rng(0).normal(size=(400, n_columns))
    assert find_runs(as_table(lfilter([1], [1, -memory], noise, axis=0))) is None
