"""Walk rows down fitted trees.

The nodes of all trees lie in one array. A leaf has `feature` -1. A split on a category names in
`level_set` a row of `level_sets`, the bits of the levels that go left; other splits have -1.
"""

from typing import Any

import numpy as np
from numba import int64, uint32, uint64

from shadowsift.runtime.native.jit import helper, kernel
from shadowsift.runtime.native.vectors import lowest_bit

SHUFFLES_PER_WALK = 62  # a set of shuffles is the bits of a positive integer

NODE = np.dtype(
    [
        ("threshold", np.float64),
        ("feature", np.int32),
        ("left", np.int32),
        ("right", np.int32),
        ("level_set", np.int32),
        ("gaps_left", np.bool_),
    ],
    align=True,
)


@helper
def goes_left(node: Any, level_sets: np.ndarray, value: float) -> bool:
    if node.level_set < 0:
        return (value <= node.threshold) | (np.isnan(value) & node.gaps_left)
    if np.isnan(value):
        return node.gaps_left
    level = uint32(value)
    return (level_sets[uint32(node.level_set), level >> 5] >> (level & 31)) & 1 != 0


@helper
def going_left(node: Any, level_sets: np.ndarray, X: np.ndarray, sources: np.ndarray) -> int:
    """A bit for each of the rows `sources` whose value goes left."""
    bits, feature = 0, uint32(node.feature)
    for shuffle in range(len(sources)):
        value = X[uint64(sources[shuffle]), feature]
        bits |= int64(goes_left(node, level_sets, value)) << shuffle
    return bits


@kernel
def add_leaves(
    nodes: np.ndarray,
    level_sets: np.ndarray,
    leaf_values: np.ndarray,
    roots: np.ndarray,
    first_outputs: np.ndarray,
    X: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each row's leaves to `sums`, (rows, outputs)."""
    for tree in range(len(roots)):
        for row in range(len(X)):
            at = roots[tree]
            while nodes[at].feature >= 0:
                left = goes_left(nodes[at], level_sets, X[row, nodes[at].feature])
                at = nodes[at].left if left else nodes[at].right
            for k in range(leaf_values.shape[1]):
                sums[row, first_outputs[tree] + k] += leaf_values[at, k]


@kernel
def add_changes(
    nodes: np.ndarray,
    level_sets: np.ndarray,
    leaf_values: np.ndarray,
    roots: np.ndarray,
    first_outputs: np.ndarray,
    X: np.ndarray,
    rows: tuple[int, int],
    wanted: tuple[int, int],
    block_of: np.ndarray,
    shuffles: np.ndarray,
    met: np.ndarray,
    detours: np.ndarray,
    sums: np.ndarray,
) -> None:
    """For a range of `rows` and of `wanted` shuffles, add to `sums` how the leaves change.

    `block_of` gives each column's block, or -1; `shuffles` is (rows, shuffles), and `sums`
    (blocks, shuffles, rows, outputs). The shuffles of a block go down a tree as one set, and part
    only at nodes that read the block. Those that leave the row's own path make a *detour*.

    Scratch: `met` is (blocks, 2) of -1, for the last walk that met a block and the shuffles that
    were then still on the path. `detours` is (nodes of a tree, 3), for node, block and shuffles.
    """
    first, end = wanted
    walk, every = 0, (1 << (end - first)) - 1
    for row in range(*rows):
        sources = shuffles[row, first:end]
        for tree in range(len(roots)):
            walk, output = walk + 1, first_outputs[tree]
            leaf, n_detours = roots[tree], 0
            while nodes[leaf].feature >= 0:
                node = nodes[leaf]
                left = goes_left(node, level_sets, X[row, node.feature])
                block = block_of[node.feature]
                if block >= 0:
                    staying = met[block, 1] if met[block, 0] == walk else every
                    lefts = going_left(node, level_sets, X, sources)
                    leaving = staying & (~lefts if left else lefts)
                    met[block, 0], met[block, 1] = walk, staying ^ leaving
                    detours[n_detours, 0] = node.right if left else node.left
                    detours[n_detours, 1], detours[n_detours, 2] = block, leaving
                    n_detours += leaving != 0
                leaf = node.left if left else node.right
            while n_detours:
                n_detours -= 1
                at, block = detours[n_detours, 0], detours[n_detours, 1]
                members = detours[n_detours, 2]
                while nodes[at].feature >= 0:
                    node = nodes[at]
                    if block_of[node.feature] == block:
                        lefts = members & going_left(node, level_sets, X, sources)
                        left = lefts != 0
                        if left and lefts != members:
                            detours[n_detours, 0], detours[n_detours, 1] = node.right, block
                            detours[n_detours, 2], members = members ^ lefts, lefts
                            n_detours += 1
                    else:
                        left = goes_left(node, level_sets, X[row, node.feature])
                    at = node.left if left else node.right
                new, old = leaf_values[at], leaf_values[leaf]
                while members:
                    own = sums[block, first + lowest_bit(uint64(members)), row, output:]
                    members &= members - 1
                    for k in range(uint64(len(new))):
                        own[k] += new[k] - old[k]
