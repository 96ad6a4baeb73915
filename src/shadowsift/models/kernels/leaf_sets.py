"""Predict shuffled rows with a tree of at most 64 leaves, without walking it.

Each leaf is a bit. Each split rules out the leaves on the side that a row does not take, and one
leaf survives all splits. So a row with one block taken from another row ends in the leaf that both
its own other columns and that row's block allow.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe import numbers

from shadowsift.models.kernels.paths import child
from shadowsift.native.jit import helper, kernel

MAX_NODES = 127
trailing_zeros: Any = numbers.trailing_zeros


@helper
def _rule_out(
    nodes: np.ndarray,
    level_sets: np.ndarray,
    at: int,
    if_left: np.uint64,
    if_right: np.uint64,
    values: np.ndarray,
    allowed: np.ndarray,
) -> None:
    threshold, gaps_left, left = nodes[at].threshold, nodes[at].gaps_left, nodes[at].left
    if nodes[at].level_set >= 0:
        for row in range(len(values)):
            allowed[row] &= (
                if_left if child(nodes, level_sets, at, values[row]) == left else if_right
            )
        return
    for row in range(len(values)):
        goes_left = (values[row] <= threshold) | (gaps_left & np.isnan(values[row]))
        allowed[row] &= if_left if goes_left else if_right


@kernel
def add_small_tree(
    nodes: np.ndarray,
    level_sets: np.ndarray,
    leaf_values: np.ndarray,
    root: int,
    slots: np.ndarray,
    blocks: np.ndarray,
    columns: np.ndarray,
    shuffles: np.ndarray,
    below: np.ndarray,
    values: np.ndarray,
    allowed: np.ndarray,
    sums: np.ndarray,
    changes: np.ndarray,
) -> None:
    """Add one tree to `sums`, (rows,), and to `changes`, (all blocks, shuffles, rows).

    `blocks` are those that the tree reads, and `slots` gives each of its nodes a place in them;
    the place after the last is for columns that stay. `columns` is (columns, rows). `below` and
    `values`, (nodes,), and `allowed`, (blocks + 3, rows), are scratch.
    """
    n_rows, n_slots, n_leaves = len(sums), len(blocks) + 1, 0
    others, own = allowed[n_slots], allowed[n_slots + 1]
    for slot in range(n_slots + 2):
        for row in range(n_rows):
            allowed[slot, row] = ~np.uint64(0)
    for offset in range(len(slots) - 1, -1, -1):  # children come after their parent
        at = root + offset
        if nodes[at].feature < 0:
            below[offset], values[n_leaves] = (
                np.uint64(1) << np.uint64(n_leaves),
                leaf_values[at, 0],
            )
            n_leaves += 1
            continue
        left, right = below[nodes[at].left - root], below[nodes[at].right - root]
        below[offset] = left | right
        column = columns[nodes[at].feature]
        _rule_out(nodes, level_sets, at, ~right, ~left, column, allowed[slots[offset]])
    for slot in range(n_slots):
        for row in range(n_rows):
            own[row] &= allowed[slot, row]
    for row in range(n_rows):
        own[row] = trailing_zeros(own[row])
        sums[row] += values[own[row]]
    for slot, block in enumerate(blocks):
        for row in range(n_rows):
            others[row] = ~np.uint64(0)
        for other in range(n_slots):
            for row in range(n_rows * (other != slot)):
                others[row] &= allowed[other, row]
        for shuffle in range(len(shuffles)):
            for row in range(n_rows):
                leaf = trailing_zeros(others[row] & allowed[slot, shuffles[shuffle, row]])
                changes[block, shuffle, row] += values[leaf] - values[own[row]]
