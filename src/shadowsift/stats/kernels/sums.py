"""Add up amounts of the rows by the codes of some columns.

Row `r` adds `amounts[r]` to `sums[column, code, slots[r]]`, where `sums` is
(columns, codes, slots, amounts) and starts at 0.
"""

import numpy as np
from numba import uint64

from shadowsift.runtime.native.jit import helper, kernel

_CACHED_ROWS = 4096  # their amounts, 48 kB, stay in the cache from column to column


@helper
def _add_row(amounts: np.ndarray, row: int, code: int, slot: int, sums: np.ndarray) -> None:
    if amounts.shape[1] == 3:  # the usual case, worth unrolling
        for amount in range(3):
            sums[code, slot, amount] += amounts[row, amount]
    else:
        for amount in range(uint64(amounts.shape[1])):
            sums[code, slot, amount] += amounts[row, amount]


@kernel
def sum_dense(codes: np.ndarray, slots: np.ndarray, amounts: np.ndarray, sums: np.ndarray) -> None:
    for start in range(0, len(slots), _CACHED_ROWS):
        for column in range(len(codes)):
            own, own_sums = codes[column], sums[column]
            for row in range(uint64(start), uint64(min(start + _CACHED_ROWS, len(slots)))):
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
