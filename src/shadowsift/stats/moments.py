"""The mean, spread and range of each column, over the rows in which it has a value."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from shadowsift.runtime.executor import Executor
from shadowsift.runtime.threads import spans
from shadowsift.table import Table

_TILE_CELLS = 2**16  # half a megabyte, which stays in the cache
_TASK_CELLS = 2**20  # about a millisecond, which is worth a thread
_MIN_WIDTH = 64  # columns, so that a row-major array is read in whole cache lines


class Moments(NamedTuple):
    """Of a column without values, all are 0."""

    count: np.ndarray  # type: ignore[assignment]
    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    variance: np.ndarray  # divided by the count; exactly 0 for a constant
    deviation: np.ndarray  # its root, which stays in range where the variance overflows


def column_moments(table: Table, threads: Executor) -> Moments:
    """Two passes in float64, so that a large offset costs no digits."""
    if table.is_binned:  # they were measured as the table was read
        return Moments(*table.values.moments.T)
    width = max(_TASK_CELLS // table.n_rows, _MIN_WIDTH)
    tasks = spans(table.n_columns, table.n_columns if table.is_sparse else width)

    def measure(columns: slice) -> Moments:
        block = table.block(columns)
        with np.errstate(all="ignore"):
            if table.is_sparse:
                return _of_sparse(block)
            return _of_dense(block, bool(table.has_gaps[columns].any()))

    parts = (threads if len(tasks) > 1 else threads.inline()).map(measure, tasks)
    return Moments(*map(np.concatenate, zip(*parts, strict=True)))


def _of_dense(block: np.ndarray, has_gaps: bool) -> Moments:
    n_rows, width = block.shape
    by_column = block.strides[0] < block.strides[1]
    height = min(n_rows, _TILE_CELLS) if by_column else max(_TILE_CELLS // width, 16)
    tiles = [
        (block[rows, columns], columns)
        for columns in spans(width, _TILE_CELLS // height)
        for rows in spans(n_rows, height)
    ]
    count, (total, first, second) = np.full(width, n_rows), np.zeros((3, width))
    low, high = np.full((2, width), np.nan)
    for tile, columns in tiles:
        low[columns] = np.fmin(low[columns], np.fmin.reduce(tile))
        high[columns] = np.fmax(high[columns], np.fmax.reduce(tile))
        if has_gaps:
            gaps = np.isnan(tile)
            count[columns] -= gaps.sum(axis=0)
            tile = np.where(gaps, 0, tile)
        total[columns] += tile.sum(axis=0, dtype=np.float64)
    centre, unit = _choose_scale(count, low, high, total)
    for tile, columns in tiles:
        offsets = tile / unit[columns]
        offsets -= centre[columns]
        if has_gaps:
            offsets[np.isnan(offsets)] = 0
        first[columns] += offsets.sum(axis=0)
        second[columns] += np.einsum("ij,ij->j", offsets, offsets)
    return _finish(count, low, high, centre, unit, first, second)


def _of_sparse(block: sparse.csc_array) -> Moments:
    n_rows, width = block.shape
    n_stored = np.diff(block.indptr)
    n_zeros, filled = n_rows - n_stored, n_stored > 0

    def by_column(operation: np.ufunc, cells: np.ndarray) -> np.ndarray:
        result = np.zeros(width)
        result[filled] = operation.reduceat(cells, block.indptr[:-1][filled], dtype=np.float64)
        return result

    gaps, zero = np.isnan(block.data), np.where(n_zeros > 0, 0, np.nan)
    count = n_rows - by_column(np.add, gaps).astype(np.int64)
    low, high = (pick(by_column(pick, block.data), zero) for pick in (np.fmin, np.fmax))
    total = by_column(np.add, np.where(gaps, 0, block.data))
    centre, unit = _choose_scale(count, low, high, total)
    offsets = block.data / np.repeat(unit, n_stored)
    offsets -= np.repeat(centre, n_stored)
    offsets[gaps] = 0
    first = by_column(np.add, offsets) - n_zeros * centre
    second = by_column(np.add, offsets * offsets) + n_zeros * centre**2
    return _finish(count, low, high, centre, unit, first, second)


def _choose_scale(
    count: np.ndarray, low: np.ndarray, high: np.ndarray, total: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A centre, which is a constant's own value, in a unit that keeps squares in range."""
    unit = np.ldexp(0.5, np.frexp(np.fmax(high, -low))[1])  # a power of two divides exactly
    return np.fmin(np.fmax(total / count, low), high) / unit, unit


def _finish(
    count: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    centre: np.ndarray,
    unit: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
) -> Moments:
    drift = first / count
    spread = np.fmax(second / count - drift**2, 0)
    measures = low, high, (centre + drift) * unit, spread * unit * unit, np.sqrt(spread) * unit
    return Moments(count, *(np.where(count > 0, measure, 0) for measure in measures))
