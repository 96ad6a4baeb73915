"""Find groups of columns that say the same thing."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import entr

from shadowsift.table import Table
from shadowsift.table.cells import read_cells, sample_rows

ALIKE = 0.9
_SAMPLE_ROWS = 1_000
_MAX_COLUMNS = 1_000
_MAX_DISCRETE_COLUMNS = 60
_MIN_ROWS = 20


def find_redundant_groups(table: Table, columns: np.ndarray) -> list[np.ndarray]:
    """Groups among `columns`, in each of which every member is much like the first."""
    columns = columns[:_MAX_COLUMNS]
    if len(columns) < 2 or table.n_rows < _MIN_ROWS:
        return []
    block = read_cells(table, columns, sample_rows(table.n_rows, _SAMPLE_ROWS))
    ranks = pd.DataFrame(block.T).rank().to_numpy(np.float32).T
    is_category = table.is_category[columns]
    likeness = np.abs(_rank_correlations(ranks))
    likeness[is_category] = likeness[:, is_category] = 0
    if is_category.any():
        _add_shared_information(likeness, ranks, is_category)
    # Columns with the same value in nearly every row look alike by chance.
    centre = np.nan_to_num(pd.DataFrame(ranks.T).median().to_numpy())
    free = (np.abs(ranks - centre[:, None]) > 0).sum(axis=1) >= _MIN_ROWS // 2
    alike = (likeness >= ALIKE) & free & free[:, None]
    np.fill_diagonal(alike, False)
    groups = []
    for leader in np.argsort(-alike.sum(axis=1), kind="stable"):
        members = np.flatnonzero(alike[leader] & free)
        if free[leader] and len(members):
            groups.append(columns[[leader, *members]])
            free[[leader, *members]] = False
    return groups


def _rank_correlations(ranks: np.ndarray) -> np.ndarray:
    """Each pair's correlation over the rows in which both have a value."""
    present = (~np.isnan(ranks)).astype(np.float32)
    centred = np.nan_to_num(ranks - (present.sum(axis=1, keepdims=True) + 1) / 2)
    products = centred @ centred.T
    if present.all():
        squares = np.diag(products)[:, None]
    else:
        overlaps = present @ present.T
        sums = centred @ present.T
        products -= sums * sums.T / np.maximum(overlaps, 1)
        squares = centred**2 @ present.T - sums**2 / np.maximum(overlaps, 1)
        products[overlaps < _MIN_ROWS] = 0
    return products / np.sqrt(np.maximum(squares, 1) * np.maximum(squares, 1).T)


def _add_shared_information(
    likeness: np.ndarray, ranks: np.ndarray, is_category: np.ndarray
) -> None:
    """Set a category's likeness to each column of few values: their symmetric uncertainty."""
    codes = {}
    for column in np.argsort(~is_category, kind="stable"):
        numbers, levels = pd.factorize(ranks[column], use_na_sentinel=False)
        if 1 < len(levels) <= ranks.shape[1] // 5:
            codes[column] = numbers
        if len(codes) == _MAX_DISCRETE_COLUMNS:
            break
    entropies = {column: _entropy(numbers) for column, numbers in codes.items()}
    for first, second in combinations(codes, 2):
        if is_category[first]:
            joint = _entropy(codes[first] * (codes[second].max() + 1) + codes[second])
            shared = 2 - 2 * joint / (entropies[first] + entropies[second])
            likeness[first, second] = likeness[second, first] = shared


def _entropy(codes: np.ndarray) -> float:
    counts = np.bincount(codes)
    return float(entr(counts[counts > 0] / len(codes)).sum())
