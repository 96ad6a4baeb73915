"""Evidence that a column matters alone, or once the strongest columns are accounted for."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, ndtri

from shadowsift.binning import GAP, BinnedTable
from shadowsift.boruta.kernels.marginal import scan_dense_columns, scan_sparse_columns
from shadowsift.forest.samples import standardise
from shadowsift.native.threads import Inline, spans
from shadowsift.table import Target

_NORMAL_SCORES = ndtri((np.arange(2049) + 0.5) / 2049)
_CHUNK_CELLS = 2**23
_ENTRY_P_VALUE = 0.002  # over all columns; so low that entering is as good as confirmed
_MAX_STEPS = 4
_ENTRIES_PER_STEP = 8
_MAX_LEVELS = 16
_FIT_ROWS = 2**15


def with_normal_scores(target: Target) -> Target:
    """A regression target as the normal scores of its ranks, which no outlier can dominate."""
    if target.n_classes:
        return target
    _, inverse, counts = np.unique(target.values, return_inverse=True, return_counts=True)
    return replace(target, values=standardise(_normal_scores(counts)[inverse])[0])


def _normal_scores(counts: np.ndarray) -> np.ndarray:
    return ndtri((np.cumsum(counts) - counts / 2 + 0.5) / (counts.sum() + 1))


class MarginalScan:
    """Tests every column for a trend and for any other shape, on all rows.

    A dominant column hides weak ones, so for independent rows the tests also run on what an
    additive model of the strongest columns leaves unexplained. A column that is unrelated to
    the target is unrelated to that remainder too.
    """

    def __init__(
        self, binned: BinnedTable, target: Target, independent_rows: bool, threads: Inline
    ) -> None:
        self._binned = binned
        self._n_classes = target.n_classes
        self._values = target.values
        weights = np.ones(binned.n_rows) if target.weights is None else target.weights
        weights = weights / weights.max()
        # Scaled to add up to the number of equally weighted rows that would say as much.
        self._weights = weights * (weights.sum() / np.square(weights).sum())
        self._remainder: np.ndarray | None = None
        self.real = self._scan(self._values, self._weights, self._n_classes, threads)
        if independent_rows and target.n_classes <= 2:
            self._account_for_strongest(threads)

    def shuffled(self, order: np.ndarray, threads: Inline) -> np.ndarray:
        """Like `real`, (2, columns), but against the target's rows taken in `order`."""
        weights = self._weights[order]
        surprises = self._scan(self._values[order], weights, self._n_classes, threads)
        if self._remainder is None:
            return surprises
        return np.maximum(surprises, self._scan_remainder(self._remainder[order], weights, threads))

    def _account_for_strongest(self, threads: Inline) -> None:
        entry = np.log(self._binned.n_columns / _ENTRY_P_VALUE)
        room = min(_MAX_STEPS * _ENTRIES_PER_STEP, int(self._weights.sum()) // 20)
        alone = latest = self.real
        at_entry = np.zeros_like(alone)
        strongest = np.empty(0, np.intp)
        for _ in range(_MAX_STEPS):
            strength = latest.max(axis=0)
            strength[strongest] = 0
            best = np.argsort(-strength, kind="stable")[
                : min(_ENTRIES_PER_STEP, room - len(strongest))
            ]
            best = best[strength[best] > entry]
            if len(best) == 0:
                break
            at_entry[:, best] = latest[:, best]
            strongest = np.concatenate([strongest, best])
            self._remainder = self._unexplained(strongest)
            latest = self._scan_remainder(self._remainder, self._weights, threads)
        self.real = np.maximum.reduce([alone, latest, at_entry])

    def _unexplained(self, columns: np.ndarray) -> np.ndarray:
        """The target less its linear or logistic fit on smooth functions of `columns`."""
        codes = self._binned.dense_codes(columns)
        bases = [
            _basis(c, self._binned.is_category[j]) for c, j in zip(codes, columns, strict=True)
        ]
        rows = np.flatnonzero(self._weights)
        if len(rows) > _FIT_ROWS:
            rows = np.random.default_rng(0).choice(rows, _FIT_ROWS, replace=False)
        parts = [basis[own[rows]] for basis, own in zip(bases, codes, strict=True)]
        design = np.column_stack([*parts, np.ones(len(rows))])
        weights = self._weights[rows] / self._weights[rows].mean()
        slopes = _fit(design, self._values[rows], weights, logistic=self._n_classes == 2)
        fitted = np.full(self._binned.n_rows, slopes[-1])
        ends = np.cumsum([basis.shape[1] for basis in bases])
        for basis, own, end in zip(bases, codes, ends, strict=True):
            fitted += (basis @ slopes[end - basis.shape[1] : end])[own]
        if self._n_classes:
            return self._values - expit(fitted)
        return self._values - fitted

    def _scan_remainder(
        self, values: np.ndarray, weights: np.ndarray, threads: Inline
    ) -> np.ndarray:
        surprises = self._scan(values, weights, 0, threads)
        if self._n_classes:
            surprises[1] = 0  # a few large misses would pass for a shape
        return surprises

    def _scan(
        self, values: np.ndarray, weights: np.ndarray, n_classes: int, threads: Inline
    ) -> np.ndarray:
        binned = self._binned
        amounts = np.empty((len(values), 2))
        if n_classes == 0:
            total = weights.sum() or 1.0
            centred = values - (weights * values).sum() / total
            amounts[:, 0], amounts[:, 1] = weights, weights * centred
            amounts[:, 1] /= np.sqrt((amounts[:, 1] * centred).sum() / total) or 1.0
            totals, classes = np.array([total, 0.0]), np.zeros(len(values), np.uint16)
        else:
            amounts[:, 1] = weights * (values == 1) if n_classes == 2 else 0
            amounts[:, 0] = weights - amounts[:, 1]
            totals, classes = np.bincount(values, weights, n_classes), values.astype(np.uint16)
        surprises = np.zeros((2, binned.n_columns))
        scan, codes, n_cells = scan_dense_columns, binned.codes, binned.codes.size
        if binned.zero_codes is not None:
            scan, codes = (
                scan_sparse_columns,
                (codes.indptr, codes.indices, codes.data, binned.zero_codes),
            )

        def scan_span(span: slice) -> None:
            sums = np.zeros((256, len(totals))), np.zeros((257, len(totals) + 1))
            scan(
                codes,
                (span.start, span.stop),
                (binned.n_bins, binned.is_category),
                (classes, amounts),
                totals,
                n_classes,
                (*sums, _NORMAL_SCORES, np.empty(256)),
                surprises,
            )

        per_column = n_cells // binned.n_columns + 1000 * len(totals)
        threads.run(scan_span, spans(binned.n_columns, _CHUNK_CELLS // per_column))
        return np.nan_to_num(surprises)


def _basis(codes: np.ndarray, is_category: bool) -> np.ndarray:
    """Functions of a code, (256, functions): common levels, or a cubic and a mark for gaps."""
    counts = np.bincount(codes, minlength=256)
    if is_category or np.count_nonzero(counts) <= 3:
        commonest = np.argsort(-counts, kind="stable")[: min(_MAX_LEVELS, np.count_nonzero(counts))]
        return (np.arange(256)[:, None] == commonest[1:]).astype(float)
    z = np.append(0, _normal_scores(counts[1:]))
    functions = [z, z * z / 2, (z**3 - 3 * z) / 6]
    return np.column_stack(functions + [np.arange(256) == GAP] * bool(counts[GAP]))


def _fit(design: np.ndarray, values: np.ndarray, weights: np.ndarray, logistic: bool) -> np.ndarray:
    """Ridge regression by Newton steps; scikit-learn's overhead would rival a small selection."""
    slopes = np.zeros(design.shape[1])
    for _ in range(6 if logistic else 1):
        fitted = expit(design @ slopes) if logistic else design @ slopes
        scaled = design * np.sqrt(weights * fitted * (1 - fitted) if logistic else weights)[:, None]
        gradient = design.T @ (weights * (values - fitted)) - 0.3 * slopes
        slopes += np.linalg.solve(scaled.T @ scaled + 0.3 * np.eye(len(slopes)), gradient)
    return slopes
