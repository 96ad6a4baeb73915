"""Test each column alone against a target, from one histogram of its codes.

A row adds its weight to its class's output or, for a regression, its weight to output 0 and its
weighted standardised target to output 1. Results are *surprises*: -log p, were rows independent.
They only need to put columns of every kind on one scale; the shadows make them true p-values.
"""

import math

import numpy as np
from numba import intp, uint64

from shadowsift.native.jit import helper, kernel, routine
from shadowsift.native.vectors import load, store

# The tests of shape, with the log of the share of the error rate that each one gets.
_BEND, _COARSE, _FINE, _TAIL, _VALUE, _GAPS = np.log([0.3, 0.25, 0.1, 0.25, 0.1, 0.5])


@helper
def _add_row(histogram: np.ndarray, code: int, row: int, target: tuple, n_classes: int) -> None:
    classes, amounts = target
    if n_classes > 2:
        histogram[code, classes[row]] += amounts[row, 0]
    else:
        at = uint64(2) * code
        store(histogram, at, load(histogram, at, 2) + load(amounts, uint64(2) * uint64(row), 2))


@routine
def _surprise(chi_square: float, freedom: float) -> float:
    """-log of the chi-square tail, to within about 0.2 where it matters."""
    if chi_square <= freedom:
        return 0.7 * chi_square / max(freedom, 1e-9)
    excess = chi_square - freedom
    bound = 0.5 * (excess - freedom * math.log(chi_square / freedom))
    return bound + math.log(2 + excess * math.sqrt(math.pi / freedom))


@routine
def _misfit(running: np.ndarray, start: int, stop: int, n_classes: int, inside: bool) -> float:
    """What the codes from `start` to `stop` (or all the others) add to a chi-square.

    `running[code]` sums the outputs of all lower codes, with the weight in an extra last place.
    Classes use the deviance, whose tail stays honest where counts are small.
    """
    low, high, total = running[start], running[stop], running[-1]
    share = (high[-1] - low[-1]) / total[-1]
    share = share if inside else 1 - share
    if share < 1e-12:
        return 0.0
    misfit = 0.0
    for output in range(0 if n_classes else 1, len(total) - 1):
        observed = high[output] - low[output]
        observed, expected = observed if inside else total[output] - observed, share * total[output]
        excess = observed - expected
        if n_classes == 0:
            misfit += excess * excess / (share * total[-1])
        elif observed > 3 * expected > 0:
            misfit += 2 * (observed * math.log(observed / expected) - excess)
        else:
            misfit += 3 * excess * excess / (observed + 2 * expected + 1e-30)
    return misfit


@helper
def _against_rest(running: np.ndarray, start: int, stop: int, n_classes: int) -> float:
    return _misfit(running, start, stop, n_classes, True) + _misfit(
        running, start, stop, n_classes, False
    )


@routine
def _partition(running: np.ndarray, top: int, n_parts: int, n_classes: int) -> float:
    """The surprise of the contingency table of gaps and up to `n_parts` equal ranges of codes."""
    step = (running[top, -1] - running[1, -1]) / n_parts
    misfit, n_used, start = 0.0, 0, 0
    for stop in range(1, top + 1):
        weight = running[stop, -1] - running[start, -1]
        if stop == 1 or stop == top or weight >= 0.95 * step:
            misfit += _misfit(running, start, stop, n_classes, True)
            n_used += weight > 0
            start = stop
    return _surprise(misfit, (n_used - 1) * max(n_classes - 1, 1))


@routine
def _contrasts(
    running: np.ndarray, top: int, n_classes: int, normal: np.ndarray, scores: np.ndarray
) -> tuple[float, float]:
    """Chi-squares for a straight line in the column's normal scores, and for a bend."""
    total, gaps = running[-1], running[1]
    present = total[-1] - gaps[-1]
    per_weight = 0.5 * (len(normal) - 1) / present
    first = second = third = fourth = 0.0
    for code in range(1, top):
        low, high = running[code, -1] - gaps[-1], running[code + 1, -1] - gaps[-1]
        z = scores[code] = normal[intp((low + high) * per_weight + 0.5)]
        term = (high - low) * z
        first, second, third, fourth = (
            first + term,
            second + term * z,
            third + term * z * z,
            fourth + term * z * z * z,
        )
    line_norm = second - first * first / present
    overlap = (third - first * second / present) / line_norm
    bend_norm = fourth - second * second / present - overlap * overlap * line_norm
    line = bend = 0.0
    for output in range(0 if n_classes > 2 else 1, len(total) - 1):
        mean = (total[output] - gaps[output]) / present
        along, across = -mean * first, -mean * second
        for code in range(1, top):
            term = (running[code + 1, output] - running[code, output]) * scores[code]
            along, across = along + term, across + term * scores[code]
        variance = 1.0 if n_classes == 0 else mean * (1 - mean) if n_classes == 2 else mean
        if variance > 1e-12:
            line += along * along / (variance * line_norm)
            bend += (across - overlap * along) ** 2 / (variance * bend_norm)
    return line, bend if bend_norm > 1e-3 * present else 0.0


