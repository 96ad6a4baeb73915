"""Complete what the caller said about the rows with what the table shows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shadowsift.table.cells import sample_rows
from shadowsift.table.copies import find_sources
from shadowsift.table.order import neighbours_are_alike
from shadowsift.table.runs import find_runs
from shadowsift.table.table import Table
from shadowsift.table.target import Target

_PAIRS_COMPARED = 2_000  # a column that is not shared differs in one of them
_CLOCKS_TRIED = 4  # each costs a pass over all rows, and one that tells is enough
_MOSTLY = 0.95  # no group may be complete, and then a few places tie


def check_time_ordered(time_ordered: object) -> None:
    """For functions; a selector checks its parameters itself."""
    if not isinstance(time_ordered, bool | np.bool_) and time_ordered != "auto":
        raise ValueError(f"time_ordered={time_ordered!r} is not True, False or 'auto'.")


def require_time_order(time_ordered: bool | str) -> None:
    """For a caller who gave `time`."""
    if not time_ordered:
        raise ValueError(
            "time is given, but time_ordered=False says that the order in time means nothing. "
            "Leave one of them out."
        )


def examine_rows(table: Table, target: Target, time_ordered: bool | str) -> Target:
    """The target with its `rows` complete. It reads cells, so call it where the table is."""
    rows = target.rows
    if rows.periods is not None:
        require_time_order(time_ordered)
    rows = replace(rows, sources=find_sources(table, target))
    if rows.periods is None and time_ordered:
        inferred = isinstance(time_ordered, str)
        if not inferred or neighbours_are_alike(table, replace(target, rows=rows)):
            groups = np.zeros(table.n_rows, np.int8) if rows.groups is None else rows.groups
            places = pd.Series(groups).groupby(groups).cumcount().to_numpy()
            if rows.groups is not None:
                places = _in_step(table, rows.groups, places)
            rows = replace(
                rows, periods=places, order_is_inferred=inferred, periods_are_places=True
            )
    if rows.order_is_inferred and rows.groups is None:
        rows = replace(rows, runs=find_runs(table))
    if rows.groups is not None and rows.periods is not None:
        rows = replace(rows, shared_columns=_find_shared_columns(table, rows.periods))
    return replace(target, rows=rows)


def _in_step(table: Table, groups: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The places, moved on in groups that start late or skip a period, if some column tells.

    Such a column, a date or a shared series, has the same values in the same order in all groups.
    """
    sizes = np.bincount(groups)
    if sizes.min() == sizes.max() or sizes.max() < 3:
        return places
    by_size = np.argsort(-sizes, kind="stable")
    longest, second = (np.flatnonzero(groups == group) for group in by_size[:2])
    columns, by_group = np.arange(table.n_columns), np.argsort(groups, kind="stable")
    is_next = np.diff(groups[by_group]) == 0
    for span, block in table.batches(columns, np.append(longest, second)):
        differ = (np.diff(np.sort(block[:, : len(longest)])) > 0).all(axis=1)
        n_shared = (np.diff(np.sort(block)) == 0).sum(axis=1)
        for column in columns[span][differ & (n_shared > len(second) / 2)][:_CLOCKS_TRIED]:
            numbers = pd.factorize(table.column(column))[0]
            latest = pd.Series(places).groupby(numbers).transform("max").to_numpy()
            rises = np.diff(latest[by_group])[is_next] > 0
            # A count of each group's own visits would pass too, and tell nothing new.
            if rises.mean() > _MOSTLY and (latest != places).any():
                return latest
    return places


def _find_shared_columns(table: Table, periods: np.ndarray) -> np.ndarray | None:
    """The columns with one value in each period; None if too few rows share a period to tell."""
    by_time = np.argsort(periods, kind="stable")
    pairs = np.flatnonzero(np.diff(periods[by_time]) == 0)
    if len(pairs) < table.n_rows / 4:
        return None
    pairs = pairs[sample_rows(len(pairs), _PAIRS_COMPARED)]
    columns, shared = np.arange(table.n_columns), np.empty(table.n_columns, bool)
    for span, block in table.batches(columns, by_time[np.append(pairs, pairs + 1)]):
        one, other = np.split(block, 2, axis=1)
        shared[span] = ((one == other) | (np.isnan(one) & np.isnan(other))).all(axis=1)
    return columns[shared]


def merge_copies(target: Target) -> Target:
    """The target with the weight of each row's copies on their original, and none on them."""
    sources = target.rows.sources
    if sources is None:
        return target
    weights = np.bincount(sources, target.weights, len(sources)).astype(np.float64)
    return replace(target, weights=weights, rows=replace(target.rows, sources=None))
