"""Between scores and leaves: squared loss, log loss for classes, and Poisson loss for survival.

A row has one score, and a vector holds eight rows. With more than two classes, a vector holds eight
odds of one row. A tree multiplies them, which takes an exponential for each leaf and not each row.
"""

import numpy as np
from numba import float32, uint32, uint64

from shadowsift.runtime.native.jit import helper, routine
from shadowsift.runtime.native.vectors import (
    exp,
    interleave,
    load,
    magnitude,
    splat,
    store,
    total,
    where,
)
from shadowsift.trees.kernels.boost_layout import (
    CHECKED_SLOPE,
    COPIES,
    CURVATURE,
    LANES,
    LARGEST_SCORE,
    SLOPE,
    Course,
    Fitting,
)

_LEAST_ODDS = 1e-12  # its square is still a normal float32; smaller ones are slow


@helper
def clip(vector: np.ndarray, limit: float) -> np.ndarray:
    vector = where(vector < limit, vector, limit)
    return where(vector > -limit, vector, -limit)


@routine
def find_residuals(course: Course, fitting: Fitting) -> float:
    """The truth less the prediction. Returns the squared error of the checked rows."""
    errors = splat(float32(0), 8)
    for row in range(0, len(course.truth), LANES):
        predicted = load(fitting.scores, row, 8)
        if course.n_classes:
            odds = exp(clip(predicted, LARGEST_SCORE))
            predicted = odds / (odds + 1)
        residual = load(course.truth, row, 8) - predicted
        store(fitting.residuals, row, residual)
        errors = errors + residual * residual * load(course.checks, row, 8)
    return float(total(errors))


@routine
def find_event_residuals(course: Course, fitting: Fitting) -> float:
    """The event less the number expected. Returns the deviance of the checked rows."""
    errors = splat(float32(0), 8)
    for row in range(0, len(course.truth), LANES):
        event = load(course.truth, row, 8)
        log = clip(load(fitting.scores, row, 8) + load(course.offsets, row, 8), LARGEST_SCORE)
        residual = event - exp(log)
        store(fitting.residuals, row, residual)
        errors = errors - (residual + event * log) * load(course.checks, row, 8)
    return 2 * float(total(errors))


@routine
def find_factors(values: np.ndarray, fitting: Fitting) -> None:
    """From the values of one tree, or those to start with."""
    for at in range(0, values.size, LANES):
        store(fitting.factors, at, exp(clip(load(values, at, 8), LARGEST_SCORE)))


@routine
def find_class_residuals(course: Course, fitting: Fitting) -> float:
    """Apply `factors`, and take the classes of `half` as one. Returns the checked Brier score."""
    odds, width, zero = fitting.scores, len(fitting.half), splat(float32(0), 8)
    for row in range(len(course.truth)):
        all_odds = joined = zero
        leaf, share = fitting.leaf_of[row], fitting.shares[row]
        for first in range(0, width, LANES):
            new = load(fitting.factors, leaf * width + first, 8) * share
            new = new * load(odds, row * width + first, 8)
            new = where(new > _LEAST_ODDS, new, _LEAST_ODDS)
            store(odds, row * width + first, new)
            all_odds, joined = all_odds + new, joined + new * load(fitting.half, first, 8)
        fitting.shares[row], fitting.residuals[row] = total(all_odds), total(joined)
    errors = 0.0
    for row in range(len(course.truth)):  # apart, so that no row waits for another's division
        share = fitting.shares[row] = float32(1) / fitting.shares[row]
        squares, truth = zero, uint32(course.truth[row])
        fitting.residuals[row] = fitting.half[truth] - fitting.residuals[row] * share
        if course.checks[row]:
            for at in range(row * width, (row + 1) * width, LANES):
                squares = squares + load(odds, at, 8) * load(odds, at, 8)
            error = 1 - 2 * odds[row, truth] * share + total(squares) * share * share
            errors += max(error, 0) * course.checks[row]
    return errors


@helper
def _curvature(residual: np.ndarray) -> np.ndarray:
    size = magnitude(residual)  # p or 1 - p
    return magnitude(size - size * size)


@routine
def find_pulls(course: Course, fitting: Fitting) -> tuple[float, float]:
    """From `residuals`. Returns the sums of the slopes' sizes and of the curvatures."""
    n_rows = len(course.truth)
    slopes = curvatures = splat(float32(0), 8)
    for row in range(0, n_rows, LANES):
        residual, weight = load(fitting.residuals, row, 8), load(course.weights, row, 8)
        slope, checked = residual * weight, residual * load(course.checks, row, 8)
        curvature = _curvature(residual) * weight if course.n_classes else weight
        if len(course.offsets):
            curvature = (load(course.truth, row, 8) - residual) * weight
        store(fitting.pulls, 4 * row, interleave(slope, curvature, checked))
        store(fitting.sizes, row, magnitude(slope))
        store(fitting.sizes, n_rows + row, curvature)
        slopes, curvatures = slopes + magnitude(slope), curvatures + curvature
    return total(slopes), total(curvatures)


@routine
def sum_leaves(fitting: Fitting, n_leaves: int) -> None:
    copies = fitting.copies
    copies[:n_leaves] = 0
    for row in range(uint64(len(fitting.leaf_of))):
        at = (uint64(fitting.leaf_of[row]) * uint64(COPIES) + row % uint64(COPIES)) * uint64(4)
        store(copies, at, load(copies, at, 4) + load(fitting.pulls, row * uint64(4), 4))
    for leaf in range(n_leaves):
        for copy in range(COPIES):
            for pull in range(3):
                fitting.leaf_sums[leaf, pull, 0] += copies[leaf, copy, pull]


@routine
def sum_class_leaves(course: Course, fitting: Fitting) -> None:
    sums, width = fitting.leaf_sums, len(fitting.half)
    for row in range(len(fitting.leaf_of)):
        at, share = fitting.leaf_of[row] * 3 * width, fitting.shares[row]
        weight, check = course.weights[row], course.checks[row]
        for first in range(0, width if weight else 0, LANES):
            chances = load(fitting.scores, row * width + first, 8) * share
            add_to(sums, at + SLOPE * width + first, chances * -weight)
            add_to(sums, at + CURVATURE * width + first, _curvature(chances) * weight)
        for first in range(0, width if check else 0, LANES):
            odds = load(fitting.scores, row * width + first, 8)
            add_to(sums, at + CHECKED_SLOPE * width + first, odds * (-share * check))
    # Apart, since a vector has to wait long for a single number that was just stored.
    for row in range(len(fitting.leaf_of)):
        leaf, truth = fitting.leaf_of[row], uint32(course.truth[row])
        sums[leaf, SLOPE, truth] += course.weights[row]
        sums[leaf, CHECKED_SLOPE, truth] += course.checks[row]


@helper
def add_to(array: np.ndarray, at: int, vector: np.ndarray) -> None:
    store(array, at, load(array, at, 8) + vector)


@routine
def add_values(values: np.ndarray, leaf_of: np.ndarray, scores: np.ndarray) -> None:
    """`values` are those of one tree."""
    width = scores.shape[1]
    if width == 1:
        for row in range(uint64(len(leaf_of))):
            scores[row, 0] += values[leaf_of[row], 0]
        return
    for row in range(len(leaf_of)):
        for first in range(0, width, LANES):
            add_to(scores, row * width + first, load(values, leaf_of[row] * width + first, 8))
