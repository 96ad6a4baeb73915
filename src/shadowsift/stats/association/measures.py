"""Correlations between columns of any kind, over the rows in which both have a value.

Two numbers get Pearson's r. A number and a category get the correlation ratio, and two categories
Cramér's V; both are corrected for the number of levels, and have no sign.
"""

from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
from scipy import sparse

from shadowsift.runtime.cluster import count_waiters
from shadowsift.runtime.executor import Executor
from shadowsift.runtime.threads import spans
from shadowsift.stats.association.scaled import Scaled
from shadowsift.stats.kernels.levels import cross_levels
from shadowsift.table import Matrix, Table
from shadowsift.table.cells import product
from shadowsift.table.table import level_slots

_BLOCK_CELLS = 2**21  # 16 MB of floats for each side of a product
_BLOCKS_PER_TASK = 8  # of a cluster: 16 MB of codes
_LEVEL_CELLS = 2**24  # 64 MB of level numbers; each block sorts the other side's rows anew
_MIN_SHARED_ROWS = 20  # chance then gives a correlation of 0.9 once in ten million pairs
_LEAST_REPEATS = 0.25  # of the rows; in fewer, a lopsided column agrees with anything by chance
_NO_SPREAD = 1e-11  # of a column's sum of squares; less than this is rounding

# Over the shared rows of each pair: their count, the products, each side's sum, and its squares.
# Without gaps, some are a number or a column in place of a matrix.
type _Sums = tuple[Any, ...]


def correlate(
    left: Scaled, a: np.ndarray, right: Scaled, b: np.ndarray, threads: Executor
) -> np.ndarray:
    """The correlation of each column `a` of `left` with each `b` of `right`; 0 where unknown."""
    in_a, in_b = left.table.is_category[a], right.table.is_category[b]
    if not (in_a.any() or in_b.any()):
        return _pearson(left, a, right, b)
    result = np.zeros((len(a), len(b)))
    result[np.ix_(~in_a, ~in_b)] = _pearson(left, a[~in_a], right, b[~in_b])
    result[np.ix_(in_a, in_b)] = _cramers_v(left.table, a[in_a], right.table, b[in_b], threads)
    ratios = _correlation_ratios(left.table, a[in_a], right, b[~in_b], threads)
    result[np.ix_(in_a, ~in_b)] = ratios
    if left is not right or a is not b:
        ratios = _correlation_ratios(right.table, b[in_b], left, a[~in_a], threads)
    result[np.ix_(~in_a, in_b)] = ratios.T
    return result


def _enough_rows(n_rows: int) -> float:
    """A handful of rows correlates by chance, so fewer than this count as no evidence."""
    return min(_MIN_SHARED_ROWS, max(n_rows / 2, min(n_rows, 3)))


