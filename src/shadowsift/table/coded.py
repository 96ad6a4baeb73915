"""The cells of a table that is too large to hold as numbers."""

from dataclasses import dataclass, fields
from typing import Any, NoReturn, Self

import numpy as np

NEEDS_NUMBERS = (
    "A Dask data frame is only ever held as bins, which suit the filters and the Boruta selectors "
    "with our own forest. For any other method, load it with X.compute(), or a sample of it; "
    "joblib.parallel_config(backend='dask') still spreads the work."
)


class HiddenValues:
    """Stands where a table's array would, and refuses to be read as one."""

    shape: tuple[int, int]

    def take(self, columns: np.ndarray) -> Self:
        raise NotImplementedError

    def __getitem__(self, *where: Any, **how: Any) -> NoReturn:
        raise TypeError(NEEDS_NUMBERS)

    __array__ = __getitem__


@dataclass(frozen=True, eq=False)
class CodedValues(HiddenValues):
    """A byte per cell, as in a `BinnedTable`. Every field has an entry for each column."""

    codes: np.ndarray  # uint8, (columns, rows)
    n_bins: np.ndarray
    typical: np.ndarray  # (columns, 256): a middle value of each bin, and NaN for a gap
    moments: np.ndarray  # (columns, 6), of all rows: count, low, high, mean, variance, deviation
    level_counts: np.ndarray  # objects: of a category, its gaps and then the rows of each level
    exact: np.ndarray  # objects: the values of the few columns that tell rows apart; else None

    @property
    def shape(self) -> tuple[int, int]:  # type: ignore[override]
        return self.codes.shape[1], self.codes.shape[0]

    def take(self, columns: np.ndarray) -> Self:
        adjacent = len(columns) > 0 and (np.diff(columns) == 1).all()
        chosen = slice(columns[0], columns[-1] + 1) if adjacent else columns  # a slice copies none
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def decode(self, rows: slice | np.ndarray, columns: slice | np.ndarray) -> np.ndarray:
        """The typical values of some cells' bins, as (rows, columns)."""
        chosen = np.arange(len(self.codes))[columns]
        n_rows = len(range(self.shape[0])[rows] if isinstance(rows, slice) else rows)
        block = np.empty((len(chosen), n_rows))
        for cells, column in zip(block, chosen, strict=True):
            self.typical[column].take(self.codes[column, rows], out=cells, mode="clip")
        return block.T

    @property
    def T(self) -> "_ByColumn":
        return _ByColumn(self)


class _ByColumn:
    """The best values known, for the notes: `[columns]`, or `[np.ix_(columns, rows)]`."""

    def __init__(self, values: CodedValues) -> None:
        self._values = values

    def __getitem__(self, where: Any) -> np.ndarray:
        columns, rows = map(np.ravel, where) if isinstance(where, tuple) else (where, slice(None))
        block = self._values.decode(rows, columns).T
        for cells, exact in zip(block, self._values.exact[columns], strict=True):
            if exact is not None:
                cells[:] = exact[rows]
        return block
