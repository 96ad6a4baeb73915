"""The target's measure in each range of some columns, with a 95% interval."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from shadowsift.effects.gauges import Gauge, Tally
from shadowsift.effects.sample import LEAST_ROWS
from shadowsift.effects.strength import TINY, merge, merge_tally
from shadowsift.runtime.threads import spans
from shadowsift.table import BinnedTable

_LEVEL, _NORMAL = 0.975, 1.959963984540054
_LEAST_LEFT = 0.01  # of a contrast's variance; the given columns all but fix one with less
_MARK_CELLS = 2**22


class Counts(NamedTuple):
    """All that is summed over the rows, for some columns and one gauge."""

    gauge: Gauge
    binned: BinnedTable
    tally: Tally
    by_block: dict[str, np.ndarray]

    @classmethod
    def of(cls, gauge: Gauge, binned: BinnedTable) -> Counts:
        return cls(gauge, binned, gauge.tally(binned), gauge.by_block(binned))


class Estimates(NamedTuple):
    """(columns, slots). A slot that is not shown has no rows and no precision."""

    rows: np.ndarray
    means: np.ndarray
    lowers: np.ndarray
    uppers: np.ndarray
    deviations: np.ndarray  # of the rows about their mean
    weights: np.ndarray
    shifts: np.ndarray  # of the means from the gauge's centre, in its unit, which cannot overflow
    precisions: np.ndarray  # of the shifts, were the rows independent
    hidden: np.ndarray  # (columns,): by this factor the given columns hid the variance of the means

    @property
    def of_points(self) -> np.ndarray:
        """(columns, slots, the numbers of a `Point`)."""
        numbers = self.rows, self.means, self.lowers, self.uppers, self.deviations, self.weights
        return np.stack(numbers, axis=2)


def estimate(counts: Counts, slots: np.ndarray, n_slots: int, noise: np.ndarray) -> Estimates:
    """`slots` is (columns, codes). Without given columns, the means are those of a group-by."""
    gauge, tally = counts.gauge, merge_tally(counts.tally, slots, n_slots)
    is_shown = (tally.originals > LEAST_ROWS - 0.5) & (tally.weights > 1e-9)
    weights = np.where(tally.rows > 0.5, tally.weights, 0) + TINY
    plain = np.where(tally.rows > 0.5, tally.sums, 0) / weights
    shifts, stretch, hidden = plain, np.ones(plain.shape), np.ones(len(plain))
    if gauge.design is not None:
        shifts, stretch = _adjusted(counts, slots, weights, plain)
        hidden = (weights * shifts * plain).sum(axis=1) / ((weights * plain**2).sum(axis=1) + TINY)
    means = gauge.centre + gauge.scale * shifts
    n_rows = np.where(is_shown, weights**2 / (tally.masses + TINY), 2)
    variances = np.where(is_shown, tally.squares / weights - plain**2, 0).clip(0)
    if gauge.kind == "mean":
        variances *= n_rows / np.maximum(n_rows - 1, 0.5)
    else:
        means = means.clip(0, 1 if gauge.kind == "share" else None).round(12)
        variances = means * (1 - means) if gauge.kind == "share" else means
    floored = np.maximum(variances, noise[:, None]) + 1e-60  # whose inverse can be squared
    precisions = np.where(is_shown, n_rows / stretch / floored, 0)

    # Dependent rows are worth fewer. `factors` multiply the variance of a mean.
    factors = (
        np.square(stdtrit(np.maximum(n_rows - 1, 1), _LEVEL))
        if gauge.kind == "mean"
        else _NORMAL**2
    )
    basis = np.where(variances > 0, variances, floored) / n_rows
    for sums in counts.by_block.values():
        sums = merge(sums, slots, n_slots)
        factors = np.maximum(factors, _between_blocks(sums, plain, variances / n_rows) / basis)
    lowers, uppers = _interval(gauge, means, variances, factors * stretch / n_rows)
    rows, deviations = np.where(is_shown, tally.rows.round(), 0), gauge.scale * variances**0.5
    amounts = weights * is_shown, shifts * is_shown, precisions
    return Estimates(rows, means, lowers, uppers, deviations, *amounts, hidden)


def _interval(
    gauge: Gauge, means: np.ndarray, variances: np.ndarray, width: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Student's for a mean, and score intervals for the rest: Wilson's, and a Poisson count's."""
    if gauge.kind == "mean":
        reach = gauge.scale * np.sqrt(variances * width)
        return means - reach, means + reach
    reach = np.sqrt(variances * width + width**2 / 4)
    shrink = 1 + width if gauge.kind == "share" else 1
    lowers, uppers = ((means + width / 2 + side * reach) / shrink for side in (-1, 1))
    return np.minimum(lowers.clip(0), means), np.maximum(uppers, means)


