"""Measure blocks of (columns, rows), in which a gap is NaN."""

import numpy as np
from numba import uint64

from shadowsift.runtime.native.jit import helper, kernel

MEMORY_BITS = 12  # 4,096 slots: few of 256 values collide, and all stay in the cache


@helper
def _insert(ordered: np.ndarray, value: float) -> None:
    """Put a value that is below the last into its place, unless it is there already."""
    low, high = 0, len(ordered) - 1
    while low < high:
        middle = (low + high) >> 1
        if ordered[middle] < value:
            low = middle + 1
        else:
            high = middle
    if ordered[low] != value:
        for slot in range(len(ordered) - 1, low, -1):
            ordered[slot] = ordered[slot - 1]
        ordered[low] = value


@kernel
def measure(
    block: np.ndarray,
    bits: np.ndarray,
    ends: np.ndarray,
    n_infinite: np.ndarray,
    recent: np.ndarray,
    moments: np.ndarray,
) -> None:
    """Add the finite values to `ends`, and write their count, mean and deviation to `moments`.

    `ends[column]` holds the lowest distinct values, and the highest negated; both rise, and are
    filled up with infinity. `n_infinite[column]` counts -inf and +inf. `bits` is `block` as
    integers, by whose hash `recent` remembers values just seen, which spares a column of few
    values a search for each cell.
    """
    for column in range(block.shape[0]):
        values, lows, highs = block[column], ends[column, 0], ends[column, 1]
        for slot in range(len(recent)):
            recent[slot] = np.nan
        for row in range(len(values)):
            value = values[row]
            if value < lows[-1] or -value < highs[-1]:
                if abs(value) == np.inf:
                    n_infinite[column, 1 if value > 0 else 0] += 1
                    continue
                place = (bits[column, row] * uint64(0x9E3779B97F4A7C15)) >> uint64(64 - MEMORY_BITS)
                if recent[place] != value:
                    recent[place] = value
                    if value < lows[-1]:
                        _insert(lows, value)
                    if -value < highs[-1]:
                        _insert(highs, -value)
        # Sums about a value of the column lose no digits to an offset, and the unit keeps their
        # squares in range. Halves keep the differences in range.
        unit = max(abs(lows[0]), abs(highs[0]), 1e-300) / 2
        scale, count, pivot, first, second = 1 / unit, 0, 0.0, 0.0, 0.0
        for row in range(len(values)):
            value = values[row]
            if abs(value) < np.inf:
                if count == 0:
                    pivot = value / 2
                offset = (value / 2 - pivot) * scale
                count, first, second = count + 1, first + offset, second + offset * offset
        moments[0, column], moments[1, column], moments[2, column] = count, 0.0, 0.0
        if count:
            moments[1, column] = 2 * (pivot + first / count * unit)
            spread = np.sqrt(max(second / count - (first / count) ** 2, 0.0))
            moments[2, column] = 2 * spread * unit
