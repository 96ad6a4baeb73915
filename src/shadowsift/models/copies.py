"""Find columns that say nearly the same, and so share out their importance between them."""

import numpy as np
import pandas as pd
from scipy import sparse

from shadowsift.models.encoding import dense_column, pool_levels, standardised
from shadowsift.native.threads import spans
from shadowsift.table import Table
from shadowsift.table.outliers import pull_in_infinities

NEAR_COPY = 0.9
_BLOCK_CELLS = 2**22


def copy_leaders(table: Table, threshold: float, columns: np.ndarray | None = None) -> np.ndarray:
    """For each column of the table, the first column of its group; most lead a group of one.

    Each of `columns` in turn that is still free takes the free ones whose absolute correlation
    with it reaches `threshold`, so groups do not chain. Categories group if they divide the rows
    in the same way.
    """
    leaders = np.arange(table.n_columns)
    columns = leaders.copy() if columns is None else columns
    first_with: dict[bytes, int] = {}
    for column in columns[table.is_category[columns]]:
        division = pd.factorize(pool_levels(dense_column(table, column)))[0]
        if np.ptp(division):
            key = pd.util.hash_array(division * table.n_rows + np.arange(table.n_rows)).sum()
            leaders[column] = first_with.setdefault(key.tobytes(), column)

    numeric = columns[~table.is_category[columns]]
    if len(numeric) < 2:
        return leaders
    values, owners = standardised(pull_in_infinities(table[:, numeric]))
    if len(owners) > len(numeric):
        values = values[:, np.unique(owners, return_index=True)[1]]
    free = np.ones(len(numeric), bool)
    for span in spans(len(numeric), _BLOCK_CELLS // len(numeric)):
        for first, second in zip(*_close_pairs(values, span, threshold), strict=True):
            if free[first] and free[second]:
                leaders[numeric[second]], free[second] = numeric[first], False
    return leaders


def _close_pairs(values: np.ndarray, span: slice, threshold: float) -> tuple[np.ndarray, ...]:
    """Pairs of a column in `span` and a later one, in order."""
    later = values[:, span.start :]
    products = values[:, span].T @ later / values.shape[0]
    if sparse.issparse(products):
        cells, means = products.tocsr().tocoo(), later.mean(axis=0)
        close = np.abs(cells.data - means[cells.row] * means[cells.col]) >= threshold - 1e-9
        first, second = cells.row[close], cells.col[close]
    else:
        first, second = np.nonzero(np.abs(products) >= threshold - 1e-9)
    return first[first < second] + span.start, second[first < second] + span.start