def _between_blocks(sums: np.ndarray, means: np.ndarray, alone: np.ndarray) -> np.ndarray:
    """The squared half-width of each mean's interval, from (columns, slots, blocks, 2).

    It is that of the distance from the overall mean, since what a block does to all ranges alike
    is no doubt about their pattern. The sandwich estimate fails for a range that lies in few
    blocks, so each also gets the variance that the blocks show over all ranges.
    """
    weights, totals = sums[..., 0], sums[..., 0].sum(axis=2, keepdims=True) + 1e-100
    sizes, total = weights.sum(axis=1, keepdims=True), totals.sum(axis=1, keepdims=True)
    rests = sums[..., 1] - means[..., None] * weights
    of_blocks = rests.sum(axis=1, keepdims=True)
    unevenness = np.square(weights / totals - sizes / total).sum(axis=2)
    sandwich = np.square(rests / totals - of_blocks / total).sum(axis=2)
    sandwich /= np.maximum(1 - np.square(weights / totals).sum(axis=2), 0.5)
    n_blocks, noise = np.count_nonzero(sizes[0]), (alone[..., None] * totals**2).sum(axis=1)
    shared = (of_blocks**2 / (sizes + TINY)).sum(axis=2) - n_blocks * noise / total[:, 0]
    pooled = alone + unevenness * shared.clip(0) / total[:, 0]
    return np.maximum(sandwich, pooled) * stdtrit(max(n_blocks - 1, 1), _LEVEL) ** 2


def _adjusted(
    counts: Counts, slots: np.ndarray, weights: np.ndarray, plain: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The ranges' coefficients beside the given terms, and the factors on their variances.

    Mean residuals would understate the effect of a column that follows the given ones.
    """
    assert counts.gauge.overlap is not None
    (rows, projection), n_slots = counts.gauge.overlap, plain.shape[1]
    left = np.empty((*plain.shape, n_slots))
    for span in spans(len(plain), _MARK_CELLS // (n_slots * len(rows))):
        own = np.take_along_axis(slots[span], counts.binned.codes_at(span, rows), axis=1)
        marks = (own[:, None] == np.arange(n_slots)[:, None]).astype(np.float32)
        rests = projection.residuals(marks.reshape(-1, len(rows))).reshape(marks.shape)
        sizes = marks @ projection.weights
        roots = np.sqrt(sizes + 1e-100)
        gram = (rests * projection.weights.astype(np.float32)) @ rests.swapaxes(1, 2)
        # The common mean is no contrast, and a range that these rows miss overlaps with nothing.
        gram = gram + sizes[:, :, None] * sizes[:, None] / sizes.sum(axis=1)[:, None, None]
        left[span] = gram / roots[:, :, None] / roots[:, None]
        left[span] += np.eye(n_slots) * (sizes == 0)[:, None]
    shares, axes = np.linalg.eigh(left)
    inverse = (axes / shares.clip(_LEAST_LEFT, 1)[:, None]) @ axes.swapaxes(1, 2)
    roots = np.sqrt(weights)
    shifts = np.einsum("kij,kj->ki", inverse, plain * roots) / roots * (weights > 1e-9)
    shifts -= np.average(shifts - plain, axis=1, weights=weights, keepdims=True)
    return shifts, np.einsum("kii->ki", inverse)
