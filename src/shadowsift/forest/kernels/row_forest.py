"""Grow many row-list trees, and measure what each column adds to them."""

from typing import Any

import numpy as np
from numba import uint64

from shadowsift.forest.kernels.draws import below, shuffle
from shadowsift.forest.kernels.gains import (
    SQUARED_ERROR,
)
from shadowsift.forest.kernels.row_splits import LEAF
from shadowsift.forest.kernels.row_trees import COLUMN, LEFT, goes_left, grow_row_tree
from shadowsift.native.jit import helper, kernel, routine


@helper
def _sample_rows(row_weights: np.ndarray, rules: Any, tree: Any, stream: np.ndarray) -> int:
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
def _child(tree: Any, node: int, code: int) -> int:
    return tree.nodes[uint64(node), LEFT] + 1 - goes_left(tree.left_codes, node, code)


@helper
def _loss(prediction: float, actual: float, criterion: int) -> float:
    return (
        (prediction - actual) ** 2 if criterion == SQUARED_ERROR else 1.0 * (prediction != actual)
    )


@routine
def _add_permutation_losses(
    codes: np.ndarray,
    target: np.ndarray,
    row_weights: np.ndarray,
    criterion: int,
    tree: Any,
    n_nodes: int,
    bag: Any,
    stream: np.ndarray,
    importance: np.ndarray,
) -> None:
    """Add each column's rise in out-of-bag loss when it is permuted, and the square of that.

    Only a row whose path meets the column can change, and only from where it first does.
    """
    nodes, rows, donors, path, last_met = tree.nodes, bag.rows, bag.donors, bag.path, bag.last_met
    n_rows, weight = 0, 0.0
    for row in range(len(target)):
        rows[n_rows] = donors[n_rows] = row
        n_rows += tree.weights[row] == 0
        weight += row_weights[row] * (tree.weights[row] == 0)
    if n_rows == 0:
        return
    shuffle(donors, n_rows, stream)
    for node in range(n_nodes):
        if nodes[node, COLUMN] != LEAF:
            bag.shifts[nodes[node, COLUMN]] = below(stream, n_rows)
            last_met[nodes[node, COLUMN]] = -1

    for item in range(n_rows):
        row, node, length = rows[item], 0, 0
        while nodes[uint64(node), COLUMN] != LEAF:
            path[length] = node
            length += 1
            node = _child(tree, node, codes[uint64(nodes[uint64(node), COLUMN]), row])
        loss = _loss(tree.predictions[node], target[row], criterion)
        for step in range(length):
            node = path[step]
            permuted = nodes[node, COLUMN]
            if last_met[permuted] == item:
                continue
            donor = item + bag.shifts[permuted]
            code = codes[permuted, donors[donor - n_rows * (donor >= n_rows)]]
            if _child(tree, node, code) == _child(tree, node, codes[permuted, row]):
                continue
            last_met[permuted] = item
            column = permuted
            while column != LEAF:
                value = code if column == permuted else codes[uint64(column), row]
                node = _child(tree, node, value)
                column = nodes[uint64(node), COLUMN]
            rise = _loss(tree.predictions[node], target[row], criterion) - loss
            bag.rises[permuted] += rise * row_weights[row]

    for node in range(n_nodes):
        column = nodes[node, COLUMN]
        if column != LEAF:
            importance[0, column] += bag.rises[column] / weight
            importance[1, column] += (bag.rises[column] / weight) ** 2
            bag.rises[column] = 0


@kernel
def grow_row_trees(
    table: Any,
    target: np.ndarray,
    row_weights: np.ndarray,
    rules: Any,
    tree: Any,
    node: Any,
    search: Any,
    bag: Any,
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
