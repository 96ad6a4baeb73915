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
    # As (tests, columns), and relative to each column's least p-value, which may underflow.
    log_p = np.ascontiguousarray(log_p.T)
    applies = ~np.isnan(log_p) & (shares > 0)[:, None]
    log_p, is_tested = np.where(applies, log_p, 0), applies.any(axis=0)
    least = log_p.min(axis=0)
    inverses, q_values = np.exp(least - log_p), np.ones(len(least))
    weights = start = _as_shares(applies * shares[:, None])
    for ballot in range(n_ballots + 1):
        totals = np.einsum("tc,tc->c", weights, inverses)
        means = np.minimum(least - np.log(np.where(is_tested, totals, 1)), 0)
        q_values[is_tested] = benjamini_hochberg(np.exp(means[is_tested]))
        voters = np.flatnonzero(q_values <= _VOTING_RATE)
        if ballot == n_ballots or not len(voters):
            break
        votes = weights[:, voters] * inverses[:, voters] / totals[voters]
        weights = applies * votes.sum(axis=1, keepdims=True)
        weights[:, voters] -= votes
        weights = (1 - _UNMOVED) * _as_shares(start + weights) + _UNMOVED * start
    return Combined(means, q_values, (log_p - np.log(weights + 1e-300)).T)


def _as_shares(amounts: np.ndarray) -> np.ndarray:
    return amounts / np.maximum(amounts.sum(axis=0), 1e-300)
