"""Real and shadow columns on a chosen list of rows, with no doubled matrix behind them."""

from typing import NamedTuple

import numpy as np

from shadowsift.stats.shuffles import Shadows
from shadowsift.table import BinnedTable
from shadowsift.table.binned import GAP
from shadowsift.trees.kernels.packing import gather_sparse_views, gather_views


class Views(NamedTuple):
    """Row `r` of view `v` is row `(orders[order_of[v], r] + shifts[v]) % n` of `columns[v]`."""

    columns: np.ndarray
    order_of: np.ndarray
    shifts: np.ndarray
    orders: np.ndarray

    @classmethod
    def of(cls, real: np.ndarray, shadows: Shadows | None, rows: np.ndarray) -> Views:
        """The `real` columns and then the `shadows`, each read at `rows`."""
        unmoved = np.zeros(len(real), np.intp)
        views = cls(real, unmoved, unmoved, rows.astype(np.uint32)[None])
        if shadows is None:
            return views
        columns, order_of, shifts, orders, _ = shadows
        others = columns, order_of + 1, shifts, orders.take(rows, axis=1)
        return cls(*map(np.concatenate, zip(views, others, strict=True)))


class ViewReader:
    def __init__(self, binned: BinnedTable, views: Views) -> None:
        self._binned, self._views, columns = binned, views, views.columns
        self.n_views, self.n_rows = len(columns), views.orders.shape[1]
        self.n_bins = binned.n_bins[columns]
        self.has_gaps = binned.has_gaps[columns]
        self.is_category = binned.is_category[columns]
        # The code that deserves a split to itself: a gap, or else a sparse column's zero.
        others = -1 if binned.zero_codes is None else binned.zero_codes[columns]
        self.lone_codes = np.where(self.has_gaps, GAP, others).astype(np.intp)
        if binned.zero_codes is not None:
            self._positions = np.argsort(views.orders, axis=1)
            self._starts = np.zeros((len(views.orders), binned.n_rows + 1), np.intp)
            for order, starts in zip(views.orders, self._starts, strict=True):
                np.cumsum(np.bincount(order, minlength=binned.n_rows), out=starts[1:])

    def gather(self, span: slice, out: np.ndarray) -> np.ndarray:
        """Write the codes of some views to `out`, (views, rows)."""
        codes, zero_codes = self._binned.codes, self._binned.zero_codes
        chosen = [own[span] for own in self._views[:3]]
        if zero_codes is None:
            rotated = np.empty(codes.shape[1] if 2 * self.n_rows > codes.shape[1] else 0, np.uint8)
            gather_views(codes, *chosen, self._views.orders, rotated, out)
        else:
            matrix = codes.indptr, codes.indices, codes.data, zero_codes
            gather_sparse_views(matrix, *chosen, self._starts, self._positions, out)
        return out
