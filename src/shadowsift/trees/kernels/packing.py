"""Reorder the rows of columns, and pack random splits of them as bitsets.

Real columns and shadows go through the same code, as *views*: view `v` is the column
`columns[v]`, and its row `r` is row `(orders[order_of[v], r] + shifts[v]) % n_rows` of the table.
"""

import numpy as np
from numba import intp, uint8, uint32, uint64

from shadowsift.runtime.native.jit import helper, kernel
from shadowsift.runtime.native.vectors import as_bits, load, prefetch
from shadowsift.trees.kernels.draws import below, shuffle


@kernel
def gather_views(
    codes: np.ndarray,
    columns: np.ndarray,
    order_of: np.ndarray,
    shifts: np.ndarray,
    orders: np.ndarray,
    rotated: np.ndarray,
    out: np.ndarray,
) -> None:
    """`rotated` has room for a column, or is empty if few of its rows are wanted."""
    n_rows = uint64(codes.shape[1])
    for view in range(len(columns)):
        source, order, cells = codes[columns[view]], orders[order_of[view]], out[view]
        shift = uint64(shifts[view])
        if len(rotated):  # the copy also streams the column into the cache
            for row in range(n_rows - shift):
                rotated[row] = source[shift + row]
            for row in range(shift):
                rotated[n_rows - shift + row] = source[row]
            for row in range(len(order)):
                cells[row] = rotated[order[row]]
        else:
            for row in range(0, len(order), 16):
                moved = order[row] + shift
                prefetch(source, min(moved, moved - n_rows))
            for row in range(len(order)):
                moved = order[row] + shift
                cells[row] = source[min(moved, moved - n_rows)]


@kernel
def gather_sparse_views(
    matrix: tuple,
    columns: np.ndarray,
    order_of: np.ndarray,
    shifts: np.ndarray,
    starts: np.ndarray,
    positions: np.ndarray,
    out: np.ndarray,
) -> None:
    """Order `o` holds row `r` at `positions[o, starts[o, r] : starts[o, r + 1]]`."""
    pointers, rows, codes, zero_codes = matrix
    n_rows = starts.shape[1] - 1
    for view in range(len(columns)):
        column, order, cells = columns[view], order_of[view], out[view]
        zero_code = zero_codes[column]
        for position in range(len(cells)):
            cells[position] = zero_code
        for stored in range(pointers[column], pointers[column + 1]):
            row = rows[stored] - shifts[view]
            row += n_rows if row < 0 else 0
            for slot in range(starts[order, row], starts[order, row + 1]):
                cells[positions[order, slot]] = codes[stored]


@helper
def _draw_split(
    split: int, n_splits: int, n_bins: int, has_gaps: bool, is_category: bool, stream: np.ndarray
) -> tuple[int, int]:
    """The first and last code that go left.

    The cuts of an ordered column are spread over its bins, one in each stretch, so that both
    tails get some, and gaps go either way. A category has been relabelled in a random order, so
    that a range is a random subset of its levels.
    """
    n_values = n_bins + has_gaps
    if n_values < 2:
        return 0, 255
    if is_category:
        one, other = below(stream, n_values), below(stream, n_values - 1)
        return (one, other) if other >= one else (other, one - 1)
    if n_bins == 1:
        return 0, 0
    cut = uint32(split * (n_bins - 1) + below(stream, n_bins - 1)) // uint32(n_splits)
    return below(stream, 2) if has_gaps else 0, 1 + intp(cut)


@kernel
def pack_splits(
    cells: np.ndarray,
    n_bins: np.ndarray,
    has_gaps: np.ndarray,
    is_category: np.ndarray,
    lone_codes: np.ndarray,
    streams: np.ndarray,
    labels: np.ndarray,
    bits: np.ndarray,
) -> None:
    """Fill `bits[view, split, word]` with the rows that random splits of `cells[view]` send left.

    One split in eight, and at least one, sets a view's lone code (if not -1) against the rest.
    """
    n_splits = bits.shape[1]
    for view in range(len(cells)):
        own, bins, gaps, lone = cells[view], n_bins[view], has_gaps[view], lone_codes[view]
        stream = streams[view:]
        if is_category[view]:
            in_use = labels[1 - gaps :]
            for label in range(bins + gaps):
                in_use[label] = label
            shuffle(in_use, bins + gaps, stream)
            for row in range(len(own)):
                own[row] = labels[own[row]]
        lone_split = below(stream, min(n_splits, 8)) if lone >= 0 else -1
        for split in range(n_splits):
            if split & 7 == lone_split:
                first = last = intp(labels[lone] if is_category[view] else lone)
            else:
                first, last = _draw_split(split, n_splits, bins, gaps, is_category[view], stream)
            words, width = bits[view, split], uint8(last - first)
            for word in range(uint64(len(words))):
                words[word] = as_bits(load(own, word * uint64(64), 64) - first <= width)
