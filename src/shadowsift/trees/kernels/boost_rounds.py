"""The rounds of gradient boosting: squared loss for a quantity, and log loss for classes.

A round grows one tree, however many classes there are. Its splits part a random half of the
classes from the others, and its leaves then hold a Newton step for each class.
"""

import numpy as np
from numba import float32, int64, uint8, uint64

from shadowsift.runtime.native.jit import helper, kernel, routine
from shadowsift.runtime.native.vectors import (
    as_bits,
    exp,
    interleave,
    load,
    lowest_bit,
    magnitude,
    splat,
    store,
    total,
    where,
)
from shadowsift.trees.kernels.boost_layout import (
    CURVATURE,
    LANES,
    ROW_BLOCK,
    SLOPE,
    Course,
    Ensemble,
    Fitting,
    Growth,
    Pace,
)
from shadowsift.trees.kernels.boost_trees import grow_tree
from shadowsift.trees.kernels.draws import advance, scale

COPIES = 4  # of each leaf's sums, so that neighbouring rows do not wait for each other
_LEAF = 4 * COPIES
_LONGEST_STEP = 4.0  # in log odds; a leaf of a rare class would ask for hundreds
_LARGEST_SCORE = 30.0  # in log odds; beyond it, a probability is 0 or 1 in float32
_SUM_RANGE = 2.0**30  # half a word holds any sum, with its sign
_TINY = 1e-20  # in place of 0 below a fraction; the quotient stays within float32


