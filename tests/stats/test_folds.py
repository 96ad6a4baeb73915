from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, KFold

from shadowsift.stats.folds import holdout_split, make_splits, subsample
from shadowsift.table import Classes, Quantity, as_target
from shadowsift.table.rows import Rows


@given(st.integers(0, 10**6), st.integers(2, 6), st.integers(6, 30))
def test_groups_stay_whole_and_every_class_trains(seed, n_folds, n_groups):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(n_groups), rng.integers(1, 5, n_groups))
    y, weights = groups % 2, np.ones(len(groups))
    y[0], weights[-1] = 2, 0
    target = as_target(y, len(y), "classification", weights, groups)
    for train, test in make_splits(n_folds, target, seed):
        assert not set(groups[train]) & set(groups[test])
        assert sorted([*train, *test]) == list(range(len(y) - 1))
        assert set(y[train]) == {0, 1, 2}
    drawn = subsample(target, 0.5, seed)
    assert drawn.tolist() == np.flatnonzero(np.isin(groups, groups[drawn]) * weights).tolist()
    assert set(y[drawn]) == {0, 1, 2}


def test_ordered_folds_train_on_the_past():
    splits = make_splits(4, as_target(np.arange(50) / 7, 50, time=np.arange(50)), 0)
    assert [(train[-1], test[0]) for train, test in splits] == [
        (k - 1, k) for k in (10, 20, 30, 40)
    ]


def test_a_given_splitter_gets_the_groups_and_may_not_cut_them():
    target = as_target(np.arange(12) / 7, 12, groups=np.arange(12) % 3)
    tested = [set(test % 3) for _, test in make_splits(GroupKFold(3), target, 0)]
    assert sorted(tested, key=min) == [{0}, {1}, {2}]
    with pytest.raises(ValueError, match="one group on both sides"):
        make_splits(KFold(3), target, 0)


@pytest.mark.parametrize(
    ("cv", "message"),
    [(iter([]), "used up"), ([([0, 1], [99])], "within the 12 rows"), (1, "too few folds")],
)
def test_bad_cv_is_explained(cv, message):
    with pytest.raises(ValueError, match=message):
        make_splits(cv, as_target(np.arange(12) / 7, 12), 0)


def target_with(n_rows, **rows):
    return Quantity(values=np.arange(n_rows) / 7, rows=Rows(**rows))


def folds_and_holdout(target):
    return [*make_splits(5, target, 0), holdout_split(target, 0)]


def count_stretches(rows):
    return 1 + np.count_nonzero(np.diff(rows) > 1)


def test_unsorted_periods_are_never_cut():
    periods = np.random.default_rng(0).integers(23, size=300)
    target = target_with(300, periods=periods)
    for train, test in folds_and_holdout(target):
        assert train.tolist() == np.flatnonzero(periods < periods[test].min()).tolist()
        assert test.tolist() == np.flatnonzero(np.isin(periods, periods[test])).tolist()
    drawn = subsample(target, 0.5, 0)
    assert drawn.tolist() == np.flatnonzero(np.isin(periods, periods[drawn])).tolist()


@pytest.mark.parametrize("n_periods", [2, 30])
@pytest.mark.parametrize("staggered", [False, True])
def test_a_panel_tests_other_groups_in_later_periods(n_periods, staggered):
    groups, periods = np.divmod(np.random.default_rng(0).permutation(12 * n_periods), n_periods)
    periods += staggered * n_periods * groups
    splits = folds_and_holdout(target_with(len(groups), groups=groups, periods=periods))
    assert len(splits) >= 4
    for train, test in splits:
        assert periods[train].max() < periods[test].min()
        assert not set(groups[train]) & set(groups[test])
    assert len({group for _, test in splits for group in groups[test]}) >= 10


def test_groups_that_follow_one_another_train_on_the_earlier_ones():
    groups, places = np.divmod(np.arange(240), 12)
    target = target_with(240, groups=groups, periods=places, periods_are_places=True)
    for train, test in folds_and_holdout(target):
        assert groups[train].max() < groups[test].min()
        assert places[train].max() < places[test].min()


def test_an_inferred_order_holds_out_every_row_once_in_long_stretches():
    target = target_with(400, periods=np.arange(400), order_is_inferred=True)
    tests = [test for _, test in make_splits(5, target, 0)]
    assert sorted(np.concatenate(tests)) == list(range(400))
    assert max(map(count_stretches, tests)) <= 2
    drawn = subsample(target, 0.8, 0)
    assert len(drawn) == 320
    assert count_stretches(drawn) <= 5


def test_a_file_sorted_by_class_tests_each_class_in_each_fold():
    y = np.repeat([1, 0, 2], [300, 20, 80])
    target = Classes(
        values=y,
        classes=np.arange(3),
        ranks=None,
        rows=Rows(periods=np.arange(400), order_is_inferred=True),
    )
    for _, test in make_splits(5, target, 0):
        assert np.bincount(y[test]).tolist() == [4, 60, 16]
        assert count_stretches(test) <= 3


@pytest.mark.parametrize("order", [None, "named", "inferred"])
def test_a_family_is_on_one_side_and_counts_as_its_original(order):
    sources = np.append(np.arange(100), np.random.default_rng(0).integers(100, size=150))
    periods = None if order is None else np.arange(250)
    target = target_with(250, sources=sources, periods=periods, order_is_inferred=order != "named")
    for train, test in folds_and_holdout(target):
        assert not set(sources[train]) & set(sources[test])
        assert test.tolist() == sorted(sources[np.isin(sources, test)])
    drawn = subsample(target, 0.5, 0)
    assert drawn.tolist() == sorted(sources[np.isin(sources, drawn)])


def test_splits_that_ignore_the_time_are_used_with_a_warning():
    with pytest.warns(UserWarning, match="used as given"):
        splits = make_splits(KFold(3), target_with(12, periods=np.arange(12)), 0)
    assert splits[0][1].tolist() == [0, 1, 2, 3]


def test_a_file_in_runs_of_classes_has_every_class_tested_in_every_fold():
    y = np.repeat([*range(20), 3, 11], 30)
    order = Rows(periods=np.arange(len(y)), order_is_inferred=True)
    splits = make_splits(5, replace(as_target(y, len(y)), rows=order), 0)
    assert [len(set(y[test])) for _, test in splits] == [20] * 5
