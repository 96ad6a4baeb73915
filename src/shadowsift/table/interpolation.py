"""Find rows that were interpolated between two others of their class, as SMOTE's are.

    a ---- x -- x ------ x ---- b        Each x has a row on either side, in exactly opposite
                                         directions. The ends, a and b, have not: they are real.

One of the two is among the row's nearest neighbours, so few directions need trying. A row counts
if it lies on the segment as exactly as its cells are known, and too exactly for chance.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shadowsift.native.threads import spans
from shadowsift.table.cells import read_cells, sample_rows, spread_over
from shadowsift.table.repeats import find_identifiers
from shadowsift.table.table import Table

_MIN_ROWS = 8  # SMOTE needs six originals
_COLUMNS = 64  # a line stays a line in any columns; this many suffice even on a five-point scale
_GLANCE_ROWS = 64
_MOST_LEVELS = 12  # a column with no more values in the glance may be a category, which is voted
_PROBES = 24  # hold two interpolated rows 98 times in 100 if a class grew by 30%
_PROBED_ROWS = 2**15  # of a class; bounds the cost of clearing a tall table
_NEIGHBOURS = 2  # tried for each row, in each of two metrics
_MARGIN = 2.0  # nats of evidence beyond what trying every row of a patch would give by chance
_FIRST_PATCH, _LAST_PATCH = 2**8, 2**12  # rows that are searched together, at a quadratic cost
_MOST_ROUNDS = 24  # bounds the time
_BLOCK_PAIRS = 2**16  # stay in the cache


def find_parents(table: Table, classes: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The interpolated rows among those of each class, and the nearer parent of each."""
    found = [np.empty((2, 0), np.intp)]
    table, columns = _choose_columns(table)
    for rows in classes:
        if len(rows) < _MIN_ROWS or len(columns) < 2:
            continue
        points = _Points.read(table, columns, rows[sample_rows(len(rows), _PROBED_ROWS)])
        if _shows_interpolation(points):
            if len(rows) > _PROBED_ROWS:
                points = _Points.read(table, columns, rows)
            found.append(rows[_nearer_ends(points, _peel(points))])
    rows, parents = np.concatenate(found, axis=1)
    return rows, parents


def _choose_columns(table: Table) -> tuple[Table, np.ndarray]:
    """Columns that would have been interpolated, and the table that holds them."""
    columns = np.flatnonzero(~table.is_category & ~table.has_gaps)
    if table.is_sparse and len(columns) > _COLUMNS and table.values.nnz < np.prod(table.shape) / 4:
        # A few columns would be nearly empty. Sums of columns keep lines straight.
        places = columns, np.arange(len(columns)) % _COLUMNS
        fold = sparse.csc_array((np.ones(len(columns)), places), (table.n_columns, _COLUMNS))
        columns, none = np.arange(_COLUMNS), np.zeros(_COLUMNS, bool)
        return Table(table.values @ fold, [""] * _COLUMNS, none.astype(int), none), columns
    columns = spread_over(columns, 4 * _COLUMNS)
    glance = np.sort(read_cells(table, columns, sample_rows(table.n_rows, _GLANCE_ROWS)), axis=1)
    n_values = 1 + (glance[:, 1:] > glance[:, :-1]).sum(axis=1)
    whole = (glance == np.rint(glance)).all(axis=1)
    if (suspects := whole & (n_values == glance.shape[1])).any():
        n_values[np.isin(columns, find_identifiers(table, columns[suspects]))] = 0
    varied = (n_values > _MOST_LEVELS) | (~whole & (n_values > 2))
    usable = np.count_nonzero(varied if varied.sum() >= 2 else n_values > 1)
    return table, columns[np.lexsort((-n_values, ~varied))[: min(usable, _COLUMNS)]]


