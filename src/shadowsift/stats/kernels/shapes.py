"""Test a column for each shape of effect, from sums over its codes, as if rows were independent.

A column is a tuple `(weights, masses, sums)`: for each code the rows' weights, their squares, and
the sums of the target's outputs. An output has a mean of 0 and a variance of 1, so a sum's
variance is its mass. `moments` is (outputs, 2): each output's skewness and excess kurtosis.

Each test leaves its recipe, so that it can be repeated on other sums: a level and a score for
each code. It asks whether the sums of score × output, level by level, are 0.
"""

import math

import numpy as np
from numba import intp

from shadowsift.runtime.native.jit import helper, kernel, routine

SHAPES = ("trend", "gaps", "bend", "rare values", "ranges", "ranges")  # 8, and 24
TREND, _GAPS, BEND, _RARE, _RANGES, _FINE_RANGES = range(len(SHAPES))
# What is written for each shape. LEVELS is the degrees of freedom for one output, and 0 where a
# column cannot have the shape; TRIED counts the tests of which this was the best.
CHI_SQUARE, LEVELS, TRIED, SKEW, DISTINCT = range(5)
N_RESULTS = 5
_EMPTY = 1e-6  # a mass that is only a rounding error
# Nine in ten normal samples of 24 rows, and nearly all larger ones, stay within these.
NORMAL_SKEW, NORMAL_KURTOSIS = 0.8, 1.0
_MAX_VALUES, _ROWS_PER_VALUE = 128, 8  # beyond these, values recur only by chance
_LONGEST_TAIL = 0.15  # of the rows; a longer one is a range, and is tested as such
_FIRST_TAIL, _TAIL_GROWTH = 2.5, 1.4  # three rows can show something; then two tails to a doubling
_TESTS_PER_TAIL = 0.6  # nested tails share most of their rows, so each is less than a new test
_FULL_RANGE = 0.95  # of its share of the rows, or bins of just under it would be merged in pairs


@routine
def _moments(weights: np.ndarray, masses: np.ndarray, scores: np.ndarray) -> tuple:
    """Centre the scores of the codes that are not gaps. Their variance, skewness and kurtosis."""
    weight, mean, mass = 0.0, 0.0, masses[0]
    for code in range(1, len(weights)):
        weight += weights[code]
        mean += weights[code] * scores[code]
        mass += masses[code]
    mean = mean / weight if weight > 0 else 0.0
    second = third = fourth = scores[0] = 0.0
    for code in range(1, len(weights)):
        score = scores[code] = scores[code] - mean
        term = masses[code] * score * score
        second += term
        third += term * score
        fourth += term * score * score
    variance = max(second / mass, 1e-30)
    return variance, third / mass / variance**1.5, fourth / mass / variance**2 - 3


@kernel
def score_codes(
    weights: np.ndarray, places: np.ndarray, normal: np.ndarray, scores: np.ndarray
) -> None:
    """The values themselves if they look normal or lighter, and else their ranks' normal scores.

    `normal` holds evenly spaced normal quantiles. The target has no say in the choice.
    """
    present = 0.0
    for code in range(1, len(weights)):
        present += weights[code]
        scores[code] = places[code]
    variance, skew, kurtosis = _moments(weights[:], weights[:], scores)
    share = present / (present + weights[0])  # gaps score 0, which is no sign of heavy tails
    if (
        variance > 1e-30
        and skew * skew * share < NORMAL_SKEW**2
        and (kurtosis + 3) * share - 3 < NORMAL_KURTOSIS
    ):
        for code in range(1, len(weights)):
            scores[code] /= math.sqrt(variance / share)
    else:
        below = 0.5
        for code in range(1, len(weights)):
            scores[code] = normal[intp((below + weights[code] / 2) / (present + 1) * len(normal))]
            below += weights[code]


@helper
def _tail_factor(rise: float) -> float:
    """Deviance over chi-square, for a Poisson count that is `rise` times its mean above it."""
    if abs(rise) < 0.1:  # the formula below would lose its digits
        return 1 / (1 + rise / 3)
    if rise <= -1:
        return 2.0
    return 2 * ((1 + rise) * math.log1p(rise) - rise) / (rise * rise)


