import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, KFold

from shadowsift.stats.folds import make_splits, subsample
from shadowsift.table import as_target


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
