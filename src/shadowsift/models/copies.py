"""Find columns that say nearly the same, and so share out their importance between them."""

import numpy as np
import pandas as pd

from shadowsift.models.encoding import pool_levels, standardised
from shadowsift.stats.association.partners import find_leaders
from shadowsift.table import Table
from shadowsift.table.outliers import pull_in_infinities

NEAR_COPY = 0.9  # the correlation filter's default threshold


def copy_leaders(table: Table, threshold: float, columns: np.ndarray | None = None) -> np.ndarray:
    """For each column of the table, the first column of its group; most lead a group of one.

    Each of `columns` in turn that is still free takes the free ones whose absolute correlation
    with it reaches `threshold`, as a linear model sees them. Categories group if they divide the
    rows in the same way.
    """
    leaders = np.arange(table.n_columns)
    columns = leaders.copy() if columns is None else columns
    first_with: dict[bytes, int] = {}
    for column in columns[table.is_category[columns]]:
        division = pd.factorize(pool_levels(table.column(column)))[0]
        if np.ptp(division):
            key = pd.util.hash_array(division * table.n_rows + np.arange(table.n_rows)).sum()
            leaders[column] = first_with.setdefault(key.tobytes(), column)

    numeric = columns[~table.is_category[columns]]
    if len(numeric) < 2:
        return leaders
    values, owners = standardised(pull_in_infinities(table[:, numeric]))
    if len(owners) > len(numeric):
        values = values[:, np.unique(owners, return_index=True)[1]]
    none = np.zeros(len(numeric), bool)
    as_seen = Table(values, [""] * len(numeric), none.astype(int), none)
    # Less a rounding error, so that a correlation at the threshold reaches it.
    leaders[numeric] = numeric[find_leaders(as_seen, threshold - 1e-9)]
    return leaders
