"""Combining tests, against SciPy."""

import numpy as np
from scipy import stats

from shadowsift.stats.multiple import combine_tests


def test_without_a_discovery_it_is_the_weighted_harmonic_mean_and_benjamini_hochberg():
    p_values = np.random.default_rng(0).uniform(0.01, 1, (50, 3))
    shares = np.array([0.6, 0.3, 0.1])
    combined = combine_tests(np.log(p_values), shares)
    expected = stats.hmean(p_values, axis=1, weights=shares)
    np.testing.assert_allclose(np.exp(combined.log_p), expected)
    np.testing.assert_allclose(combined.q_values, stats.false_discovery_control(expected))


def test_a_test_that_does_not_apply_costs_nothing():
    combined = combine_tests(np.log([[0.2, np.nan], [np.nan, np.nan]]), np.array([0.5, 0.5]))
    np.testing.assert_allclose(np.exp(combined.log_p), [0.2, 1])


def test_shares_move_to_what_other_columns_show_but_none_votes_for_itself():
    log_p, shares = np.zeros((100, 2)), np.array([0.9, 0.1])
    log_p[0, 1] = -20
    alone = combine_tests(log_p, shares).log_p[0]
    np.testing.assert_allclose(alone, -20 - np.log(0.1))
    log_p[1:10, 1] = -20
    assert -20 < combine_tests(log_p, shares).log_p[0] < -20 - np.log(0.8)
