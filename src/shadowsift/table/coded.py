"""The cells of a table that is too large to hold as numbers."""

from dataclasses import dataclass

import numpy as np

from shadowsift.table.bins import Bins
from shadowsift.table.shared import SharedCodes, as_slice, read_codes
from shadowsift.table.table import HiddenValues


@dataclass(frozen=True, eq=False)
class CodedValues(HiddenValues):
    """A byte per cell, as in a `BinnedTable`. Every field has an entry for each column."""

    codes: np.ndarray | SharedCodes  # uint8, (columns, rows)
    bins: Bins  # with their middles
    moments: np.ndarray  # (columns, 6), of all rows: count, low, high, mean, variance, deviation
    level_counts: np.ndarray  # objects: of a category, its gaps and then the rows of each level
    exact: np.ndarray  # objects: the values of the few columns that tell rows apart; else None
    # Objects, `Held` for `in_detail`: a date's seconds; of more levels than bins, their numbers
    # from 1 in two bytes, with 0 for a gap; else None.
    details: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.codes.shape[1], self.codes.shape[0]

    def take(self, columns: np.ndarray) -> CodedValues:
        others = (
            own[columns] for own in (self.moments, self.level_counts, self.exact, self.details)
        )
        return CodedValues(self.codes[as_slice(columns)], self.bins.take(columns), *others)

    def decode(self, columns: slice | np.ndarray, rows: slice | np.ndarray) -> np.ndarray:
        """The middle values of some cells' bins, as (rows, columns)."""
        assert self.bins.middles is not None
        return look_up(self.bins.middles[columns], read_codes(self.codes, columns, rows)).T


def look_up(entries: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """`entries[column, code]` for each of `codes`, (columns, rows)."""
    found = np.empty(codes.shape, entries.dtype)
    for own, cells, out in zip(entries, codes, found, strict=True):
        own.take(cells, out=out, mode="clip")
    return found
