"""Find what repeats and what never does: copied columns and identifiers."""

import re

import numpy as np
import pandas as pd

from shadowsift.table.cells import sample_rows, scramble
from shadowsift.table.table import Table

_MIN_ROWS = 20  # fewer are all different, or all the same, by chance
_GLANCE_ROWS = 32  # tell most columns apart, at next to no cost
_NEARLY_UNIQUE = 0.9  # an ID may repeat in a few rows
_ID_NAME = re.compile(r"(?i:(\b|_)(id|uuid|guid|key|index)(\b|_))|[a-z](Id|ID)\b")


def find_identifiers(table: Table, among: np.ndarray | None = None) -> np.ndarray:
    """Text that rarely repeats, and unique whole numbers that count the rows or are named ID."""
    if table.n_rows < _MIN_ROWS:
        return np.empty(0, np.intp)
    among = np.arange(table.n_columns) if among is None else among
    numbers = among[(table.n_levels[among] == 0) & ~table.has_gaps[among]]
    if table.is_sparse:
        numbers = numbers[np.diff(table.values.indptr)[numbers] >= table.n_rows - 1]
    suspects = list(among[table.n_levels[among] >= _MIN_ROWS])
    for span, block in table.batches(numbers, sample_rows(table.n_rows, _GLANCE_ROWS)):
        whole = (block == np.rint(block)).all(axis=1)
        ordered = np.sort(block[whole], axis=1)
        suspects.extend(numbers[span][whole][(ordered[:, 1:] > ordered[:, :-1]).all(axis=1)])
    return np.array(sorted(c for c in suspects if _is_identifier(table, int(c))), np.intp)


def _is_identifier(table: Table, column: int) -> bool:
    if n_levels := table.n_levels[column]:
        n_gaps = np.isnan(table.column(column)).sum() if table.has_gaps[column] else 0
        return bool(n_levels >= _NEARLY_UNIQUE * (table.n_rows - n_gaps))
    # A sample clears most columns of a tall table without reading them.
    for rows in (sample_rows(table.n_rows, 2_000), slice(None)):
        values = table.column(column, rows)
        counts_rows = np.ptp(values / 2) < table.n_rows or (values[1:] > values[:-1]).all()
        if not (counts_rows or _ID_NAME.search(table.names[column])):
            return False
        if (values != np.rint(values)).any() or not np.diff(np.sort(values)).all():
            return False
    return True


def find_copied_columns(table: Table) -> list[np.ndarray]:
    """Groups of columns that are equal in every row. Constants are not counted."""
    columns = np.arange(table.n_columns)
    if table.n_rows < _MIN_ROWS:
        return []
    # Each pass reads more rows, of the columns that the one before could not tell apart.
    passes = [] if table.is_sparse else [_GLANCE_ROWS, 2_000]
    for size in passes:
        if size < table.n_rows:
            hashes = _hash_columns(table, columns, sample_rows(table.n_rows, size))
            columns = columns[pd.Index(hashes).duplicated(keep=False)]
    hashes = _hash_columns(table, columns, slice(None))
    if table.is_binned:  # bins hide small differences, which show in the mean and deviation
        rounded = table.values.moments[columns].astype(np.float32)
        hashes += scramble(rounded, np.arange(rounded.shape[1])).sum(axis=1)
    repeated = pd.Index(hashes).duplicated(keep=False) & (hashes != 0)
    columns, hashes = columns[repeated], hashes[repeated]
    groups = sorted(pd.Series(columns).groupby(hashes).indices.values(), key=min)
    varies = np.empty(len(groups), bool)
    for span, block in table.batches(columns[[group[0] for group in groups]]):
        first = block[:, :1]
        varies[span] = ((block != first) & ~(np.isnan(block) & np.isnan(first))).any(axis=1)
    return [columns[group] for group, counted in zip(groups, varies, strict=True) if counted]


def _hash_columns(table: Table, columns: np.ndarray, rows: slice | np.ndarray) -> np.ndarray:
    hashes = np.zeros(len(columns), np.uint64)
    if table.is_sparse:
        matrix = table.values
        totals = np.zeros(matrix.nnz + 1, np.uint64)
        np.cumsum(scramble(matrix.data, matrix.indices), out=totals[1:])
        # Rare words share their one or two rows by chance.
        return np.where(np.diff(matrix.indptr) > 2, np.diff(totals[matrix.indptr]), 0)[columns]
    for span, block in table.batches(columns, rows):
        hashes[span] = scramble(block, np.arange(block.shape[1])).sum(axis=1)
    return hashes
