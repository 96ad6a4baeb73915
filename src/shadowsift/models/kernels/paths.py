"""Walk rows down fitted trees.

The nodes of all trees lie in one array. A leaf has `feature` -1. A split on a category names in
`level_set` a row of `level_sets`, the bits of the levels that go left; other splits have -1.
"""

import numpy as np

from shadowsift.runtime.native.jit import helper, kernel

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
def child(nodes: np.ndarray, level_sets: np.ndarray, at: int, value: float) -> int:
    node = nodes[at]
    if np.isnan(value):
        goes_left = node.gaps_left
    elif node.level_set >= 0:
        goes_left = (level_sets[node.level_set, int(value) >> 5] >> (int(value) & 31)) & 1 != 0
    else:
        goes_left = value <= node.threshold
    return node.left if goes_left else node.right


@kernel
def add_leaves(
    nodes: np.ndarray,
    level_sets: np.ndarray,
    leaf_values: np.ndarray,
    roots: np.ndarray,
    first_outputs: np.ndarray,
    X: np.ndarray,
    start: int,
    stop: int,
    block_of: np.ndarray,
    shuffles: np.ndarray,
    last_met: np.ndarray,
    sums: np.ndarray,
    changes: np.ndarray,
) -> None:
    """For rows `start` to `stop`, add up the leaves, and how they change under each shuffle.

    `block_of` gives each column's block, or -1; `shuffles` is (rows, shuffles); `sums` is (rows,
    outputs) and `changes` (rows, blocks, shuffles, outputs). Shuffling a block can change a row's
    path only from the first node that reads it, so the walk starts again there and nowhere else.
    `last_met` is scratch, -1 for each block.
    """
    width = leaf_values.shape[1]
    walk = 0
    for tree in range(len(roots)):
        output = first_outputs[tree]
        for row in range(start, stop):
            walk += 1
            leaf = roots[tree]
            while nodes[leaf].feature >= 0:
                leaf = child(nodes, level_sets, leaf, X[row, nodes[leaf].feature])
            for k in range(width):
                sums[row, output + k] += leaf_values[leaf, k]
            at = roots[tree]
            while at != leaf:
                block = block_of[nodes[at].feature]
                if block >= 0 and last_met[block] != walk:
                    last_met[block] = walk
                    for shuffle in range(shuffles.shape[1]):
                        other, end = shuffles[row, shuffle], at
                        while nodes[end].feature >= 0:
                            feature = nodes[end].feature
                            source = other if block_of[feature] == block else row
                            end = child(nodes, level_sets, end, X[source, feature])
                        for k in range(width):
                            change = leaf_values[end, k] - leaf_values[leaf, k]
                            changes[row, block, shuffle, output + k] += change
                at = child(nodes, level_sets, at, X[row, nodes[at].feature])
