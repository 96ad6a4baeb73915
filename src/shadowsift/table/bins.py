"""The rule that turns a column's values into one-byte codes."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from shadowsift.table.binned import GAP, MAX_BINS, BinnedTable
from shadowsift.table.infinity import StandIns
from shadowsift.table.kernels import edges as kernels
from shadowsift.table.table import Table, level_slots, take_entries


class LevelCodes(NamedTuple):
    by_name: dict[Hashable, int]
    other: int  # of any other level: the bin of those seen once, or failing that of gaps


@dataclass(frozen=True, eq=False)
class Bins:
    """Each value has its own bin where `max_bins` allows.

    Otherwise bins narrow towards both tails and often-repeated values stand alone, so that rare
    signals survive. `fit` and `transform` read their table as one block; `bin_table` gives them a
    few columns at a time, and a streamed table a few rows.
    """

    n_bins: np.ndarray
    edges: np.ndarray  # (columns, 256): the largest value of each bin but the last, then infinity
    # (columns, 256), if asked for: the median of each code's values, and NaN for a gap.
    middles: np.ndarray | None
    levels: Mapping[int, LevelCodes]  # by position, for the categories
    stand_ins: Mapping[int, StandIns]  # those that the edges are in terms of

    @classmethod
    def fit(cls, table: Table, max_bins: int = MAX_BINS, with_middles: bool = False) -> Self:
        block = _values_to_fit(table)
        counts = {}
        for at in np.flatnonzero(table.is_category).tolist():
            names = table.level_names(at)
            counts[at] = names, np.bincount(level_slots(block[at]), minlength=len(names) + 1)[1:]
        return cls.of_sample(np.sort(block), counts, table.stand_ins, max_bins, with_middles)

    @classmethod
    def of_sample(
        cls,
        ordered: np.ndarray,
        level_counts: Mapping[int, tuple[np.ndarray, np.ndarray]],
        stand_ins: Mapping[int, StandIns],
        max_bins: int = MAX_BINS,
        with_middles: bool = False,
    ) -> Self:
        """From sorted values, (columns, rows), and the names and counts of categories' levels."""
        edges = np.empty((len(ordered), 256), ordered.dtype)
        n_bins, middles = np.empty(len(ordered), np.int32), None
        kernels.find_edges(ordered, _cut_quantiles(max_bins), max_bins, edges, n_bins)
        if with_middles:
            kernels.find_middles(ordered, edges, middles := np.full(edges.shape, np.nan))
        levels = {at: _code_levels(*found, max_bins) for at, found in level_counts.items()}
        for at, own in levels.items():
            n_bins[at] = max(own.other, *own.by_name.values(), 1)
            if middles is not None:
                middles[at, 1:] = np.arange(MAX_BINS)  # each bin stands for a level
        return cls(n_bins, edges, middles, levels, stand_ins)

    def transform(self, table: Table) -> BinnedTable:
        """The codes of any table with the same columns. Levels are matched by name."""
        lookups, has_gaps, zero_codes = {}, table.has_gaps.copy(), None
        for at, (by_name, other) in self.levels.items():
            found = [by_name.get(name, other) for name in table.level_names(at).tolist()]
            lookups[at] = np.array([GAP, *found], np.uint8)
            has_gaps[at] |= not lookups[at][1:].all()
        encode = partial(self._encode, table.stand_ins, lookups)
        if table.is_sparse:
            matrix = table.values
            block = encode(_stored_values(table, with_zeros=False))
            stored = block[np.arange(block.shape[1]) < np.diff(matrix.indptr)[:, None]]
            codes = sparse.csr_array((stored, matrix.indices, matrix.indptr), matrix.shape[::-1])
            zero_codes = encode(np.zeros((table.n_columns, 1), matrix.dtype))[:, 0]
            zero_codes = np.minimum(zero_codes, self.n_bins).astype(np.uint8)  # gaps have no bin
        else:
            codes = encode(by_column(table))
        return BinnedTable(codes, self.n_bins, has_gaps, table.is_category, zero_codes)

    def places(self) -> np.ndarray:
        """(columns, 256): each bin's middle value, from 0 for the lowest to 1; 0 in a category."""
        assert self.middles is not None
        halves = self.middles / 2  # their differences cannot overflow
        rises = halves - halves[:, 1:2]
        rises[list(self.levels)] = 0
        extents = np.take_along_axis(rises, self.n_bins[:, None], axis=1)
        return np.fmax(rises / np.where(extents > 0, extents, 1), 0)

    def take(self, columns: np.ndarray) -> Bins:
        middles = None if self.middles is None else self.middles[columns]
        entries = (take_entries(self.levels, columns), take_entries(self.stand_ins, columns))
        return Bins(self.n_bins[columns], self.edges[columns], middles, *entries)

    @classmethod
    def join(cls, parts: Sequence[Bins]) -> Self:
        """The bins of tables that lie side by side."""
        firsts = np.cumsum([0, *(len(part.n_bins) for part in parts[:-1])]).tolist()
        placed = list(zip(firsts, parts, strict=True))
        middles = [part.middles for part in parts if part.middles is not None]
        return cls(
            np.concatenate([part.n_bins for part in parts]),
            np.concatenate([part.edges for part in parts]),
            np.concatenate(middles) if len(middles) == len(parts) else None,
            {first + at: own for first, part in placed for at, own in part.levels.items()},
            {first + at: own for first, part in placed for at, own in part.stand_ins.items()},
        )

    def _encode(
        self,
        stand_ins: Mapping[int, StandIns],
        lookups: Mapping[int, np.ndarray],
        block: np.ndarray,
    ) -> np.ndarray:
        if stand_ins != self.stand_ins or block.dtype != self.edges.dtype:
            block = block.astype(np.float64)
            for at, theirs in stand_ins.items():
                theirs.take_out_of(block[at])
            for at, own in self.stand_ins.items():
                own.put_into(block[at])
        codes, edges = np.empty(block.shape, np.uint8), self.edges.astype(block.dtype, copy=False)
        kernels.assign_codes(_read_only(block), edges, edges[:, 15::16].copy(), codes)
        for at, lookup in lookups.items():
            codes[at] = lookup[level_slots(block[at])]
        return codes


