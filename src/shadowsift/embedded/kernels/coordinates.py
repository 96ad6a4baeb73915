"""One output's lasso at one alpha, by Newton steps that are solved one coefficient at a time.

A coefficient moves together with the intercept, as if its input were centred. So a sparse input
touches its own rows only. Inputs are rounded to float32, since reading them is much of the work.
Their pulls are summed in float64; how a step changes those is worked out in float32.
"""

from typing import NamedTuple

import numpy as np
from numba import float32, float64, uint64

from shadowsift.runtime.native.jit import helper, kernel, routine
from shadowsift.runtime.native.random import advance, scale
from shadowsift.runtime.native.vectors import convert, load, splat, total

_LANES = 16
_ROUGHLY = 0.05  # of the worst miss; a Newton step is itself no more exact
_LEAST_CURVATURE = 1e-6
_FAR_BELOW = 0.98  # of alpha; such a pull need not be exact


class Inputs(NamedTuple):
    """As in a CSC matrix."""

    values: np.ndarray  # float32
    starts: np.ndarray
    rows: np.ndarray  # empty if every cell is stored
    is_copy: np.ndarray  # of an earlier input; it never enters


class Work(NamedTuple):
    """Scratch, but for `pulls`, which each call leaves for the next."""

    raw: np.ndarray  # per row, as are the next five
    change: np.ndarray
    residuals: np.ndarray
    roots: np.ndarray  # of the curvatures
    scaled_residuals: np.ndarray  # float32: over alpha
    scaled_change: np.ndarray  # float32: times the roots, over alpha, without the intercept's
    scaled: np.ndarray  # float32, per cell: the free inputs times the roots
    pulls: np.ndarray  # per input, as are the rest
    sums: np.ndarray  # of the input times the curvature
    spreads: np.ndarray  # of its square about the mean
    before: np.ndarray
    is_free: np.ndarray  # to move
    order: np.ndarray  # the free inputs, first


@kernel
def descend(
    X: Inputs,
    y: np.ndarray,
    shares: np.ndarray,
    is_logistic: bool,
    alpha: float,
    slack: float,
    n_sweeps: int,
    model: np.ndarray,
    work: Work,
) -> bool:
    """Move `model` towards the minimum. True once no pull misses alpha by more than `slack`."""
    coef, raw, change = model[1:], work.raw, work.change
    raw[:] = model[0]
    for at in range(len(coef)):
        is_near = abs(work.pulls[at]) > alpha and not X.is_copy[at]
        work.is_free[at] = coef[at] != 0 or is_near
        if coef[at] != 0:
            _add(X, at, coef[at], raw)
    while n_sweeps > 0:
        pull, curvature = _find_residuals(y, shares, is_logistic, work)
        worst = max(abs(pull), _worst_miss(X, True, alpha, slack, coef, work))
        if worst <= slack:
            for row in range(uint64(len(y))):
                work.scaled_residuals[row] = work.residuals[row] * (1 / alpha)
            worst = _worst_miss(X, False, alpha, slack, coef, work)
            if worst <= slack:
                return True
        n_free = _scale_free(X, curvature, coef, work)
        shift, enough = pull / curvature, max(_ROUGHLY * worst, slack / 3)
        scaled, moved = Inputs(work.scaled, X.starts, X.rows, X.is_copy), np.inf
        while n_sweeps > 0 and moved > enough:
            _shuffle(work.order[:n_free], n_sweeps)
            shift, moved = _sweep(scaled, n_free, alpha, curvature, shift, coef, work)
            n_sweeps, n_free = n_sweeps - 1, _drop_idle(work.order[:n_free], coef, work)
        change[:] = shift
        for at in range(len(coef)):
            if coef[at] != work.before[at]:
                _add(X, at, coef[at] - work.before[at], change)
        length = _step_length(y, shares, alpha, coef, work) if is_logistic else 1.0
        for at in range(len(coef) if length < 1 else 0):
            coef[at] = work.before[at] + length * (coef[at] - work.before[at])
        model[0] += length * shift
        for row in range(len(raw)):
            raw[row] += length * change[row]
    return False


@helper
def _find_residuals(
    y: np.ndarray, shares: np.ndarray, is_logistic: bool, work: Work
) -> tuple[float, float]:
    """Returns the sums of the residuals and of the curvatures."""
    pull, curvature = 0.0, 0.0
    for row in range(len(y)):
        predicted, bend = work.raw[row], 1.0
        if is_logistic:
            predicted = 1 / (1 + np.exp(-predicted))
            bend = max(predicted * (1 - predicted), _LEAST_CURVATURE)
        work.residuals[row] = shares[row] * (y[row] - predicted)
        work.roots[row], work.scaled_change[row] = np.sqrt(shares[row] * bend), 0
        pull, curvature = pull + work.residuals[row], curvature + shares[row] * bend
    return pull, curvature


@routine
def _worst_miss(
    X: Inputs, of_free: bool, alpha: float, slack: float, coef: np.ndarray, work: Work
) -> float:
    """Of the free inputs, or of the others, which it frees if they miss."""
    worst = 0.0
    for at in range(len(coef)):
        if work.is_free[at] == of_free and (of_free or not X.is_copy[at]):
            pull = alpha if of_free else alpha * _dot(X, at, work.scaled_residuals)
            if abs(pull) > _FAR_BELOW * alpha:
                pull = _dot(X, at, work.residuals)
            work.pulls[at] = pull
            miss = abs(pull - alpha * np.sign(coef[at])) if coef[at] != 0 else abs(pull) - alpha
            work.is_free[at] |= miss > slack
            worst = max(worst, miss)
    return worst


