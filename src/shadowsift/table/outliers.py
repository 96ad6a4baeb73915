"""Pull in far outliers, one of which can hide a column, or all of them, from a default model."""

import copy
from dataclasses import replace

import numpy as np

from shadowsift.runtime import limits
from shadowsift.table.cells import sample_rows, stored_cells
from shadowsift.table.convert import replace_infinity
from shadowsift.table.table import Table

_SAMPLE = 1_000  # rows; fifty then lie in each tail
_TAIL = 0.05  # of the distinct values, so that as many wild ones do not move a fence
_DEVIATIONS = 2  # infinities then weigh in Pearson's r about as they do in Spearman's


def clip_columns(table: Table) -> Table:
    """The table with its numbers held within their fences, and infinity just beyond them.

    It is copied only if a number changes.
    """
    numeric = np.flatnonzero(~table.is_category)
    if table.is_sparse:  # of a rarer column, the sample would show too little
        numeric = numeric[np.diff(table.values.indptr)[numeric] >= _TAIL * table.n_rows]
    fences = np.tile([[-np.inf], [np.inf]], table.n_columns)
    for span, block in table.batches(numeric, sample_rows(table.n_rows, _SAMPLE)):
        fences[:, numeric[span]] = find_fences(block)
    if table.is_sparse:
        values = table.values.copy()
        values.data = values.data.clip(*np.repeat(fences, np.diff(values.indptr), axis=1))
    else:
        least, most = np.fmin.reduce(table.values, axis=0), np.fmax.reduce(table.values, axis=0)
        if not ((least < fences[0]) | (most > fences[1])).any():
            return table
        values = table.values.clip(*fences, out=np.empty_like(table.values))
    stand_ins = {}
    for position, (below, above, _) in table.stand_ins.items():
        before, cells = stored_cells(table.values, position), stored_cells(values, position)
        cells[before == below], cells[before == above] = -np.inf, np.inf
        stand_ins[position] = replace_infinity(values, position)
    return replace(table, values=values, stand_ins=stand_ins)


def pull_in_infinities(table: Table) -> Table:
    """The table for Pearson's r, with each infinity at a moderate distance from its column's mean.

    Beyond a long tail, the rows with a zero denominator would outweigh all others, and any two
    ratios with that denominator would seem copies.
    """
    if not table.stand_ins:
        return table
    values = table.values
    if table.is_binned:
        values = replace(values, bins=copy.deepcopy(values.bins), moments=values.moments.copy())
    else:
        limits.require_memory(8 * values.size, "Copying X", "Use fewer rows or columns.")
        values = copy.deepcopy(values)
    for position, (below, above, _) in table.stand_ins.items():
        column = table.column(position)
        mean, deviation = _mean_and_deviation(column[(below < column) & (column < above)])
        if deviation == 0:
            continue
        reach = _DEVIATIONS * deviation
        held = values.bins.middles[position] if table.is_binned else stored_cells(values, position)
        for cells in (column, held):
            cells[cells == below] = max(mean - reach, below)
            cells[cells == above] = min(mean + reach, above)
        if table.is_binned:
            mean, deviation = _mean_and_deviation(column[~np.isnan(column)])
            values.moments[position, 3:] = mean, deviation * deviation, deviation
    return replace(table, values=values, stand_ins={})


def _mean_and_deviation(values: np.ndarray) -> tuple[float, float]:
    unit = np.abs(values).max(initial=0)  # keeps sums and squares in range
    if unit == 0:
        return 0.0, 0.0
    return float(unit * np.mean(values / unit)), float(unit * np.std(values / unit))


def find_fences(block: np.ndarray) -> np.ndarray:
    """(2, columns): the range of the middle 90% of the distinct values, tripled about its centre.

    That is five standard deviations of a normal column. Counting distinct values catches a code
    such as -9999 however often it comes, and spares a column that is mostly zeros.
    """
    ordered = np.sort(block, axis=1)  # gaps come last, and are never greater
    places = np.zeros(block.shape, np.int32)
    np.cumsum(ordered[:, 1:] > ordered[:, :-1], axis=1, out=places[:, 1:])
    last = places[:, -1:]
    outer = np.ceil(_TAIL * last).astype(np.int32)
    low, high = (
        ordered[np.arange(len(block)), (places >= place).argmax(axis=1)].astype(np.float64)
        for place in (outer, last - outer)
    )
    with np.errstate(over="ignore"):
        # With under six values there is no telling which of them is odd.
        reach = np.where(last[:, 0] >= 5, high - low, np.inf)
        return np.nan_to_num([low, high]) + np.array([-reach, reach])
