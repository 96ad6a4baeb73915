"""Find rows that were interpolated between two others of their class, as SMOTE's are.

    a ---- x -- x ------ x ---- b        Each x has a row on either side, in exactly opposite
                                         directions. The ends, a and b, have not: they are real.

One of the two is among the row's nearest neighbours, so few directions need trying. A row counts
if it lies on the segment as exactly as its cells are known, and too exactly for chance.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shadowsift.runtime.threads import spans
from shadowsift.table.cells import sample_rows, spread_over
from shadowsift.table.repeats import find_identifiers
from shadowsift.table.shared import read_codes
from shadowsift.table.table import Table

_MIN_ROWS = 8  # SMOTE needs six originals
_MIN_COLUMNS = 2  # in one, every row lies between others
_COLUMNS = 64  # a line stays a line in any columns; this many suffice even on a five-point scale
_FEW_COLUMNS = 16  # suffice for a first look, if they have many values
_GLANCE_ROWS = 64  # enough to tell a category from a measurement
_MOST_LEVELS = 12  # a column with no more values in the glance may be a category, which is voted
_FEW_PROBES = 24  # hold two interpolated rows 98 times in 100 if a class grew by 30%
_MANY_PROBES = 200  # enough to compare rates
_WIDER = 2  # times the tolerance, for misses that only chance would make
_PROBED_CELLS = 2**20  # of all classes; bounds the cost of clearing a tall table
_STEP_ROWS = 2_048  # enough to hold two values that are one step of rounding apart
_TRIES = 4  # neighbours of a row, from two metrics in turn; more find few more rows
_COARSE_STEPS = 20  # a column that spans fewer is scaled down, lest its rounding bend directions
_MARGIN = 2.0  # nats of evidence beyond what trying every row of a patch would give by chance
_FIRST_PATCH, _LAST_PATCH = 2**8, 2**12  # rows that are searched together, at a quadratic cost
_BIN_REACH = 1.5  # gaps between the bins' middle values, which are seldom at their centres
_MOST_ROUNDS = 24  # bounds the time
_BLOCK_PAIRS = 2**16  # stay in the cache; but a product of under eight rows is slow


def find_parents(table: Table, classes: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The interpolated rows among those of each class, and the nearer parent of each."""
    found = [np.empty((2, 0), np.intp)]
    table, choices = _choose_columns(table)
    for rows in (rows for rows in classes if len(rows) >= _MIN_ROWS):
        hits = [0] * len(choices)
        for at, (columns, n_first) in enumerate(choices):
            size = max(_PROBED_CELLS // (len(classes) * n_first), _FIRST_PATCH)
            sample = rows[sample_rows(len(rows), size)]
            if _may_be_interpolated(_Points.read(table, columns[:n_first], sample)):
                hits[at] = _count_hits(_Points.read(table, columns, sample))
        if any(hits):
            points = _Points.read(table, choices[np.argmax(hits)][0], rows)
            found.append(rows[_nearer_ends(points, _peel(points))])
    rows, parents = np.concatenate(found, axis=1)
    return rows, parents


def _choose_columns(table: Table) -> tuple[Table, list[tuple[np.ndarray, int]]]:
    """A table, and sets of its columns to try, each with the number that a first look needs."""
    columns = np.flatnonzero(~table.is_category & ~table.has_gaps)
    if table.is_sparse and len(columns) > _COLUMNS and table.values.nnz < np.prod(table.shape) / 4:
        # A few columns would be nearly empty. Sums of columns keep lines straight.
        places = columns, np.arange(len(columns)) % _COLUMNS
        fold = sparse.csc_array((np.ones(len(columns)), places), (table.n_columns, _COLUMNS))
        none = np.zeros(_COLUMNS, bool)
        sums = Table(table.values @ fold, [""] * _COLUMNS, none.astype(int), none)
        return sums, [(np.arange(_COLUMNS), _COLUMNS)]
    columns = spread_over(columns, 4 * _COLUMNS)  # leaves a choice
    glance = np.sort(table.cells(columns, sample_rows(table.n_rows, _GLANCE_ROWS)), axis=1)
    n_values = 1 + (glance[:, 1:] > glance[:, :-1]).sum(axis=1)
    whole = (glance == np.rint(glance)).all(axis=1)
    if (suspects := whole & (n_values == glance.shape[1])).any():
        n_values[np.isin(columns, find_identifiers(table, columns[suspects]))] = 0
    best = np.argsort(-n_values, kind="stable")
    columns, n_values, whole = columns[best], n_values[best], whole[best]
    # Whole numbers may be truncated measurements, or codes that were voted on or added later.
    fractional = ~whole & (n_values > 2)
    varied = fractional | (n_values > _MOST_LEVELS)
    choices = [(varied, _FEW_COLUMNS) if varied.sum() >= _MIN_COLUMNS else (n_values > 1, _COLUMNS)]
    if (varied != fractional).any():
        choices.append((fractional, _FEW_COLUMNS))
    return table, [
        (columns[mask][:_COLUMNS], n) for mask, n in choices if mask.sum() >= _MIN_COLUMNS
    ]


@dataclass(frozen=True)
class _Points:
    """Rows of one class. The arrays are (rows, columns), with every column on a common scale."""

    cells: np.ndarray
    steps: np.ndarray  # how coarsely each cell is known: its rounding, or the width of its bin
    units: np.ndarray  # of each column, relative to the largest

    @classmethod
    def read(cls, table: Table, columns: np.ndarray, rows: np.ndarray) -> _Points:
        if table.is_binned:
            cells, steps = table.block(columns, rows).T, _bin_widths(table, columns, rows)
        else:
            cells = np.ascontiguousarray(table.cells(columns, rows), np.float64)
        largest = np.maximum(np.abs(cells).max(axis=1, keepdims=True), 1e-150)
        cells /= largest  # so that no square overflows
        if table.is_binned:
            steps = np.minimum(steps / largest, 2)
        else:
            gaps = np.diff(np.sort(cells[:, sample_rows(len(rows), _STEP_ROWS)], axis=1), axis=1)
            steps = np.where(gaps > 0, gaps, 1).min(axis=1, keepdims=True)
        # Just under a step, so that a whole step is a miss; never finer than float32 arithmetic.
        steps = np.maximum(0.99 * steps, 2**-21)
        cells -= cells.mean(axis=1, keepdims=True)
        scales = np.sqrt(np.mean(cells**2, axis=1, keepdims=True))
        scales += _COARSE_STEPS * steps.mean(axis=1, keepdims=True)
        units = (scales * (largest / largest.max()))[:, 0]
        return cls(
            (cells / scales).T, np.broadcast_to(steps / scales, cells.shape).T, units / units.max()
        )

    def take(self, rows: np.ndarray) -> _Points:
        return _Points(self.cells[rows], self.steps[rows], self.units)


def _bin_widths(table: Table, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """At least the width of each cell's bin, as (columns, rows)."""
    coded, widths = table.values, np.empty((len(columns), len(rows)))
    codes = read_codes(coded.codes, columns, rows)
    for cells, column, own in zip(widths, columns, codes, strict=True):
        middles = coded.bins.middles[column, 1 : coded.bins.n_bins[column] + 1]
        low, high = coded.moments[column, 1:3]
        gaps = np.diff([2 * low - middles[0], *middles, 2 * high - middles[-1]])
        cells[:] = _BIN_REACH * np.maximum(gaps[1:], gaps[:-1])[own - 1]
    return widths


def _may_be_interpolated(points: _Points) -> bool:
    """The cheap look that clears an ordinary class."""
    probes = spread_over(np.arange(len(points.cells)), _FEW_PROBES)
    flanks = _find_flanks(points, probes, n_tries=2)
    return bool(_lie_between(points, probes, flanks).any(axis=1).sum() >= 2)


def _count_hits(points: _Points) -> int:
    """How many probes lie on segments; 0 if as many might by chance.

    Where rows fill a line, a plane or a grid densely, a row lies between others in any direction,
    and still more rows lie just beside a segment. An interpolated row has its one direction.
    """
    n_rows = len(points.cells)
    probes = spread_over(np.arange(n_rows), _MANY_PROBES)
    flanks = _find_flanks(points, probes)
    on = _lie_between(points, probes, flanks).any(axis=1).sum()
    beside = _lie_between(points, probes, flanks, _WIDER).any(axis=1).sum() - on
    strangers = np.random.default_rng(0).integers(n_rows, size=flanks.shape[1:])
    decoys = _lie_between(points, probes, _find_flanks(points, probes, given=strangers))
    # By chance both counts are about as large as `on`, or larger.
    return int(on) if on > 2 * (max(beside, decoys.any(axis=1).sum()) + 1) else 0


def _find_flanks(
    points: _Points, rows: np.ndarray, n_tries: int = _TRIES, given: np.ndarray | None = None
) -> np.ndarray:
    """Each row's neighbours, or `given` rows, and the most nearly opposite: (2, rows, tries)."""
    cells, (n_rows, n_columns) = points.cells, points.cells.shape
    flanks = np.empty((2, len(rows), n_tries), np.intp)
    # A neighbour within a few steps of the row could not give the evidence that is asked for.
    n_steps = np.expm1((np.log(n_rows) + _MARGIN) / (n_columns - 1))
    reach = n_columns * (n_steps * np.exp(np.log(points.steps[rows]).mean(axis=1))) ** 2
    lengths, raw_lengths = np.array([np.ones(n_columns), points.units**2]) @ cells.T**2
    for span in spans(len(rows), max(_BLOCK_PAIRS // n_rows, 8)):
        own, each = cells[rows[span]], np.arange(len(rows[span]))
        squares = -2 * own @ cells.T
        squares += lengths
        squares += lengths[rows[span], None]
        close = squares <= reach[span, None] + 1e-12
        squares[close] = np.inf
        distances = np.sqrt(squares)
        # The oversampler chose neighbours in the units of the file, which may since have changed.
        raw = -2 * points.units**2 * own @ cells.T
        raw += raw_lengths
        raw[close] = np.inf
        for attempt in range(n_tries):
            metric = squares if attempt % 2 else raw
            near = metric.argmin(axis=1) if given is None else given[span, attempt]
            squares[each, near] = raw[each, near] = np.inf
            away = own - cells[near]
            cosines = away @ cells.T
            cosines -= (away * own).sum(axis=1)[:, None]
            cosines /= distances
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
        # The largest patches found under one row in a hundred, and the next would find fewer.
        if len(left) < 3 or (size >= min(before, _LAST_PATCH) and len(left) >= 0.99 * before):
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
    cells, is_original = points.cells, ends[0] == np.arange(ends.shape[1])
    # Ends move outwards to their own ends, which doubles their reach each time.
    for _ in range(ends.shape[1].bit_length()):
        for side, opposite in (ends, ends[::-1]):
            rows = np.flatnonzero(~is_original[side])
            one, other = ends[:, side[rows]]
            outwards = cells[side[rows]] - cells[opposite[rows]]
            side[rows] = np.where(((cells[one] - cells[other]) * outwards).sum(1) > 0, one, other)
    rows = np.flatnonzero(~is_original & is_original[ends].any(axis=0))
    # Along a smooth curve a row lies between its neighbours, but not between far ends.
    probes = spread_over(np.flatnonzero(~is_original), _MANY_PROBES)
    straight = _lie_between(points, probes, ends[:, probes, None], _WIDER)[:, 0]
    if 2 * np.count_nonzero(straight & is_original[ends[:, probes]].all(axis=0)) < len(probes):
        rows = rows[:0]
    apart = [
        np.where(is_original[end], ((cells[end] - cells[rows]) ** 2).sum(axis=1), np.inf)
        for end in ends[:, rows]
    ]
    return np.array([rows, np.where(apart[0] <= apart[1], *ends[:, rows])])
