"""Read a table's numbers, or their ranks, in blocks that are ready to multiply."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from shadowsift.runtime import limits
from shadowsift.runtime.executor import Executor
from shadowsift.runtime.threads import spans
from shadowsift.stats.moments import Moments
from shadowsift.table import BinnedTable, Table, bin_table
from shadowsift.table.binned import MAX_BINS
from shadowsift.table.cells import stored_cells
from shadowsift.table.shared import read_codes

_RANK_STEPS = 2**16 - 2  # what two bytes hold, beside 0 for a gap


class Scaled:
    """Numeric columns with a sum of squares of 1 about their mean; a constant is all 0.

    They are centred too, except for sparse columns with unstored cells, which would fill up.
    """

    def __init__(self, table: Table, moments: Moments, ranked: bool, threads: Executor) -> None:
        self.table, self._source = table, table
        self._zero_is_gap = ranked and not table.is_sparse
        mean, deviation = moments.mean, moments.deviation
        if ranked:
            self._source, mean, deviation = (_rank_bins if table.is_binned else _rank)(
                table, threads
            )
        # A power of two that keeps differences and norms of huge values in range.
        self._unit = np.where(deviation > 1e150, 2.0**-500, 1)
        self._shift, deviation = mean * self._unit, deviation * self._unit
        if table.is_sparse:
            stored = self._source.block(slice(None)).indptr
            self._shift = np.where(np.diff(stored) == table.n_rows, self._shift, 0)
        self._norm = np.where(deviation > 0, deviation * np.sqrt(moments.count), np.inf)

    def part(self, columns: np.ndarray, rows: slice) -> Scaled:
        """Some cells, on the scale of the whole, as a table of their own."""
        source = self._source[:, columns]
        return self._of(columns, replace(source, values=source.block(slice(None), rows)))

    def on_worker[Result](
        self, job: Callable[[Scaled], Result], columns: np.ndarray, rows: slice
    ) -> Result:
        """`job(self.part(columns, rows))` for a table that a cluster holds."""
        source = self._source[:, columns]
        codes, none = source.values.codes, np.full(len(columns), None)
        bare = replace(source.values, codes=None, level_counts=none, exact=none, details=none)
        part = self._of(columns, replace(source, values=bare))
        return codes.collect(partial(read_codes, rows=rows), then=partial(part._with_codes, job))

    def _of(self, columns: np.ndarray, source: Table) -> Scaled:
        part = copy.copy(self)
        part.table = part._source = source
        part._unit, part._shift, part._norm = (
            own[columns] for own in (self._unit, self._shift, self._norm)
        )
        return part

    def _with_codes[Result](self, job: Callable[[Scaled], Result], codes: np.ndarray) -> Result:
        source = replace(self._source, values=replace(self._source.values, codes=codes))
        return job(self._of(np.arange(len(codes)), source))

    def read(self, rows: slice, columns: np.ndarray) -> tuple[Any, Any]:
        """The values with 0 for a gap, and a matrix with 1 for each gap (None without any)."""
        raw = self._source.block(columns, rows)
        cells, owners = raw, columns
        if self.table.is_sparse:
            cells, owners = raw.data, np.repeat(columns, np.diff(raw.indptr))
        values, gaps = cells * self._unit[owners], None
        values -= self._shift[owners]
        values /= self._norm[owners]
        if self.table.has_gaps[columns].any():
            missing = cells == 0 if self._zero_is_gap else np.isnan(cells)
            values[missing] = 0
            gaps = missing.astype(np.float64)
        if self.table.is_sparse:
            values = _with_cells(raw, values)
            if gaps is not None:
                gaps = _with_cells(raw, gaps).copy()
                gaps.eliminate_zeros()
        return values, gaps


def _with_cells(matrix: sparse.csc_array, cells: np.ndarray) -> sparse.csc_array:
    return sparse.csc_array((cells, matrix.indices, matrix.indptr), shape=matrix.shape)


def _rank(table: Table, threads: Executor) -> tuple[Table, np.ndarray, np.ndarray]:
    """A table of ranks, with the mean and deviation of each column.

    Dense ranks take two bytes, with 0 for a gap. They are exact up to 32,767 rows, and beyond
    that round to 65,535 steps. Sparse ranks are moved so that zero stays zero.
    """
    n_rows, n_columns = table.n_rows, table.n_columns
    mean, deviation = np.zeros((2, n_columns))
    if table.is_sparse:
        ranks = table.block(slice(None)).astype(np.float64)
    else:
        limits.require_memory(2 * n_rows * n_columns, "Ranking X", "Use method='pearson'.")
        ranks = np.zeros((n_rows, n_columns), np.uint16, order="F")

    def rank_sparse(column: int) -> None:
        cells = stored_cells(ranks, column)
        n_zeros, present = n_rows - len(cells), ~np.isnan(cells)
        values = cells[present]
        if len(values):
            own = _doubled_ranks(values[None])[0] - 2 * np.count_nonzero(values < 0) + 1
            cells[present] = own = own + n_zeros * np.sign(values)
            count = len(own) + n_zeros
            mean[column] = centre = own.sum() / count
            deviation[column] = np.sqrt(
                (np.square(own - centre).sum() + n_zeros * centre**2) / count
            )

    def rank_dense(columns: np.ndarray) -> None:
        block = np.ascontiguousarray(table.block(columns).T)
        own = _in_steps(_doubled_ranks(block), n_rows)
        own[np.isnan(block)] = 0
        counts = np.maximum(np.count_nonzero(own, axis=1), 1)
        ranks.T[columns], mean[columns] = own, own.sum(axis=1) / counts
        rests = np.where(own > 0, own - mean[columns, None], 0)
        deviation[columns] = np.sqrt(np.einsum("cr,cr->c", rests, rests) / counts)

    numeric = np.flatnonzero(~table.is_category)
    if table.is_sparse:
        threads.inline().run(rank_sparse, numeric.tolist())
    else:
        threads.run(rank_dense, [numeric[span] for span in spans(len(numeric), 2**16 // n_rows)])
    return replace(table, values=ranks), mean, deviation


def _rank_bins(table: Table, threads: Executor) -> tuple[Table, np.ndarray, np.ndarray]:
    """As `_rank`, with each code's rank in place of its middle value."""
    values = table.values
    counts = bin_table(table, threads).by_columns(_count_codes, np.arange(table.n_columns))
    counts[:, 0] = 0
    ranks = _in_steps(2 * counts.cumsum(axis=1) - counts - 1, table.n_rows)
    ranks[:, 0], shares = 0, counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    mean = (shares * ranks).sum(axis=1)
    deviation = np.sqrt((shares * (ranks - mean[:, None]) ** 2).sum(axis=1))
    ranked = replace(values, bins=replace(values.bins, middles=ranks))
    return replace(table, values=ranked), mean, deviation


def _count_codes(binned: BinnedTable, columns: np.ndarray) -> np.ndarray:
    return np.array([np.bincount(binned.codes[at], minlength=MAX_BINS + 1) for at in columns])


def _in_steps(doubled_ranks: np.ndarray, n_rows: int) -> np.ndarray:
    return 1 + np.rint(doubled_ranks * min(_RANK_STEPS / (2 * n_rows), 1))


def _doubled_ranks(block: np.ndarray) -> np.ndarray:
    """Of (columns, rows): twice the rank from 0, which keeps the mean rank of tied values whole."""
    order = (np.argsort(block) + np.arange(0, block.size, block.shape[1])[:, None]).ravel()
    ordered, is_first = block.take(order), np.ones(block.size, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    is_first[:: block.shape[1]] = True
    starts = np.flatnonzero(is_first)
    sizes, ranks = np.diff(starts, append=block.size), np.empty(block.size, np.intp)
    ranks[order] = np.repeat(2 * (starts % block.shape[1]) + sizes - 1, sizes)
    return ranks.reshape(block.shape)
