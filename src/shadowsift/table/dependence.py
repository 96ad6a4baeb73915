"""Complete what the caller said about the rows with what the table shows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shadowsift.table.copies import find_sources
from shadowsift.table.order import neighbours_are_alike
from shadowsift.table.table import Table
from shadowsift.table.target import Target


def examine_rows(table: Table, target: Target, time_ordered: bool | str) -> Target:
    """The target with its `rows` complete. It reads cells, so call it where the table is."""
    rows = target.rows
    if rows.periods is not None and not time_ordered:
        raise ValueError(
            "time is given, but time_ordered=False says that the order in time means nothing. "
            "Leave one of them out."
        )
    rows = replace(rows, sources=find_sources(table, target))
    if rows.periods is None and time_ordered:
        inferred = isinstance(time_ordered, str)
        if not inferred or neighbours_are_alike(table, replace(target, rows=rows)):
            groups = np.zeros(table.n_rows, np.int8) if rows.groups is None else rows.groups
            places = pd.Series(groups).groupby(groups).cumcount().to_numpy()
            rows = replace(rows, periods=places, order_is_inferred=inferred)
    return replace(target, rows=rows)


def merge_copies(target: Target) -> Target:
    """The target with the weight of each row's copies on their original, and none on them."""
    sources = target.rows.sources
    if sources is None:
        return target
    weights = np.bincount(sources, target.weights, len(sources)).astype(np.float64)
    return replace(target, weights=weights, rows=replace(target.rows, sources=None))
