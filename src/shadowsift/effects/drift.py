"""Whether a column's range, and its relation to the target, carry over to the last rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from shadowsift.effects.estimates import Counts
from shadowsift.effects.gauges import Gauge
from shadowsift.effects.sample import LEAST_ROWS, N_LATE, N_STRETCHES
from shadowsift.effects.strength import TINY, merge
from shadowsift.table.cells import sample_counted

CHANGES = ("fades", "reverses")
_NEW, _SELDOM = 0.5, 0.02  # the share of late rows in cells that have hardly an early one
_FADED, _REVERSED = 0.5, -0.25  # of the early slope
_SUSPECT, _FALSE_NOTES = 0.05, 0.01  # for one column, and for a whole steady table
_MOST_LIKENESS = 0.8  # of neighbouring stretches
_FIT_ROWS = 2**14  # ample for some dozens of slopes


class Pattern(NamedTuple):
    slots: np.ndarray  # of each row
    shifts: np.ndarray  # of the target in each slot


def find_drift(counts: Counts, slots: np.ndarray, n_slots: int) -> np.ndarray:
    """For each column "range", one of `CHANGES` that `is_real_change` must confirm, or nothing."""
    verdicts = np.full(len(slots), "", object)
    by_stretch = counts.by_block.get("time")
    if by_stretch is None or by_stretch.shape[2] < N_STRETCHES:
        return verdicts
    sums = merge(by_stretch, slots, n_slots)
    overall = sums.sum(axis=2)
    early, late, p_values = _compare(sums, overall[..., 1] / (overall[..., 0] + 1e-9))
    for change, share in zip(CHANGES, (_FADED, _REVERSED), strict=True):
        verdicts[(p_values < _SUSPECT) & (late < share * early)] = change

    late_weights = by_stretch[:, :, -N_LATE:, 0].sum(axis=2)
    is_new = late_weights >= (1 - _SELDOM) * counts.tally.weights
    if counts.binned.is_category[0]:  # a level of a few rows may be late by chance
        is_new &= counts.tally.rows >= LEAST_ROWS
    verdicts[(late_weights * is_new).sum(axis=1) > _NEW * late_weights.sum(axis=1)] = "range"
    return verdicts


def leave_out(gauge: Gauge, patterns: Sequence[Pattern]) -> np.ndarray:
    """Each row's weighted residual from a steady, additive model of these columns."""
    targets = gauge.sample.weights * gauge.residuals / (gauge.exposed + 1e-12)
    rows = sample_counted(gauge.sample.weights, _FIT_ROWS)
    roots = np.sqrt(gauge.exposed[rows])
    design = np.array([np.ones(len(rows)), *(own.shifts[own.slots[rows]] for own in patterns)])
    slopes = np.linalg.lstsq((design * roots).T, targets[rows] * roots)[0]
    targets -= slopes[0]
    for slope, own in zip(slopes[1:], patterns, strict=True):
        targets -= (slope * own.shifts)[own.slots]
    return gauge.exposed * targets


def is_real_change(gauge: Gauge, rests: np.ndarray, own: Pattern, n_judged: int) -> bool:
    """A relation also changes where a column falls in and out of step with another that matters.

    A real change shows in the `rests` of a model of both. `n_judged` columns share the error rate.
    """
    cells = own.slots.astype(np.intp) * N_STRETCHES + gauge.sample.blocks["time"]
    sums = [
        np.bincount(cells, amounts, len(own.shifts) * N_STRETCHES)
        for amounts in (gauge.exposed, rests)
    ]
    by_stretch = np.stack(sums, axis=1).reshape(1, -1, N_STRETCHES, 2)
    return bool(_compare(by_stretch, own.shifts[None])[2][0] < _FALSE_NOTES / n_judged)


def _compare(sums: np.ndarray, pattern: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The early and the late slope, from (columns, slots, stretches, 2), and a p-value for a fall.

    It is Welch's t-test on the stretches, of which neighbours that are alike count for less.
    """
    early, early_pulls = _slope(sums[:, :, :-N_LATE], pattern)
    late, late_pulls = _slope(sums[:, :, -N_LATE:], pattern)
    variance, doubt, likeness = np.zeros((3, len(sums)))
    for pulls in (early_pulls, late_pulls):
        count = pulls.shape[1]
        line = np.linspace(-1, 1, count)  # a steady fading is no noise
        pulls = pulls - np.outer(pulls @ line, line) / (line @ line)
        own = np.square(pulls).sum(axis=1) + 1e-12
        likeness += ((pulls[:, 1:] * pulls[:, :-1]).sum(axis=1) / own * count + 2) / N_STRETCHES
        own *= (count - 1) / (count - 2)
        variance, doubt = variance + own, doubt + own**2 / (count - 2)
    likeness = likeness.clip(0, _MOST_LIKENESS)
    error = np.sqrt(variance * (1 + likeness) / (1 - likeness))
    return early, late, stdtr(variance**2 / doubt, (late - early) / error)


def _slope(sums: np.ndarray, pattern: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How much of the `pattern` of all rows these stretches show, and each one's pull on that."""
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
    pulls = (shown - slope[:, None] * due) / np.maximum(size[:, None] - due, 1e-12)
    return slope, pulls * (1 - 1 / due.shape[1]) ** 0.5