@routine
def _deviance(z: float, skew: float, kurtosis: float) -> float:
    """z², less what a sum of this skewness and excess kurtosis owes to its longer tail.

    The sum is taken for a Poisson count, whose deviance stays honest where a few rows of a rare
    class meet. Kurtosis beyond a count's lengthens both tails.
    """
    beyond = z * z * max(kurtosis - skew * skew, 0.0)
    return z * z * _tail_factor(z * skew + min(beyond / 4, math.sqrt(beyond)))


@routine
def _contrast(
    sums: np.ndarray, variance: float, skew: float, kurtosis: float, n: float, moments: np.ndarray
) -> float:
    """The chi-square of one sum of scores for each output. The other moments are the scores'."""
    total = 0.0
    for output in range(len(sums)):
        z = sums[output] / math.sqrt(variance * n)
        # Over all shuffles, a sum's moments are those of its two factors multiplied.
        both_skew = skew * moments[output, 0] / math.sqrt(n)
        both_kurtosis = max(kurtosis, 0.0) * max(moments[output, 1], 0.0) / n
        total += min(z * z, _deviance(z, both_skew, both_kurtosis))
    return total


@routine
def _test_scores(
    column: tuple,
    n: float,
    moments: np.ndarray,
    scores: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    weights, masses, sums = column
    variance, skew, kurtosis = _moments(weights, masses, scores)
    for output in range(len(work)):
        total = 0.0
        for code in range(1, len(weights)):
            total += scores[code] * sums[code, output]
        work[output] = total
    out[CHI_SQUARE] = _contrast(work, variance, skew, kurtosis, n, moments)
    out[LEVELS], out[SKEW] = 1, skew


@routine
def _against_rest(
    weight: float, mass: float, sums: np.ndarray, n: float, moments: np.ndarray
) -> float:
    """The chi-square of some rows, with these totals, against all others."""
    share = weight / n
    spread = max(share * (1 - share), 1e-30)
    variance = max((mass * (1 - 2 * share)) / n + share * share, 1e-30)
    return _contrast(
        sums, variance, (1 - 2 * share) / math.sqrt(spread), 1 / spread - 6, n, moments
    )


@routine
def _test_rare_values(
    column: tuple,
    is_category: bool,
    n: float,
    moments: np.ndarray,
    scores: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    """Search the single values, if they repeat enough, and the tails."""
    weights, masses, sums = column
    top, present = len(weights), n - weights[0]
    best, first, last, tried = 0.0, 1, 0, 0.0
    has_few_values = is_category or top <= min(_MAX_VALUES, present / _ROWS_PER_VALUE)
    for code in range(1, top if has_few_values else 0):
        if weights[code] > 2:
            found = _against_rest(weights[code], masses[code], sums[code], n, moments)
            tried += 1
            if found > best:
                best, first, last = found, code, code
    for side in range(0 if is_category else 2):
        weight, mass, due = 0.0, 0.0, _FIRST_TAIL
        for output in range(len(work)):
            work[output] = 0.0
        for step in range(1, top - 1):
            code = step if side else top - step
            weight, mass = weight + weights[code], mass + masses[code]
            for output in range(len(work)):
                work[output] += sums[code, output]
            if weight > _LONGEST_TAIL * present:
                break
            if weight >= due:
                found = _against_rest(weight, mass, work, n, moments)
                due, tried = _TAIL_GROWTH * weight, tried + _TESTS_PER_TAIL
                if found > best:
                    best, first, last = found, 1 if side else code, code if side else top - 1
    for code in range(first, last + 1):
        scores[code] = 1
    out[CHI_SQUARE], out[LEVELS], out[TRIED] = best, tried > 0, max(tried, 1.0)


@routine
def _test_ranges(
    column: tuple,
    least: float,
    n: float,
    moments: np.ndarray,
    levels: np.ndarray,
    scores: np.ndarray,
    merged: np.ndarray,
    out: np.ndarray,
) -> None:
    """Compare runs of codes that each weigh `least` or more, by the lesser of two tests.

    Pearson's overrates one crowded cell among sparse ones, and the G-test many sparse cells.
    """
    weights, masses, sums = column
    n_outputs, n_levels, left = len(moments), 0, n - weights[0]
    for code in range(1, len(weights)):
        is_full = n_levels > 0 and merged[n_levels - 1, 0] >= least and left >= least / 2
        if n_levels == 0 or (is_full and masses[code] > _EMPTY):
            for at in range(n_outputs + 2):
                merged[n_levels, at] = 0.0
            n_levels += 1
        own, levels[code] = merged[n_levels - 1], n_levels - 1
        own[0] += weights[code]
        own[1] += masses[code]
        for output in range(n_outputs):
            own[2 + output] += sums[code, output]
        left -= weights[code]
    if n_levels < 2:
        return
    pearson = deviance = excess_variance = 0.0
    for output in range(n_outputs):
        mean = precision = 0.0
        for own in merged[:n_levels]:
            mean += own[2 + output] * own[0] / own[1]
            precision += own[0] * own[0] / own[1]
        for own in merged[:n_levels]:
            root = math.sqrt(own[1])
            z = (own[2 + output] - own[0] * mean / precision) / root
            pearson += z * z
            deviance += _deviance(z, moments[output, 0] / root, moments[output, 1] / own[1])
            excess_variance += moments[output, 1] * (1 / own[1] - n_levels / n)
    freedom = (n_levels - 1) * max(n_outputs - 1, 1)
    stretch = math.sqrt(1 + max(excess_variance, 0.0) / (2 * freedom))
    out[CHI_SQUARE] = min(deviance, pearson, freedom + (pearson - freedom) / stretch)
    out[LEVELS] = n_levels - 1
    for code in range(1, len(weights)):
        scores[code] = 1 / math.sqrt(merged[levels[code], 1])


@routine
def _bend(weights: np.ndarray, line: np.ndarray, bend: np.ndarray) -> None:
    """The square of the centred scores `line`, less what a straight line explains of it."""
    second = third = 0.0
    for code in range(1, len(weights)):
        second += weights[code] * line[code] ** 2
        third += weights[code] * line[code] ** 3
    for code in range(1, len(weights)):
        bend[code] = line[code] * (line[code] - third / second)


@kernel
def examine_columns(
    totals: tuple,
    columns: tuple,
    n: float,
    moments: np.ndarray,
    scratch: tuple,
    recipes: tuple,
    results: np.ndarray,
) -> None:
    """Fill `results`, (columns, shapes, results), and `recipes`, which all start at 0."""
    n_bins, is_category, places = columns
    normal, work, merged = scratch
    for at in range(len(n_bins)):
        top = n_bins[at] + 1
        column = totals[0][at, :top], totals[1][at, :top], totals[2][at, :top]
        weights, masses, sums = column
        levels, scores, out = recipes[0][at], recipes[1][at], results[at]
        n_used = 0
        for code in range(1, top):
            n_used += masses[code] > _EMPTY
        if n_used > 0 and masses[0] > _EMPTY:
            out[_GAPS, CHI_SQUARE] = _against_rest(weights[0], masses[0], sums[0], n, moments)
            out[_GAPS, LEVELS] = scores[_GAPS, 0] = 1
        if n_used > 2 and is_category[at]:
            _test_ranges(column, 1e-3, n, moments, levels[TREND], scores[TREND], merged, out[TREND])
        elif n_used > 1:
            score_codes(weights, places[at], normal, scores[TREND])
            _test_scores(column, n, moments, scores[TREND], work, out[TREND])
            out[TREND, DISTINCT] = n_used
        if n_used > 2 and not is_category[at]:
            _bend(weights, scores[TREND], scores[BEND])
            _test_scores(column, n, moments, scores[BEND], work, out[BEND])
        if n_used > (2 if is_category[at] else 3):
            _test_rare_values(column, is_category[at], n, moments, scores[_RARE], work, out[_RARE])
        for shape, count in ((_RANGES, 8), (_FINE_RANGES, 24)):
            least = _FULL_RANGE * (n - weights[0]) / count
            if n_used > count / 2 and least > 2 and not is_category[at]:
                recipe = levels[shape], scores[shape]
                _test_ranges(column, least, n, moments, recipe[0], recipe[1], merged, out[shape])
