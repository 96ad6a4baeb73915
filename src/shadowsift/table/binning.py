"""Bin a whole table once, a few columns at a time."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from shadowsift.runtime import limits
from shadowsift.runtime.executor import Executor
from shadowsift.runtime.threads import spans
from shadowsift.table.binned import MAX_BINS, BinnedTable
from shadowsift.table.bins import Bins, by_column
from shadowsift.table.coded import look_up
from shadowsift.table.shared import as_slice
from shadowsift.table.table import Table

_BLOCK_CELLS = 2**17  # stay in the cache
_MAX_BLOCK_CELLS = 2**22  # bounds what each thread holds of a tall table


def bin_table(
    table: Table, threads: Executor, max_bins: int = MAX_BINS, with_places: bool = False
) -> BinnedTable:
    """The `Bins` are dropped as it goes: those of a wide table are larger than its codes."""
    width, kinds = min(table.n_rows + 1, max_bins) + 1, (table.has_gaps, table.is_category)
    places = np.zeros((table.n_columns, width), np.float32) if with_places else None
    if table.is_binned and (bins := table.values.bins).n_bins.max() <= max_bins:
        if places is not None:
            places[:] = bins.places()[:, :width]
        return BinnedTable(table.values.codes, bins.n_bins, *kinds, places=places)
    n_bins = np.empty(table.n_columns, np.int32)

    def encode(columns: slice | np.ndarray) -> BinnedTable:
        part = table.with_numbers(columns)
        if not part.is_sparse:  # so that it is transposed once
            part = replace(part, values=by_column(part).T)
        bins = Bins.fit(part, max_bins, with_middles=with_places)
        n_bins[columns] = bins.n_bins
        if places is not None:
            places[columns] = bins.places()[:, :width]
        if table.is_binned:  # each of its codes becomes another
            middles = table.values.bins.middles[columns]
            levels = np.where(part.is_category, part.n_levels, np.inf)[:, None]
            part = replace(part, values=np.where(middles < levels, middles, np.nan).T)
        return bins.transform(part)

    if table.is_binned:
        few = spans(table.n_columns, _MAX_BLOCK_CELLS // table.n_rows)
        lookups = np.vstack([part.codes for part in threads.map(encode, few)])
        old = table.values.codes
        new = (
            old.rewrite(_recode, table.n_rows, lookups) if table.cluster else look_up(lookups, old)
        )
        return BinnedTable(new, n_bins, *kinds, places=places)
    if table.is_sparse:
        batches = alike_in_length(table)
        parts, back = list(threads.map(encode, batches)), np.argsort(np.concatenate(batches))
        stored = sparse.vstack([part.codes for part in parts], format="csr")[back]
        zero_codes = np.concatenate([part.zero_codes for part in parts])[back]
        return BinnedTable(stored, n_bins, *kinds, zero_codes, places)

    limits.require_binned(table.n_rows, table.n_columns)
    codes = np.empty(table.shape[::-1], np.uint8)
    # Eight columns at least, where memory allows, fill a cache line of a row-major array.
    size = max(_BLOCK_CELLS // max(table.n_rows, 256), min(8, _MAX_BLOCK_CELLS // table.n_rows))
    threads.run(lambda at: np.copyto(codes[at], encode(at).codes), spans(table.n_columns, size))
    return BinnedTable(codes, n_bins, *kinds, places=places)


def _recode(block: np.ndarray, places: np.ndarray, lookups: np.ndarray) -> np.ndarray:
    return look_up(lookups, block[as_slice(places)])


def alike_in_length(table: Table) -> list[np.ndarray]:
    """Batches of sparse columns, which waste little when filled up to the longest."""
    octaves = np.frexp(np.diff(table.values.indptr))[1]
    alike = {int(octave): np.flatnonzero(octaves == octave) for octave in np.unique(octaves)}
    return [
        columns[span]
        for octave, columns in alike.items()
        for span in spans(len(columns), _BLOCK_CELLS // max(2**octave, 256))
    ]
