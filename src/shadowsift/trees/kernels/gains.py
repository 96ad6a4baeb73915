"""Score eight candidate splits at once, one in each lane of a vector.

An *item* is a word of a bitset, or one row. `counts[item, lane]` is a byte for each candidate: how
many of the item's rows it sends left. A side of a split is described by its *outputs*:

    classification   output k: the weight of class k, whose items are bounds[k] to bounds[k + 1]
    regression       output 0: the weight; output 1: the weighted sum of the target

`weights[0, item]` is the weight of one of the item's rows, and `weights[1, item]` is that times
its target. `sums[at + 8 * output + lane]` is an output of the left side; `totals` is the node's.
"""

from typing import Any

import numpy as np
from numba import float32

from shadowsift.runtime.native.jit import helper, routine
from shadowsift.runtime.native.vectors import (
    as_bits,
    convert,
    largest,
    load,
    log,
    lowest_bit,
    splat,
    store,
    where,
)

SQUARED_ERROR, GINI, ENTROPY = range(3)


@helper
def lanes_of(counts: np.ndarray, item: int) -> Any:
    return convert(load(counts, 8 * item, 8), float32)


@helper
def _term(counts: np.ndarray, weights: np.ndarray, offset: int, item: int) -> Any:
    return lanes_of(counts, item) * largest(load(weights, offset + item, 1))


@helper
def sum_outputs(
    counts: np.ndarray,
    weights: np.ndarray,
    bounds: np.ndarray,
    n_outputs: int,
    criterion: int,
    sums: np.ndarray,
    at: int,
) -> None:
    for output in range(n_outputs):
        if criterion == SQUARED_ERROR:
            item, stop, offset = 0, bounds[1], output * weights.shape[1]
        else:
            item, stop, offset = bounds[output], bounds[output + 1], 0
        even = odd = splat(float32(0), 8)
        while item + 2 <= stop:
            even = even + _term(counts, weights, offset, item)
            odd = odd + _term(counts, weights, offset, item + 1)
            item += 2
        if item < stop:
            even = even + _term(counts, weights, offset, item)
        store(sums, at + 8 * output, even + odd)


@helper
def total_weight(totals: np.ndarray, n_outputs: int, criterion: int) -> float:
    weight = totals[0]
    if criterion != SQUARED_ERROR:
        for output in range(1, n_outputs):
            weight += totals[output]
    return weight


@helper
def _gain_of_spread(spread: Any, left: Any, weight: float, least: float) -> Any:
    right = splat(weight, 8) - left
    return where((left > least) & (right > least), spread * weight / (left * right), -1.0)


@helper
def gains_of_two(
    first: Any, second: Any, mean: float, weight: float, least: float, criterion: int
) -> Any:
    """`gains` for a regression or two classes. `mean` is the node's second output per weight."""
    left = first + second if criterion == GINI else first
    excess, n_terms = second - left * mean, float32(2 if criterion == GINI else 1)
    return _gain_of_spread(excess * excess * n_terms, left, weight, least)


@helper
def gains(
    sums: np.ndarray,
    at: int,
    totals: np.ndarray,
    n_outputs: int,
    weight: float,
    least: float,
    criterion: int,
) -> Any:
    """The fall in impurity times weight; -1 unless both sides weigh more than `least`."""
    if n_outputs == 2 and criterion != ENTROPY:
        first, second = load(sums, at, 8), load(sums, at + 8, 8)
        return gains_of_two(first, second, totals[1] / weight, weight, least, criterion)
    return _gains_of_classes(sums, at, totals, n_outputs, weight, least, criterion)


@helper
def _information(observed: Any, expected: Any) -> Any:
    return where((observed > 0.0) & (expected > 0.0), observed * log(observed / expected), 0.0)


@routine
def _gains_of_classes(
    sums: np.ndarray,
    at: int,
    totals: np.ndarray,
    n_outputs: int,
    weight: float,
    least: float,
    criterion: int,
) -> Any:
    left = spread = splat(float32(0), 8)
    for output in range(n_outputs):
        left = left + load(sums, at + 8 * output, 8)
    share = left / weight
    for output in range(n_outputs):
        observed, expected = load(sums, at + 8 * output, 8), share * totals[output]
        if criterion == ENTROPY:
            total = splat(totals[output], 8)
            spread = spread + _information(observed, expected)
            spread = spread + _information(total - observed, total - expected)
        else:
            spread = spread + (observed - expected) * (observed - expected)
    gain = _gain_of_spread(spread, left, weight, least)
    if criterion == ENTROPY:
        return where(gain < 0.0, gain, 0.0) + where(gain > 0.0, spread, 0.0)
    return gain


@helper
def best_lane(gain: Any) -> tuple[float, int]:
    top = largest(gain)
    return top, lowest_bit(as_bits(gain >= top)) & 7
