"""Grow trees whose nodes and candidate splits are bitsets over the rows.

Each word holds rows that share a class (or a target) and a weight, so a candidate costs one AND
and one popcount a word. `bits` is (columns, splits, words), with a multiple of four words.
"""

import numpy as np
from numba import float32, intp, uint64

from shadowsift.runtime.native.jit import helper, kernel
from shadowsift.runtime.native.vectors import (
    as_bytes,
    load,
    popcount,
    prefetch,
    splat,
    store,
    where,
)
from shadowsift.trees.kernels.draws import deal
from shadowsift.trees.kernels.gains import (
    SQUARED_ERROR,
    best_lane,
    gains,
    sum_outputs,
    total_weight,
)


@helper
def count_left(
    bits: np.ndarray, starts: np.ndarray, first: int, stop: int, node: np.ndarray, out: np.ndarray
) -> None:
    """`out[word, i]`: the rows of `node` in the bitset at `starts[first + i]`."""
    word = 0
    while word + 8 <= len(node):
        rows, packed = load(node, word, 8), splat(uint64(0), 8)
        for slot in range(stop - 1, first - 1, -1):
            packed = (packed << 8) | popcount(
                rows & load(bits, intp(starts[uint64(slot)]) + word, 8)
            )
        store(out, 8 * word, as_bytes(packed))
        word += 8
    if word < len(node):
        last_rows, last = load(node, word, 4), splat(uint64(0), 4)
        for slot in range(stop - 1, first - 1, -1):
            last = (last << 8) | popcount(
                last_rows & load(bits, intp(starts[uint64(slot)]) + word, 4)
            )
        store(out, 8 * word, as_bytes(last))


@helper
def _can_split(totals: np.ndarray, weight: float, least: float, criterion: int) -> bool:
    if criterion != SQUARED_ERROR:
        for total in totals:
            if weight - total < least:
                return False
    return True


@helper
def _is_one_row(node: np.ndarray) -> bool:
    """A heavy one passes for several by its weight, and every column would be tried on it."""
    is_seen = False
    for word in node:
        if word:
            if is_seen or word & (word - uint64(1)):
                return False
            is_seen = True
    return True


@kernel
def grow_bit_trees(
    bits: np.ndarray,
    rows: tuple,
    rules: tuple,
    scratch: tuple,
    stream: np.ndarray,
    stop: np.ndarray,
    importance: np.ndarray,
) -> None:
    """Add the gain of every split of `rules.n_trees` trees to its column's importance."""
    root, root_totals, weights, bounds, lightest = rows
    n_trees, max_depth, n_tries, min_leaf, min_split, criterion = rules
    nodes, node_totals, depths, decks, starts, counts, sums, groups = scratch
    n_columns, n_splits, n_words = bits.shape
    n_outputs = len(root_totals)
    # Counts of rows as weights: exact when all weigh the same, which limits above 1 require.
    least, least_to_split = float32((min_leaf - 0.5) * lightest), (min_split - 0.5) * lightest
    pure = float32(0.5 * lightest)

    for _ in range(n_trees):
        for word in range(n_words):
            nodes[0, word] = root[word]
        for output in range(n_outputs):
            node_totals[0, output] = root_totals[output]
        depths[0] = 0
        top = 0  # the stack of nodes still to split
        while top >= 0 and not stop[0]:
            node, totals, depth = nodes[top], node_totals[top], depths[top]
            weight = total_weight(totals, n_outputs, criterion)
            gain, lane, n_tried = float32(-1), 0, 0
            is_small = weight < least_to_split or _is_one_row(node)
            if is_small or not _can_split(totals, weight, pure, criterion):
                n_tried = n_columns
            while gain < 0 and n_tried < n_columns:  # draw again if nothing divides the node
                n_tried += n_tries
                deal(decks, depth, n_tries, n_splits, stream, starts)
                for slot in range(uint64(n_tries)):
                    starts[slot] *= uint64(n_words)
                    prefetch(bits, starts[slot])
                best, best_first = splat(float32(-1), 8), splat(uint64(0), 8)
                for first in range(0, n_tries, 8):
                    at = first * n_outputs
                    count_left(bits, starts, first, min(first + 8, n_tries), node, counts)
                    sum_outputs(counts, weights, bounds, n_outputs, criterion, sums, at)
                    found = gains(sums, at, totals, n_outputs, weight, least, criterion)
                    best_first = where(found > best, splat(uint64(first), 8), best_first)
                    best = where(found > best, found, best)
                store(groups, 0, best_first)
                gain, lane = best_lane(best)
            if gain < 0:
                top -= 1
                continue

            first = intp(groups[lane])
            start = starts[first + lane]
            importance[start // uint64(n_splits * n_words)] += gain
            if depth + 1 >= max_depth:
                top -= 1
                continue
            left, left_totals = nodes[top + 1], node_totals[top + 1]
            for word in range(0, n_words, 4):
                here = load(node, word, 4)
                sent = here & load(bits, intp(start) + word, 4)
                store(left, word, sent)
                store(node, word, here ^ sent)
            for output in range(n_outputs):
                left_totals[output] = sums[first * n_outputs + 8 * output + lane]
                totals[output] -= left_totals[output]
            depths[top] = depths[top + 1] = depth + 1
            top += 1