@dataclass(frozen=True)
class _Points:
    """Rows of one class. The arrays are (rows, columns), in units of a column's deviation."""

    cells: np.ndarray
    steps: np.ndarray  # how coarsely each cell is known: its rounding, or the width of its bin
    units: np.ndarray  # of each column, relative to the largest

    @classmethod
    def read(cls, table: Table, columns: np.ndarray, rows: np.ndarray) -> "_Points":
        if table.is_binned:
            cells, steps = table.values.decode(rows, columns).T, _bin_widths(table, columns, rows)
        else:
            cells = np.ascontiguousarray(read_cells(table, columns, rows), np.float64)
        largest = np.maximum(np.abs(cells).max(axis=1, keepdims=True), 1e-150)
        cells /= largest  # so that no square overflows
        if table.is_binned:
            steps /= largest
        else:
            gaps = np.diff(np.sort(cells, axis=1), axis=1)
            steps = np.where(gaps > 0, gaps, 1).min(axis=1, keepdims=True)
        # Just under a step, so that a whole step is a miss; never finer than float32 arithmetic.
        steps = np.maximum(0.99 * steps, 2**-21)
        cells -= cells.mean(axis=1, keepdims=True)
        deviations = np.maximum(np.sqrt(np.mean(cells**2, axis=1, keepdims=True)), 2**-21)
        units = (deviations * largest)[:, 0]
        steps = np.broadcast_to(steps / deviations, cells.shape)
        return cls((cells / deviations).T, steps.T, units / units.max())

    def take(self, rows: np.ndarray) -> "_Points":
        return _Points(self.cells[rows], self.steps[rows], self.units)


