"""Find the candidates that the given columns determine, so that they can tell nothing more.

Each search tries few rows first, and all rows only for the columns that are left.
"""

import numpy as np

from shadowsift.stats.given.projection import Design, Projection, standardised
from shadowsift.table import Table
from shadowsift.table.cells import sample_counted
from shadowsift.table.given import Given

_GLANCE_ROWS, _SAMPLE_ROWS = 48, 2048
_ROUNDING = 1e-3  # of a column's mean deviation, as when a sum was saved with three digits
_MOST_TURNS = 2
_LEAST_CHANGES = 20  # that a shuffle would give; with fewer, few turns may be chance


def find_linear(
    table: Table, design: Design, is_open: np.ndarray, counted: np.ndarray
) -> np.ndarray:
    """A mask of the sums of terms and levels: a total, or a property of the batch."""
    columns = np.flatnonzero(is_open & ~table.has_gaps)
    n_used = len(design.terms) + int(design.levels.max())
    for size in (_GLANCE_ROWS + 2 * n_used, _SAMPLE_ROWS + 2 * n_used, table.n_rows):
        if not len(columns):
            break
        rows = sample_counted(counted, size)
        projection, passes = Projection(design.take(rows), np.ones(len(rows))), []
        for _, block in table.batches(columns, rows):
            block = standardised(block)
            left, whole = np.abs(projection.residuals(block)), np.abs(block)
            is_constant = ~whole.any(axis=1) & (size < _SAMPLE_ROWS < table.n_rows)
            passes.append(is_constant | (left.sum(axis=1) < _ROUNDING * whole.sum(axis=1)))
        columns = columns[np.concatenate(passes)]
    return np.isin(np.arange(table.n_columns), columns)


def find_monotone(table: Table, given: Given, counted: np.ndarray) -> np.ndarray:
    """A mask of the functions of one given number that hardly turn: a square, or an age group."""
    columns, ranks = np.arange(table.n_columns), given.ranks
    is_open = np.tile(np.isin(columns, given.columns, invert=True), (len(ranks), 1))
    for size in (_GLANCE_ROWS, _SAMPLE_ROWS, table.n_rows):
        rows, left = sample_counted(counted, size), columns[is_open.any(axis=0)]
        for span, block in table.batches(left, rows):
            block = np.nan_to_num(block, nan=-np.inf)
            for own, marks in zip(ranks[:, rows], is_open, strict=True):
                if len(tried := np.flatnonzero(marks[left[span]])):
                    marks[left[span][tried]] = _hardly_turn(block[tried], own, size > _GLANCE_ROWS)
    return is_open.any(axis=0)


def _hardly_turn(block: np.ndarray, ranks: np.ndarray, beyond_chance: bool) -> np.ndarray:
    _, firsts, places = np.unique(ranks, return_index=True, return_inverse=True)
    values = block[:, firsts]
    signs = (values[:, 1:] > values[:, :-1]).astype(np.int8) - (values[:, 1:] < values[:, :-1])
    owners, steps = np.nonzero(signs)
    turns = (np.diff(signs[owners, steps]) != 0) & (np.diff(owners) == 0)
    passes = np.bincount(owners[1:][turns], minlength=len(block)) <= _MOST_TURNS
    passes[passes] = (values[passes][:, places] == block[passes]).all(axis=1)
    if beyond_chance:
        shuffled = values[:, np.random.default_rng(0).permutation(len(firsts))]
        passes &= (shuffled[:, 1:] != shuffled[:, :-1]).sum(axis=1) >= _LEAST_CHANGES
    return passes
