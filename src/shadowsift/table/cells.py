"""Sample, multiply and hash the cells of a table, whatever its size."""

from typing import Any

import numpy as np
from scipy import sparse


def stored_cells(values: Any, position: int) -> np.ndarray:
    """A view of one column of an array or a CSC array, without the zeros that are not stored."""
    if sparse.issparse(values):
        return values.data[values.indptr[position] : values.indptr[position + 1]]
    return values[:, position]


def as_dense(values: Any) -> np.ndarray:
    return values.toarray() if sparse.issparse(values) else values


def product(left: Any, right: Any) -> np.ndarray:
    """Of two matrices that may be sparse."""
    return as_dense(left @ right)


def sample_rows(n_rows: int, size: int) -> np.ndarray:
    """The same rows for the same table, in their order; all of them if it has few."""
    if n_rows <= size:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))


def spread_over(items: np.ndarray, size: int) -> np.ndarray:
    """At most `size` of the items, evenly spaced."""
    if len(items) <= size:
        return items
    return items[(2 * np.arange(size) + 1) * len(items) // (2 * size)]


def sample_counted(weights: np.ndarray, size: int) -> np.ndarray:
    """`sample_rows` among the rows that have weight."""
    if weights.all():
        return sample_rows(len(weights), size)
    rows = np.flatnonzero(weights)
    return rows[sample_rows(len(rows), size)]


def are_sorted(values: np.ndarray, is_category: bool) -> bool:
    """Rising or falling, or for a category with each level in one run. Gaps may be at an end."""
    values = values[~np.isnan(values)]
    steps = np.sign(values[1:] / 2 - values[:-1] / 2)
    n_steps = np.count_nonzero(steps)
    if is_category:
        return bool(0 < n_steps < min(len(np.unique(values)), len(values) / 2))
    return bool(0 < n_steps == abs(steps.sum()))


def scramble(values: np.ndarray, salt: np.ndarray | int = 0) -> np.ndarray:
    """A 64-bit hash of each value and its `salt`. Zeros hash to 0, and all gaps alike."""
    numbers = np.add(values, 0.0, dtype=np.float64)  # adding 0 turns -0 into 0
    numbers[np.isnan(numbers)] = np.inf  # which no table holds
    bits = numbers.view(np.uint64)
    bits ^= bits >> 32
    bits *= (2 * np.array(salt, np.uint64, ndmin=1) + 1) * 0x9E3779B97F4A7C15
    bits ^= bits >> 32
    bits *= 0xD6E8FEB86659FD93
    bits ^= bits >> 32
    return bits
