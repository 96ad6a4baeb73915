"""P-values for a category of so many levels that none has the rows to speak for itself."""

import numpy as np
from scipy import sparse
from scipy.special import stdtr

from shadowsift.stats.layers import Layer
from shadowsift.stats.outcome import Outcome
from shadowsift.stats.tails import fisher, log_chi_square_tail

_WINDOW = 8  # rows on each side of a change; longer ones would mostly show the series' own drift
_STRETCHES = 32  # of changes, whose windows overlap


def examine_levels(levels: np.ndarray, outcome: Outcome) -> float:
    """Are rows of one level more alike in the target than others? `levels` is 0 for a gap.

    It sums the products of all pairs within a level, and so is the analysis of variance, but the
    products may raise its variance. Dependent rows count only in pairs from distant blocks.
    """
    weights = outcome.weights * (levels > 0)
    if not weights.any():
        return np.nan
    counts = np.bincount(levels, weights > 0)
    evening = np.maximum(counts, 1) ** -0.5  # so that no large level has all the say
    if outcome.rows.are_independent:
        outputs = outcome.outputs
        centred = outputs - np.average(outputs, 0, weights)
        return _among_rows(levels, centred, weights * evening[levels])
    layers = [layer for layer in outcome.layers if not layer.of_means]
    found = [_among_blocks(levels, layer, evening[levels] * (weights > 0)) for layer in layers]
    return float(fisher(np.array([np.nan, *found])[:, None])[0])


def _among_rows(levels: np.ndarray, outputs: np.ndarray, scales: np.ndarray) -> float:
    members = sparse.csr_array((np.ones(len(levels)), (levels, np.arange(len(levels)))))
    amounts = outputs * scales[:, None]
    sizes = np.square(amounts, dtype=float).sum(axis=1)
    total = np.square(members @ amounts).sum() - sizes.sum()
    by_level = sum(np.square(members @ (amounts * own[:, None])).sum(axis=1) for own in amounts.T)
    variances = 2 * np.maximum(by_level - members @ sizes**2, 0)
    n_pairs = np.square(members @ scales**2).sum() - np.sum(scales**4)
    expected = 2 * n_pairs * _product_variance(outputs[scales > 0])
    # A level adds a chi-square, whose third cumulant is √8 times its variance to the power 1.5.
    return _log_p(total, max(variances.sum(), expected), (8 * variances**3) ** 0.5)


def _among_blocks(levels: np.ndarray, layer: Layer, scales: np.ndarray) -> float:
    amounts = layer.amounts[:, : layer.amounts.shape[1] - (layer.slow_waves is not None)]
    places = np.arange(len(layer.pattern))
    is_distant = np.abs(places - places[:, None]) > layer.in_order

    def by_pair_of_blocks(values: np.ndarray) -> np.ndarray:
        sums = sparse.csr_array((values, (layer.blocks, levels)), (len(places), levels.max() + 1))
        return (sums @ sums.T).toarray() * is_distant

    products = np.sum([by_pair_of_blocks(amount * scales) for amount in amounts.T], axis=0)
    expected = by_pair_of_blocks(scales**2).sum() * _product_variance(amounts[scales > 0])
    # A few large levels make this a chi-square of few degrees; its cube shows how few.
    third = 8 * max(np.sum((products @ products) * products), 0)
    variance = 2 * max(np.square(products).sum(), expected)
    return _log_p(products.sum(), variance, np.array(third)) if variance else np.nan


def _product_variance(outputs: np.ndarray) -> float:
    """Of two unrelated rows. It is the floor: pairs that lack a rare class all agree."""
    return float(np.square(outputs.T.astype(float) @ outputs / len(outputs)).sum())


def _log_p(total: float, variance: float, thirds: np.ndarray) -> float:
    """From the chi-square distribution that has the same second and third cumulants."""
    if variance <= max(1e-12 * total**2, 1e-100):
        return 0.0
    degrees = max(8 / max(thirds.sum() / variance**1.5, 1e-3) ** 2, 1)
    statistic = degrees + total * (2 * degrees / variance) ** 0.5
    return float(log_chi_square_tail(np.array([statistic]), np.array(degrees))[0])


def examine_changes(levels: np.ndarray, outcome: Outcome) -> float:
    """For a category that names the runs of a series, such as the subject in a file sorted by it.

    No level comes back, so blocks cannot tell it from a drift. But does the target step where the
    level changes, more than it does just before and after? NaN for any other category.
    """
    periods = outcome.rows.periods
    if periods is None or outcome.rows.groups is not None:
        return np.nan
    rows = np.flatnonzero(outcome.weights * levels)
    rows = rows[np.argsort(periods[rows], kind="stable")]
    starts = np.flatnonzero(np.diff(levels[rows], prepend=0))
    if len(starts) > np.count_nonzero(np.bincount(levels[rows])):
        return np.nan
    lengths = np.diff(starts, append=len(rows))
    widths = np.minimum(np.minimum(lengths[1:], lengths[:-1]) // 2, _WINDOW)
    changes, widths = starts[1:][widths > 0], widths[widths > 0]
    if len(changes) < _STRETCHES:
        return np.nan
    totals = np.cumsum(np.insert(outcome.outputs[rows], 0, 0, axis=0), axis=0, dtype=float)
    bounds = totals[changes + widths * np.arange(-2, 3)[:, None]]
    before, across, after = np.linalg.norm(np.diff(bounds, 2, axis=0), axis=2) / widths**0.5
    excess = across - (before + after) / 2
    sums = np.bincount(np.arange(len(excess)) * _STRETCHES // len(excess), excess)
    t_value = sums.mean() / np.sqrt((sums.var(ddof=1) + 1e-9) / _STRETCHES)
    return float(np.log(max(stdtr(_STRETCHES - 1, -t_value), 1e-300)))
