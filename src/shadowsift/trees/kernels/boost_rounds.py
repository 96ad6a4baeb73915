"""The rounds of gradient boosting.

A round grows one tree, however many classes there are. Its splits part a random half of the
classes from the others, and its leaves then hold a Newton step for each class.
"""

import numpy as np
from numba import float32, int64, uint8, uint64

from shadowsift.runtime.native.jit import helper, kernel, routine
from shadowsift.runtime.native.random import advance, scale
from shadowsift.runtime.native.vectors import as_bits, load, lowest_bit, splat, store, total, where
from shadowsift.trees.kernels import boost_losses as losses
from shadowsift.trees.kernels.boost_layout import (
    CHECKED_SLOPE,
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

_LONGEST_STEP = 4.0  # in log odds; a leaf of a rare class would ask for hundreds
# Trees meet a pure interaction by luck, so a fit that has hardly gained yet gets more patience.
_UNDER_WAY, _SEARCHING = 0.97, 3
_SUM_RANGE = 2.0**30  # half a word holds any sum, with its sign
_TINY = 1e-20  # in place of 0 below a fraction; the quotient stays within float32


@kernel
def boost(
    course: Course, pace: Pace, fitting: Fitting, work: Growth, trees: Ensemble, seed: int
) -> tuple[int, float, float]:
    """The best number of trees for the checked rows, their loss with it, and that with none."""
    deck, n_classes = course.columns, course.n_classes
    fitting.scores[:] = 1 if n_classes > 2 else course.start[0]
    if n_classes > 2:
        fitting.shares[:], fitting.leaf_of[:] = 1, 0
        losses.find_factors(course.start, fitting)
        for output in range(len(course.start)):
            fitting.half[output] = output < n_classes // 2
    n_best, least, unfitted, state = 0, np.inf, np.inf, uint64(seed)
    for number in range(pace.n_rounds + 1):
        state = advance(state)
        if n_classes > 2:
            _draw_first(fitting.half[:n_classes], n_classes, state)
            loss = losses.find_class_residuals(course, fitting)
        elif len(course.offsets):
            loss = losses.find_event_residuals(course, fitting)
        else:
            loss = losses.find_residuals(course, fitting)
        unfitted = loss if number == 0 else unfitted
        if loss < least or loss == 0:  # 0 where no row is checked
            n_best, least = number, loss
        patience = pace.patience * (1 if least < _UNDER_WAY * unfitted else _SEARCHING)
        if number >= min(pace.n_rounds, n_best + patience) or not len(deck):
            break
        totals = losses.find_pulls(course, fitting)
        n_drawn, unit = _draw_rows(fitting, work, pace.n_drawn, totals, state)
        if pace.n_tried < len(deck):
            _draw_first(deck, pace.n_tried, ~state)
        grow_tree(course, pace, work, deck[: pace.n_tried], n_drawn, unit, state, trees, number)
        _find_leaves(course.codes, trees, number, fitting.leaf_of)
        _find_values(course, pace, fitting, trees, number)
        if n_classes > 2:
            losses.find_factors(trees.values[number, : trees.n_splits[number] + 1], fitting)
        else:
            losses.add_values(trees.values[number], fitting.leaf_of, fitting.scores)
    return n_best, least, unfitted


@kernel
def add_trees(
    codes: np.ndarray, trees: Ensemble, count: int, leaf_of: np.ndarray, scores: np.ndarray
) -> None:
    """Add to `scores`, (rows, outputs), what the first trees say of each row of `codes`."""
    for number in range(count):
        _find_leaves(codes, trees, number, leaf_of)
        losses.add_values(trees.values[number], leaf_of, scores)


@helper
def _draw_first(items: np.ndarray, count: int, state: int) -> None:
    for place in range(count):
        state = advance(state)
        other = place + int64(scale(state, len(items) - place))
        items[place], items[other] = items[other], items[place]


@helper
def _draw_rows(
    fitting: Fitting, work: Growth, size: float, totals: tuple[float, float], state: int
) -> tuple[int, float]:
    """Draw rows in proportion to their pulls, and weigh each by the inverse of its chance.

    So a rare class is always there. Returns their number, and the unit of their curvatures.
    """
    pulls, n_rows, count = fitting.pulls, len(fitting.pulls), uint64(0)
    luck, slopes, curvatures = fitting.luck[scale(state, n_rows) :], totals[0], totals[1]
    per_slope = float32(size / 2 / (slopes + _TINY))
    per_curvature = float32(size / 2 / (curvatures + _TINY))
    for block in range(0, n_rows, ROW_BLOCK):
        drawn = uint64(0)
        for lane in range(0, ROW_BLOCK, LANES):
            chance = load(fitting.sizes, block + lane, 8) * per_slope
            chance = chance + load(fitting.sizes, n_rows + block + lane, 8) * per_curvature
            store(fitting.sizes, block + lane, chance)
            drawn |= as_bits(load(luck, block + lane, 8) < chance) << uint64(lane)
        while drawn:
            work.rows[count] = block + lowest_bit(drawn)
            count, drawn = count + uint64(1), drawn & (drawn - uint64(1))
    room = _SUM_RANGE / (1 + 2 * count / size)  # a row adds its own pull, or 2 / size of the total
    slope_unit, unit = float32(room / (slopes + _TINY)), float32(room / (curvatures + _TINY))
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

    Then the splits are undone, last first, to see what each does for the checked rows.
    """
    n_splits, sums, width = trees.n_splits[number], fitting.leaf_sums, fitting.leaf_sums.shape[2]
    for at in range(0, (n_splits + 1) * 3 * width, LANES):
        store(sums, at, splat(float32(0), 8))
    if course.n_classes > 2:
        losses.sum_class_leaves(course, fitting)
    else:
        losses.sum_leaves(fitting, n_splits + 1)
    values, trees.credits[number, :] = trees.values[number], 0
    for first in range(0, width, LANES):
        for leaf in range(n_splits + 1):
            store(values, leaf * width + first, _step(course, pace, sums[leaf], first)[0])
        for split in range(n_splits - 1, -1, -1):
            old, new = sums[trees.splits[number, split, 0]], sums[split + 1]
            apart = _step(course, pace, old, first)[1] + _step(course, pace, new, first)[1]
            for at in range(first, 3 * width, width):
                losses.add_to(old, at, load(new, at, 8))
            trees.credits[number, split] += total(apart - _step(course, pace, old, first)[1])


@helper
def _step(
    course: Course, pace: Pace, sums: np.ndarray, first: int
) -> tuple[np.ndarray, np.ndarray]:
    """For eight outputs of a leaf: their values, and by how much each lowers the checked loss."""
    width = sums.shape[1]
    curvature = load(sums, CURVATURE * width + first, 8) + (pace.penalty + _TINY)
    step = load(sums, SLOPE * width + first, 8) / curvature
    in_logs = course.n_classes > 0 or len(course.offsets) > 0
    step = (losses.clip(step, _LONGEST_STEP) if in_logs else step) * pace.rate
    return step, step * load(sums, CHECKED_SLOPE * width + first, 8)