@kernel
def boost(
    course: Course,
    pace: Pace,
    fitting: Fitting,
    work: Growth,
    trees: Ensemble,
    seed: int,
) -> tuple[int, float]:
    """The number of trees that gives the least loss on the checked rows, and that loss."""
    for output in range(len(course.start)):
        fitting.scores[output, :] = course.start[output]
        fitting.outputs[output] = output
    deck = fitting.deck[: len(course.columns)]
    for place in range(len(deck)):
        deck[place] = course.columns[place]
    n_best, least, state = 0, np.inf, uint64(seed)
    for number in range(pace.n_rounds + 1):
        loss = _find_residuals(course, fitting)
        if loss < least or loss == 0:  # 0 where no row is checked
            n_best, least = number, loss
        if number in (pace.n_rounds, n_best + pace.patience) or not len(deck):
            break
        state = advance(state)
        n_halved = max(len(course.start) // 2, 1)
        _draw_first(fitting.outputs, n_halved, state)
        pulls = _find_pulls(course, fitting, fitting.outputs[:n_halved])
        n_drawn, unit = _draw_rows(fitting, work, pace.n_drawn, pulls, state)
        if pace.n_tried < len(deck):
            _draw_first(deck, pace.n_tried, ~state)
        grow_tree(course, pace, work, deck[: pace.n_tried], n_drawn, unit, state, trees, number)
        _find_leaves(course.codes, trees, number, fitting.leaf_of)
        _find_values(course, pace, fitting, trees, number)
        _add_values(trees, number, fitting.leaf_of, fitting.scores)
    return n_best, least


@kernel
def add_trees(
    codes: np.ndarray, trees: Ensemble, count: int, leaf_of: np.ndarray, scores: np.ndarray
) -> None:
    """Add to `scores`, (outputs, rows), what the first trees say of each row of `codes`."""
    for number in range(count):
        _find_leaves(codes, trees, number, leaf_of)
        _add_values(trees, number, leaf_of, scores)


@helper
def _draw_first(items: np.ndarray, count: int, state: int) -> None:
    for place in range(count):
        state = advance(state)
        other = place + int64(scale(state, len(items) - place))
        items[place], items[other] = items[other], items[place]


@helper
def _odds(scores: np.ndarray, at: int) -> np.ndarray:
    score = load(scores, at, 8)
    score = where(score < _LARGEST_SCORE, score, _LARGEST_SCORE)
    return exp(where(score > -_LARGEST_SCORE, score, -_LARGEST_SCORE))


@routine
def _find_residuals(course: Course, fitting: Fitting) -> float:
    """The truth less the prediction, for each output. Returns the checked rows' squared error."""
    scores, residuals, n_rows = fitting.scores, fitting.residuals, len(course.truth)
    zero = splat(float32(0), 8)
    for row in range(0, n_rows, LANES):
        truth = load(course.truth, row, 8)
        if course.n_classes == 0:
            store(residuals, row, truth - load(scores, row, 8))
        elif course.n_classes == 2:
            odds = _odds(scores, row)
            store(residuals, row, truth - odds / (odds + 1))
        else:
            all_odds = zero
            for at in range(row, scores.size, n_rows):
                store(residuals, at, _odds(scores, at))
                all_odds = all_odds + load(residuals, at, 8)
            for output in range(course.n_classes):
                at, is_true = output * n_rows + row, magnitude(truth - output) < 0.5
                store(
                    residuals, at, where(is_true, zero + 1, 0) - load(residuals, at, 8) / all_odds
                )
    errors = zero
    for first in range(0, residuals.size, n_rows):
        for row in range(0, n_rows, LANES):
            residual = load(residuals, first + row, 8)
            errors = errors + residual * residual * load(course.checks, row, 8)
    return float(total(errors))


@routine
def _find_pulls(course: Course, fitting: Fitting, outputs: np.ndarray) -> tuple[float, float]:
    """For some outputs taken as one. Returns the sums of the slopes' sizes and the curvatures."""
    n_rows, zero = len(course.truth), splat(float32(0), 8)
    slopes = curvatures = zero
    for row in range(0, n_rows, LANES):
        residual, weight = zero, load(course.weights, row, 8)
        for output in outputs:
            residual = residual + load(fitting.residuals, output * n_rows + row, 8)
        size = magnitude(residual)  # p or 1 - p
        curvature = weight * magnitude(size - size * size) if course.n_classes else weight
        checked = residual * load(course.checks, row, 8)
        store(fitting.pulls, 4 * row, interleave(residual * weight, curvature, checked))
        store(fitting.sizes, row, size * weight)
        store(fitting.sizes, n_rows + row, curvature)
        slopes, curvatures = slopes + size * weight, curvatures + curvature
    return total(slopes) + _TINY, total(curvatures) + _TINY


@helper
def _draw_rows(
    fitting: Fitting, work: Growth, size: float, totals: tuple[float, float], state: int
) -> tuple[int, float]:
    """Draw rows in proportion to their pulls, and weigh each by the inverse of its chance.

    So a rare class is always there. Returns their number, and the unit of their curvatures.
    """
    pulls, n_rows, count = fitting.pulls, len(fitting.pulls), uint64(0)
    luck = fitting.luck[scale(state, n_rows) :]
    per_slope, per_curvature = float32(size / 2 / totals[0]), float32(size / 2 / totals[1])
    for block in range(0, n_rows, ROW_BLOCK):
        drawn = uint64(0)
        for lane in range(0, ROW_BLOCK, LANES):
            chance = load(fitting.sizes, block + lane, 8) * per_slope
            chance = chance + load(fitting.sizes, n_rows + block + lane, 8) * per_curvature
            store(fitting.sizes, block + lane, chance)
            drawn |= as_bits(load(luck, block + lane, 8) < chance) << uint64(lane)
        while drawn:
            work.rows[count] = block + lowest_bit(drawn)
            count, drawn = count + uint64(1), drawn & drawn - uint64(1)
    room = _SUM_RANGE / (1 + 2 * count / size)
    slope_unit, unit = float32(room / totals[0]), float32(room / totals[1])
    for place in range(count):
        row = work.rows[place]
        weight = float32(1) / min(fitting.sizes[0, row], float32(1))
        upper = int64(pulls[row, SLOPE] * slope_unit * weight)
        work.sums[place] = uint64(upper << 32 | int64(pulls[row, CURVATURE] * unit * weight))
    return int64(count), unit


@routine
def _find_leaves(codes: np.ndarray, trees: Ensemble, number: int, leaf_of: np.ndarray) -> None:
    leaf_of[:] = 0
    for split in range(trees.n_splits[number]):
        leaf, column, last = trees.splits[number, split]
        own, movers, new = codes[column], trees.movers[number, split], uint8(split + 1)
        for block in range(0, len(leaf_of), ROW_BLOCK):
            now = load(leaf_of, block, 32)
            is_inside = (now ^ leaf) < 1
            if last >= 0:
                moves = is_inside & (load(own, block, 32) > last)
                store(leaf_of, block, where(moves, splat(new, 32), now))
                continue
            inside = as_bits(is_inside)
            while inside:
                row = uint64(block + lowest_bit(inside))
                leaf_of[row] += (new - uint8(leaf)) * movers[own[row]]
                inside &= inside - uint64(1)


@helper
def _find_values(
    course: Course, pace: Pace, fitting: Fitting, trees: Ensemble, number: int
) -> None:
    """From all training rows, which is steadier than from those that chose the splits.

    Then the splits are undone, last first, to see what each gains.
    """
    n_splits, n_rows, sums = trees.n_splits[number], len(course.truth), fitting.leaf_sums
    trees.gains[number, :] = 0
    for place, output in enumerate(fitting.outputs):
        if len(fitting.outputs) > 1:
            _find_pulls(course, fitting, fitting.outputs[place : place + 1])
        sums[: (n_splits + 1) * _LEAF] = 0
        for row in range(uint64(n_rows)):
            at = uint64(fitting.leaf_of[row]) * uint64(_LEAF) + row % uint64(COPIES) * uint64(4)
            store(sums, at, load(sums, at, 4) + load(fitting.pulls, row * uint64(4), 4))
        for leaf in range(0, (n_splits + 1) * _LEAF, _LEAF):
            for copy in range(leaf + 4, leaf + _LEAF, 4):
                store(sums, leaf, load(sums, leaf, 4) + load(sums, copy, 4))
            trees.values[number, output, leaf // _LEAF] = _step(course, pace, sums, leaf)
        for split in range(n_splits - 1, -1, -1):
            old, new = trees.splits[number, split, 0] * _LEAF, (split + 1) * _LEAF
            apart = load(sums, old, 4) * _step(course, pace, sums, old)
            apart = apart + load(sums, new, 4) * _step(course, pace, sums, new)
            store(sums, old, load(sums, old, 4) + load(sums, new, 4))
            gains = apart - load(sums, old, 4) * _step(course, pace, sums, old)
            at = (number * trees.gains.shape[1] + split) * 4
            store(trees.gains, at, load(trees.gains, at, 4) + gains)


@helper
def _step(course: Course, pace: Pace, sums: np.ndarray, leaf: int) -> float:
    step = sums[leaf + SLOPE] / (sums[leaf + CURVATURE] + pace.penalty + _TINY)
    if course.n_classes:
        step = min(max(step, -_LONGEST_STEP), _LONGEST_STEP)
    return pace.rate * step


@routine
def _add_values(trees: Ensemble, number: int, leaf_of: np.ndarray, scores: np.ndarray) -> None:
    for output in range(len(scores)):
        own, values = scores[output], trees.values[number, output]
        for row in range(uint64(len(leaf_of))):
            own[row] += values[leaf_of[row]]
