"""Where a sorted column may be cut into cells. Its gaps come last."""

import numpy as np

from shadowsift.runtime.native.jit import helper, kernel

MAX_CELLS = 48  # of about equal size; a repeated value adds up to two
_FEW_VALUES, _ROWS_PER_CELL, _LEAST_CELLS = 12, 8, 6


@helper
def _count_present(ordered: np.ndarray) -> int:
    n = len(ordered)
    while n > 0 and np.isnan(ordered[n - 1]):
        n -= 1
    return n


@helper
def _place(step: int, n_steps: int, n: int) -> int:
    """Steps are shorter towards both ends, where a tail may differ."""
    even = min(max(step / n_steps, 0.0), 1.0)
    return round(even * even * (3 - 2 * even) * (n - 1))


@kernel
def find_openings(block: np.ndarray, openings: np.ndarray, are_whole: np.ndarray) -> None:
    """Write to `openings[column, cut]` a low and a high value, between which a cut should fall."""
    for column in range(len(block)):
        ordered, out = block[column], openings[column]
        n, n_distinct, whole = _count_present(ordered), 1, True
        for row in range(n):
            n_distinct += ordered[row] != ordered[max(row - 1, 0)]
            whole &= ordered[row] == np.floor(ordered[row]) and abs(ordered[row]) < 1e15
        are_whole[column] = whole
        n_steps, count = min(max(n // _ROWS_PER_CELL, _LEAST_CELLS), MAX_CELLS), 0
        has_few = n_distinct <= max(n_steps, _FEW_VALUES)
        for step in range(n_steps if n else 0):
            first, last = _place(step, n_steps, n), _place(step + 1, n_steps, n)
            low, high = ordered[first], ordered[last]
            if low == high:
                continue
            # A value that fills a whole step is cut off from its very neighbours.
            before, after = _place(step - 1, n_steps, n), _place(step + 2, n_steps, n)
            low_repeats = before < first and ordered[before] == low
            high_repeats = after > last and ordered[after] == high
            if not (has_few or low_repeats or high_repeats):
                out[count, 0], out[count, 1] = low, high
                count += 1
                continue
            for row in range(first, last):
                one, other = ordered[row], ordered[row + 1]
                is_wanted = (low_repeats and one == low) or (high_repeats and other == high)
                if one < other and (has_few or is_wanted):
                    out[count, 0], out[count, 1] = one, other
                    count += 1


@kernel
def find_ends(block: np.ndarray, cuts: np.ndarray, ends: np.ndarray) -> None:
    """Write each cell's least and greatest value to `ends[column, cell]`. A cut starts a cell."""
    for column in range(len(block)):
        ordered, start = block[column], 0
        for cell in range(cuts.shape[1]):
            stop = start
            while stop < len(ordered) and ordered[stop] < cuts[column, cell]:
                stop += 1
            if stop > start:
                ends[column, cell, 0], ends[column, cell, 1] = ordered[start], ordered[stop - 1]
            start = stop
