"""The one form in which algorithms see a table."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd
from narwhals.stable.v2.typing import IntoFrame, IntoSeries
from numpy.typing import ArrayLike
from scipy import sparse

from shadowsift.runtime.cluster import DaskExecutor
from shadowsift.runtime.threads import spans
from shadowsift.table.infinity import StandIns
from shadowsift.table.shared import SharedCodes

NEEDS_NUMBERS = (
    "A Dask data frame is only ever held as bins, which suit the filters, and the Boruta selectors "
    "and MinimalSet with our own trees. For any other method, load it with X.compute(), or a "
    "sample of it; joblib.parallel_config(backend='dask') still spreads the work."
)
_BLOCK_CELLS = 2**20  # a few megabytes, however large the table


class Unit(NamedTuple):
    """What a column's numbers stand for, where they are not its own."""

    kind: str  # "date", "duration" or "time" of day, all in seconds; "order"; "number"
    zone: tzinfo | str | None = None  # of a date that has one; its seconds are in UTC
    origin: int = 0  # that was taken off very long integers
    ranks: np.ndarray | None = None  # the place of each level of an ordered category


class HiddenValues:
    """Stands where a table's array would, with its `shape`, and refuses to be read as one."""

    def take(self, columns: np.ndarray) -> HiddenValues:
        raise NotImplementedError

    def __getitem__(self, *where: object, **how: object) -> NoReturn:
        raise TypeError(NEEDS_NUMBERS)

    __array__ = __getitem__


@dataclass(frozen=True)
class Table:
    """Columns as numbers. The values may be the caller's own array: never write to them.

    A gap is NaN, a date or duration is in seconds, a Boolean is 0 or 1, and a category holds the
    numbers of its levels, from 0. No value is infinite: a finite one stands in for it.
    """

    # (rows, columns), float32 or float64: an array in any layout, or a CSC array. Of a table that
    # was binned as it was read: `HiddenValues`.
    values: Any
    names: Sequence[str]
    n_levels: np.ndarray  # per column; 0 unless it is a category
    has_gaps: np.ndarray  # per column
    frame: Any = None  # the caller's data frame, for models that take its types
    # By position, for the numeric columns that held infinity.
    stand_ins: Mapping[int, StandIns] = field(default_factory=dict)
    levels: Mapping[int, np.ndarray] = field(default_factory=dict)  # by position: their names
    units: Mapping[int, Unit] = field(default_factory=dict)  # by position

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, self.n_columns

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[0])

    @property
    def n_columns(self) -> int:
        return int(self.values.shape[1])

    @property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.values))

    @property
    def is_category(self) -> np.ndarray:
        return self.n_levels > 0

    @property
    def is_binned(self) -> bool:
        return isinstance(self.values, HiddenValues)

    @property
    def cluster(self) -> DaskExecutor | None:
        """The one whose workers hold the codes."""
        codes = self.values.codes if self.is_binned else None
        return codes.cluster if isinstance(codes, SharedCodes) else None

    def level_names(self, column: int) -> np.ndarray:
        """By number. Levels whose names are not known go by their numbers."""
        return self.levels[column] if column in self.levels else np.arange(self.n_levels[column])

    def block(self, columns: slice | np.ndarray, rows: slice | np.ndarray = slice(None)) -> Any:
        """Some cells as (rows, columns), sparse if the table is. It may be a view.

        `cells`, `column` and `batches` build on it. A binned cell reads as the middle of its bin.
        """
        values = self.values
        if self.is_binned:
            return values.decode(columns, rows)
        if self.is_sparse:
            is_whole = isinstance(rows, slice) and len(range(self.n_rows)[rows]) == self.n_rows
            return values[:, columns] if is_whole else values[:, columns][rows]
        if isinstance(columns, slice):
            return values[rows, columns]
        if not isinstance(rows, slice):
            return values.T[np.ix_(columns, rows)].T
        return values[rows].take(columns, 1) if values.flags.c_contiguous else values[rows, columns]

    def cells(self, columns: np.ndarray, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """A dense copy as (columns, rows), exact wherever a binned table knows the values."""
        block = self.block(columns, rows)
        cells = np.ascontiguousarray((block.toarray(order="F") if self.is_sparse else block).T)
        for at, exact in enumerate(self.values.exact[columns] if self.is_binned else ()):
            if exact is not None:
                cells[at] = exact[rows]
        return cells

    def column(self, position: int, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        return self.cells(np.array([position]), rows)[0]

    def batches(
        self, columns: np.ndarray, rows: slice | np.ndarray = slice(None)
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """`cells` a few columns at a time, each batch with its place in `columns`."""
        n_rows = len(range(self.n_rows)[rows] if isinstance(rows, slice) else rows)
        for span in spans(len(columns), _BLOCK_CELLS // n_rows):
            yield span, self.cells(columns[span], rows)

    def with_numbers(self, columns: slice | np.ndarray) -> Table:
        """Some columns, with the values of `block` in place of any codes."""
        return self._with_columns(columns, self.block(columns))

    def __getitem__(self, where: tuple[slice, np.ndarray]) -> Table:
        """`table[:, positions]`, which is how a binned table passes along a chain."""
        rows, columns = where
        values = self.values.take(columns) if self.is_binned else self.values[rows, columns]
        return self._with_columns(columns, values)

    def _with_columns(self, columns: slice | np.ndarray, values: Any) -> Table:
        if isinstance(columns, slice):
            columns = np.arange(*columns.indices(self.n_columns))
        names = [self.names[column] for column in columns.tolist()]
        maps: list[Mapping[int, Any]] = [self.stand_ins, self.levels, self.units]
        entries = (take_entries(own, columns) for own in maps)
        return Table(values, names, self.n_levels[columns], self.has_gaps[columns], None, *entries)


# What a caller may pass, and what a model is given.
type TableLike = ArrayLike | pd.DataFrame | IntoFrame | sparse.sparray | Table
type RowValues = ArrayLike | pd.Series | IntoSeries  # a value for each row
type ColumnChoice = Hashable | Iterable[Hashable]  # by name or position, or as a mask
type Matrix = np.ndarray | sparse.csc_array  # numbers, as (rows, columns)
type ModelData = Matrix | pd.DataFrame | Table  # a `Table` for our own estimators


def take_entries[Entry](by_position: Mapping[int, Entry], columns: np.ndarray) -> dict[int, Entry]:
    """The entries of some columns, under their new positions."""
    moves = enumerate(columns.tolist()) if by_position else ()
    return {new: by_position[old] for new, old in moves if old in by_position}


def level_slots(levels: np.ndarray) -> np.ndarray:
    """Level numbers from 1, and 0 for a gap."""
    return np.fmax(levels + 1, 0).astype(np.intp)
