"""Whether a column's range, and its relation to the target, carry over to the last rows."""

import numpy as np
from scipy.special import stdtr

from shadowsift.effects.estimates import Counts
from shadowsift.effects.sample import LEAST_ROWS, N_LATE, N_STRETCHES
from shadowsift.effects.strength import TINY, merge

_NEW, _SELDOM = 0.5, 0.02  # the share of late rows in cells that have hardly an early one
_FADED, _REVERSED = 0.5, -0.25  # of the early slope
_FALSE_NOTES = 0.01  # on a steady table


def find_drift(counts: Counts, slots: np.ndarray, n_slots: int, n_judged: int) -> np.ndarray:
    """For each column "range", "fades", "reverses" or nothing. `n_judged` share the error rate."""
    verdicts = np.full(len(slots), "", object)
    by_stretch = counts.by_block.get("time")
    if by_stretch is None or by_stretch.shape[2] < N_STRETCHES:
        return verdicts
    sums = merge(by_stretch, slots, n_slots)
    overall = sums.sum(axis=2)
    pattern = overall[..., 1] / (overall[..., 0] + 1e-9)
    early, early_variance = _slope(sums[:, :, :-N_LATE], pattern)
    late, late_variance = _slope(sums[:, :, -N_LATE:], pattern)
    # Welch's t-test, on the stretches.
    variance = early_variance + late_variance + 1e-12
    doubt = early_variance**2 / (N_STRETCHES - N_LATE - 1) + late_variance**2 / (N_LATE - 1)
    degrees = np.minimum(variance**2 / (doubt + TINY), N_STRETCHES - 2)
    is_clear = stdtr(degrees, (late - early) / variance**0.5) < _FALSE_NOTES / n_judged
    verdicts[is_clear & (late < _FADED * early)] = "fades"
    verdicts[is_clear & (late < _REVERSED * early)] = "reverses"

    weights = by_stretch[..., 0]
    late_weights, is_large = weights[:, :, -N_LATE:].sum(axis=2), counts.tally.rows >= LEAST_ROWS
    is_new = late_weights >= (1 - _SELDOM) * counts.tally.weights
    if counts.binned.is_category[0]:  # a level of a few rows may be late by chance
        is_new &= is_large
    verdicts[(late_weights * is_new).sum(axis=1) > _NEW * late_weights.sum(axis=1)] = "range"
    return verdicts


def _slope(sums: np.ndarray, pattern: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How much of the `pattern` of all rows these stretches show, and the variance of that."""
    weights, totals = sums[..., 0], sums[..., 1]
    by_range = weights.sum(axis=2)
    weight = by_range.sum(axis=1) + TINY
    pattern = pattern - ((pattern * by_range).sum(axis=1) / weight)[:, None]
    totals = totals - weights * (totals.sum(axis=(1, 2)) / weight)[:, None, None]
    shown = np.einsum("kr,krs->ks", pattern, totals)
    due = np.einsum("kr,krs->ks", pattern**2, weights)
    size = due.sum(axis=1) + 1e-12
    slope = shown.sum(axis=1) / size
    # The jackknife, since a slow column puts most of its spread in a few stretches.
    rests = (shown - slope[:, None] * due) / np.maximum(size[:, None] - due, 1e-12)
    return slope, np.square(rests).sum(axis=1) * (1 - 1 / due.shape[1])
