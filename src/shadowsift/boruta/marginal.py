"""Evidence that a column matters alone, or once the strongest columns are accounted for."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from shadowsift.binning import BinnedTable
from shadowsift.boruta.kernels.histograms import sum_dense_columns, sum_sparse_columns
from shadowsift.boruta.kernels.shapes import SHAPES, examine_columns
from shadowsift.boruta.remainder import normal_scores, unexplained
from shadowsift.forest.samples import standardise
from shadowsift.native.threads import Inline, spans
from shadowsift.table import Target

LANES = 8
_NORMAL_SCORES = ndtri((np.arange(2049) + 0.5) / 2049)
_CHUNK_CELLS = 2**22
_CHUNK_ROWS = 2**20  # well within what float32 can count
_HISTOGRAM_BYTES = 2**20
_ENTRY_P_VALUE = 0.002  # over all columns; so low that entering is as good as confirmed
_MAX_STEPS = 4
_ENTRIES_PER_STEP = 8
# A few large misses of a logistic fit would pass for these.
_FRAGILE_SHAPES = [SHAPES.index("rare values"), SHAPES.index("ranges")]

Order = Callable[[int], np.ndarray]


class Batch(NamedTuple):
    """Up to eight orders of one target, each in a lane."""

    amounts: (
        np.ndarray
    )  # (rows + 8, lanes): the weighted standardised target; for classes, the weight
    classes: np.ndarray  # (rows, lanes), if there are more than two
    masses: np.ndarray  # (rows,): the variance of a row's amount, with a mean of 1
    shares: np.ndarray  # (outputs, 8): of the weight, by class
    scales: np.ndarray  # (outputs, 8): from sums to standard deviations
    skews: np.ndarray  # (outputs, 8)


def with_normal_scores(target: Target) -> Target:
    """A regression target as the normal scores of its ranks, which no outlier can dominate."""
    if target.n_classes:
        return target
    _, inverse, counts = np.unique(target.values, return_inverse=True, return_counts=True)
    return replace(target, values=standardise(normal_scores(counts)[inverse])[0])


class MarginalScan:
    """Tests every column for each of `SHAPES`, on all rows. NaN marks a shape it cannot have.

    A dominant column hides weak ones, so for independent rows the tests also run on what an
    additive model of the strongest columns leaves unexplained. A column that is unrelated to
    the target is unrelated to that remainder too.
    """

    def __init__(
        self, binned: BinnedTable, target: Target, independent_rows: bool, threads: Inline
    ) -> None:
        self._binned, self._target, self._threads = binned, _without_class_weights(target), threads
        self._n_outputs = target.n_classes if target.n_classes > 2 else 1
        self._weights = self._target.weights
        self._remainder: np.ndarray | None = None
        self.n_lanes = LANES if binned.n_rows <= _CHUNK_ROWS else LANES // 2  # to save memory
        self.real = self._scan(None, [0], of_remainder=False)[..., 0]
        self._entry = np.log(binned.n_columns / _ENTRY_P_VALUE)
        self.strong = independent_rows & (np.nan_to_num(self.real).max(axis=1) > self._entry)
        if independent_rows and self._n_outputs == 1:
            self._account_for_strongest()

    def shuffled(self, order: Order, numbers: Sequence[int]) -> np.ndarray:
        """Like `real`, with the target's rows in `order(number)`: (columns, shapes, numbers)."""
        if self.n_lanes == LANES:
            order = functools.cache(order)
        surprises = self._scan(order, numbers, of_remainder=False)
        if self._remainder is not None:
            surprises = np.maximum(surprises, self._scan(order, numbers, of_remainder=True))
        return surprises[..., : len(numbers)]

    def _account_for_strongest(self) -> None:
        # The weights have a mean square of 1, so this is a twentieth of the effective rows.
        room = (
            int(self._binned.n_rows * (1 if self._weights is None else self._weights.mean()) ** 2)
            // 20
        )
        alone = latest = self.real
        at_entry = np.zeros_like(alone)
        strongest = np.empty(0, np.intp)
        for _ in range(_MAX_STEPS):
            strength = np.nan_to_num(latest).max(axis=1)
            strength[strongest] = 0
            best = np.argsort(-strength, kind="stable")[: room - len(strongest)]
            best = best[strength[best] > self._entry][:_ENTRIES_PER_STEP]
            if len(best) == 0:
                break
            at_entry[best] = latest[best]
            strongest = np.concatenate([strongest, best])
            self._remainder = unexplained(self._binned, strongest, self._target)
            latest = self._scan(None, [0], of_remainder=True)[..., 0]
        self.real = np.maximum.reduce([alone, latest, at_entry])

    def _scan(self, order: Order | None, numbers: Sequence[int], of_remainder: bool) -> np.ndarray:
        binned, n_outputs = self._binned, self._n_outputs
        values = self._remainder if of_remainder else self._target.values
        batch = _lay_out(np.asarray(values), self._weights, n_outputs, order, numbers)
        surprises = np.full((binned.n_columns, len(SHAPES), LANES), np.nan, np.float32)

        def scan_span(span: slice) -> None:
            n_bins = binned.n_bins[span]
            shape = len(n_bins), int(n_bins.max()) + 1
            sums, masses = np.zeros((*shape, n_outputs, LANES), np.float32), np.zeros(shape)
            _sum_columns(binned, span, batch, sums, masses)
            running = np.zeros(shape[1] + 1), np.zeros((shape[1] + 1, n_outputs, LANES), np.float32)
            scratch = *running, _NORMAL_SCORES, np.empty(256, np.float32)
            categories = binned.is_category[span]
            examine_columns(sums, masses, n_bins, categories, batch, scratch, surprises[span])

        fitting = _HISTOGRAM_BYTES // (4 * LANES * n_outputs * (int(binned.n_bins.max()) + 1))
        width = max(8, _CHUNK_CELLS * binned.n_columns // max(binned.codes.size, 1))
        self._threads.run(scan_span, spans(binned.n_columns, min(width, fitting)))
        if of_remainder and self._target.n_classes:
            surprises[:, _FRAGILE_SHAPES] *= 0
        return surprises


def _without_class_weights(target: Target) -> Target:
    """Weighing a class as a whole adds no evidence, and would make its few rows look noisy."""
    if target.weights is None:
        return target
    weights = target.weights / target.weights.max()
    if target.n_classes:
        means = np.bincount(target.values, weights)[target.values]
        means /= np.maximum(np.bincount(target.values, weights > 0), 1)[target.values]
        weights = np.divide(weights, means, out=weights, where=weights > 0)
    return replace(target, weights=weights / np.sqrt(np.mean(weights**2)))


def _lay_out(
    values: np.ndarray,
    weights: np.ndarray | None,
    n_outputs: int,
    order: Order | None,
    numbers: Sequence[int],
) -> Batch:
    n_rows = len(values)
    amounts, masses = np.zeros((n_rows + 8, len(numbers)), np.float32), np.ones(n_rows, np.float32)
    classes = np.zeros((n_rows * (n_outputs > 1), len(numbers)), np.uint16)
    shares, scales, skews = np.ones((3, n_outputs, LANES), np.float32)
    if weights is not None and order is None:
        masses[:] = weights**2  # a column may be tied to the weights; a shuffle spreads them evenly
    for lane, number in enumerate(numbers):
        rows = slice(None) if order is None else order(number)
        own_weights = None if weights is None else weights[rows]
        if n_outputs == 1:
            skews[0, lane] = _standardise(values, rows, own_weights, amounts[:n_rows, lane])
        else:
            classes[:, lane], amounts[:n_rows, lane] = (
                values[rows],
                1 if weights is None else own_weights,
            )
            totals = np.bincount(classes[:, lane], own_weights, n_outputs)
            shares[:, lane] = totals / (totals.sum() or 1.0)
            scales[:, lane] = skews[:, lane] = (totals > 0) / np.sqrt(shares[:, lane] + 1e-30)
        del rows
    return Batch(amounts, classes, masses, shares, scales, skews)


def _standardise(
    values: np.ndarray, rows: np.ndarray | slice, weights: np.ndarray | None, out: np.ndarray
) -> float:
    """Write the weighted deviations of `values[rows]` with a variance of 1; return their skew."""
    own = np.empty(len(values), np.float32)
    for part in spans(len(values), 2**16):  # indexing copies the indices, at twice their size
        own[part] = values[part if isinstance(rows, slice) else rows[part]]
    if weights is None:
        own -= own.mean(dtype=np.float64)
    else:
        own = weights * (own - (weights * own).sum() / (weights.sum() or 1.0))
    spread = np.sqrt(np.einsum("i,i", own, own, dtype=np.float64) / len(own)) or 1.0
    own /= spread
    out[:] = own
    return np.einsum("i,i,i", own, own, own, dtype=np.float64) / len(own)


def _sum_columns(
    binned: BinnedTable, span: slice, batch: Batch, sums: np.ndarray, masses: np.ndarray
) -> None:
    codes = binned.codes
    if binned.zero_codes is None:
        for rows in spans(binned.n_rows, _CHUNK_ROWS):
            sum_dense_columns(codes[span], rows.start, rows.stop, batch, sums, masses)
    else:
        pointers = codes.indptr[span.start : span.stop + 1]
        matrix = pointers, codes.indices, codes.data, binned.zero_codes[span]
        sum_sparse_columns(matrix, batch, sums, masses)
