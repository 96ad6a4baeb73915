"""P-values for each column alone against the target, in each of several shapes."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from shadowsift.runtime import limits
from shadowsift.runtime.executor import Executor
from shadowsift.runtime.threads import spans
from shadowsift.stats.blocks import judge_blocks, judge_vectors
from shadowsift.stats.kernels import shapes
from shadowsift.stats.kernels.shapes import SHAPES
from shadowsift.stats.kernels.sums import merge_codes, sum_dense, sum_stored
from shadowsift.stats.layers import Layer
from shadowsift.stats.outcome import NORMAL_QUANTILES, Outcome
from shadowsift.stats.overlap import Overlap
from shadowsift.stats.tails import fisher, log_share_tail
from shadowsift.table import BinnedTable
from shadowsift.table.binned import MAX_BINS
from shadowsift.table.shared import as_slice

# Where the error rate starts out. Most effects are trends; gaps count only in a column with gaps.
SHAPE_SHARES = np.array([0.66, 0.5, 0.07, 0.1, 0.05, 0.03])
_TRENDS_BEYOND = 4  # times the share, with a baseline; curves are then still found nearly as well
_TASK_CELLS = 2**22  # some milliseconds: worth a thread, and short enough for Ctrl-C
_LEAST_TASK = 128  # columns; fewer are mostly Python, which threads cannot share
_TASK_SUMS = 2**20  # 8 MB, which stay in the cache


class ColumnTests(NamedTuple):
    """Log p-values, (columns, shapes). NaN marks a shape that a column cannot have."""

    log_p: np.ndarray
    if_independent: np.ndarray  # what they would be if no row depended on another


def starting_shares(outcomes: list[Outcome]) -> np.ndarray:
    """Of the error rate, for each shape on each version of the target in turn."""
    return np.concatenate([outcome.share * shape_shares(outcome) for outcome in outcomes])


def shape_shares(outcome: Outcome) -> np.ndarray:
    """A fitted baseline and its sturdier variances cost a little power, which trends get back."""
    is_favoured = (np.arange(len(SHAPES)) == shapes.TREND) & (outcome.baseline is not None)
    return SHAPE_SHARES * np.where(is_favoured, _TRENDS_BEYOND, 1)


def examine_columns(
    binned: BinnedTable,
    outcome: Outcome,
    threads: Executor,
    columns: np.ndarray | None = None,
    trends_only: bool = False,
) -> ColumnTests:
    """Test the given `columns`, or all."""
    limits.release_memory(binned.codes.size)
    job = partial(_Scan(outcome, binned.n_columns, trends_only).run, threads=threads)
    found = binned.by_columns(job, np.arange(binned.n_columns) if columns is None else columns)
    return ColumnTests(found[:, 0], found[:, 1])


class Totals:
    """Sums amounts of the rows by a column's code and by the rows' slots."""

    def __init__(self, slots: np.ndarray, amounts: np.ndarray) -> None:
        self._slots, self._amounts = slots, (amounts := np.ascontiguousarray(amounts))
        self.squares = float(np.einsum("ra,ra", amounts, amounts, dtype=float))
        # (slots, amounts), over all codes
        self.overall = np.zeros((int(slots.max()) + 1, amounts.shape[1]))
        sum_dense(np.zeros((1, len(slots)), np.uint8), slots, amounts, self.overall[None, None])

    def of(self, binned: BinnedTable) -> np.ndarray:
        """(columns, codes, slots, amounts)"""
        codes, n_bins = binned.codes, binned.n_bins
        sums = np.zeros((len(n_bins), int(n_bins.max()) + 1, *self.overall.shape))
        if binned.zero_codes is None:
            sum_dense(codes, self._slots, self._amounts, sums)
        else:
            stored = codes.indptr, codes.indices, codes.data
            sum_stored(stored, self._slots, self._amounts, sums)
            sums[np.arange(len(sums)), binned.zero_codes] += self.overall - sums.sum(axis=1)
        return sums


class _Scan:
    def __init__(self, outcome: Outcome, n_columns: int, trends_only: bool) -> None:
        self._trends_only = trends_only
        self._n = outcome.n_rows
        self._evenness = self._n / np.count_nonzero(outcome.weights)
        amounts = np.zeros((len(outcome.values), 4), np.float32)  # a vector, of which one is spare
        amounts[:, 0] = outcome.weights
        np.square(outcome.weights, out=amounts[:, 1])
        slots = np.zeros(len(amounts), np.uint16)
        self._classes = np.empty(0, np.intp), np.empty(0)  # those that occur, and their shares
        if outcome.by_class:
            slots[:] = outcome.values
            shares = np.bincount(slots, outcome.weights) / self._n
            self._classes = np.flatnonzero(shares), (shares := shares[shares > 0])
            self._moments = np.column_stack([shares**-0.5, 1 / shares])  # of a count
            self._distinct = 0
        else:
            own = np.multiply(outcome.weights, outcome.outputs[:, 0], out=amounts[:, 2])
            cubes, fourths = (np.einsum(",".join("i" * k), *[own] * k, dtype=float) for k in (3, 4))
            self._moments = np.array([[cubes / self._n, fourths / self._n - 3]])
            self._distinct = len(np.unique(outcome.values[:4096]))
        self._skew = self._moments[:, 0].max()
        if (baseline := outcome.baseline) is not None:
            masses = amounts[:, 1] * baseline.variances
            amounts[:, 1] = masses * self._n / masses.sum()
            if not baseline.is_normal:  # the masses allow for all that these would
                self._moments[:] = self._distinct = 0
        self.overlap = Overlap.of(outcome, amounts[:, 1], n_columns)
        self._totals = Totals(slots, amounts)
        self._independent = outcome.rows.are_independent
        self.layers = [] if self._independent else outcome.layers
        weights = outcome.weights[: 0 if self._independent else None]  # or it would be sent along
        self._judge_vectors = partial(judge_vectors, weights=weights, layers=self.layers)
        self._block_totals = [Totals(layer.blocks, layer.amounts) for layer in self.layers]

    def run(self, binned: BinnedTable, columns: np.ndarray, threads: Executor) -> np.ndarray:
        """(columns, 2, shapes)"""
        n_sums = 8 + sum(own.overall.size for own in (self._totals, *self._block_totals))
        # Eight columns share each read of the amounts, unless they have to be copied for that.
        least = 8 if isinstance(as_slice(columns), slice) else 1
        width = max(least, _TASK_CELLS * binned.n_columns // max(binned.codes.size, 1))
        width = min(width, _TASK_SUMS // (n_sums * (int(binned.n_bins.max()) + 1)))
        if self.overlap is not None:  # it reads even a sparse column cell by cell
            width = min(width, max(_TASK_CELLS // len(self.overlap.rows), 8))
        n_tasks = -(-len(columns) // max(width, 1))
        if len(columns) >= 2 * _LEAST_TASK:  # an even number, so that two threads end together
            n_tasks += n_tasks % 2
        found = (threads if n_tasks > 1 else threads.inline()).map(
            lambda span: self._test(binned.take(as_slice(columns[span]))),
            spans(len(columns), -(-len(columns) // n_tasks)),
        )
        return np.concatenate([*found], axis=1).swapaxes(0, 1)

    def _test(self, binned: BinnedTable) -> np.ndarray:
        totals = self._totals.of(binned)
        results, levels, scores = self._test_shapes(binned, totals)
        n_rows, rests = np.full(len(SHAPES), max(self._n, 2)), {}
        # Unlike a category of three levels or more, such a column has one score for each row.
        is_single = ~binned.is_category | (results[:, shapes.TREND, shapes.DISTINCT] > 0)
        if self.overlap is not None:
            for at, left, rests[at] in self.overlap.measure(binned, scores, totals[..., 1].sum(2)):
                results[is_single, at, shapes.CHI_SQUARE] /= left[is_single]
                n_rows[at] = max(self._n * self.overlap.share_left + 1, 2)
        log_p = plain = self._log_p_values(results, n_rows)
        if not self._independent:
            by_layer = np.empty((len(self.layers), *plain.shape))
            shares = totals[..., 0].sum(axis=2) / self._n
            for layer, found, out in zip(self.layers, self._block_totals, by_layer, strict=True):
                out[:] = self._in_blocks(binned, layer, found, shares, levels, scores)
            log_p = fisher(by_layer)
            for at, vectors in rests.items():
                log_p[is_single, at] = self._judge_vectors(vectors)[is_single]
            # Blocks with no rare event at all agree by chance, so the rows must show it too. A
            # trend that is not lopsided is spared that, which gives matched pairs their power.
            lopsided = np.abs(results[..., shapes.SKEW] * self._skew) > 1
            spared = (results[..., shapes.DISTINCT] > 0) & ~lopsided
            log_p = np.where(spared, log_p, np.maximum(log_p, plain))
        price = np.log(np.maximum(results[..., shapes.TRIED], 1))
        priced = np.minimum(np.array([log_p, plain]) + price, 0)
        return np.where(results[..., shapes.LEVELS] > 0, priced, np.nan)

    def _test_shapes(self, binned: BinnedTable, totals: np.ndarray) -> tuple[np.ndarray, ...]:
        """The results and, where they will be repeated on other sums, their levels and scores."""
        (n_columns, n_codes, *_), n_totals = totals.shape, 2 + len(self._moments)
        needs_recipes, width = self.overlap is not None or not self._independent, MAX_BINS + 1
        shape = n_columns if needs_recipes else 1, len(SHAPES), n_codes + -n_codes % 8
        levels, scores = np.zeros(shape, np.uint8), np.zeros(shape)
        results = np.zeros((n_columns, len(SHAPES), shapes.N_RESULTS))
        padded = width + 8  # so that rows differ in their cache set
        column, merged = np.empty((2, n_totals, padded))
        for_ranges = np.empty(width, np.intp), merged, np.empty(width)
        shapes.examine_columns(
            totals,
            (binned.n_bins, binned.is_category, binned.get_places()),
            (self._n, self._moments, self._classes),
            (NORMAL_QUANTILES, column, np.empty(n_totals), np.empty(n_totals), for_ranges),
            (levels, scores),
            self._trends_only,
            results,
        )
        return results, levels[..., :n_codes], scores[..., :n_codes]

    def _log_p_values(self, results: np.ndarray, n_rows: np.ndarray) -> np.ndarray:
        """`n_rows` has an entry for each shape."""
        applies = results[..., shapes.LEVELS] > 0
        chi_squares, levels, distinct, n = (
            own[applies]
            for own in np.broadcast_arrays(
                *(results[..., at] for at in (shapes.CHI_SQUARE, shapes.LEVELS, shapes.DISTINCT)),
                n_rows,
            )
        )
        degrees, log_p = levels * max(len(self._moments) - 1, 1), np.zeros(applies.shape)
        distinct = np.maximum(distinct, self._distinct)
        smoothness = self._evenness * np.minimum((distinct - 2) / (n - 2).clip(1, MAX_BINS - 2), 1)
        log_p[applies] = log_share_tail(chi_squares / n, degrees, n - 1, smoothness)
        return np.maximum(log_p, np.log(2) - gammaln(n_rows + 1))  # the rows have no more orders

    def _in_blocks(
        self,
        binned: BinnedTable,
        layer: Layer,
        totals: Totals,
        shares: np.ndarray,
        levels: np.ndarray,
        scores: np.ndarray,
    ) -> np.ndarray:
        """Repeat each shape's recipe on the sums of a layer's blocks."""
        sums = totals.of(binned)
        sums -= shares[..., None, None] * totals.overall
        n_columns, n_codes, n_blocks, _ = sums.shape
        sums = sums.reshape(n_columns, n_codes, -1)
        log_p = np.empty((n_columns, len(SHAPES)))
        for shape in range(len(SHAPES)):
            own_levels, own_scores = levels[:, shape].copy(), scores[:, shape].copy()
            merged = np.zeros((n_columns, int(own_levels.max()) + 1, sums.shape[2]))
            merge_codes(sums, own_levels, own_scores, merged)
            by_block = merged.reshape(*merged.shape[:2], n_blocks, -1)
            sizes = (shares * own_scores**2).sum(axis=1) * totals.squares
            log_p[:, shape] = judge_blocks(layer, by_block, sizes)
        return log_p
