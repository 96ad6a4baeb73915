"""Grow one boosted tree, best leaf first, on a sample of the rows and eight columns at a time.

Sums are integers, so the larger child of a split is exactly its parent less the smaller.
"""

import numpy as np
from numba import float32, int64, intp, uint8, uint32, uint64

from shadowsift.runtime.native.jit import helper, routine
from shadowsift.runtime.native.random import advance, scale
from shadowsift.runtime.native.vectors import (
    as_bits,
    convert,
    largest,
    load,
    lowest_bit,
    splat,
    store,
    where,
)
from shadowsift.trees.kernels.boost_layout import (
    LANES,
    N_CODES,
    STEPS,
    Course,
    Ensemble,
    Growth,
    Pace,
)

# The fields of a leaf: its part of `members`, its place in `ramps`, and its best split.
FIRST, END, RAMP, SLOT, STEP, N_FIELDS = range(6)
_TILE = STEPS * LANES
_DOUBT = 0.1  # rows to a level; where hardly two share one, their agreement shows little
_LEVEL_DAMPING = 5.0  # in mean rows: a rare level's place stays near the middle


@routine
def grow_tree(
    course: Course,
    pace: Pace,
    work: Growth,
    tried: np.ndarray,
    n_drawn: int,
    unit: float,
    state: int,
    trees: Ensemble,
    number: int,
) -> None:
    """Write tree `number` but for its values. `unit` turns curvatures into integers."""
    n_tiles, leaves, gains = (len(tried) + LANES - 1) // LANES, work.leaves, work.leaf_gains
    _lay_out(course, work, tried, n_drawn, state)
    for place in range(n_drawn):
        work.members[place] = place
    bounds = float32(pace.penalty * unit), float32(max(pace.least_curvature * unit, 1))
    leaves[0, FIRST], leaves[0, END], leaves[0, RAMP] = 0, n_drawn, 0
    _sum_up(work, 0, n_tiles, n_drawn)
    _find_split(work, 0, n_tiles, bounds)
    n_leaves = 1
    while n_leaves < pace.n_leaves:
        old, new = 0, n_leaves
        for leaf in range(n_leaves):
            old = leaf if gains[leaf] > gains[old] else old
        if gains[old] <= 0:
            break
        _write_split(course, work, tried, old, trees, number, new - 1)
        n_leaves += 1
        if n_leaves == pace.n_leaves:
            break
        middle = _part(work, old, n_drawn)
        leaves[new, FIRST], leaves[new, END], leaves[old, END] = middle, leaves[old, END], middle
        is_old_smaller = middle - leaves[old, FIRST] < leaves[new, END] - middle
        small, large = (old, new) if is_old_smaller else (new, old)
        leaves[large, RAMP], leaves[small, RAMP] = leaves[old, RAMP], new * n_tiles * _TILE
        _sum_up(work, small, n_tiles, n_drawn)
        ramps, whole, part = work.ramps, leaves[large, RAMP], leaves[small, RAMP]
        for at in range(0, n_tiles * _TILE, LANES):
            store(ramps, whole + at, load(ramps, whole + at, 8) - load(ramps, part + at, 8))
        _find_split(work, old, n_tiles, bounds)
        _find_split(work, new, n_tiles, bounds)
    trees.n_splits[number] = n_leaves - 1


