import numpy as np
import pandas as pd
import pytest

from shadowsift.stats.shuffles import Shuffler
from shadowsift.table import Quantity, as_table, as_target
from shadowsift.table.dependence import examine_rows
from shadowsift.table.rows import Rows

PHASES = [0, 0.13, 0.5, 0.77, 0.999]


def target_with(n_rows, **rows):
    return Quantity(values=np.random.default_rng(0).normal(size=n_rows), rows=Rows(**rows))


def is_constant_within(values, labels):
    return (pd.Series(values).groupby(labels).nunique() == 1).all()


def panel(kind):
    rng = np.random.default_rng(0)
    groups, periods = np.divmod(rng.permutation(12 * 40), 40)
    kept = {
        "balanced": groups >= 0,
        "gaps": rng.random(len(groups)) < 0.7,
        "staggered": (periods >= 2 * groups) & (periods < 2 * groups + 18),
    }[kind]
    return groups[kept], periods[kept]


@pytest.mark.parametrize("phase", PHASES)
def test_unsorted_rows_slide_as_sorted_ones_do(phase):
    periods, rng = np.random.default_rng(1).permutation(200), np.random.default_rng(0)
    found, expected = (
        Shuffler(target_with(200, periods=p)).together(np.arange(1), phase, rng).orders[0]
        for p in (periods, np.arange(200))
    )
    np.testing.assert_array_equal(periods[found], expected[periods])


@pytest.mark.parametrize("phase", PHASES)
def test_rows_of_one_period_come_from_one_period(phase):
    rng = np.random.default_rng(0)
    periods = 7 * rng.integers(30, size=300)
    shuffler = Shuffler(target_with(300, periods=periods))
    (order,) = shuffler.together(np.arange(1), phase, rng).orders
    assert is_constant_within(periods[order], periods)
    assert pd.Series(periods[order]).groupby(periods).first().diff().abs().max() == 7
    assert np.mean(order == np.arange(300)) < 0.1


@pytest.mark.parametrize("kind", ["balanced", "gaps", "staggered"])
def test_a_panel_keeps_both_directions(kind):
    (groups, periods), rng = panel(kind), np.random.default_rng(0)
    X = np.column_stack([groups, periods, rng.normal(size=len(groups))])
    target = as_target(rng.normal(size=len(X)), len(X), groups=groups, time=periods)
    shuffler = Shuffler(examine_rows(as_table(X), target, "auto"))
    drawn = [shuffler.together(np.arange(3), phase, rng) for phase in PHASES]
    for shadows in [*drawn, shuffler.apart(np.arange(3), rng)]:
        of_group, of_period, own = X[shadows.orders[shadows.order_of], np.arange(3)[:, None]]
        assert is_constant_within(of_group, groups)
        assert is_constant_within(of_period, periods)
        assert np.mean(of_period == periods) < 0.1
        assert np.mean(own == X[:, 2]) < 0.1
        assert len(np.unique(own)) > len(own) / 3


def test_visits_on_dates_of_their_own_keep_their_variety():
    rng = np.random.default_rng(0)
    groups, periods = np.arange(400) // 8, rng.permutation(400)
    shuffler = Shuffler(target_with(400, groups=groups, periods=periods))
    (order,) = shuffler.together(np.arange(1), 0.3, rng).orders
    assert is_constant_within(groups[order], groups)
    assert len(np.unique(order)) > len(order) / 3


def test_a_copy_follows_its_original_to_any_other():
    rng = np.random.default_rng(0)
    sources = np.append(np.arange(100), np.arange(10).repeat(9))
    shuffler = Shuffler(target_with(190, sources=sources), in_samples=True)
    shadows = shuffler.together(np.arange(1), 0.5, rng)
    (order,) = shadows.orders
    assert not shadows.is_undrawn
    np.testing.assert_array_equal(order, order[sources])
    assert sorted(order[:100]) == list(range(100))
    assert np.mean(order[:10] < 10) < 0.5  # or a class that was copied up would keep its values


def test_the_shuffles_of_independent_rows_depend_on_the_seed_alone():
    shuffler, rng = Shuffler(target_with(50)), np.random.default_rng
    order = shuffler.together(np.arange(2), 0.5, rng(3)).orders[0]
    np.testing.assert_array_equal(order, rng(3).permutation(50))
    expected = rng(3).permuted(np.tile(np.arange(50), (4, 1)), axis=1)
    np.testing.assert_array_equal(Shuffler.for_fold(target_with(50), 4, 3), expected)


@pytest.mark.parametrize("given", [("groups",), ("periods",), ("groups", "periods")])
def test_a_fold_is_permuted_with_its_groups_and_periods_whole(given):
    labels = dict(zip(("groups", "periods"), panel("balanced"), strict=True))
    target = target_with(480, **{name: labels[name] for name in given})
    for shuffle in Shuffler.for_fold(target, 5, 0):
        assert sorted(shuffle) == list(range(480))
        for name in given:
            assert is_constant_within(labels[name][shuffle], labels[name])
            assert np.mean(labels[name][shuffle] == labels[name]) < 0.5


def test_for_samples_independent_rows_are_shuffled_within_each_and_others_as_a_whole():
    rng, rows = np.random.default_rng(0), np.arange(100, 200)
    shadows = Shuffler(target_with(300), in_samples=True).together(np.arange(1), 0.5, rng)
    order = shadows.within(rows, rng).orders[0, rows]
    assert sorted(order) == [*rows]
    assert (order != rows).mean() > 0.9
    grouped = Shuffler(target_with(300, groups=np.arange(300) // 10), in_samples=True)
    shadows = grouped.together(np.arange(1), 0.5, rng)
    assert shadows.within(rows, rng) is shadows
