"""A table as one-byte codes, for the forest, the tests and the filters."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shadowsift.runtime.threads import spans

GAP = 0
MAX_BINS = 255  # what a byte holds, beside the gap
_BLOCK_CELLS = 2**22  # copied at a time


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

    def take(self, columns: np.ndarray | slice) -> BinnedTable:
        kept = {name: part[columns] for name, part in vars(self).items() if part is not None}
        return BinnedTable(**kept)

    def column(self, position: int) -> BinnedTable:
        """One column, dense."""
        own = self.take(slice(position, position + 1))
        return replace(own, codes=own.dense_codes(slice(None)), zero_codes=None)

    def codes_at(self, columns: np.ndarray | slice, rows: np.ndarray) -> np.ndarray:
        """The codes of some columns at some rows, (columns, rows)."""
        if self.zero_codes is None:
            if isinstance(columns, slice):
                return self.codes[columns].take(rows, axis=1)
            return self.codes[columns[:, None], rows]
        part = replace(
            self, codes=self.codes[columns][:, rows], zero_codes=self.zero_codes[columns]
        )
        return part.dense_codes(slice(None))

    def take_rows(self, rows: np.ndarray) -> BinnedTable:
        is_dense = self.zero_codes is None
        return replace(self, codes=self.codes.take(rows, 1) if is_dense else self.codes[:, rows])

    def dense_part(self, columns: np.ndarray, rows: np.ndarray) -> BinnedTable:
        kinds = self.n_bins[columns], self.has_gaps[columns], self.is_category[columns]
        codes = np.empty((len(columns), len(rows)), np.uint8)
        for span in spans(len(columns), _BLOCK_CELLS // self.n_rows):
            self.dense_codes(columns[span]).take(rows, 1, codes[span], "clip")
        return BinnedTable(codes, *kinds)

    def get_places(self) -> np.ndarray:
        """`places`, or zeros if they were not kept."""
        if self.places is None:
            return np.zeros((self.n_columns, MAX_BINS + 1), np.float32)
        return self.places
