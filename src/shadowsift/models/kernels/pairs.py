"""Count the pairs of rows whose events come in the order of their risks."""

import numpy as np

from shadowsift.runtime.native.jit import helper, kernel


@helper
def _weight_below(tree: np.ndarray, rank: int) -> float:
    total = 0.0
    while rank > 0:
        total += tree[rank]
        rank &= rank - 1
    return total


@kernel
def count_concordant(
    ends: np.ndarray, events: np.ndarray, ranks: np.ndarray, weights: np.ndarray, tree: np.ndarray
) -> tuple[float, float]:
    """The weight of the concordant pairs, with half of the tied ones, and that of all pairs.

    Rows come latest first, in runs up to each of `ends`; those of one run are not compared. `tree`
    starts at 0, and is a Fenwick tree of the weights so far by the `ranks` of the risks, from 1.
    """
    concordant = comparable = later = 0.0
    start = 0
    for end in ends:
        for row in range(start, end):
            if events[row]:
                below = _weight_below(tree, ranks[row] - 1) + _weight_below(tree, ranks[row])
                concordant += weights[row] * below / 2
                comparable += weights[row] * later
        for row in range(start, end):
            later, rank = later + weights[row], ranks[row]
            while rank < len(tree):
                tree[rank] += weights[row]
                rank += rank & -rank
        start = end
    return concordant, comparable
