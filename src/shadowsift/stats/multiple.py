"""Many columns, each tested in several ways, at one false discovery rate."""

from typing import NamedTuple

import numpy as np

_VOTING_RATE = 0.05  # fixed, so that a q-value does not depend on the rate that is asked for
BALLOTS = 2  # the second lets the discoveries that the first added vote too
_UNMOVED = 0.1  # of each starting share, so that a lone effect of another kind is still found


class Combined(NamedTuple):
    log_p: np.ndarray  # for each column
    q_values: np.ndarray
    by_test: np.ndarray  # (columns, tests): each log p-value, divided by its test's share


def benjamini_hochberg(p_values: np.ndarray) -> np.ndarray:
    """For each p-value, the least false discovery rate at which it is a discovery."""
    order = np.argsort(p_values)
    scaled = p_values[order] * len(order) / np.arange(1, len(order) + 1)
    q_values = np.empty(len(order))
    q_values[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return np.minimum(q_values, 1.0)


def combine_tests(log_p: np.ndarray, shares: np.ndarray, n_ballots: int = BALLOTS) -> Combined:
    """The weighted harmonic mean of each column's p-values, (columns, tests). NaN is no test.

    The `shares` are a start. They move towards the tests that found the *other* discoveries, so
    a table of plain trends is tested almost only for trends. Noise makes no discovery to vote.
    """
    start = _as_shares(np.where(np.isnan(log_p), 0, shares))
    log_p = np.nan_to_num(log_p)
    combined = _harmonic_mean(log_p, start)
    for _ in range(n_ballots):
        votes = np.zeros(log_p.shape)
        voters = combined.q_values <= _VOTING_RATE
        if not voters.any():
            break
        votes[voters] = np.exp(combined.log_p[voters, None] - combined.by_test[voters])
        of_others = np.maximum(votes.sum(axis=0) - votes, 0)
        voted = _as_shares(start + np.where(start > 0, of_others, 0))
        combined = _harmonic_mean(log_p, _UNMOVED * start + (1 - _UNMOVED) * voted)
    return combined


def _as_shares(amounts: np.ndarray) -> np.ndarray:
    return amounts / np.maximum(amounts.sum(axis=1, keepdims=True), 1e-300)


def _harmonic_mean(log_p: np.ndarray, shares: np.ndarray) -> Combined:
    by_test = log_p - np.log(shares + 1e-300)
    least = by_test.min(axis=1)
    mean = np.minimum(least - np.log(np.exp(least[:, None] - by_test).sum(axis=1)), 0)
    is_tested, q_values = shares.any(axis=1), np.ones(len(mean))
    q_values[is_tested] = benjamini_hochberg(np.exp(mean[is_tested]))
    return Combined(mean, q_values, by_test)
