"""Real and shadow columns on a chosen list of rows, with no doubled matrix behind them."""

import numpy as np

from shadowsift.stats.shuffles import Shadows
from shadowsift.table import BinnedTable
from shadowsift.table.binned import GAP
from shadowsift.trees.kernels.packing import gather_sparse_views, gather_views


class Views:
    """The `real` columns and then the `shadows`, each read at `rows`."""

    def __init__(
        self, binned: BinnedTable, real: np.ndarray, shadows: Shadows | None, rows: np.ndarray
    ) -> None:
        self._binned = binned
        self.n_rows = len(rows)
        self.columns = real
        self._order_of = self._shifts = np.zeros(len(real), np.intp)
        self._orders = rows.astype(np.uint32)[None]
        if shadows is not None:
            self.columns = np.concatenate([real, shadows.columns])
            self._order_of = np.concatenate([self._order_of, shadows.order_of + 1])
            self._shifts = np.concatenate([self._shifts, shadows.shifts])
            self._orders = np.concatenate([self._orders, shadows.orders.take(rows, axis=1)])
        self.n_bins = binned.n_bins[self.columns]
        self.has_gaps = binned.has_gaps[self.columns]
        self.is_category = binned.is_category[self.columns]
        # The code that deserves a split to itself: a gap, or else a sparse column's zero.
        others = -1 if binned.zero_codes is None else binned.zero_codes[self.columns]
        self.lone_codes = np.where(self.has_gaps, GAP, others).astype(np.intp)
        if binned.zero_codes is not None:
            self._positions = np.argsort(self._orders, axis=1)
            self._starts = np.zeros((len(self._orders), binned.n_rows + 1), np.intp)
            for order, starts in zip(self._orders, self._starts, strict=True):
                np.cumsum(np.bincount(order, minlength=binned.n_rows), out=starts[1:])

    def __len__(self) -> int:
        return len(self.columns)

    def gather(self, span: slice, out: np.ndarray) -> np.ndarray:
        """Write the codes of some views to `out`, (views, rows)."""
        codes, zero_codes = self._binned.codes, self._binned.zero_codes
        views = self.columns[span], self._order_of[span], self._shifts[span]
        if zero_codes is None:
            rotated = np.empty(codes.shape[1] if 2 * self.n_rows > codes.shape[1] else 0, np.uint8)
            gather_views(codes, *views, self._orders, rotated, out)
        else:
            matrix = codes.indptr, codes.indices, codes.data, zero_codes
            gather_sparse_views(matrix, *views, self._starts, self._positions, out)
        return out