@helper
def _lay_out(course: Course, work: Growth, tried: np.ndarray, n_drawn: int, state: int) -> None:
    """The steps of the drawn rows, a tile at a time."""
    for first in range(0, len(tried), LANES):
        for slot in range(first, first + LANES):
            _find_steps(course, work, tried, slot, n_drawn, state)
        codes, step_of, at = course.codes.flat, work.step_of[first:].flat, work.starts
        starts = at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]  # these stay in registers
        steps = work.steps[first // LANES * n_drawn :]
        for place in range(uint64(n_drawn)):
            row, word = uint64(work.rows[place]), uint64(0)
            for lane in range(uint64(LANES)):
                step = step_of[lane * uint64(N_CODES) + uint64(codes[starts[lane] + row])]
                word |= uint64(step) << (lane * uint64(8))
            steps[place] = word


@helper
def _find_steps(
    course: Course, work: Growth, tried: np.ndarray, slot: int, n_drawn: int, state: int
) -> None:
    """The step of each code. The borders between a number's steps move from tree to tree."""
    step_of, column = work.step_of[slot], tried[min(slot, len(tried) - 1)]
    work.starts[slot % LANES], n_bins = column * course.codes.shape[1], course.n_bins[column]
    if slot >= len(tried):  # it only fills the tile, and is spread out so as not to stall
        for code in range(uint64(n_bins + 1)):
            step_of[code] = code & uint64(STEPS - 1)
        work.handicaps[slot] = np.inf
    elif course.has_levels[column]:
        work.handicaps[slot] = _order_levels(work, course.codes[column], n_bins, n_drawn, step_of)
    else:
        width = uint32(((STEPS - 2) << 16) // max(n_bins - 1, STEPS - 2))
        shift = uint32(scale(advance(advance(state)), 1 << 16))
        for code in range(uint64(n_bins)):
            step_of[code + uint64(1)] = uint32(uint32(code) * width + shift + 65536) >> 16
        step_of[0], work.handicaps[slot] = 0, 0


@helper
def _step_in(steps: int, lane: int) -> int:
    return (steps >> (uint64(lane) * uint64(8))) & uint64(255)


@helper
def _order_levels(
    work: Growth, codes: np.ndarray, n_bins: int, n_drawn: int, step_of: np.ndarray
) -> float:
    """Step the levels by their mean slope, and return what that gains by chance, per curvature.

    With that handicap an ID, which could part any rows, gains nothing. It falls as the rows of a
    level agree with each other, for then their slopes are no chance.
    """
    table, curvature = work.by_level[: n_bins + 1], 1.0
    table[:] = 0
    for place in range(uint64(n_drawn)):
        level, word = table[codes[work.rows[place]]], work.sums[place]
        slope = float(int64(word) >> 32)
        level[0], level[1] = level[0] + slope, level[1] + slope * slope
        level[2], level[3] = level[2] + int64(uint32(word)), level[3] + 1
    # What parting all levels would gain: by chance, as it is, and if their rows agreed in full.
    chance, found, most, n_seen = 0.0, 0.0, 0.0, 0
    for level in table:
        weight = max(level[2], 1)
        chance, found = chance + level[1] / weight, found + level[0] ** 2 / weight
        most, curvature = most + level[3] * level[1] / weight, curvature + level[2]
        n_seen += level[3] > 0
    agreement = max(found - chance, 0) / (most - chance + _DOUBT * chance + 1)
    low, high = 0.0, 0.0
    for level in table:
        level[0] /= level[2] + _LEVEL_DAMPING * curvature / max(n_drawn, 1)
        low, high = min(low, level[0]), max(high, level[0])
    for code in range(n_bins + 1):
        step_of[code] = uint8((table[code, 0] - low) / (high - low + 1e-30) * (STEPS - 0.5))
    return chance * (1 - agreement) * max(1 - 3 / max(n_seen, 1), 0) / curvature


@routine
def _sum_up(work: Growth, leaf: int, n_tiles: int, n_drawn: int) -> None:
    first, end = uint64(work.leaves[leaf, FIRST]), uint64(work.leaves[leaf, END])
    for tile in range(n_tiles):
        ramp = work.ramps[work.leaves[leaf, RAMP] + tile * _TILE :]
        steps = work.steps[tile * n_drawn :]
        for at in range(0, _TILE, LANES):
            store(ramp, at, splat(uint64(0), 8))
        for at in range(first, end):
            place = uint64(work.members[at])
            word, own = work.sums[place], steps[place]
            for lane in range(uint64(LANES)):
                ramp[_step_in(own, lane) * uint64(LANES) + lane] += word
        so_far = splat(uint64(0), 8)
        for at in range(0, _TILE, LANES):
            so_far = so_far + load(ramp, at, 8)
            store(ramp, at, so_far)


@routine
def _find_split(work: Growth, leaf: int, n_tiles: int, bounds: tuple[float, float]) -> None:
    """A side scores its slope² / (curvature + penalty), and a split what both add to the leaf."""
    penalty, least = bounds
    first = work.leaves[leaf, RAMP]
    whole = load(work.ramps, first + _TILE - LANES, 8)
    slope, curvature = convert(whole >> 32, float32), convert(whole, float32)
    work.leaf_gains[leaf] = 0
    if largest(curvature) < 2 * least:
        return
    unsplit = slope * slope / (curvature + penalty) * 1.00001  # rounding is no gain
    for tile in range(n_tiles):
        best, best_step = splat(float32(0), 8), splat(float32(0), 8)
        for step in range(STEPS - 1):
            below = load(work.ramps, first + tile * _TILE + step * LANES, 8)
            left, left_weight = convert(below >> 32, float32), convert(below, float32)
            right, right_weight = slope - left, curvature - left_weight
            allowed = (left_weight >= least) & (right_weight >= least)
            left_weight, right_weight = left_weight + penalty, right_weight + penalty
            both = left * left * right_weight + right * right * left_weight
            both = where(allowed, both / (left_weight * right_weight), 0)
            best_step = where(both <= best, best_step, step)
            best = where(both > best, both, best)
        best = best - unsplit - load(work.handicaps, tile * LANES, 8) * curvature
        gain = largest(best)
        if gain > work.leaf_gains[leaf]:
            is_best = best >= gain
            lane = lowest_bit(as_bits(is_best))
            work.leaf_gains[leaf], work.leaves[leaf, SLOT] = gain, tile * LANES + lane
            store(work.spare_steps, 0, best_step)
            work.leaves[leaf, STEP] = intp(work.spare_steps[lane])


@helper
def _write_split(
    course: Course,
    work: Growth,
    tried: np.ndarray,
    leaf: int,
    trees: Ensemble,
    number: int,
    split: int,
) -> None:
    slot, step = work.leaves[leaf, SLOT], work.leaves[leaf, STEP]
    column, step_of = tried[slot], work.step_of[slot]
    n_codes, n_staying = uint64(course.n_bins[column] + 1), 0
    if course.has_levels[column]:
        movers = trees.movers[number, split]
        for code in range(n_codes):
            movers[code] = step_of[code] > step
    else:
        for code in range(n_codes):
            n_staying += step_of[code] <= step
    written = trees.splits[number, split]
    written[0], written[1], written[2] = leaf, column, n_staying - 1


@helper
def _part(work: Growth, leaf: int, n_drawn: int) -> int:
    """Put the members that stay in front of those that move, and return where they meet."""
    first, end = uint64(work.leaves[leaf, FIRST]), uint64(work.leaves[leaf, END])
    slot, step = work.leaves[leaf, SLOT], work.leaves[leaf, STEP]
    steps = work.steps[(slot // LANES) * n_drawn :]
    middle, n_moved = first, uint64(0)
    for at in range(first, end):
        place = work.members[at]
        moves = uint64(_step_in(steps[uint64(place)], slot % LANES) > uint64(step))
        work.members[middle] = work.spare[n_moved] = place
        middle, n_moved = middle + uint64(1) - moves, n_moved + moves
    for at in range(n_moved):
        work.members[middle + at] = work.spare[at]
    return intp(middle)