def _bin_widths(table: Table, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """At least the width of each cell's bin, as (columns, rows)."""
    coded, widths = table.values, np.empty((len(columns), len(rows)))
    for cells, column in zip(widths, columns, strict=True):
        middles = coded.typical[column, 1 : coded.n_bins[column] + 1]
        low, high = coded.moments[column, 1:3]
        gaps = np.diff([2 * low - middles[0], *middles, 2 * high - middles[-1]])
        cells[:] = np.maximum(gaps[1:], gaps[:-1])[coded.codes[column, rows] - 1]
    return widths


def _shows_interpolation(points: _Points) -> bool:
    """Whether some probes lie on segments. By chance, more would lie just beside one."""
    probes = spread_over(np.arange(len(points.cells)), _PROBES)
    flanks = _find_flanks(points, probes)
    on = _lie_between(points, probes, flanks).any(axis=1).sum()
    return on >= 2 and on > 2 * (_lie_between(points, probes, flanks, 2).any(axis=1).sum() - on)


def _find_flanks(points: _Points, rows: np.ndarray) -> np.ndarray:
    """Some neighbours of each row, and the row most nearly opposite each: (2, rows, tries)."""
    cells, (n_rows, n_columns) = points.cells, points.cells.shape
    flanks = np.empty((2, len(rows), 2 * _NEIGHBOURS), np.intp)
    # A neighbour within a few steps of the row points in no clear direction.
    reach = np.expm1((np.log(n_rows) + _MARGIN) / (n_columns - 1)) ** 2
    lengths, raw_lengths = np.array([np.ones(n_columns), points.units**2]) @ cells.T**2
    for span in spans(len(rows), _BLOCK_PAIRS // n_rows):
        own, each = cells[rows[span]], np.arange(len(rows[span]))
        squares = lengths + lengths[rows[span], None] - 2 * own @ cells.T
        close = squares <= reach * (points.steps[rows[span]] ** 2).sum(axis=1)[:, None] + 1e-12
        squares[close] = np.inf
        inverses = 1 / np.sqrt(squares)
        # The oversampler chose neighbours in the units of the file, which may since have changed.
        raw = raw_lengths - 2 * (own * points.units**2) @ cells.T
        raw[close] = np.inf
        for attempt in range(2 * _NEIGHBOURS):
            near = (squares if attempt % 2 else raw).argmin(axis=1)
            squares[each, near] = raw[each, near] = np.inf
            away = own - cells[near]
            cosines = away @ cells.T
            cosines -= (away * own).sum(axis=1)[:, None]
            cosines *= inverses
            flanks[:, span, attempt] = near, cosines.argmax(axis=1)
    return flanks


def _lie_between(
    points: _Points, rows: np.ndarray, flanks: np.ndarray, slack: float = 1
) -> np.ndarray:
    """Whether each row is on the segment between each pair of its flanks, and not by chance."""
    own, (near, far) = points.cells[rows, None], points.cells[flanks]
    steps = (points.steps[rows, None] + points.steps[flanks].max(axis=0)) / 2
    # Each column allows a range of places along the segment, and the ranges must overlap.
    length = far - near
    length[length == 0] = 1e-30
    place, leeway = (own - near) / length, slack * steps / np.abs(length)
    first, last = (place - leeway).max(axis=2), (place + leeway).min(axis=2)
    between = (first <= last) & (first < 1) & (last > 0)
    # One column fixes the place. Each other is evidence as far as the row is clear of both flanks.
    clearance = np.minimum(np.abs(own - near)[between], np.abs(own - far)[between])
    nats = np.log1p(clearance / steps[between])
    between[between] = nats.sum(axis=1) - nats.max(axis=1) > np.log(len(points.cells)) + _MARGIN
    return between


def _peel(points: _Points) -> np.ndarray:
    """Two rows that each row lies between, as (2, rows); twice itself if there are none.

    Each round searches patches of nearby rows and takes out what it finds. The ends of a segment
    always stay, so the rest of it can be found in a later round, among fewer rows.
    """
    left = np.arange(len(points.cells))
    ends, size = np.array([left, left]), _FIRST_PATCH
    rng = np.random.default_rng(0)
    for _ in range(_MOST_ROUNDS):
        for patch in _split(points.cells, left, size, rng):
            nearby = points.take(patch)
            rows = np.arange(len(patch))
            flanks = _find_flanks(nearby, rows)
            rows, tries = np.nonzero(_lie_between(nearby, rows, flanks))
            rows, firsts = np.unique(rows, return_index=True)
            ends[:, patch[rows]] = patch[flanks[:, rows, tries[firsts]]]
        before, left = len(left), left[ends[0, left] == left]
        if len(left) < 3:  # all on one line: that is a counter, or one column in several units
            return np.array([np.arange(len(points.cells))] * 2)
        if size >= min(before, _LAST_PATCH) and before - len(left) <= before // 200:
            break
        if len(left) > 0.8 * before:  # small patches have given what they can
            size = min(4 * size, _LAST_PATCH)
    return ends


def _split(
    cells: np.ndarray, rows: np.ndarray, size: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Patches of at most `size` rows, by halving along the line between two of them."""
    if len(rows) <= size:
        return [rows]
    one, other = cells[rng.choice(rows, 2, replace=False)]
    halves = np.array_split(rows[np.argsort(cells[rows] @ (one - other), kind="stable")], 2)
    return [patch for half in halves for patch in _split(cells, half, size, rng)]


def _nearer_ends(points: _Points, ends: np.ndarray) -> np.ndarray:
    """The interpolated rows, and the original at the nearer end of each one's segment."""

    def distances(these: np.ndarray, those: np.ndarray) -> np.ndarray:
        return np.array([((points.cells[row] - points.cells[those]) ** 2).sum(1) for row in these])

    is_original = ends[0] == np.arange(ends.shape[1])
    # Ends move outwards to their own ends, which doubles their reach each time.
    for _ in range(ends.shape[1].bit_length()):
        for side, opposite in (ends, ends[::-1]):
            rows = np.flatnonzero(~is_original[side])
            beyond = ends[:, side[rows]]
            side[rows] = np.choose(distances(beyond, opposite[rows]).argmax(axis=0), beyond)
    rows = np.flatnonzero(~is_original & is_original[ends].any(axis=0))
    apart = np.where(is_original[ends[:, rows]], distances(ends[:, rows], rows), np.inf)
    return np.array([rows, np.choose(apart.argmin(axis=0), ends[:, rows])])
