"""Find rows that were copied from others.

Equal rows are copies only if chance cannot explain them. Chance is worked out twice: for each
row as if the columns were independent, and for the table from the rows that are nearly equal,
which are common wherever correlated columns make rows repeat.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from shadowsift.runtime.threads import spans
from shadowsift.table.cells import sample_rows, scramble, spread_over
from shadowsift.table.interpolation import find_parents
from shadowsift.table.repeats import find_identifiers
from shadowsift.table.table import Table
from shadowsift.table.target import Target

_MIN_ROWS = 20  # fewer say too little about what chance can do
_MIN_SHARE = 0.01  # of some class; fewer copies change no test
_SAMPLE_PER_ROOT = 32  # 32 √n of n rows hold ten pairs of equal rows at that share
_RARE = 0.05  # a row expected to recur more often than this is never called a copy
_PROBES = 32  # repeated rows whose near misses are counted; enough for a mean of shares
_EXPLAINED = 1 / 3  # chance gets the benefit of the doubt, since near misses are a rough guide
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
    order = np.argsort(target.strata.astype(np.uint16), kind="stable")  # a radix sort
    classes = np.split(order, np.cumsum(np.bincount(target.strata))[:-1])
    sources = _find_copies(table, [*settings, target.values], classes, target.weights)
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
    """Each row's first copy. `labels`, the last of them the target, count as further columns."""
    samples = [
        rows[sample_rows(len(rows), int(_SAMPLE_PER_ROOT * len(rows) ** 0.5))] for rows in classes
    ]
    rows = np.concatenate(samples)
    counts = np.bincount(_first_equal(table, labels, rows), minlength=len(rows))
    sizes, sampled = np.array([[*map(len, classes)], [*map(len, samples)]])
    owners = np.repeat(np.arange(len(classes)), sampled)
    # A sample holds a pair only if it holds both of its rows.
    needed = _MIN_SHARE * sampled**2 / np.maximum(sizes, 1)
    if not (np.bincount(owners, counts == 0, len(classes)) > needed).any():
        return None
    distinct = np.flatnonzero(counts)
    chance = _Chance(table, labels, rows[distinct], len(rows) / table.n_rows)
    if chance.explains(counts[distinct], owners[distinct]):
        return None

    everyone = np.arange(table.n_rows)
    rows = everyone if weights is None else np.argsort(weights == 0, kind="stable")
    sources = np.empty_like(rows)
    sources[rows] = rows[_first_equal(table, labels, rows)]
    repeated = np.unique(sources[sources != everyone])
    is_rare = np.zeros(table.n_rows, bool)
    for span in spans(len(repeated), len(counts)):  # no more at a time than were sampled
        is_rare[repeated[span]] = chance.are_rare(repeated[span])
    return np.where(is_rare[sources], sources, everyone)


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
        for span, block in table.batches(columns, rows[alike]):
            hashes += scramble(block, columns[span, None]).sum(axis=0)
        repeated = pd.Index(hashes).duplicated(keep=False)
        alike, hashes = alike[repeated], hashes[repeated]
    _, firsts, numbers = np.unique(hashes, return_index=True, return_inverse=True)
    leaders[alike] = alike[firsts[numbers]]
    return leaders


class _Chance:
    """How likely rows are to recur, judged from the distinct rows in some share of a table."""

    def __init__(
        self, table: Table, labels: list[np.ndarray], rows: np.ndarray, share: float
    ) -> None:
        self._table = table
        self._columns = np.setdiff1d(np.arange(table.n_columns), find_identifiers(table))
        leaders = _first_equal(table, labels[:-1], rows)
        self._has_rival = np.bincount(leaders)[leaders] > 1  # a row equal in all but the target
        self._targets = labels[-1][rows]
        # With no rivals the columns may fix the target, and then its match is no coincidence.
        self._labels = labels if self._has_rival.any() else labels[:-1]
        self._cells = cells = self._read(rows)
        self._limit = np.log(_RARE * share / len(rows))
        filled = np.diff(cells.indptr)
        columns = np.repeat(np.arange(len(filled)), filled)
        values = pd.factorize(scramble(cells.data, columns))[0]
        matches = np.bincount(columns, np.bincount(values)[values], len(filled))
        # For each column, the log of the chance that another row matches a zero, or another value.
        self._zero = np.log(np.maximum(len(rows) - filled, 1) / len(rows))
        self._other = np.log(np.maximum(matches, 1) / np.maximum(filled, 1) / len(rows))

    def are_rare(self, rows: np.ndarray) -> np.ndarray:
        """Whether each would hardly recur if the columns were independent."""
        return self._are_rare(self._read(rows))

    def explains(self, counts: np.ndarray, classes: np.ndarray) -> bool:
        """Whether the rare rows that recur have the near misses that go with chance."""
        rare, recurs = self._are_rare(self._cells), counts > 1
        probes = spread_over(np.flatnonzero(rare & recurs), _PROBES)
        if len(probes) < 2:  # one row that recurs is a default, such as a form left as it was
            return True
        # Trials of one thing share its columns, but their outcomes differ as those of any rows do.
        shares = np.bincount(pd.factorize(self._targets)[0], counts) / counts.sum()
        agreement, with_rivals = np.sum(shares**2), self._has_rival[rare & recurs].mean()
        if agreement > _RARE and with_rivals > _EXPLAINED * (1 - agreement):
            return True
        observed = np.bincount(classes, rare & recurs) / np.maximum(np.bincount(classes, rare), 1)
        explained = self._expected_twins(probes) / observed[classes[probes]]
        return bool(np.minimum(explained, 1).mean() > _EXPLAINED)

    def _expected_twins(self, probes: np.ndarray) -> np.ndarray:
        """How many other rows would equal each probe if the cells that differ were drawn again.

        That holds for correlated columns too, since the cells that agree are taken as they are.
        """
        expected = np.empty(len(probes))
        for at, (probe, row) in enumerate(zip(probes, self._cells[probes].toarray(), strict=True)):
            chances = np.where(row == 0, self._zero, self._other)
            telling = np.argsort(chances, kind="stable")[:_TELLING_CELLS]
            differs = self._cells[:, telling].toarray() != row[telling]
            # Halved, to offset the many ways in which a row can be missed.
            redrawn = np.exp(differs @ (chances[telling] - np.log(2)))
            expected[at] = redrawn.sum() - redrawn[probe]
        return expected

    def _are_rare(self, cells: sparse.csc_array) -> np.ndarray:
        chances = self._zero.sum() + (cells != 0) @ (self._other - self._zero)
        # Rows of nothing but zeros and gaps are common wherever they occur.
        own = slice(cells.indptr[len(self._columns)])
        n_filled = np.bincount(cells.indices[own], np.isfinite(cells.data[own]), len(chances))
        return (chances < self._limit) & (n_filled > 0)

    def _read(self, rows: np.ndarray) -> sparse.csc_array:
        """Some rows and then their labels, in the one form that suits every container."""
        if self._table.is_sparse:
            parts = [self._table.values[rows][:, self._columns]]
        else:
            blocks = self._table.batches(self._columns, rows)
            parts = [sparse.csc_array(block.T) for _, block in blocks]
        parts += [sparse.csc_array(label[rows, None].astype(np.float64)) for label in self._labels]
        cells = sparse.csc_array(sparse.hstack(parts, format="csc"))
        cells.eliminate_zeros()
        cells.data[np.isnan(cells.data)] = np.inf  # which no table holds, and which equals itself
        return cells
