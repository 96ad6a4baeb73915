"""Cross two categories of any number of levels, without building their table."""

import numpy as np

from shadowsift.runtime.native.jit import kernel


@kernel
def cross_levels(
    rows: np.ndarray,
    starts: np.ndarray,
    block: np.ndarray,
    in_cell: np.ndarray,
    in_level: np.ndarray,
    shares: np.ndarray,
    out: np.ndarray,
) -> None:
    """Cross one category with each row of `block`, which holds levels from 1, and 0 for a gap.

    Level i of the category is in `rows[starts[i]:starts[i + 1]]`. `out[column]` gets the number
    of shared rows, the number of levels in them on each side, and chi-square / rows.
    `in_cell`, `in_level` and `shares` have a slot per level, and are zero before and after.
    """
    for column in range(len(block)):
        other = block[column]
        n_shared = n_own = n_other = highest = 0
        for level in range(len(starts) - 1):
            for position in range(starts[level], starts[level + 1]):
                in_cell[other[rows[position]]] += 1
            size = starts[level + 1] - starts[level] - in_cell[0]
            in_cell[0] = 0
            n_shared += size
            n_own += size > 0
            unseen, position = size, starts[level]
            while unseen > 0:
                slot = other[rows[position]]
                count, in_cell[slot] = in_cell[slot], 0
                in_level[slot] += count
                shares[slot] += count * count / size
                highest = max(highest, slot)
                unseen -= count
                position += 1
        total = 0.0
        for slot in range(highest + 1):
            if in_level[slot] > 0:
                total += shares[slot] / in_level[slot]
                n_other += 1
            in_level[slot] = shares[slot] = 0
        out[column, 0], out[column, 1], out[column, 2] = n_shared, n_own, n_other
        out[column, 3] = total - 1
