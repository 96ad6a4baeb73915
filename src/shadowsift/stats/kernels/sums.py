"""Add up amounts of the rows by the codes of some columns.

Row `r` adds `amounts[r]` to `sums[column, code, slots[r]]`, where `sums` is
(columns, codes, slots, amounts) and starts at 0.
"""

import numpy as np
from numba import float64, uint64

from shadowsift.runtime.native.jit import helper, kernel
from shadowsift.runtime.native.vectors import convert, load, store

_CACHED_ROWS = 4096  # their amounts, 64 kB, stay in the cache from column to column


@helper
def _add_row(amounts: np.ndarray, row: int, code: int, slot: int, sums: np.ndarray) -> None:
    for amount in range(uint64(amounts.shape[1])):
        sums[code, slot, amount] += amounts[row, amount]


@kernel
def sum_dense(codes: np.ndarray, slots: np.ndarray, amounts: np.ndarray, sums: np.ndarray) -> None:
    n_slots = uint64(sums.shape[2])
    for start in range(0, len(slots), _CACHED_ROWS):
        rows = range(uint64(start), uint64(min(start + _CACHED_ROWS, len(slots))))
        for column in range(len(codes)):
            own, own_sums = codes[column], sums[column]
            if amounts.shape[1] == 4:  # one vector
                for row in rows:
                    at = uint64(4) * (own[row] * n_slots + slots[row])
                    added = convert(load(amounts, uint64(4) * row, 4), float64)
                    store(own_sums, at, load(own_sums, at, 4) + added)
            else:
                for row in rows:
                    _add_row(amounts, row, own[row], slots[row], own_sums)


@kernel
def sum_stored(matrix: tuple, slots: np.ndarray, amounts: np.ndarray, sums: np.ndarray) -> None:
    """For the stored cells of a sparse table."""
    pointers, rows, codes = matrix
    for column in range(len(sums)):
        for stored in range(pointers[column], pointers[column + 1]):
            row = uint64(rows[stored])
            _add_row(amounts, row, codes[stored], slots[row], sums[column])


@kernel
def merge_codes(sums: np.ndarray, levels: np.ndarray, scores: np.ndarray, out: np.ndarray) -> None:
    """Add `sums[column, code]` times the code's score to `out[column, the code's level]`."""
    for column in range(sums.shape[0]):
        for code in range(sums.shape[1]):
            score = scores[column, code]
            if score != 0:
                source, into = sums[column, code], out[column, levels[column, code]]
                for at in range(len(source)):
                    into[at] += score * source[at]