def _pearson(left: Scaled, a: np.ndarray, right: Scaled, b: np.ndarray) -> np.ndarray:
    """Sums over the shared rows are sums over all rows, less those at the other's gaps."""
    n_rows = left.table.n_rows
    if len(a) == 0 or len(b) == 0:
        return np.zeros((len(a), len(b)))
    is_sparse = left.table.is_sparse or right.table.is_sparse
    height = n_rows if is_sparse else max(_BLOCK_CELLS // max(len(a), len(b)), 256)
    parts = spans(n_rows, _BLOCKS_PER_TASK * height)
    if left.table.cluster is None:
        total_sums = reduce(_add, (_sum_rows(left, a, right, b, rows, height) for rows in parts))
    else:
        with Executor(count_waiters(1, left.table.cluster)) as waiters:
            task = partial(_sum_on_worker, left, a, right, b, height=height)
            total_sums = reduce(_add, waiters.map(task, parts))
    count, joint, *by_side = total_sums
    sums, squares = by_side[:2], by_side[2:]
    known, count = count >= _enough_rows(n_rows), np.maximum(count, 1)
    joint -= (sums[0] / count) * sums[1].T
    for total, square in ((sums[0], squares[0]), (sums[1].T, squares[1].T)):
        spread = square - total**2 / count
        joint *= np.where(known & (spread > _NO_SPREAD), spread, np.inf) ** -0.5
    return np.clip(joint, -1, 1, out=joint)


def _sum_on_worker(
    left: Scaled, a: np.ndarray, right: Scaled, b: np.ndarray, rows: slice, height: int
) -> _Sums:
    """A worker gets these rows of the columns, and of another table what it needs."""
    if right is left:
        columns, others = np.union1d(a, b), None
        places = np.searchsorted(columns, a)
        theirs = places if b is a else np.searchsorted(columns, b)
    else:
        columns, others = a, right.part(b, rows)
        places, theirs = np.arange(len(a)), np.arange(len(b))
    return left.on_worker(partial(_sum_part, places, others, theirs, height), columns, rows)


def _sum_part(
    a: np.ndarray, right: Scaled | None, b: np.ndarray, height: int, left: Scaled
) -> _Sums:
    return _sum_rows(left, a, right or left, b, slice(0, left.table.n_rows), height)


def _sum_rows(
    left: Scaled, a: np.ndarray, right: Scaled, b: np.ndarray, rows: slice, height: int
) -> _Sums:
    def of_block(start: int) -> _Sums:
        own = slice(start, min(start + height, rows.stop))
        x, x_gaps = left.read(own, a)
        y, y_gaps = (x, x_gaps) if left is right and a is b else right.read(own, b)
        count: Any = own.stop - start
        if x_gaps is not None:
            count = count - x_gaps.sum(axis=0)[:, None]
        if y_gaps is not None:
            count = count - y_gaps.sum(axis=0)
        if x_gaps is not None and y_gaps is not None:
            count += product(x_gaps.T, y_gaps)
        by_side = (
            values.sum(axis=0)[:, None] - (0 if gaps is None else product(values.T, gaps))
            for values, gaps in [(x, y_gaps), (y, x_gaps), (x * x, y_gaps), (y * y, x_gaps)]
        )
        return count, product(x.T, y), *by_side

    return reduce(_add, map(of_block, range(rows.start, rows.stop, height)))


def _add(one: _Sums, other: _Sums) -> _Sums:
    return tuple(map(add, one, other, strict=True))


def _rows_by_level(table: Table, column: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have a level, sorted by it, and where each level starts among them."""
    slots = level_slots(table.column(column))
    ends = np.cumsum(np.bincount(slots))
    order = np.argsort(slots.astype(np.min_scalar_type(len(ends))), kind="stable")
    return order[ends[0] :].astype(np.uint32), ends - ends[0]


def _correlation_ratios(
    table: Table, categories: np.ndarray, right: Scaled, numbers: np.ndarray, threads: Executor
) -> np.ndarray:
    """The root of the adjusted R² of each number on the levels of each category."""
    n_rows, result = table.n_rows, np.zeros((len(categories), len(numbers)))
    if result.size == 0:
        return result

    def against(column: int, values: Matrix, squared: Matrix, gaps: Any) -> np.ndarray:
        rows, starts = _rows_by_level(table, column)
        members = sparse.csr_array((np.ones(len(rows)), rows, starts), (len(starts) - 1, n_rows))
        sizes = np.diff(starts)[:, None] - (0 if gaps is None else product(members, gaps))
        sums, squares = product(members, values), (np.bincount(rows, None, n_rows) * 1.0) @ squared
        count, n_levels = sizes.sum(axis=0), np.count_nonzero(sizes, axis=0)
        total = squares - sums.sum(axis=0) ** 2 / np.maximum(count, 1)
        within = squares - (sums**2 / np.maximum(sizes, 1)).sum(axis=0)
        known = (count - n_levels >= _enough_rows(n_rows)) & (total > _NO_SPREAD) & (n_levels > 1)
        with np.errstate(all="ignore"):
            explained = 1 - within / total * (count - 1) / (count - n_levels)
        return np.sqrt(np.where(known, explained, 0).clip(0, 1))

    height = int(table.n_levels[categories].max()) if right.table.is_sparse else n_rows
    for span in spans(len(numbers), 2 * _BLOCK_CELLS // height):
        values, gaps = right.read(slice(None), numbers[span])
        values = values if right.table.is_sparse else np.ascontiguousarray(values)
        task = partial(against, values=values, squared=values * values, gaps=gaps)
        result[:, span] = [*threads.map(task, categories)]
    return result


def _cramers_v(
    left: Table, a: np.ndarray, right: Table, b: np.ndarray, threads: Executor
) -> np.ndarray:
    """Less what chance gives, as a share of the most that it leaves, like an adjusted R².

    So it is 1 if one determines the other, unless that one is nearly an ID.
    """
    result = np.zeros((len(a), len(b)))
    if result.size == 0:
        return result
    n_slots = int(right.n_levels[b].max()) + 1

    def against(column: int, block: np.ndarray) -> np.ndarray:
        crossed = np.empty((len(block), 4))
        in_cell, in_level = np.zeros((2, n_slots), np.int64)
        rows, starts = _rows_by_level(left, column)
        cross_levels(rows, starts, block, in_cell, in_level, np.zeros(n_slots), crossed)
        count, n_own, n_other, phi_square = crossed.T
        fewer, more = np.minimum(n_own, n_other) - 1, np.maximum(n_own, n_other) - 1
        known = (fewer > 0) & (count - more > _enough_rows(left.n_rows))
        with np.errstate(all="ignore"):
            reach = fewer * np.maximum(1 - more / (count - 1), _LEAST_REPEATS)
            explained = (phi_square - fewer * more / (count - 1)) / reach
        return np.sqrt(np.where(known, explained, 0).clip(0, 1))

    for span in spans(len(b), _LEVEL_CELLS // left.n_rows):
        block = np.stack(
            [level_slots(right.column(column)).astype(np.uint32) for column in b[span]]
        )
        result[:, span] = [*threads.map(partial(against, block=block), a)]
    return result
