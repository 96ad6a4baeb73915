"""Test a column for each shape of effect, from the sums of `histograms`, in eight lanes at once.

Results are *surprises*: -log p, were rows independent. They only need to put unlike columns on one
scale; the shadows make them true p-values. A column is a tuple `(masses, sums, skews)`, in which
`masses[code]` and `sums[code, output, lane]` run over all lower codes, and the sums are in units
of a row's standard deviation.
"""

import math
from typing import Any

import numpy as np
from numba import float32, intp

from shadowsift.native.jit import helper, kernel, routine
from shadowsift.native.vectors import load, log, splat, store, where

SHAPES = ("trend", "gaps", "bend", "rare values", "ranges")
_TREND, _GAPS, _BEND, _RARE, _RANGES = range(len(SHAPES))


@helper
def _larger(one: Any, other: Any) -> Any:
    return where(one > other, one, other)


@routine
def _surprise(chi_square: Any, freedom: float) -> Any:
    """-log of the chi-square tail, to within about 0.2 where it matters."""
    freedom = max(freedom, 1.0)
    ratio = chi_square / freedom
    excess = ratio - 1.0
    bound = (excess - log(ratio)) * (0.5 * freedom)
    tail = bound + log(excess * math.sqrt(math.pi * freedom) + 2.0)
    return where(ratio > 1.0, tail, ratio * 0.7)


@routine
def _misfit(column: tuple, start: int, stop: int, inside: bool) -> Any:
    """What the codes from `start` to `stop` (or all the others) add to a chi-square.

    A sum is taken for a Poisson count of the same skew, whose deviance keeps an honest tail where
    a few rows of a rare class meet.
    """
    masses, sums, skews = column
    mass = masses[stop] - masses[start]
    mass = mass if inside else masses[-1] - mass
    misfit = splat(float32(0), 8)
    for at in range(0, skews.size if mass > 1e-6 else 0, 8):
        excess = (load(sums[stop], at, 8) - load(sums[start], at, 8)) * (1.0 if inside else -1.0)
        rise = _larger(excess * load(skews, at, 8) * (1 / mass), -1.0)
        near = excess * excess * (1 / mass)
        far = ((rise + 1.0) * log(rise + 1.0) - rise) * 2.0 / (rise * rise)
        misfit = misfit + where(rise > 1.0, near * far, near / (rise * (1 / 3) + 1.0))
    return misfit


@helper
def _against_rest(column: tuple, start: int, stop: int) -> Any:
    return _misfit(column, start, stop, True) + _misfit(column, start, stop, False)


@routine
def _partition(column: tuple, n_parts: int, freedom: int) -> Any:
    """The surprise of the contingency table of gaps and up to `n_parts` equal ranges of codes."""
    masses = column[0]
    step = 0.95 * (masses[-1] - masses[1]) / n_parts
    misfit, n_used, start = splat(float32(0), 8), 0, 0
    for stop in range(1, len(masses)):
        mass = masses[stop] - masses[start]
        if stop == 1 or stop == len(masses) - 1 or mass >= step:
            misfit = misfit + _misfit(column, start, stop, True)
            n_used += mass > 1e-6
            start = stop
    return _surprise(misfit, float((n_used - 1) * freedom))


@routine
def _contrasts(column: tuple, normal: np.ndarray, scores: np.ndarray) -> tuple[Any, Any]:
    """Chi-squares for a straight line in the column's normal scores, and for a bend."""
    masses, sums, skews = column
    top, present = len(masses) - 1, masses[-1] - masses[1]
    per_mass = 0.5 * (len(normal) - 1) / present
    first = second = third = fourth = 0.0
    for code in range(1, top):
        low, high = masses[code] - masses[1], masses[code + 1] - masses[1]
        z = scores[code] = normal[intp((low + high) * per_mass + 0.5)]
        term = (high - low) * z
        first += term
        second += term * z
        third += term * z * z
        fourth += term * z * z * z
    line_norm = max(second - first * first / present, 1e-9)
    overlap = (third - first * second / present) / line_norm
    bend_norm = max(fourth - second * second / present - overlap**2 * line_norm, 1e-3 * present)
    line = bend = splat(float32(0), 8)
    for at in range(0, skews.size, 8):
        below = load(sums[1], at, 8)
        mean = (load(sums[top], at, 8) - below) * (1 / present)
        along, across = mean * -first, mean * -second
        for code in range(1, top):
            up_to = load(sums, (code + 1) * skews.size + at, 8)
            term = (up_to - below) * scores[code]
            along, across, below = along + term, across + term * scores[code], up_to
        across = across - along * overlap
        line, bend = line + along * along, bend + across * across
    return line * (1 / line_norm), bend * (1 / bend_norm)


