"""Tell whether the order of the rows shows that they depend on each other.

Chance correlations grow only where neighbouring rows are alike both in the target and in a column.
What the target or a sort of the file explains of that does not count.
"""

import numpy as np
from scipy.special import chdtri, ndtri
from scipy.stats import rankdata

from shadowsift.table.cells import are_sorted, sample_rows
from shadowsift.table.repeats import find_identifiers
from shadowsift.table.table import Table
from shadowsift.table.target import Classes, Target

_LEAST_ROWS = 24  # make three windows of eight, the least that can be compared
_LEAST_GROUP = 8  # rows, on average; shorter groups cannot show an order
_WINDOWS, _WINDOW_ROWS = 64, 256  # together they show a correlation of about 0.03
_CELLS = 2**19  # that are ranked, which keeps the look to some tens of milliseconds
_GLANCE_ROWS = 32  # never rise throughout by chance
_MAX_BANDS = 32  # a key with more values is a smooth trend, or else the name of a subject
_TARGET_P, _COLUMNS_P = 0.005, 0.001  # both must be met, so independent rows hardly ever pass
_LEAST_INFLATION = 0.05  # of a correlation's variance
_LEAST_AMONG_SORTED = 0.1  # median autocorrelation, where the target itself shows nothing


def neighbours_are_alike(table: Table, target: Target) -> bool:
    """With groups, the neighbours are those within a group."""
    rows, n_counted = _windows(target)
    cells = np.zeros(len(rows), np.intp) if target.groups is None else target.groups[rows]
    if len(rows) < max(_LEAST_ROWS, _LEAST_GROUP * len(np.unique(cells))):
        return False
    y, in_file = target.values[rows], np.argsort(rows)
    outputs = target.order_scores(rows)
    sorted_by = target.sort_key(rows[in_file])
    is_sorted = sorted_by is not None
    if not is_sorted and not _likeness(outputs, cells, [], _TARGET_P).any():
        return False

    columns = np.setdiff1d(np.arange(table.n_columns), find_identifiers(table))
    key = _sort_key(table, columns, rows, in_file) if sorted_by is None else sorted_by[rows]
    slopes = []
    if key is not None:
        _, bands, sizes = np.unique(key, return_inverse=True, return_counts=True)
        if len(sizes) > _MAX_BANDS and not (is_sorted and isinstance(target, Classes)):
            slopes.append(places := (np.cumsum(sizes) - sizes)[bands])
            bands = places * np.clip(len(rows) // 32, 1, _MAX_BANDS) // len(rows)
        cells = _crossed(cells, bands)
    of_target = _likeness(outputs, cells, slopes, _TARGET_P).max(axis=0)
    if not len(columns) or not (is_sorted or of_target.any()):
        return False

    if isinstance(target, Classes):
        cells = _crossed(cells, y)
    else:
        slopes.append(rankdata(y))
    values = table.cells(_most_telling(table, columns, _CELLS // len(rows)), rows)
    values = np.nan_to_num(values, nan=-np.inf)
    values = rankdata(values[(values != values[:, :1]).any(axis=1)], axis=1)
    if not len(values):
        return False
    if is_sorted:
        typical = np.median(_likeness(values, cells, slopes, 0.5)[:, 0])
        return bool(typical > max(_LEAST_AMONG_SORTED, 2 / np.sqrt(len(rows))))
    of_columns = _likeness(values, cells, slopes, _COLUMNS_P).max(axis=0)
    n_neighbours = np.array([2, n_counted / _WINDOWS])
    return bool((n_neighbours * of_columns * of_target).max() > _LEAST_INFLATION)


def _windows(target: Target) -> tuple[np.ndarray, int]:
    """Runs of neighbours from all over the file, group by group; and how many rows count."""
    counted = target.counted
    if (originals := target.rows.originals) is not None:
        counted &= originals
    rows = np.flatnonzero(counted)
    if target.groups is not None:
        rows = rows[np.argsort(target.groups[rows], kind="stable")]
    if len(rows) <= _WINDOWS * _WINDOW_ROWS:
        return rows, len(rows)
    starts = np.arange(_WINDOWS) * len(rows) // _WINDOWS
    return rows[(starts[:, None] + np.arange(_WINDOW_ROWS)).ravel()], len(rows)


def _sort_key(
    table: Table, columns: np.ndarray, rows: np.ndarray, in_file: np.ndarray
) -> np.ndarray | None:
    """At `rows`, the most varied column by which the file is sorted."""
    spaced = rows[in_file][np.linspace(0, len(rows) - 1, _GLANCE_ROWS).astype(np.intp)]
    glance = table.cells(columns, spaced)
    rises, falls = (glance[:, 1:] > glance[:, :-1]), (glance[:, 1:] < glance[:, :-1])
    n_steps = (rises | falls).sum(axis=1)
    likely = (n_steps > 0) & (table.is_category[columns] | (rises.any(axis=1) != falls.any(axis=1)))
    for column in columns[likely][np.argsort(-n_steps[likely], kind="stable")][:256]:
        values = table.column(column, rows)
        if are_sorted(values[in_file], table.is_category[column]):
            return np.nan_to_num(values, nan=-np.inf)
    return None


def _most_telling(table: Table, columns: np.ndarray, count: int) -> np.ndarray:
    if table.is_sparse:
        return columns[np.argsort(-np.diff(table.values.indptr)[columns], kind="stable")[:count]]
    return columns[sample_rows(len(columns), count)]


def _crossed(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return one.astype(np.int64) * (int(other.max()) + 1) + other


def _likeness(
    values: np.ndarray, cells: np.ndarray, slopes: list[np.ndarray], p_value: float
) -> np.ndarray:
    """(series, 2): the correlation of next rows, and of rows in one window. `values` are scores.

    Each cell's mean, and its straight line in each of `slopes`, is taken out first. A correlation
    is 0 unless it is significant at `p_value` over all the series.
    """
    n_rows = values.shape[1]
    cells = np.unique(cells, return_inverse=True)[1]
    order = np.argsort(cells, kind="stable")
    starts = np.flatnonzero(np.diff(cells[order], prepend=-1))
    terms = np.vstack([np.ones(n_rows), *slopes, values])
    for at in range(1 + len(slopes)):
        sums = np.add.reduceat((terms[at:] * terms[at])[:, order], starts, axis=1)
        terms[at + 1 :] -= (sums[1:] / (sums[0] + 1e-9))[:, cells] * terms[at]
    rest = terms[1 + len(slopes) :]
    rest /= np.sqrt(np.maximum((rest**2).sum(axis=1, keepdims=True), 1e-6 * n_rows))

    level = p_value / len(rest) if p_value < 0.5 else p_value
    products = rest[:, 1:] * rest[:, :-1]
    # Taking out a cell's mean makes the neighbours in it a little unlike.
    bias = (1 + len(slopes)) * np.mean((cells[1:] == cells[:-1]) / np.bincount(cells)[cells[1:]])
    of_next = products.sum(axis=1) + bias * (rest**2).sum(axis=1)
    error = np.sqrt(np.maximum((products**2).sum(axis=1), 1 / n_rows))  # the first for rare values
    of_next[of_next < -ndtri(level) * error] = 0

    n_windows = min(_WINDOWS, n_rows // 8)
    sums = np.add.reduceat(rest, np.arange(n_windows) * n_rows // n_windows, axis=1)
    ratio, size = (sums**2).sum(axis=1), n_rows / n_windows
    is_even = (rest**4).sum(axis=1) < 1 / n_windows  # else a few rows would make the windows differ
    clear = is_even & (ratio * n_windows > chdtri(n_windows, level))
    return np.column_stack([of_next, np.where(clear, (ratio - 1) / (size - 1), 0)])
