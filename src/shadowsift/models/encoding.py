"""Encode a table as numbers for trees, or as standardised columns for linear models.

No encoding looks at the target, so one encoding of all rows serves every fold.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import sparse

from shadowsift.runtime import limits
from shadowsift.runtime.threads import spans
from shadowsift.table import Matrix, Table
from shadowsift.table.cells import stored_cells
from shadowsift.table.table import level_slots

MAX_INDICATORS = 100  # for one category; a linear fit grows with the square of its inputs
# Trees work in float32, take values within 1e-7 for equal, and add two values to find a cut.
_LEAST_STEP, _LARGEST = 2e-7, 1e30
_CHECKED_QUANTILES = 1024  # four times the bins that boosting makes
_MOST_SCALED = 500  # indicators; the default models overfit more, and converge slowly
_SPARSE_FROM = 6  # inputs to a column; a stored cell costs about as much as so many dense ones
_BLOCK_CELLS = 2**22  # 32 MB are copied at a time, to be sorted


def pool_levels(levels: np.ndarray, limit: int | None = None) -> np.ndarray:
    """Renumber a category from 0, in its own order, with at most `limit` levels. Gaps stay NaN.

    Levels seen once, which can show nothing, and the rarest beyond the limit share a last level.
    An identifier so becomes a constant.
    """
    present = ~np.isnan(levels)
    numbers = levels[present].astype(np.intp)
    counts = np.bincount(numbers)
    own = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > 1)]
    if limit is not None and np.count_nonzero(counts) > limit:
        own = own[: limit - 1]
    renumbered = np.full(len(counts), len(own))
    renumbered[np.sort(own)] = np.arange(len(own))
    pooled = np.full(len(levels), np.nan)
    pooled[present] = renumbered[numbers]
    return pooled


def tree_values(table: Table, keep_gaps: bool, max_levels: int | None = None) -> Matrix:
    """A column for each column: categories as level numbers, gaps kept or below every value.

    Numbers that a tree could not tell apart, or not hold, are replaced by their ranks.
    """
    if table.is_sparse:
        return _sparse_tree_values(table, keep_gaps)
    values = table.values
    blurred = np.zeros(table.n_columns, bool)
    for span in spans(table.n_columns, _BLOCK_CELLS // table.n_rows):
        blurred[span] = _are_blurred(values[:, span])
    empty = table.has_gaps.copy()
    empty[empty] = np.isnan(values[:, empty]).all(axis=0)
    changed = blurred | empty | table.is_category | (table.has_gaps & (not keep_gaps))
    if not changed.any():
        return values
    values = values.copy(order="K")
    for position in np.flatnonzero(changed):
        column = values[:, position]
        if table.n_levels[position]:
            column[:] = pool_levels(column, max_levels)
        elif empty[position]:
            column[:] = 0
        elif blurred[position]:
            column[:] = ranks(column)
        if not keep_gaps:
            column[np.isnan(column)] = _below(column)
    return values


def ranks(values: np.ndarray) -> np.ndarray:
    """Each value's place among the distinct ones, counted from 0 at zero. Gaps stay NaN."""
    distinct, places = np.unique(np.append(values, 0), return_inverse=True)
    return np.where(np.isnan(values), np.nan, places[:-1] - distinct.searchsorted(0))


def _are_blurred(columns: np.ndarray) -> np.ndarray:
    """For each column, whether a tree would refuse it or take two of its quantiles for equal."""
    ordered = np.sort(columns, axis=0)
    is_huge = (np.abs(ordered) > _LARGEST).any(axis=0)
    quantiles = ordered[:: math.ceil(len(ordered) / _CHECKED_QUANTILES)].clip(-_LARGEST, _LARGEST)
    steps = np.diff(quantiles.astype(np.float32), axis=0)
    return is_huge | ((steps < _LEAST_STEP) & (np.diff(quantiles, axis=0) > 0)).any(axis=0)


def _below(values: np.ndarray) -> float:
    low = np.nanmin(values, initial=0)
    return float(low - max(1, -low))


def _sparse_tree_values(table: Table, keep_gaps: bool) -> sparse.csc_array:
    values = table.values.copy()
    # Counts and the like, which fill most sparse tables, need no look at each column.
    is_plain = (values.data == np.rint(values.data)) & (np.abs(values.data) < 2**24)
    column_of = np.repeat(np.arange(table.n_columns), np.diff(values.indptr))
    for position in np.unique(column_of[~is_plain]).tolist():
        cells = stored_cells(values, position)
        if _are_blurred(np.append(cells, 0)[:, None])[0]:
            cells[:] = ranks(cells)
    if not keep_gaps:
        values.data[np.isnan(values.data)] = _below(values.data)
    return with_short_indices(values)


def with_short_indices(matrix: sparse.csc_array) -> sparse.csc_array:
    """Most of scikit-learn's solvers take 32-bit sparse indices only."""
    matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix)
    return matrix