def by_column(table: Table) -> np.ndarray:
    """The values of a dense table as a contiguous (columns, rows); a view, where that is one."""
    if table.values.flags.f_contiguous:
        return table.values.T
    block = np.empty(table.shape[::-1], table.values.dtype)
    kernels.transpose(_read_only(table.values), block)
    return block


def sorted_values(table: Table) -> np.ndarray:
    """(columns, values), with the gaps last. A sparse column has fewer zeros here than it holds."""
    return np.sort(_values_to_fit(table))


def _values_to_fit(table: Table) -> np.ndarray:
    return _stored_values(table, with_zeros=True) if table.is_sparse else by_column(table)


def _stored_values(table: Table, with_zeros: bool) -> np.ndarray:
    """(columns, values) of a sparse table, filled up with gaps.

    A run of zeros, long enough to be the commonest value and get a bin, stands for the unstored.
    """
    n_stored = np.diff(table.values.indptr)[:, None]
    lengths = np.minimum(table.n_rows, 2 * n_stored + 3) if with_zeros else n_stored
    slots = np.arange(lengths.max())
    block = np.full((table.n_columns, len(slots)), np.nan, table.values.dtype)
    block[slots < lengths] = 0
    block[slots < n_stored] = table.values.data
    return block


def _cut_quantiles(max_bins: int) -> np.ndarray:
    """Closer together towards both ends. A quarter of the edges is left for repeated values."""
    n_cuts = max_bins - 1 - 2 * (max_bins // 8)
    even = np.arange(1, n_cuts + 1) / (n_cuts + 1)
    return even**2 * (3 - 2 * even)


def _code_levels(names: np.ndarray, counts: np.ndarray, max_bins: int) -> LevelCodes:
    """Each level has its own bin, unless there are too many.

    Then those seen once (which can show nothing) share the last, the commonest keep their own, and
    the rest are dealt over the remaining bins.
    """
    if len(names) <= max_bins:
        return LevelCodes({name: code for code, name in enumerate(names.tolist(), 1)}, GAP)
    repeated = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > 1)]
    n_own, ranks = (max_bins - 1) // 4, np.arange(len(repeated))
    codes = 1 + np.where(ranks < n_own, ranks, n_own + (ranks - n_own) % (max_bins - 1 - n_own))
    last = min(len(repeated) + 1, max_bins) if len(repeated) < len(names) else GAP
    return LevelCodes(dict(zip(names[repeated].tolist(), codes.tolist(), strict=True)), last)


def _read_only(array: np.ndarray) -> np.ndarray:
    """Numba compiles again for a read-only array, so treat all input as one."""
    view = array.view()
    view.flags.writeable = False
    return view