@helper
def _scale_free(X: Inputs, curvature: float, coef: np.ndarray, work: Work) -> int:
    """Get ready for the sweeps, and return how many inputs take part."""
    n_free = 0
    for at in range(len(coef)):
        work.before[at] = coef[at]
        if work.is_free[at]:
            scaled = work.scaled[X.starts[at] : X.starts[at + 1]]
            work.sums[at], squares = _scale(X, at, work.roots, scaled)
            work.spreads[at] = squares - work.sums[at] ** 2 / curvature
            if work.spreads[at] > 1e-12 * curvature:
                work.order[n_free], n_free = at, n_free + 1
            else:  # a constant
                coef[at] = 0
    return n_free


@helper
def _drop_idle(order: np.ndarray, coef: np.ndarray, work: Work) -> int:
    """An input that was and is at 0 waits for the next Newton step. Returns how many stay."""
    n_left = 0
    for at in order:
        order[n_left] = at
        n_left += coef[at] != 0 or work.before[at] != 0
    return n_left


@helper
def _shuffle(items: np.ndarray, seed: int) -> None:
    """In a fixed order, inputs that share a factor take many times as many sweeps."""
    state = uint64(seed)
    for place in range(1, len(items)):
        state = advance(state)
        other = scale(state, place + 1)
        items[place], items[other] = items[other], items[place]


@helper
def _sweep(
    X: Inputs,
    n_free: int,
    alpha: float,
    curvature: float,
    shift: float,
    coef: np.ndarray,
    work: Work,
) -> tuple[float, float]:
    """The intercept's `shift`, and the largest change of a pull."""
    moved = 0.0
    for at in work.order[:n_free]:
        spread = work.spreads[at]
        pull = work.pulls[at] - alpha * _dot(X, at, work.scaled_change) - shift * work.sums[at]
        pull += spread * coef[at]
        new = np.sign(pull) * max(abs(pull) - alpha, 0.0) / spread
        step, coef[at] = new - coef[at], new
        if step != 0:
            _add(X, at, float32(step / alpha), work.scaled_change)
            shift -= step * work.sums[at] / curvature
            moved = max(moved, abs(step) * spread)
    return shift, moved


@helper
def _step_length(
    y: np.ndarray, shares: np.ndarray, alpha: float, coef: np.ndarray, work: Work
) -> float:
    longest, length = 0.0, 1.0
    for change in work.change:
        longest = max(longest, abs(change))
    # The curvature changes too little over a shorter step for it to overshoot.
    if longest > 1:
        before = _objective(y, shares, alpha, coef, work, 0.0)
        while length * longest > 1 and _objective(y, shares, alpha, coef, work, length) > before:
            length /= 2
    return length


@routine
def _objective(
    y: np.ndarray, shares: np.ndarray, alpha: float, coef: np.ndarray, work: Work, length: float
) -> float:
    value = 0.0
    for at in range(len(coef)):
        value += alpha * abs(work.before[at] + length * (coef[at] - work.before[at]))
    for row in range(len(y)):
        raw = work.raw[row] + length * work.change[row]
        value += shares[row] * (np.log(1 + np.exp(-abs(raw))) + max(raw, 0.0) - y[row] * raw)
    return value


@helper
def _cells(X: Inputs, at: int) -> tuple[np.ndarray, np.ndarray]:
    """An input's values, and their rows unless it has all."""
    return X.values[X.starts[at] : X.starts[at + 1]], X.rows[X.starts[at] : X.starts[at + 1]]


@helper
def _dot(X: Inputs, at: int, by_row: np.ndarray) -> float:
    (values, rows), found = _cells(X, at), 0.0
    if len(rows):
        for cell in range(uint64(len(rows))):
            found += values[cell] * by_row[uint64(rows[cell])]
        return found
    lanes, end = splat(by_row.dtype.type(0), 16), len(values) - len(values) % _LANES
    for row in range(0, end, _LANES):
        lanes = lanes + convert(load(values, row, 16), by_row.dtype) * load(by_row, row, 16)
    for row in range(end, len(values)):
        found += values[row] * by_row[row]
    return found + total(lanes)


@helper
def _scale(X: Inputs, at: int, roots: np.ndarray, scaled: np.ndarray) -> tuple[float, float]:
    """Fill `scaled`. Returns the sums of an input and of its square, times the curvatures."""
    (values, rows), first, second = _cells(X, at), 0.0, 0.0
    firsts, seconds = splat(0.0, 16), splat(0.0, 16)
    end = 0 if len(rows) else len(values) - len(values) % _LANES
    for row in range(uint64(end)):
        scaled[row] = values[row] * roots[row]
    for row in range(0, end, _LANES):
        lanes = convert(load(values, row, 16), float64) * load(roots, row, 16)
        firsts, seconds = firsts + lanes * load(roots, row, 16), seconds + lanes * lanes
    for cell in range(end, len(values)):
        root = roots[rows[cell] if len(rows) else cell]
        scaled[cell] = one = values[cell] * root
        first, second = first + one * root, second + one * one
    return first + total(firsts), second + total(seconds)


@helper
def _add(X: Inputs, at: int, factor: float, by_row: np.ndarray) -> None:
    values, rows = _cells(X, at)
    for cell in range(uint64(len(rows))):
        by_row[uint64(rows[cell])] += factor * values[cell]
    for row in range(uint64(0 if len(rows) else len(values))):
        by_row[row] += factor * values[row]
