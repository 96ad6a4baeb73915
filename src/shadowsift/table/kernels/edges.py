"""Find the edges of bins and assign values to them.

Blocks are (columns, rows). `edges[column]` has 256 slots: the largest value of each bin but the
last, then infinity. A value's code is 1 + the number of edges below it, and a gap's is 0.
"""

import numpy as np
from numba import intp, uint64

from shadowsift.runtime.native.jit import helper, kernel
from shadowsift.runtime.native.vectors import as_bits, load, popcount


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
def _next_spike(ordered: np.ndarray, start: int, n: int, spike: int) -> int:
    """Where the next value that is repeated `spike` times begins; `n` if there is none."""
    while start + spike + 15 <= n:
        if as_bits(load(ordered, start, 16) >= load(ordered, start + spike - 1, 16)):
            break
        start += 16
    while start + spike <= n:
        if ordered[start] == ordered[start + spike - 1]:
            return start
        start += 1
    return n


@helper
def _spike_size(ordered: np.ndarray, n: int, max_spikes: int) -> int:
    """The least number of repeats, from 3 and doubling, that at most `max_spikes` values reach."""
    spike, count, start = intp(3), 0, intp(0)
    while start < n:
        start = _next_spike(ordered, start, n, spike)
        if start < n:
            count, start = count + 1, _end_of_run(ordered, start, n)
        if count > max_spikes:
            spike, count, start = 2 * spike, 0, 0
    return spike


@helper
def _place_edges(
    ordered: np.ndarray, n: int, quantiles: np.ndarray, spike: int, edges: np.ndarray
) -> int:
    """Close a bin at each quantile, and on both sides of a value repeated `spike` times."""
    n_edges = start = reached = intp(0)
    spike_at = _next_spike(ordered, start, n, spike)
    while n_edges < 254:
        row = spike_at - 1
        if reached < len(quantiles):
            row = min(row, int(np.ceil(quantiles[reached] * n)) - 1, n - 2)
        row = max(row, start)
        start = _end_of_run(ordered, row, n)
        if start == n:
            break
        edges[n_edges] = ordered[row]
        n_edges += 1
        while reached < len(quantiles) and quantiles[reached] * n <= start:
            reached += 1
        if spike_at < start:
            spike_at = _next_spike(ordered, start, n, spike)
    return n_edges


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
        if n_distinct <= max_bins:
            for row in range(n - 1):
                own[n_edges] = ordered[row]
                n_edges += ordered[row] != ordered[row + 1]
        else:
            spike = _spike_size(ordered, n, max_spikes) if n_distinct < n else n
            n_edges = _place_edges(ordered, n, quantiles, spike, own)
        for slot in range(n_edges, 256):
            own[slot] = np.inf
        n_bins[column] = n_edges + min(n, 1)


@kernel
def find_middles(block: np.ndarray, edges: np.ndarray, middles: np.ndarray) -> None:
    """Write the median of each bin of sorted columns to `middles[column, code]`."""
    for column in range(block.shape[0]):
        ordered, start = block[column], 0
        for code in range(1, 256):
            stop = start
            while stop < len(ordered) and ordered[stop] <= edges[column, code - 1]:
                stop += 1
            if stop > start:
                middles[column, code] = ordered[(start + stop - 1) // 2]
            start = stop


@kernel
def assign_codes(
    block: np.ndarray, edges: np.ndarray, signposts: np.ndarray, codes: np.ndarray
) -> None:
    """Search in two steps of sixteen; `signposts` holds the last of every sixteen edges."""
    for column in range(block.shape[0]):
        values, own, out = block[column], edges[column], codes[column]
        coarse = load(signposts, 16 * column, 16)
        for row in range(len(values)):
            value = values[row]
            below = uint64(16) * popcount(as_bits(coarse < value))
            below += popcount(as_bits(load(own, below, 16) < value))
            out[row] = below + uint64(1) if value == value else uint64(0)
