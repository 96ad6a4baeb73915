"""How many independent rows would tell as much about a column as the rows at hand."""

import numpy as np
from scipy import fft

from shadowsift.table import Classes, Target


def count_effective_rows(values: np.ndarray, target: Target) -> float:
    """As few as the groups if each has one value, and few in a series that changes slowly."""
    weights = np.ones(len(values)) if target.weights is None else target.weights
    n_rows = float(weights.sum() ** 2 / (weights @ weights))
    if target.rows.are_independent:
        return n_rows
    ranks = np.unique(values, return_inverse=True)[1]
    if target.groups is not None:
        groups = np.unique(target.groups, return_inverse=True)[1]
        means = np.bincount(groups, ranks) / np.bincount(groups)
        if between := means[groups].var():
            n_rows = min(n_rows, len(means) * ranks.var() / between)
    if (periods := target.rows.periods) is not None:
        n_rows = min(n_rows, len(values) / _inflation_in_time(ranks, target, periods))
    return n_rows


def _inflation_in_time(ranks: np.ndarray, target: Target, periods: np.ndarray) -> float:
    """Bartlett's factor on the variance of the correlation between two unrelated series."""
    if isinstance(target, Classes):
        classes = np.unique(target.values, return_inverse=True)[1]
        outputs = [classes == number for number in range(classes.max() + 1)]
        explained = (np.bincount(classes, ranks) / np.bincount(classes))[classes]
    else:
        outputs = [np.unique(target.values, return_inverse=True)[1]]
        centred = outputs[0] - outputs[0].mean()
        explained = ranks.mean() + centred * (centred @ ranks) / (centred @ centred or 1)
    # Without the target's part, or a real column would seem to drift in a file sorted by target.
    rest = ranks - explained
    spread = rest.var() * sum(output.var() for output in outputs)
    if not spread:
        return 1.0
    places = np.unique(periods, return_inverse=True)[1]
    n_pairs = np.rint(_products_by_lag(np.ones(len(ranks)), places))
    of_target = sum(_products_by_lag(output - output.mean(), places) for output in outputs)
    terms = _products_by_lag(rest, places) * of_target / np.maximum(n_pairs, 1) / spread
    # Past the first lag at which the two disagree, the estimates are noise.
    n_lags = 1 + np.argmax(np.append(terms[1:], 0) <= 0)
    return max(1.0, 1 + float(terms[0] + 2 * terms[1:n_lags].sum()) / len(ranks))


def _products_by_lag(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """For each lag from 0, the sum of products over pairs of different rows that far apart."""
    sums = np.bincount(places, values)
    length = fft.next_fast_len(2 * len(sums), real=True)
    products = fft.irfft(np.abs(fft.rfft(sums, length)) ** 2, length)[: len(sums)]
    products[0] -= values @ values
    return products