def standardised(
    table: Table, centre: bool = True, *, compact: bool = False, one_hot: bool = False
) -> tuple[Matrix, np.ndarray]:
    """Float64 columns of variance 1, and for each the position of its column in the table.

    A gap takes the column's mean, and a column with several gaps gains an indicator of them.
    So does each sign of infinity, which lies on no line.
    A category becomes an indicator for each level but its commonest. A constant becomes 0.
    A sparse table stays sparse, and so is scaled but not centred.

    With `compact`, the result is also sparse if it is mostly indicators. With `one_hot`, each of
    three or more levels has an indicator, which is not centred. If they are many, they stay 0 or 1:
    a ridge then weighs a category like one number, and keeps so many levels in check.
    """
    numeric = np.flatnonzero(~table.is_category)
    indicators = [
        (position, rows)
        for position in np.flatnonzero(table.is_category | table.has_gaps).tolist()
        for rows in _indicator_rows(table.column(position), table.n_levels[position] > 0, one_hot)
    ]
    table, of_infinity = _set_infinity_apart(table)
    indicators += of_infinity
    owners = np.concatenate([numeric, [position for position, _ in indicators]]).astype(np.intp)
    order = np.argsort(owners, kind="stable")
    owners = owners[order]
    is_level = (one_hot & table.is_category & (np.bincount(owners) > 1))[owners]
    is_plain = is_level & (is_level.sum() > _MOST_SCALED)
    if table.is_sparse or (compact and len(owners) >= _SPARSE_FROM * table.n_columns):
        numbers = table.block(numeric)
        if not table.is_sparse:
            numbers = np.array(numbers, np.float64)
            _scale_dense(numbers, np.flatnonzero(table.has_gaps[numeric]), centre)
        matrix = _sparse_with_indicators(numbers, [rows for _, rows in indicators])
        matrix = _scale_sparse(matrix[:, order])
        matrix.data[np.repeat(is_plain, np.diff(matrix.indptr))] = 1
        return with_short_indices(matrix), owners
    limits.require_memory(
        8 * table.n_rows * len(owners), "Encoding X for the model", "Use fewer rows or columns."
    )
    if len(owners) == table.n_columns == len(numeric):
        encoded = np.array(table.values, np.float64)
    else:
        encoded = np.zeros((table.n_rows, len(owners)), order="F")
        places = np.argsort(order)
        encoded[:, places[: len(numeric)]] = table.block(numeric)
        for place, (_, rows) in zip(places[len(numeric) :], indicators, strict=True):
            encoded[rows, place] = 1
    _scale_dense(encoded, np.flatnonzero(table.has_gaps[owners]), centre)
    for place in np.flatnonzero(is_level).tolist():
        cells = encoded[:, place]
        cells[:] = cells > 0 if is_plain[place] else cells - cells.min()
    return encoded, owners


def _set_infinity_apart(table: Table) -> tuple[Table, list[tuple[int, np.ndarray]]]:
    """The table with gaps for its infinities, and the column and rows of their indicators."""
    if not table.stand_ins:
        return table, []
    values, has_gaps, indicators = table.values.copy(), table.has_gaps.copy(), []
    for position, (below, above, _) in table.stand_ins.items():
        column, cells = table.column(position), stored_cells(values, position)
        for end in (below, above):
            cells[cells == end] = np.nan
            rows = np.flatnonzero(column == end)
            if 1 < len(rows) < table.n_rows:
                indicators.append((position, rows))
        has_gaps[position] = True
    return replace(table, values=values, has_gaps=has_gaps, stand_ins={}), indicators


def _indicator_rows(column: np.ndarray, is_category: bool, one_hot: bool) -> list[np.ndarray]:
    """The rows in which each of a column's indicators is 1."""
    if not is_category:
        gaps = np.flatnonzero(np.isnan(column))
        return [gaps] if 1 < len(gaps) < len(column) else []
    slots = level_slots(pool_levels(column, MAX_INDICATORS))
    counts = np.bincount(slots)
    if not one_hot or np.count_nonzero(counts) <= 2:
        counts[counts.argmax()] = 0
    # Even a constant gets one, so that every column of the table has a place in the model.
    return [np.flatnonzero(slots == slot) for slot in np.flatnonzero(counts)] or [slots[:0]]


def _scale_dense(values: np.ndarray, with_gaps: np.ndarray, centre: bool) -> None:
    low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    varies = high > low
    # First into [0, 2], so that squares cannot overflow and a constant is exactly 0.
    values /= 2  # a whole difference may be out of range
    values -= np.where(np.isnan(low), 0, low / 2)
    values /= np.where(varies, high / 4 - low / 4, 1)
    for position in with_gaps:
        column = values[:, position]
        column[np.isnan(column)] = np.nanmean(column) if varies[position] else 0
    means = values.mean(axis=0)
    values -= means
    spreads = np.sqrt(np.einsum("ij,ij->j", values, values) / len(values))
    if not centre:
        values += means
    values /= np.where(varies, spreads, 1)


def _sparse_with_indicators(numbers: Matrix, indicators: list[np.ndarray]) -> sparse.csc_array:
    starts = np.cumsum([0, *map(len, indicators)])
    rows = np.concatenate([starts[:0], *indicators])
    ones = sparse.csc_array((np.ones(len(rows)), rows, starts), (numbers.shape[0], len(indicators)))
    return sparse.hstack([sparse.csc_array(numbers), ones], format="csc", dtype=np.float64)


def _scale_sparse(matrix: sparse.csc_array) -> sparse.csc_array:
    n_rows, n_columns = matrix.shape
    n_stored = np.diff(matrix.indptr)
    column_of = np.repeat(np.arange(n_columns), n_stored)
    gaps = np.isnan(matrix.data)
    cells = np.where(gaps, 0, matrix.data)
    sizes = np.zeros(n_columns)
    np.maximum.at(sizes, column_of, np.abs(cells))
    cells /= np.where(sizes > 0, sizes, 1)[column_of]
    n_present = n_rows - np.bincount(column_of[gaps], minlength=n_columns)
    means = np.bincount(column_of, cells, n_columns) / np.maximum(n_present, 1)
    cells[gaps] = means[column_of[gaps]]
    squares = np.bincount(column_of, (cells - means[column_of]) ** 2, n_columns)
    spreads = np.sqrt((squares + (n_rows - n_stored) * means**2) / n_rows)
    matrix.data = cells / np.where(spreads > 0, spreads, np.inf)[column_of]
    matrix.eliminate_zeros()
    return matrix
