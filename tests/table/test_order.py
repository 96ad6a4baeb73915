"""What the order of the rows shows, and what a mere sort does not."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from shadowsift import datasets
from shadowsift.table import as_table, as_target
from shadowsift.table.order import neighbours_are_alike

every_task = pytest.mark.parametrize("task", ["classification", "regression"])


def is_flagged(X, y, **vectors):
    return neighbours_are_alike(as_table(X), as_target(y, len(y), **vectors))


@every_task
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_a_series_is_flagged_and_its_shuffle_is_not(task, container):
    X, y, _ = datasets.make_autocorrelated(300, 10, coefficient=0.6, task=task)
    order = np.random.default_rng(0).permutation(300)
    assert is_flagged(container(X), y)
    assert not is_flagged(container(X[order]), y[order])


def test_one_slow_column_among_many_is_enough():
    slow, y, _ = datasets.make_autocorrelated(500, 1, n_relevant=0, task="regression")
    assert is_flagged(np.column_stack([datasets.make_noise(500, 100)[0], slow]), y)


def test_a_faint_drift_counts_in_a_tall_table():
    rng = np.random.default_rng(0)
    drifts = 0.12 * rng.normal(size=(20, 4)).repeat(10_000, axis=0)
    values = drifts + rng.normal(size=drifts.shape)
    assert is_flagged(values[:, 1:], values[:, 0])


@pytest.mark.parametrize("by_class", [False, True])
def test_runs_of_one_subject_are_flagged(by_class):
    X, y, _, groups = datasets.make_grouped(320, 20, n_groups=40, n_relevant=0, subject_share=1)
    order = np.lexsort((groups, y * by_class))
    assert is_flagged(X[order], y[order])
    assert not is_flagged(X[order], y[order], groups=groups[order])


@every_task
@pytest.mark.parametrize("rising", [True, False])
@pytest.mark.parametrize("key", ["target", "x1", "mix_4", "region", "gappy"])
def test_a_sorted_file_is_not_flagged(task, rising, key):
    X, y, _ = datasets.make_drivers(task=task, n_samples=1000)
    X["region"] = pd.qcut(X["x1"], 12, labels=list("kcbjadlfhegi")).astype(str)
    X["gappy"] = X["x2"].where(X["noise_1"] < 1.5)
    X = X.assign(target=y).sort_values(key, ascending=rising, kind="stable")
    y = X.pop("target")
    assert not is_flagged(X.assign(row_id=np.arange(1000)), y)


def test_a_date_column_does_not_excuse_a_series():
    X, y, _ = datasets.make_autocorrelated(600, 10, task="regression")
    days = pd.date_range("2020-01-01", periods=300).repeat(2)
    assert is_flagged(pd.DataFrame(X).assign(day=days), y)


def test_a_trend_over_the_visits_of_each_group_is_flagged():
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(30, 12, 6)).cumsum(axis=1).reshape(360, 6)
    assert is_flagged(walks[:, 1:], walks[:, 0], groups=np.arange(360) // 12)
