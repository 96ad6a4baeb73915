"""Find rows that were copied from others.

Equal rows are copies only if chance cannot explain them. Chance is worked out twice: for each
row as if the columns were independent, and for the table from the rows that are nearly equal,
which are common wherever correlated columns make rows repeat.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from shadowsift.table.cells import read_blocks, sample_rows, scramble, spread_over
from shadowsift.table.interpolation import find_parents
from shadowsift.table.repeats import find_identifiers
from shadowsift.table.table import Table
from shadowsift.table.target import Target

_MIN_ROWS = 20  # fewer say too little about what chance can do
_MIN_SHARE = 0.01  # of some class; fewer copies change no test
_SAMPLE_PER_ROOT = 32  # 32 √n of n rows hold ten pairs of equal rows at that share
_RARE = 0.05  # a row expected to recur more often than this is never called a copy
_PROBES = 32  # repeated rows whose near misses are counted; enough for a mean of shares
_TELLING_CELLS = 64  # of a probe; leaving out the rest can only favour chance
_FIRST_COLUMNS = 4  # tell most tables' rows apart, and share a cache line


def find_sources(table: Table, target: Target) -> np.ndarray | None:
    """As `Rows.sources`; None if every row is an original.

    A row and its source have the same class, group and period. Rows that are equal in different
    groups or periods are separate observations, whose dependence is allowed for already.
    """
    if table.n_rows < _MIN_ROWS:
        return None
    settings = [part for part in (target.rows.groups, target.rows.periods) if part is not None]
    if target.classes is None:
        classes = [np.arange(table.n_rows)]
    else:
        order = np.argsort(target.values.astype(np.uint16), kind="stable")  # a radix sort
        classes = np.split(order, np.cumsum(np.bincount(target.values))[:-1])
    sources = _find_copies(table, [target.values, *settings], classes, target.weights)
    if sources is not None:
        classes = [rows[sources[rows] == rows] for rows in classes]
    if target.weights is not None:
        classes = [rows[target.weights[rows] > 0] for rows in classes]
    rows, parents = find_parents(table, classes)
    for setting in settings:
        shared = setting[rows] == setting[parents]
        rows, parents = rows[shared], parents[shared]
    if not len(rows):
        return sources
    origins = np.arange(table.n_rows)
    origins[rows] = parents
    return origins if sources is None else origins[sources]


def _find_copies(
    table: Table, labels: list[np.ndarray], classes: list[np.ndarray], weights: np.ndarray | None
) -> np.ndarray | None:
    """Each row's first copy. `labels`, such as the target, count as further columns."""
    samples = [
        rows[sample_rows(len(rows), int(_SAMPLE_PER_ROOT * len(rows) ** 0.5))] for rows in classes
    ]
    rows = np.concatenate(samples)
    leaders = _first_equal(table, labels, rows)
    repeats = leaders != np.arange(len(rows))
    if not repeats.any():
        return None
    sizes, sampled = np.array([[*map(len, classes)], [*map(len, samples)]])
    owners = np.repeat(np.arange(len(classes)), sampled)
    # A sample holds a pair only if it holds both of its rows.
    needed = _MIN_SHARE * sampled**2 / np.maximum(sizes, 1)
    if not (np.bincount(owners, repeats, len(classes)) > needed).any():
        return None

    columns = np.setdiff1d(np.arange(table.n_columns), find_identifiers(table))
    cells = _read_rows(table, columns, labels, rows[~repeats])
    chance = _Chance(cells)
    limit = np.log(_RARE / np.count_nonzero(~repeats) * len(rows) / table.n_rows)
    rare = (chance.of_rows(cells) < limit) & _has_content(cells, len(columns))
    recurs, owners = np.bincount(leaders, minlength=len(rows))[~repeats] > 1, owners[~repeats]
    probes = spread_over(np.flatnonzero(rare & recurs), _PROBES)
    if len(probes) < 2:  # one row that recurs is a default, such as an empty form
        return None
    observed = np.bincount(owners, rare & recurs) / np.maximum(np.bincount(owners, rare), 1)
    expected = chance.from_near_misses(probes)
    if np.minimum(expected / observed[owners[probes]], 1).mean() > 0.5:
        return None

    rows = np.arange(table.n_rows) if weights is None else np.argsort(weights == 0, kind="stable")
    sources = np.empty_like(rows)
    sources[rows] = rows[_first_equal(table, labels, rows)]
    copies = np.flatnonzero(sources != np.arange(table.n_rows))
    for part in np.array_split(copies, 1 + len(copies) // len(recurs)):  # bounds the memory
        cells = _read_rows(table, columns, labels, part)
        common = part[(chance.of_rows(cells) >= limit) | ~_has_content(cells, len(columns))]
        sources[common] = common
    return sources


def _first_equal(table: Table, labels: list[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """For each of the rows, the place among them of the first that equals it, IDs aside."""
    hashes = np.zeros(len(rows), np.uint64)
    for number, label in enumerate(labels):
        hashes += scramble(label[rows], table.n_columns + number)
    leaders, alike = np.arange(len(rows)), np.arange(len(rows))
    if table.is_sparse:
        cells = table.values[rows].tocoo()
        counted = ~np.isin(cells.col, find_identifiers(table))
        np.add.at(hashes, cells.row[counted], scramble(cells.data, cells.col)[counted])
    start = table.n_columns if table.is_sparse else 0
    # Each pass reads more columns, of the rows that the ones before could not tell apart.
    while start < table.n_columns and len(alike):
        columns = np.arange(start, start := min(2 * start + _FIRST_COLUMNS, table.n_columns))
        columns = columns[~np.isin(columns, find_identifiers(table, columns))]
        for span, block in read_blocks(table, columns, rows[alike]):
            hashes += scramble(block, columns[span, None]).sum(axis=0)
        repeated = pd.Index(hashes).duplicated(keep=False)
        alike, hashes = alike[repeated], hashes[repeated]
    _, firsts, numbers = np.unique(hashes, return_index=True, return_inverse=True)
    leaders[alike] = alike[firsts[numbers]]
    return leaders


def _read_rows(
    table: Table, columns: np.ndarray, labels: list[np.ndarray], rows: np.ndarray
) -> sparse.csc_array:
    """Some rows and then their labels, in the one form that suits every container."""
    if table.is_sparse:
        parts = [table.values[rows][:, columns]]
    else:
        parts = [sparse.csc_array(block.T) for _, block in read_blocks(table, columns, rows)]
    parts += [sparse.csc_array(label[rows, None].astype(np.float64)) for label in labels]
    cells = sparse.csc_array(sparse.hstack(parts, format="csc"))
    cells.eliminate_zeros()
    cells.data[np.isnan(cells.data)] = np.inf  # which no table holds, and which equals itself
    return cells


def _has_content(cells: sparse.csc_array, n_columns: int) -> np.ndarray:
    """Whether a row holds more than zeros and gaps in its first columns."""
    stored = slice(cells.indptr[n_columns])
    return np.bincount(cells.indices[stored], np.isfinite(cells.data[stored]), cells.shape[0]) > 0


class _Chance:
    """How likely a row is to recur, judged from a table's distinct rows."""

    def __init__(self, cells: sparse.csc_array) -> None:
        self._cells = cells
        n_rows, n_columns = cells.shape
        filled = np.diff(cells.indptr)
        columns = np.repeat(np.arange(n_columns), filled)
        values = pd.factorize(scramble(cells.data, columns))[0]
        matches = np.bincount(columns, np.bincount(values)[values], n_columns)
        # For each column, the log of the chance that another row matches a zero, or another value.
        self._zero = np.log(np.maximum(n_rows - filled, 1) / n_rows)
        self._other = np.log(np.maximum(matches, 1) / np.maximum(filled, 1) / n_rows)

    def of_rows(self, cells: sparse.csc_array) -> np.ndarray:
        """The log of the chance that another row equals each, if the columns are independent."""
        return self._zero.sum() + (cells != 0) @ (self._other - self._zero)

    def from_near_misses(self, probes: np.ndarray) -> np.ndarray:
        """How many other rows would equal each probe if the cells that differ were drawn again.

        That holds for correlated columns too, since the cells that agree are taken as they are.
        """
        expected = np.empty(len(probes))
        for at, (probe, row) in enumerate(zip(probes, self._cells[probes].toarray(), strict=True)):
            chances = np.where(row == 0, self._zero, self._other)
            telling = np.argsort(chances, kind="stable")[:_TELLING_CELLS]
            differs = self._cells[:, telling].toarray() != row[telling]
            # Halved, since a row would otherwise count once for every way of missing it.
            redrawn = np.exp(differs @ (chances[telling] - np.log(2)))
            expected[at] = redrawn.sum() - redrawn[probe]
        return expected
