"""Grow a tree whose nodes are lists of rows: best cuts, deep trees and bootstrap samples.

A node is a range of `tree.members`, which keeps rows in the order of their targets.
"""

import numpy as np
from numba import float32, intp, uint8, uint64

from shadowsift.runtime.native.jit import helper, routine
from shadowsift.trees.kernels.gains import SQUARED_ERROR
from shadowsift.trees.kernels.row_layout import CodedColumns, GrowthRules, Node, SplitSearch, Tree
from shadowsift.trees.kernels.row_splits import LEAF, find_split

# The fields of a row of `tree.nodes`. The right child follows the left; a leaf has no column.
COLUMN, LEFT, START, STOP, DEPTH = range(5)


@helper
def goes_left(left_codes: np.ndarray, node: int, code: int) -> int:
    return intp(
        (left_codes[uint64(node), code >> uint8(6)] >> uint64(code & uint8(63))) & uint64(1)
    )


@helper
def _describe_node(
    members: np.ndarray, tree_weights: np.ndarray, target: np.ndarray, criterion: int, node: Node
) -> tuple[int, float, float]:
    """Fill in the node's weights, bounds and totals (see `gains`), leaving out absent classes.

    Returns the number of outputs (1 if the node is pure), its weight and its prediction.
    """
    weights, bounds, totals = node
    weight = moment = heaviest = prediction = 0.0
    if criterion == SQUARED_ERROR:
        for item in range(len(members)):
            weights[0, item] = tree_weights[members[item]]
            weight += tree_weights[members[item]]
            moment += tree_weights[members[item]] * target[members[item]]
        mean = moment / weight
        for item in range(len(members)):  # centred, so that float32 is enough in deep nodes
            weights[1, item] = weights[0, item] * (target[members[item]] - mean)
        bounds[1], totals[0], totals[1] = len(members), weight, 0.0
        return 1 + (target[members[0]] != target[members[len(members) - 1]]), weight, mean

    n_outputs = item = 0
    while item < len(members):
        label, run = target[members[item]], 0.0
        bounds[n_outputs] = item
        while item < len(members) and target[members[item]] == label:
            weights[0, item] = tree_weights[members[item]]
            run += tree_weights[members[item]]
            item += 1
        totals[n_outputs] = run
        if run > heaviest:
            heaviest, prediction = run, label
        weight += run
        n_outputs += 1
    bounds[n_outputs] = item
    for item in range(len(members) if n_outputs == 2 else 0):  # as a target of 0 and 1
        weights[1, item] = weights[0, item] if item >= bounds[1] else 0
    return n_outputs, weight, prediction


@helper
def _partition(
    members: np.ndarray, codes: np.ndarray, left_codes: np.ndarray, node: int, spare: np.ndarray
) -> int:
    """Move the rows that go left to the front, keeping their order, and count them."""
    n_left = n_right = uint64(0)
    for row in members:
        left = uint64(goes_left(left_codes, node, codes[row]))
        members[n_left] = spare[n_right] = row
        n_left += left
        n_right += uint64(1) - left
    for item in range(n_right):
        members[n_left + item] = spare[item]
    return intp(n_left)


@routine
def grow_row_tree(
    table: CodedColumns,
    target: np.ndarray,
    n_members: int,
    rules: GrowthRules,
    tree: Tree,
    node: Node,
    search: SplitSearch,
    stream: np.ndarray,
    stop: np.ndarray,
) -> int:
    """Grow `tree` on the first `n_members` of `tree.members`, and return its number of nodes."""
    nodes = tree.nodes
    nodes[0, START], nodes[0, STOP], nodes[0, DEPTH] = 0, n_members, 0
    n_nodes, current = 1, 0
    while current < n_nodes:
        own = nodes[current]
        members = tree.members[own[START] : own[STOP]]
        n_outputs, weight, prediction = _describe_node(
            members, tree.weights, target, rules.criterion, node
        )
        own[COLUMN], tree.predictions[current] = LEAF, prediction
        if (
            n_outputs > 1
            and own[DEPTH] < rules.max_depth
            and len(members) >= rules.min_split
            and not stop[0]
        ):
            tree.gains[current], own[COLUMN] = find_split(
                members,
                table,
                intp(own[DEPTH]),
                n_outputs,
                float32(weight),
                rules,
                node,
                search,
                stream,
                tree.left_codes[current],
            )
        if own[COLUMN] != LEAF:
            codes = table.codes[own[COLUMN]]
            middle = own[START] + _partition(members, codes, tree.left_codes, current, tree.spare)
            left, right = nodes[n_nodes], nodes[n_nodes + 1]
            left[START], left[STOP] = own[START], middle
            right[START], right[STOP] = middle, own[STOP]
            left[DEPTH] = right[DEPTH] = own[DEPTH] + 1
            own[LEFT] = n_nodes
            n_nodes += 2
        current += 1
    return n_nodes