@routine
def _rare_values(column: tuple, is_category: bool, freedom: int) -> Any:
    """The surprise of the most telling tail or single value, less the price of the search."""
    masses = column[0]
    top, present = len(masses) - 1, masses[-1] - masses[1]
    best, n_tests = splat(float32(0), 8), 1.0
    for code in range(1, top if is_category or top <= min(128, present / 8) else 0):
        if masses[code + 1] - masses[code] > 2:
            best = _larger(best, _against_rest(column, code, code + 1))
            n_tests += 1
    for side in range(0 if is_category else 2):
        due = 2.5
        for step in range(1, top - 1):
            start, stop = (1, 1 + step) if side else (top - step, top)
            mass = masses[stop] - masses[start]
            if mass > 0.15 * present:
                break
            if mass >= due:
                best = _larger(best, _against_rest(column, start, stop))
                due = 1.4 * mass
                n_tests += 0.5  # nested tails overlap
    return _larger(_surprise(best, float(freedom)) - math.log(n_tests), 0.0)


@helper
def _test_column(
    column: tuple, is_category: bool, normal: np.ndarray, scores: np.ndarray, out: np.ndarray
) -> None:
    masses, _, skews = column
    freedom, present = max(len(skews) - 1, 1), masses[-1] - masses[1]
    commonest, heaviest, n_used = 0, 0.0, 0
    for code in range(1, len(masses) - 1):
        mass = masses[code + 1] - masses[code]
        n_used += mass > 1e-6
        if mass > heaviest:
            commonest, heaviest = code, mass
    if n_used > 0 and masses[1] > 0:
        store(out, 8 * _GAPS, _surprise(_against_rest(column, 0, 1), float(freedom)))
    if n_used > 1 and (n_used == 2 or heaviest > 0.8 * present):
        misfit = _against_rest(column, commonest, commonest + 1)
        store(out, 8 * _TREND, _surprise(misfit, float(freedom)))
    elif n_used > 1 and is_category:
        store(out, 8 * _TREND, _partition(column, 10**12, freedom))
    elif n_used > 1:
        line, bend = _contrasts(column, normal, scores)
        store(out, 8 * _TREND, _surprise(line, float(freedom)))
        store(out, 8 * _BEND, _surprise(bend, float(freedom)))
    if n_used > 2:
        store(out, 8 * _RARE, _rare_values(column, is_category, freedom))
    if n_used > 3 and not is_category:
        fine = _partition(column, 24, freedom) - 1.0
        store(out, 8 * _RANGES, _larger(_partition(column, 8, freedom), fine))


@kernel
def examine_columns(
    sums: np.ndarray,
    masses: np.ndarray,
    n_bins: np.ndarray,
    is_category: np.ndarray,
    batch: Any,
    scratch: tuple,
    out: np.ndarray,
) -> None:
    """Write `out[column, shape, lane]`, except for shapes that the column cannot have."""
    running_masses, running_sums, normal, scores = scratch
    stride = batch.skews.size
    for position in range(len(n_bins)):
        own, n_codes = sums[position], n_bins[position] + 1
        mass = 0.0
        for code in range(n_codes):
            mass += masses[position, code]
            running_masses[code + 1] = mass
        for at in range(0, stride, 8):
            so_far, scale = splat(float32(0), 8), load(batch.scales, at, 8)
            for code in range(n_codes):
                so_far = so_far + load(own, code * stride + at, 8)
                store(running_sums, (code + 1) * stride + at, so_far * scale)
        column = running_masses[: n_codes + 1], running_sums, batch.skews
        _test_column(column, is_category[position], normal, scores, out[position])