@routine
def _test_column(
    running: np.ndarray,
    top: int,
    is_category: bool,
    n_classes: int,
    normal: np.ndarray,
    scores: np.ndarray,
) -> tuple[float, float]:
    """The surprise of a trend, and of any other shape. Codes run from 0 to `top - 1`."""
    freedom, total = max(n_classes - 1, 1), running[-1, -1]
    present = total - running[1, -1]
    commonest, heaviest, n_used, n_values, value = 0, 0.0, 0, 0, 0.0
    few_values = is_category or top - 1 <= min(128, total / 8)
    for code in range(top):
        weight = running[code + 1, -1] - running[code, -1]
        n_used += code > 0 and weight > 1e-9
        if code > 0 and weight > heaviest:
            commonest, heaviest = code, weight
        if few_values and weight > 2:
            n_values += 1
            value = max(value, _against_rest(running, code, code + 1, n_classes))

    trend = shape = 0.0
    if n_used > 1 and (n_used == 2 or heaviest > 0.8 * present):
        trend = _surprise(_against_rest(running, commonest, commonest + 1, n_classes), freedom)
    elif n_used > 1 and is_category:
        trend = _partition(running, top, 10**9, n_classes)
    elif n_used > 1:
        line, bend = _contrasts(running, top, n_classes, normal, scores)
        trend, shape = _surprise(line, freedom), _surprise(bend, freedom) + _BEND
    if n_used > 2 and n_values > 0:
        shape = max(shape, _surprise(value, freedom) + _VALUE - math.log(n_values))
    if n_used > 2 and not is_category:
        shape = max(shape, _partition(running, top, 8, n_classes) + _COARSE)
        shape = max(shape, _partition(running, top, 24, n_classes) + _FINE)
        tail, n_cuts = 0.0, 0
        for side in range(2):
            due = 2.5
            for step in range(1, top - 1):
                start, stop = (1, 1 + step) if side else (top - step, top)
                weight = running[stop, -1] - running[start, -1]
                if weight > 0.3 * present:
                    break
                if weight >= due:
                    tail = max(tail, _against_rest(running, start, stop, n_classes))
                    due, n_cuts = 1.4 * weight, n_cuts + 1
        shape = max(shape, _surprise(tail, freedom) + _TAIL - math.log(1 + 0.5 * n_cuts))
    if 0 < present < total:
        shape = max(shape, _surprise(_against_rest(running, 0, 1, n_classes), freedom) + _GAPS)
    return trend, max(shape, 0.0)


@helper
def _conclude(
    column: int, kinds: tuple, totals: np.ndarray, n_classes: int, scratch: tuple, out: np.ndarray
) -> None:
    """Test the column from its histogram, which is left empty."""
    n_bins, is_category = kinds
    histogram, running, normal, scores = scratch
    top, n_outputs = n_bins[column] + 1, len(totals)
    for output in range(n_outputs):
        so_far = 0.0
        for code in range(top):
            so_far += histogram[code, output]
            histogram[code, output] = 0
            running[code + 1, output] = so_far
            if output == 0:
                running[code + 1, n_outputs] = so_far
            elif n_classes:
                running[code + 1, n_outputs] += so_far
    out[0, column], out[1, column] = _test_column(
        running[: top + 1], top, is_category[column], n_classes, normal, scores
    )


@kernel
def scan_dense_columns(
    codes: np.ndarray,
    span: tuple[int, int],
    kinds: tuple,
    target: tuple,
    totals: np.ndarray,
    n_classes: int,
    scratch: tuple,
    out: np.ndarray,
) -> None:
    for column in range(*span):
        own = codes[column]
        for row in range(len(own)):
            _add_row(scratch[0], own[row], row, target, n_classes)
        _conclude(column, kinds, totals, n_classes, scratch, out)


@kernel
def scan_sparse_columns(
    matrix: tuple,
    span: tuple[int, int],
    kinds: tuple,
    target: tuple,
    totals: np.ndarray,
    n_classes: int,
    scratch: tuple,
    out: np.ndarray,
) -> None:
    pointers, rows, codes, zero_codes = matrix
    histogram = scratch[0]
    for column in range(*span):
        for stored in range(pointers[column], pointers[column + 1]):
            _add_row(histogram, codes[stored], rows[stored], target, n_classes)
        for output in range(
            len(totals) if pointers[column + 1] - pointers[column] < len(target[0]) else 0
        ):
            unstored = totals[output]
            for code in range(kinds[0][column] + 1):
                unstored -= histogram[code, output]
            histogram[zero_codes[column], output] += unstored
        _conclude(column, kinds, totals, n_classes, scratch, out)
