"""Count the rows of each bin and label, and merge fine bins into coarse ones.

`counts` is (columns, bins, labels) and starts at zero. Bin 0 holds the gaps.
"""

import numpy as np
from numba import uint64

from shadowsift.runtime.native.jit import kernel


@kernel
def count_dense(
    codes: np.ndarray, columns: np.ndarray, labels: np.ndarray, counts: np.ndarray
) -> None:
    for position in range(len(columns)):
        own, table = codes[columns[position]], counts[position]
        for row in range(uint64(len(labels))):
            table[own[row], labels[row]] += 1


@kernel
def count_sparse(
    starts: np.ndarray,
    rows: np.ndarray,
    codes: np.ndarray,
    zero_codes: np.ndarray,
    label_totals: np.ndarray,
    columns: np.ndarray,
    labels: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Start with every row in the bin of zero, and move the stored ones out of it."""
    for position in range(len(columns)):
        column, table = columns[position], counts[position]
        zero = zero_codes[column]
        for label in range(len(label_totals)):
            table[zero, label] = label_totals[label]
        for cell in range(starts[column], starts[column + 1]):
            label = labels[rows[cell]]
            table[codes[cell], label] += 1
            table[zero, label] -= 1


@kernel
def merge_bins(totals: np.ndarray, cuts: np.ndarray, max_values: int, merged: np.ndarray) -> int:
    """Write the coarse bin of each fine bin to `merged`, and return how many there are.

    A fine bin goes where its middle row falls among the quantiles `cuts`, which end with infinity.
    Gaps stay apart, and so does every bin if at most `max_values` are in use.
    """
    n_present = n_used = 0
    for fine in range(1, len(totals)):
        n_present += totals[fine]
        n_used += totals[fine] > 0
    merged[0] = coarse = below = passed = 0
    for fine in range(1, len(totals)):
        if totals[fine] > 0:
            opens = coarse == 0 or n_used <= max_values
            while cuts[passed] * n_present < below + 0.5 * totals[fine]:
                passed += 1
                opens = True
            coarse += opens
            below += totals[fine]
        merged[fine] = coarse
    return coarse + 1
