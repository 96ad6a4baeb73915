"""The cells of a table that is too large to hold as numbers."""

from dataclasses import dataclass

import numpy as np

from shadowsift.table.bins import Bins
from shadowsift.table.table import HiddenValues


@dataclass(frozen=True, eq=False)
class CodedValues(HiddenValues):
    """A byte per cell, as in a `BinnedTable`. Every field has an entry for each column."""

    codes: np.ndarray  # uint8, (columns, rows)
    bins: Bins  # with their middles
    moments: np.ndarray  # (columns, 6), of all rows: count, low, high, mean, variance, deviation
    level_counts: np.ndarray  # objects: of a category, its gaps and then the rows of each level
    exact: np.ndarray  # objects: the values of the few columns that tell rows apart; else None
    # Objects, for `in_detail`: a date's seconds; of more levels than bins, their numbers from 1 in
    # two bytes, with 0 for a gap; else None.
    details: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.codes.shape[1], self.codes.shape[0]

    def take(self, columns: np.ndarray) -> CodedValues:
        adjacent = len(columns) > 0 and (np.diff(columns) == 1).all()
        codes = self.codes[columns[0] : columns[-1] + 1] if adjacent else self.codes[columns]
        others = (
            own[columns] for own in (self.moments, self.level_counts, self.exact, self.details)
        )
        return CodedValues(codes, self.bins.take(columns), *others)

    def decode(self, columns: slice | np.ndarray, rows: slice | np.ndarray) -> np.ndarray:
        """The middle values of some cells' bins, as (rows, columns)."""
        assert self.bins.middles is not None
        chosen = np.arange(len(self.codes))[columns]
        n_rows = len(range(self.shape[0])[rows] if isinstance(rows, slice) else rows)
        block = np.empty((len(chosen), n_rows))
        for cells, column in zip(block, chosen, strict=True):
            self.bins.middles[column].take(self.codes[column, rows], out=cells, mode="clip")
        return block.T
