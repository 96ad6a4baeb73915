"""Find the candidates that the given columns determine, so that they can tell nothing more.

Each search tries few rows first, and all rows only for the columns that are left.
"""

import numpy as np

from shadowsift.stats.given.projection import Design, Projection, standardised
from shadowsift.table import Table
from shadowsift.table.cells import sample_counted
from shadowsift.table.given import Given

_GLANCE_ROWS, _SAMPLE_ROWS = 48, 2048
# Of a column's deviation: a last digit that is only rounding, and the error of 32-bit floats.
_FINE, _EXACT = 0.05, 1e-5
_MOST_TURNS = 2
_LEAST_CHANGES = 20  # that a shuffle would give; with fewer, few turns may be chance


def find_formulas(
    table: Table, design: Design, numbers: np.ndarray, is_open: np.ndarray, counted: np.ndarray
) -> np.ndarray:
    """A mask of the sums of terms and levels, and of the products of powers of given `numbers`."""
    columns = np.flatnonzero(is_open & ~table.has_gaps)
    found = _fitted_exactly(table, columns, design, counted, in_logs=False)
    if len(positive := numbers[(numbers[:, counted] > 0).all(axis=1)]) > 1:
        logs = Design(0 * design.levels, standardised(np.log(np.where(counted, positive, 1))))
        found = np.append(found, _fitted_exactly(table, columns, logs, counted, in_logs=True))
    return np.isin(np.arange(table.n_columns), found)


def _fitted_exactly(
    table: Table, columns: np.ndarray, design: Design, counted: np.ndarray, in_logs: bool
) -> np.ndarray:
    """Up to each column's last digit, in every row."""
    n_used = len(design.terms) + int(design.levels.max())
    for size in (_GLANCE_ROWS + 2 * n_used, _SAMPLE_ROWS + 2 * n_used, table.n_rows):
        if not len(columns):
            break
        rows = sample_counted(counted, size)
        projection, passes = Projection(design.take(rows), np.ones(len(rows))), []
        for _, block in table.batches(columns, rows):
            block = block / np.maximum(
                np.abs(block).max(axis=1, keepdims=True), 1e-300, dtype=float
            )
            errors = (
                block * projection.residuals(np.log(block.clip(1e-300)))
                if in_logs
                else projection.residuals(block)
            )
            steps, spreads = np.diff(np.sort(block)), block.std(axis=1)
            digits = steps.min(axis=1, where=steps > 0, initial=np.inf)
            allowed = np.where(digits < _FINE * spreads, digits, 0) + _EXACT * spreads
            may_vary = (spreads == 0) & (size < _SAMPLE_ROWS < table.n_rows)
            passes.append(may_vary | ((np.abs(errors).max(axis=1) < allowed) & (spreads > 0)))
        columns = columns[np.concatenate(passes)]
    return columns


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
