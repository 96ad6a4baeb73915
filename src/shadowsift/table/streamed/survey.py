"""The first pass: what must be known of columns before any of their values can be coded."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Self

import numpy as np

from shadowsift.runtime import limits
from shadowsift.table.infinity import StandIns
from shadowsift.table.kernels.extremes import MEMORY_BITS, measure
from shadowsift.table.streamed.pieces import Group, Piece, Stacker, is_integer, read_columns
from shadowsift.table.table import Unit

_N_ENDS = 128  # together, both ends hold all values of a column that can have a bin for each
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # times 2 ** 64; its multiples spread evenly
_EXACT_INTEGERS, _COARSE_RANGE = 2**53, 2**40  # in float64; a wider range has enough floats
_BYTES_PER_LEVEL = 100  # a short string, its count, and their place in a dict


class Survey:
    """A sample of the rows, and from all rows the extreme values, moments and counts of levels.

    The sample is spread evenly over the table by the rows' numbers, so it depends neither on how
    the table is cut into pieces nor on their order. `n_expected` is the rows of the whole table,
    if known; otherwise the sample is halved whenever it has grown too large.
    """

    def __init__(self, group: Group, n_expected: int = 0) -> None:
        n_columns = len(group.names)
        self.group, self.n_rows, self._n_expected = group, 0, n_expected
        self.ends = np.full((n_columns, 2, _N_ENDS), np.inf)  # see `measure`
        self._finite = np.zeros((3, n_columns))  # the count, mean and deviation of finite values
        self._n_infinite = np.zeros((n_columns, 2), np.int64)
        self.levels: defaultdict[int, Counter[Hashable]] = defaultdict(Counter)
        self.units: dict[int, Unit] = {}
        self._is_integer = np.zeros(n_columns, bool)
        self._tiles: list[tuple[np.ndarray, np.ndarray]] = []  # row numbers, and their block

    def read(self, pieces: Iterable[Piece]) -> Self:
        stack = Stacker()
        for cells, numbers in pieces:
            columns = read_columns(self.group, cells)
            self._is_integer |= [is_integer(data) for data in cells]
            for position, column in enumerate(columns):
                if column.levels is not None:
                    counts = np.bincount(column.values[column.values >= 0].astype(np.intp))
                    found = zip(column.levels.tolist(), counts.tolist(), strict=True)
                    self._count_levels(position, dict(found))
                elif column.unit:
                    self.units[position] = column.unit
            for rows, block in stack.blocks(columns):
                self._finite = _pool(self._finite, self._measure(block))
                self._add_rows(block.shape[1], [(numbers[rows], block)])
        return self

    def merge(self, other: Survey) -> Self:
        self._measure(other.extremes())
        self._finite = _pool(self._finite, other._finite)
        self._n_infinite += other._n_infinite
        self._add_rows(other.n_rows, other._tiles)
        self._is_integer |= other._is_integer
        self.units |= other.units
        for position, counts in other.levels.items():
            self._count_levels(position, counts)
        return self

    @property
    def n_sampled(self) -> int:
        return sum(len(numbers) for numbers, _ in self._tiles)

    def extremes(self, columns: slice = slice(None)) -> np.ndarray:
        """(columns, values): the lowest and highest finite values, filled up with NaN."""
        values = np.hstack([self.ends[columns, 0], -self.ends[columns, 1]])
        return np.where(np.isinf(values), np.nan, values)

    def sample(self, columns: slice) -> np.ndarray:
        """(columns, values). The extremes are added, so that rare values and tails get bins."""
        parts = [block[columns] for _, block in self._tiles]
        if self._halvings > 0 or self.n_rows == 0:
            infinities = np.where(self._n_infinite[columns] > 0, [-np.inf, np.inf], np.nan)
            parts += [self.extremes(columns), infinities]
        return np.hstack(parts)

    def stand_ins(self) -> dict[int, StandIns]:
        """By position, for the columns that hold infinity."""
        endless = np.flatnonzero(self._n_infinite.any(axis=1)).tolist()
        return {at: StandIns.around(self.ends[at, :, 0] * [1, -1]) for at in endless}

    def moments(self) -> np.ndarray:
        """(columns, 6), as `CodedValues` holds them: with the stand-ins for infinity."""
        pooled, bounds = self._finite.copy(), self.ends[:, :, 0] * [1, -1]
        for at, (below, above, scale) in self.stand_ins().items():
            pooled[1:, at] *= scale
            held = [*bounds[at] * scale] if pooled[0, at] else []
            for count, value in zip(self._n_infinite[at], (below, above), strict=True):
                if count:
                    pooled[:, at] = _pool(pooled[:, at], np.array([count, value, 0]))
                    held.append(value)
            bounds[at] = min(held), max(held)
        count, mean, deviation = pooled
        bounds[count == 0] = 0
        with np.errstate(over="ignore"):
            return np.column_stack([count, bounds, mean, deviation**2, deviation])

    def regroup(self) -> Group | None:
        """The group to survey instead, if it has integers that run together as floats."""
        low, high = self.ends[:, 0, 0], -self.ends[:, 1, 0]
        large = self._is_integer & (np.maximum(high, -low) >= _EXACT_INTEGERS)
        coarse = np.flatnonzero(large & (high < low + _COARSE_RANGE)).tolist()
        # Rounding may have taken a value past the end of its type, so aim a little short.
        origins = {self.group.names[at]: int(low[at] * (1 - 2**-50)) for at in coarse}
        return replace(self.group, origins=origins) if origins else None

    @property
    def _halvings(self) -> int:
        n_rows = max(self.n_rows, self._n_expected, 1)
        return ((n_rows - 1) // self.group.sample_rows).bit_length()

    def _add_rows(self, count: int, tiles: list[tuple[np.ndarray, np.ndarray]]) -> None:
        before = self._halvings
        self.n_rows += count
        limits.require_rows(self.n_rows)
        if self._halvings > before:
            tiles, self._tiles = self._tiles + tiles, []
        last_key = np.uint64((2**64 - 1) >> self._halvings)
        for numbers, block in tiles:
            kept = numbers.astype(np.uint64) * _GOLDEN_RATIO <= last_key
            self._tiles.append((numbers[kept], block.compress(kept, axis=1)))

    def _measure(self, block: np.ndarray) -> np.ndarray:
        moments = np.empty((3, len(block)))
        recent = np.empty(2**MEMORY_BITS)
        measure(block, block.view(np.uint64), self.ends, self._n_infinite, recent, moments)
        return moments

    def _count_levels(self, position: int, counts: dict[Hashable, int]) -> None:
        levels, name = self.levels[position], self.group.names[position]
        levels.update(counts)
        limits.require_levels(len(levels), name)
        # Sorting the levels takes as much again as counting them did.
        purpose = f"Counting the levels of column {name!r}"
        limits.require_memory(len(levels) * _BYTES_PER_LEVEL, purpose, "Leave it out.")


def _pool(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The count, mean and deviation of two sets of values together, from those of each."""
    count = first[0] + second[0]
    share = second[0] / np.maximum(count, 1)
    half_step = second[1] / 2 - first[1] / 2  # a whole one may overflow
    within = np.hypot(np.sqrt(1 - share) * first[2], np.sqrt(share) * second[2])
    between = 2 * np.sqrt(share * (1 - share)) * half_step
    return np.array([count, 2 * (first[1] / 2 + share * half_step), np.hypot(within, between)])
