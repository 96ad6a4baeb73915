"""Grow many row-list trees, and measure what each column adds to them."""

import numpy as np
from numba import intp, uint32, uint64

from shadowsift.runtime.native.jit import helper, kernel, routine
from shadowsift.trees.kernels.draws import below, shuffle
from shadowsift.trees.kernels.gains import SQUARED_ERROR
from shadowsift.trees.kernels.row_layout import (
    Bag,
    CodedColumns,
    GrowthRules,
    Node,
    SplitSearch,
    Tree,
)
from shadowsift.trees.kernels.row_splits import LEAF
from shadowsift.trees.kernels.row_trees import COLUMN, LEFT, goes_left, grow_row_tree

DETOURS_AT_ONCE = 512  # enough to overlap their reads, and few enough for the cache
_ROW, _DONOR, _PERMUTED, _NODE = range(4)  # the fields of a row of `bag.detours`


@helper
def _sample_rows(
    row_weights: np.ndarray, rules: GrowthRules, tree: Tree, stream: np.ndarray
) -> int:
    """Set the tree's weight for each row (0 if out of its bag), and list those in the bag."""
    n_rows, weights = len(row_weights), tree.weights
    wanted = rules.n_samples
    for row in range(n_rows):
        taken = not rules.bootstrap and (
            wanted >= n_rows - row or below(stream, n_rows - row) < wanted
        )
        weights[row] = taken
        wanted -= taken
    for _ in range(wanted):
        weights[below(stream, n_rows)] += 1
    n_members = 0
    for row in range(n_rows):
        tree.members[n_members] = row
        n_members += weights[row] > 0
        weights[row] *= row_weights[row]
    return n_members


@helper
def _child(tree: Tree, node: int, code: int) -> int:
    return tree.nodes[uint64(node), LEFT] + 1 - goes_left(tree.left_codes, node, code)


@helper
def _loss(prediction: float, actual: float, criterion: int) -> float:
    if criterion == SQUARED_ERROR:
        return (prediction - actual) ** 2
    return 1.0 if prediction != actual else 0.0


@routine
def _follow_detours(
    codes: np.ndarray, rows: tuple, criterion: int, tree: Tree, bag: Bag, count: int
) -> None:
    """Take the first `count` detours to their leaves, and add what that costs to `bag.rises`.

    All advance a level at a time, so that no step waits for the one before or for a branch.
    """
    target, row_weights = rows
    nodes, detours, moving = tree.nodes, bag.detours, bag.moving
    n_moving = uint64(0)
    for detour in range(uint64(count)):
        moving[n_moving] = detour
        n_moving += uint64(nodes[detours[detour, _NODE], COLUMN] != LEAF)
    while n_moving:
        n_left, n_moving = n_moving, uint64(0)
        for slot in range(n_left):
            detour = moving[slot]
            row, permuted = detours[detour, _ROW], detours[detour, _PERMUTED]
            donor, node = detours[detour, _DONOR], detours[detour, _NODE]
            column = uint32(nodes[node, COLUMN])
            source = donor if column == permuted else row
            child = uint32(_child(tree, node, codes[column, source]))
            detours[detour, _NODE], moving[n_moving] = child, detour
            n_moving += uint64(nodes[child, COLUMN] != LEAF)
    for detour in range(uint64(count)):
        row = detours[detour, _ROW]
        loss = _loss(tree.predictions[detours[detour, _NODE]], target[row], criterion)
        bag.rises[detours[detour, _PERMUTED]] += (loss - bag.losses[row]) * row_weights[row]


@routine
def _add_permutation_losses(
    codes: np.ndarray,
    target: np.ndarray,
    row_weights: np.ndarray,
    criterion: int,
    tree: Tree,
    n_nodes: int,
    bag: Bag,
    stream: np.ndarray,
    importance: np.ndarray,
) -> None:
    """Add each column's rise in out-of-bag loss when it is permuted, and the square of that.

    A row can change only from the first node at which the permuted column sends it the other way.
    From there on it is a *detour*.
    """
    rows, donors, detours, last_met = bag.rows, bag.donors, bag.detours, bag.last_met
    nodes = tree.nodes
    n_rows, weight = 0, 0.0
    for row in range(len(target)):
        rows[n_rows] = donors[n_rows] = row
        n_rows += tree.weights[row] == 0
        weight += row_weights[row] if tree.weights[row] == 0 else 0.0
    if n_rows == 0:
        return
    shuffle(donors, n_rows, stream)
    for node in range(n_nodes):
        if nodes[node, COLUMN] != LEAF:
            bag.shifts[nodes[node, COLUMN]] = below(stream, n_rows)
            last_met[nodes[node, COLUMN]] = -1

    count = uint64(0)
    for item in range(n_rows):
        row, current = rows[item], uint64(0)
        while nodes[current, COLUMN] != LEAF:
            permuted = uint64(nodes[current, COLUMN])
            moved = uint64(item + bag.shifts[permuted])
            donor = donors[min(moved, moved - uint64(n_rows))]
            other = uint64(_child(tree, current, codes[permuted, donor]))
            current = uint64(_child(tree, current, codes[permuted, row]))
            detours[count, _ROW], detours[count, _DONOR] = row, donor
            detours[count, _PERMUTED], detours[count, _NODE] = permuted, other
            departs = intp(other != current) & intp(last_met[permuted] != item)
            last_met[permuted] = item if departs else last_met[permuted]
            count += uint64(departs)
        bag.losses[row] = _loss(tree.predictions[current], target[row], criterion)
        if count >= DETOURS_AT_ONCE or item == n_rows - 1:
            _follow_detours(codes, (target, row_weights), criterion, tree, bag, count)
            count = uint64(0)

    for node in range(n_nodes):
        column = nodes[node, COLUMN]
        if column != LEAF:
            importance[0, column] += bag.rises[column] / weight
            importance[1, column] += (bag.rises[column] / weight) ** 2
            bag.rises[column] = 0


@kernel
def grow_row_trees(
    table: CodedColumns,
    target: np.ndarray,
    row_weights: np.ndarray,
    rules: GrowthRules,
    tree: Tree,
    node: Node,
    search: SplitSearch,
    bag: Bag | None,
    stream: np.ndarray,
    stop: np.ndarray,
    importance: np.ndarray,
) -> None:
    """Add the gains of the trees to `importance[0]`; or, given `bag`, their permutation losses."""
    for _ in range(rules.n_trees):
        if stop[0]:
            return
        n_members = _sample_rows(row_weights, rules, tree, stream)
        n_nodes = grow_row_tree(table, target, n_members, rules, tree, node, search, stream, stop)
        if bag is None:
            for current in range(n_nodes):
                if tree.nodes[current, COLUMN] != LEAF:
                    importance[0, tree.nodes[current, COLUMN]] += tree.gains[current]
        else:
            _add_permutation_losses(
                table.codes,
                target,
                row_weights,
                rules.criterion,
                tree,
                n_nodes,
                bag,
                stream,
                importance,
            )
