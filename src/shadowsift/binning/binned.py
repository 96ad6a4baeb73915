"""Bin a table once, for the forest and the filters."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from shadowsift import limits
from shadowsift.binning import kernels
from shadowsift.native.threads import Inline, spans
from shadowsift.table import Table

GAP = 0
MAX_BINS = 255
_BLOCK_CELLS = 2**17
_MAX_BLOCK_CELLS = 2**22


@dataclass(frozen=True)
class BinnedTable:
    """Code 0 is a gap; codes 1 to `n_bins` rise with the value, unless the column is a category."""

    # uint8, (columns, rows). Of a sparse table: a CSR array of the same shape, whose unstored
    # cells have the code `zero_codes[column]`.
    codes: Any
    n_bins: np.ndarray
    has_gaps: np.ndarray
    is_category: np.ndarray
    zero_codes: np.ndarray | None = None
    # float32, (columns, codes), if asked for: each bin's middle value, from 0 for the lowest to 1.
    places: np.ndarray | None = None

    @property
    def n_columns(self) -> int:
        return int(self.codes.shape[0])

    @property
    def n_rows(self) -> int:
        return int(self.codes.shape[1])

    def dense_codes(self, columns: np.ndarray | slice) -> np.ndarray:
        """The codes of some columns, (columns, rows)."""
        part = self.codes[columns]
        if self.zero_codes is None:
            return part
        codes = np.repeat(self.zero_codes[columns], self.n_rows).reshape(part.shape)
        codes[np.repeat(np.arange(len(codes)), np.diff(part.indptr)), part.indices] = part.data
        return codes

    def take(self, columns: np.ndarray | slice) -> "BinnedTable":
        kept = {name: part[columns] for name, part in vars(self).items() if part is not None}
        return BinnedTable(**kept)

    def codes_at(self, columns: np.ndarray | slice, rows: np.ndarray) -> np.ndarray:
        """The codes of some columns at some rows, (columns, rows)."""
        if self.zero_codes is None:
            return (
                self.codes[columns, rows]
                if isinstance(columns, slice)
                else self.codes[np.ix_(columns, rows)]
            )
        part = replace(
            self, codes=self.codes[columns][:, rows], zero_codes=self.zero_codes[columns]
        )
        return part.dense_codes(slice(None))

    def get_places(self) -> np.ndarray:
        """`places`, or zeros if they were not kept."""
        if self.places is None:
            return np.zeros((self.n_columns, MAX_BINS + 1), np.float32)
        return self.places


def bin_table(
    table: Table,
    threads: Inline,
    max_bins: int = MAX_BINS,
    equal_counts: bool = False,
    with_places: bool = False,
) -> BinnedTable:
    """Give each value its own bin where `max_bins` allows.

    Otherwise bins narrow towards both tails and often-repeated values stand alone, so that rare
    signals survive; or, with `equal_counts`, bins hold equal numbers of rows.
    """
    quantiles = cut_quantiles(max_bins, equal_counts)
    width = min(table.n_rows + 1, max_bins) + 1
    places = np.zeros((table.n_columns, width), np.float32) if with_places else None
    if table.is_sparse:
        return _bin_sparse(table, quantiles, max_bins, places)
    values = table.values
    if table.is_binned and not equal_counts and values.n_bins.max() <= max_bins:
        if places is not None:
            places[:] = (
                _as_places(values.typical, values.n_bins)[:, :width] * ~table.is_category[:, None]
            )
        kinds = table.has_gaps, table.is_category
        return BinnedTable(values.codes, values.n_bins, *kinds, places=places)
    limits.require_binned(table.n_rows, table.n_columns)
    codes = np.empty((table.n_columns, table.n_rows), np.uint8)
    n_bins = np.empty(table.n_columns, np.int32)
    is_category = table.is_category

    def bin_span(span: slice) -> None:
        cells = values.decode(slice(None), span) if table.is_binned else values[:, span]
        block = _column_block(cells)
        if not is_category[span].all():
            ordered = np.sort(block)
            edges, n_bins[span] = find_edges(ordered, quantiles, max_bins)
            assign_codes(block, edges, codes[span])
            if places is not None:
                middles = middle_values(ordered, edges)
                places[span] = _as_places(middles, n_bins[span])[:, : places.shape[1]]
        for offset in np.flatnonzero(is_category[span]):
            column = span.start + offset
            slots = level_slots(block[offset])
            counts = np.bincount(slots, minlength=table.n_levels[column] + 1)
            level_codes = bin_levels(counts[1:], max_bins)
            codes[column], n_bins[column] = level_codes[slots], level_codes.max()

    # Eight columns at least, where memory allows, fill a cache line of a row-major array.
    width = max(_BLOCK_CELLS // max(table.n_rows, 256), min(8, _MAX_BLOCK_CELLS // table.n_rows))
    threads.run(bin_span, spans(table.n_columns, width))
    return BinnedTable(codes, n_bins, table.has_gaps, is_category, places=places)


def cut_quantiles(max_bins: int, equal_counts: bool = False) -> np.ndarray:
    n_cuts = max_bins - 1 if equal_counts else max_bins - 1 - 2 * (max_bins // 8)
    even = np.arange(1, n_cuts + 1) / (n_cuts + 1)
    return even - 1e-12 if equal_counts else even**2 * (3 - 2 * even)


def find_edges(
    ordered: np.ndarray, quantiles: np.ndarray, max_bins: int
) -> tuple[np.ndarray, np.ndarray]:
    """The edges and the number of bins for each row of `ordered`, which is a sorted column."""
    edges = np.empty((len(ordered), 256), ordered.dtype)
    n_bins = np.empty(len(ordered), np.int32)
    kernels.find_edges(ordered, quantiles, max_bins, edges, n_bins)
    return edges, n_bins


def middle_values(ordered: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(columns, 256): the median of each code's values, and NaN for a gap or an unused code."""
    middles = np.full(edges.shape, np.nan)
    kernels.find_middles(ordered, edges, middles)
    return middles


