"""Read a piece of a table, which is some rows of a group of its columns, as numbers."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from shadowsift.runtime.threads import spans
from shadowsift.table.columns import Column, as_category, read_column
from shadowsift.table.table import Table

SAMPLE_CELLS = 2**25  # 256 MB of floats
MIN_SAMPLE_ROWS = 2**11  # eight for each bin
_GROUP_CELLS, _MIN_GROUP_WIDTH = 2**20, 8  # 8 MB; each group reads the file anew
_MOST_GROUPS = 64  # each costs a look at the names of all columns
_BLOCK_CELLS, _MIN_BLOCK_ROWS = 2**19, 2**10  # 4 MB; a column of a block has a fixed cost
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}

type Cells = pa.Array | pd.Series
type Piece = tuple[Sequence[Cells], np.ndarray]  # with each row's number in the whole table


class Partition(Protocol):
    """Rows that follow one another, and can be read any number of times."""

    def read(self, names: Sequence[str]) -> Iterable[Piece]: ...


@dataclass(frozen=True)
class Group:
    """Columns that are read together."""

    names: Sequence[str]
    categories: Collection[str]  # those whose numbers are labels
    sample_rows: int  # the most rows from which to place the edges of bins
    origins: Mapping[str, int] = field(default_factory=dict)  # to take off very long integers


class Stacker:
    """Copies columns into one array, again and again.

    A Dask worker gives memory back at once, and fresh pages would take a third of its time.
    """

    def __init__(self) -> None:
        self._room = np.empty(0)

    def __call__(self, columns: Sequence[Column], rows: slice = slice(None)) -> np.ndarray:
        """(columns, rows), until the next call."""
        parts = [column.values[rows] for column in columns]
        if len(self._room) < (size := len(parts) * len(parts[0])):
            self._room = np.empty(size)
        return np.concatenate(parts, out=self._room[:size]).reshape(len(parts), len(parts[0]))

    def blocks(self, columns: Sequence[Column]) -> Iterator[tuple[slice, np.ndarray]]:
        """Blocks that fit the cache, each with its rows."""
        height = max(_BLOCK_CELLS // len(columns), _MIN_BLOCK_ROWS)
        return ((rows, self(columns, rows)) for rows in spans(len(columns[0].values), height))


def count_sample_rows(n_columns: int) -> int:
    """A table with no more rows than this gets the bins that it would get in memory."""
    return max(SAMPLE_CELLS // n_columns, MIN_SAMPLE_ROWS)


def make_groups(
    names: Sequence[str], categories: Collection[str], height: int | None, n_columns: int
) -> list[Group]:
    """Of some of a table's `n_columns`: so narrow that `height` rows of one take little memory."""
    width = len(names)
    if height is not None:
        width = max(_GROUP_CELLS // max(height, 1), _MIN_GROUP_WIDTH, -(-n_columns // _MOST_GROUPS))
    parts, sample_rows = spans(len(names), width), count_sample_rows(n_columns)
    return [Group(names[part], {*categories} & {*names[part]}, sample_rows) for part in parts]


def read_columns(group: Group, cells: Sequence[Cells]) -> list[Column]:
    columns = []
    for name, data in zip(group.names, cells, strict=True):
        column = _read(data, name, group.origins.get(name, 0))
        as_labels = name in group.categories and column.levels is None
        columns.append(as_category(column.values) if as_labels else column)
    return columns


def as_piece_table(group: Group, cells: Sequence[Cells], stack: Stacker) -> Table:
    """With its own numbers for levels, and with infinity as it is."""
    columns = read_columns(group, cells)
    levels = {at: column.levels for at, column in enumerate(columns) if column.levels is not None}
    values = stack(columns).T
    n_levels = np.array([len(levels.get(at, ())) for at in range(len(columns))])
    return Table(values, group.names, n_levels, np.ones(len(columns), bool), levels=levels)


def to_pandas(cells: Any) -> Any:
    """An Arrow array or table, with long integers exact even beside a gap."""
    return cells.to_pandas(date_as_object=False, types_mapper=_NULLABLE.get)


def is_integer(cells: Cells) -> bool:
    if isinstance(cells, pa.Array):
        return bool(pa.types.is_integer(cells.type))
    return cells.dtype.kind in "iu"


def _read(cells: Cells, name: str, origin: int) -> Column:
    if isinstance(cells, pa.Array):
        if pa.types.is_floating(cells.type) or (is_integer(cells) and not origin):
            return Column("number", cells.to_numpy(zero_copy_only=False))
        # Each piece would otherwise convert the levels of all pieces.
        cells = to_pandas(cells.dictionary_decode() if hasattr(cells, "dictionary") else cells)
    if not is_integer(cells):
        return read_column(cells, f"column {name!r}")
    if not origin:  # `read_column` would give each piece an origin of its own
        return Column("number", cells.to_numpy(np.float64, na_value=np.nan))
    offsets = cells.to_numpy(f"{cells.dtype.kind}8", na_value=origin) - origin
    return Column("number", np.where(cells.isna(), np.nan, offsets.view(np.int64)))
