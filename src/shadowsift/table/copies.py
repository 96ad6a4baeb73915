"""Find rows that were copied from others, or interpolated between them."""

import numpy as np

from shadowsift.table.repeats import group_copied_rows
from shadowsift.table.table import Table
from shadowsift.table.target import Target


def find_sources(table: Table, target: Target) -> np.ndarray | None:
    """As `Rows.sources`; None if every row is an original."""
    groups = group_copied_rows(table, target).groups
    if groups is None or target.groups is not None:
        return None
    return np.unique(groups, return_index=True)[1][groups]
