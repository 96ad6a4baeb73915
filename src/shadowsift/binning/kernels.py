"""Find the edges of bins and assign values to them.

Blocks are (columns, rows). `edges[column]` has 256 slots: the largest value of each bin but the
last, then infinity. A value's code is 1 + the number of edges below it, and a gap's is 0.
"""

import numpy as np
from numba import uint64

from shadowsift.native.jit import helper, kernel


@kernel
def transpose(values: np.ndarray, block: np.ndarray) -> None:
    """Copy (rows, columns) to (columns, rows), in strips that stay in the cache."""
    for start in range(0, values.shape[0], 64):
        stop = min(start + 64, values.shape[0])
        for column in range(values.shape[1]):
            for row in range(uint64(start), uint64(stop)):
                block[column, row] = values[row, column]


@helper
def _end_of_run(ordered: np.ndarray, start: int, stop: int) -> int:
    """The first position after `start` that holds another value."""
    value = ordered[start]
    low, high = start + 1, stop
    if low < high and ordered[low] != value:
        return low
    while low < high:
        middle = (low + high) >> 1
        if ordered[middle] == value:
            low = middle + 1
        else:
            high = middle
    return low


@helper
def _place_edges(
    ordered: np.ndarray, n: int, quantiles: np.ndarray, spike: int, edges: np.ndarray
) -> int:
    """Close a bin at each quantile, and on both sides of a value repeated `spike` times."""
    n_edges = start = reached = 0
    while start < n and n_edges < 254:
        stop = _end_of_run(ordered, start, n)
        if stop == n:
            break
        due = stop - start >= spike or (
            stop + spike <= n and ordered[stop + spike - 1] == ordered[stop]
        )
        while reached < len(quantiles) and quantiles[reached] * n <= stop:
            reached += 1
            due = True
        if due:
            edges[n_edges] = ordered[start]
            n_edges += 1
        start = stop
    return n_edges


@helper
def _count_spikes(ordered: np.ndarray, n: int, spike: int) -> int:
    count = start = 0
    while start + spike <= n:
        if ordered[start] == ordered[start + spike - 1]:
            count += 1
            start = _end_of_run(ordered, start, n)
        else:
            start += 1
    return count


@kernel
def find_edges(
    block: np.ndarray, quantiles: np.ndarray, max_bins: int, edges: np.ndarray, n_bins: np.ndarray
) -> None:
    """Fill `edges` and `n_bins` from sorted columns, in which gaps come last.

    A column with at most `max_bins` values gives each a bin. Any other is cut at `quantiles`,
    and the edges that `max_bins` leaves over go around its most repeated values.
    """
    max_spikes = (max_bins - 1 - len(quantiles)) // 2
    for column in range(block.shape[0]):
        ordered, own = block[column], edges[column]
        n = len(ordered)
        while n > 0 and np.isnan(ordered[n - 1]):
            n -= 1
        n_distinct = min(n, 1)
        for row in range(uint64(1), uint64(max(n, 1))):
            n_distinct += ordered[row] != ordered[row - uint64(1)]
        n_edges = 0
        if n_distinct == n and n > max_bins:
            for quantile in quantiles:
                value = ordered[min(max(int(np.ceil(quantile * n)), 1), n - 1) - 1]
                own[n_edges] = value
                n_edges += n_edges == 0 or own[n_edges - 1] != value
        elif n_distinct <= max_bins:
            for row in range(n - 1):
                own[n_edges] = ordered[row]
                n_edges += ordered[row] != ordered[row + 1]
        else:
            spike = 3 if max_spikes else n
            while spike < n and _count_spikes(ordered, n, spike) > max_spikes:
                spike *= 2
            n_edges = _place_edges(ordered, n, quantiles, spike, own)
        for slot in range(n_edges, 256):
            own[slot] = np.inf
        n_bins[column] = n_edges + min(n, 1)


@kernel
def assign_codes(block: np.ndarray, edges: np.ndarray, codes: np.ndarray) -> None:
    for column in range(block.shape[0]):
        values, own, out = block[column], edges[column], codes[column]
        for row in range(len(values)):
            value = values[row]
            below = uint64(0)
            for shift in range(8):  # a binary search without branches
                step = uint64(128 >> shift)
                below += step * uint64(own[below + step - uint64(1)] < value)
            out[row] = (below + uint64(1)) * uint64(value == value)
