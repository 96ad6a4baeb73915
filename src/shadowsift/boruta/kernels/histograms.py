"""Sum eight versions of the target at once over the codes of some columns.

`sums[column, code, output, lane]` adds up a lane's centred target, and `masses[column, code]` the
rows' variances. A target of more than two classes has an output for each class; any other has
one. `boruta/marginal.py` lists the fields of `batch`.
"""

from typing import Any

import numpy as np
from numba import float32, uint64

from shadowsift.native.jit import helper, kernel
from shadowsift.native.vectors import load, splat, store

_CACHED_ROWS = 4096


@helper
def _add_row(batch: Any, row: int, code: int, sums: np.ndarray, masses: np.ndarray) -> None:
    n_lanes = batch.amounts.shape[1]
    masses[code] += batch.masses[row]
    if sums.shape[1] == 1:
        # Lanes that are not in use pick up the next rows' amounts, and are ignored.
        at = uint64(8) * code
        store(sums, at, load(sums, at, 8) + load(batch.amounts, uint64(n_lanes) * row, 8))
    else:
        for lane in range(n_lanes):
            sums[code, batch.classes[row, lane], lane] += batch.amounts[row, lane]


@helper
def _centre_classes(sums: np.ndarray, n_codes: int, shares: np.ndarray) -> None:
    """Take from each class the weight that it would have by chance."""
    for code in range(n_codes if len(shares) > 1 else 0):
        own, weight = sums[code], splat(float32(0), 8)
        for at in range(0, shares.size, 8):
            weight = weight + load(own, at, 8)
        for at in range(0, shares.size, 8):
            store(own, at, load(own, at, 8) - weight * load(shares, at, 8))


@kernel
def sum_dense_columns(
    codes: np.ndarray, first: int, stop: int, batch: Any, sums: np.ndarray, masses: np.ndarray
) -> None:
    """Add the rows from `first` up to `stop`."""
    for start in range(first, stop, _CACHED_ROWS):
        for column in range(len(codes)):
            own, own_sums, own_masses = codes[column], sums[column], masses[column]
            for row in range(uint64(start), uint64(min(start + _CACHED_ROWS, stop))):
                _add_row(batch, row, own[row], own_sums, own_masses)
    for column in range(len(codes)):
        _centre_classes(sums[column], sums.shape[1], batch.shares)


@kernel
def sum_sparse_columns(matrix: tuple, batch: Any, sums: np.ndarray, masses: np.ndarray) -> None:
    pointers, rows, codes, zero_codes = matrix
    n_rows, n_codes, n_sums = len(batch.masses), sums.shape[1], batch.shares.size
    for column in range(len(zero_codes)):
        own, own_masses = sums[column], masses[column]
        for stored in range(pointers[column], pointers[column + 1]):
            _add_row(batch, uint64(rows[stored]), codes[stored], own, own_masses)
        _centre_classes(own, n_codes, batch.shares)
        if pointers[column + 1] - pointers[column] == n_rows:
            continue
        # All rows together have a mass of `n_rows` and sums of 0; the zeros have what is left.
        rest = float(n_rows)
        for code in range(n_codes):
            rest -= own_masses[code]
        own_masses[zero_codes[column]] += max(rest, 0.0)
        for at in range(0, n_sums, 8):
            zeros = load(own[zero_codes[column]], at, 8)
            for code in range(n_codes):
                zeros = zeros - load(own[code], at, 8)
            store(own[zero_codes[column]], at, zeros)
