"""Scan all pairs of columns, for effects that neither shows alone."""

import numpy as np
from numba import uint64

from shadowsift.forest.kernels.bit_trees import count_left
from shadowsift.forest.kernels.gains import gains, sum_outputs, total_weight
from shadowsift.native.jit import kernel
from shadowsift.native.vectors import load, splat, store, where


@kernel
def scan_pairs(
    bits: np.ndarray,
    partners: np.ndarray,
    halves: np.ndarray,
    scales: np.ndarray,
    head_starts: np.ndarray,
    rows: tuple,
    criterion: int,
    scratch: tuple,
    best: np.ndarray,
) -> None:
    """For each bitset of `bits`, the most that it gains on the two sides of any partner together.

    `halves[partner, side]` holds the outputs of a side, and `scales[partner, side]` turns a gain
    there into a chi-square, to which `head_starts[partner]` is added. `best` starts at 0 and has
    a multiple of eight slots.
    """
    root, weights, bounds, least = rows
    starts, counts, whole, sums = scratch
    n_views, n_words = bits.shape
    n_outputs = halves.shape[2]
    for first in range(0, n_views, 8):
        n_lanes = min(8, n_views - first)
        for lane in range(n_lanes):
            starts[lane] = uint64((first + lane) * n_words)
        count_left(bits, starts, 0, n_lanes, root, counts)
        sum_outputs(counts, weights, bounds, n_outputs, criterion, whole, 0)
        top = load(best, first, 8)
        for partner in range(len(partners)):
            count_left(bits, starts, 0, n_lanes, partners[partner], counts)
            sum_outputs(counts, weights, bounds, n_outputs, criterion, sums, 0)
            total = splat(head_starts[partner], 8)
            for side in range(2):
                totals = halves[partner, side]
                weight = total_weight(totals, n_outputs, criterion)
                gain = gains(sums, 0, totals, n_outputs, weight, least, criterion)
                total = total + where(gain > 0.0, gain * scales[partner, side], 0.0)
                for at in range(0, 8 * n_outputs, 8):
                    store(sums, at, load(whole, at, 8) - load(sums, at, 8))
            top = where(total > top, total, top)
        store(best, first, top)