def _as_places(middles: np.ndarray, n_bins: np.ndarray) -> np.ndarray:
    halves = middles / 2  # their differences cannot overflow
    rises = halves - halves[:, 1:2]
    extents = np.take_along_axis(rises, n_bins[:, None], axis=1)
    return np.fmax(rises / np.where(extents > 0, extents, 1), 0)


def assign_codes(block: np.ndarray, edges: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Fill and return `codes`, which is contiguous and has the shape of `block`."""
    kernels.assign_codes(_read_only(block), edges, edges[:, 15::16].copy(), codes)
    return codes


def bin_levels(counts: np.ndarray, max_bins: int) -> np.ndarray:
    """The code of a gap, then of each level of a category, given how often each occurs.

    Where there are too many levels, those seen once (which can show nothing) share a bin, the
    commonest keep their own, and the rest are dealt over the remaining bins.
    """
    codes = np.zeros(len(counts) + 1, np.uint8)
    if len(counts) <= max_bins:
        codes[1:] = np.arange(1, len(counts) + 1)
        return codes
    repeated = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > 1)]
    n_own = (max_bins - 1) // 4
    ranks = np.arange(len(repeated))
    shared = n_own + (ranks - n_own) % (max_bins - 1 - n_own)
    codes[1:] = min(len(repeated), max_bins - 1) + 1
    codes[1 + repeated] = 1 + np.where(ranks < n_own, ranks, shared)
    return codes


def level_slots(levels: np.ndarray) -> np.ndarray:
    """Level numbers from 1, and 0 for a gap."""
    return np.fmax(levels + 1, 0).astype(np.intp)


def _read_only(array: np.ndarray) -> np.ndarray:
    """Numba compiles again for a read-only array, so treat all input as one."""
    view = array.view()
    view.flags.writeable = False
    return view


def _column_block(values: np.ndarray) -> np.ndarray:
    if values.flags.f_contiguous:
        return values.T
    block = np.empty(values.shape[::-1], values.dtype)
    kernels.transpose(_read_only(values), block)
    return block


def _bin_sparse(
    table: Table, quantiles: np.ndarray, max_bins: int, places: np.ndarray | None
) -> BinnedTable:
    """Bin the stored values of each column; a run of zeros stands in for the unstored ones."""
    matrix = table.values
    data = np.empty(matrix.nnz, np.uint8)
    n_bins = np.empty(table.n_columns, np.int32)
    zero_codes = np.empty(table.n_columns, np.uint8)
    for column in range(table.n_columns):
        stored = slice(matrix.indptr[column], matrix.indptr[column + 1])
        n_stored = stored.stop - stored.start
        n_zeros = min(table.n_rows - n_stored, n_stored + 3)
        values = np.zeros((1, n_stored + n_zeros + 1), matrix.dtype)
        values[0, :n_stored] = matrix.data[stored]
        codes = np.empty(values.shape, np.uint8)
        if table.n_levels[column]:
            slots = level_slots(values[0])
            level_codes = bin_levels(np.bincount(slots[:-1], minlength=2)[1:], max_bins)
            codes[0], n_bins[column] = level_codes[slots], level_codes.max()
        else:
            ordered = np.sort(values[:, :-1])
            edges, count = find_edges(ordered, quantiles, max_bins)
            n_bins[column] = count[0]
            assign_codes(values, edges, codes)
            if places is not None:
                middles = middle_values(ordered, edges)
                places[column] = _as_places(middles, count)[0, : places.shape[1]]
        data[stored] = codes[0, :n_stored]
        zero_codes[column] = min(codes[0, -1], n_bins[column])  # a column of gaps has no bin
    by_column = sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape[::-1])
    return BinnedTable(by_column, n_bins, table.has_gaps, table.is_category, zero_codes, places)
