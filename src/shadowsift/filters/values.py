"""The only place where the filters read a table's values."""

from typing import Any

import numpy as np

from shadowsift.table import Table


def read_block(table: Table, rows: slice, columns: slice | np.ndarray) -> Any:
    """Some rows and columns, sparse if the table is. It may be a view: never write to it."""
    values = table.values
    if table.is_binned:
        return values.decode(rows, columns)
    if table.is_sparse:
        block = values[:, columns]
        return block if rows.indices(table.n_rows) == (0, table.n_rows, 1) else block[rows]
    if isinstance(columns, slice) or not values.flags.c_contiguous:
        return values[rows, columns]
    return values[rows].take(columns, axis=1)


def dense_column(table: Table, column: int) -> np.ndarray:
    """A float64 copy of one column."""
    block = read_block(table, slice(None), slice(column, column + 1))
    return (block.toarray() if table.is_sparse else block)[:, 0].astype(np.float64)


def level_slots(table: Table, column: int) -> np.ndarray:
    """The level of each row of a category, from 1, and 0 for a gap."""
    return np.fmax(dense_column(table, column) + 1, 0).astype(np.uint32)


def count_levels(table: Table, column: int) -> np.ndarray:
    """The gaps of a category, then the rows of each level, even where levels share a bin."""
    if table.is_binned:
        return table.values.level_counts[column]
    return np.bincount(level_slots(table, column))
