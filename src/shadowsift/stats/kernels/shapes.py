"""Test a column for each shape of effect, from sums over its codes, as if rows were independent.

A `column` is (2 + outputs, codes): for each code the rows' weights, their *masses*, which are the
squares, and the sums of the target's outputs. An output has a mean of 0 and a variance of 1, so a
sum's variance is its mass. Code 0 is left empty, as are those from `top` to the next multiple of
eight; the `gaps` have their totals apart. `moments` is (outputs, 2): each output's skewness and
excess kurtosis.

Each test leaves its recipe, so that it can be repeated on other sums: a level and a score for
each code. It asks whether the sums of score × output, level by level, are 0.
"""

import math

import numpy as np
from numba import intp, uint64

from shadowsift.runtime.native.jit import helper, kernel, routine
from shadowsift.runtime.native.vectors import load, splat, store, total

SHAPES = ("trend", "gaps", "bend", "rare values", "ranges", "ranges")  # 8, and 24
TREND, _GAPS, BEND, _RARE, _RANGES, _FINE_RANGES = range(len(SHAPES))
# What is written for each shape. LEVELS is the degrees of freedom for one output, and 0 where a
# column cannot have the shape; TRIED counts the tests of which this was the best.
CHI_SQUARE, LEVELS, TRIED, SKEW, DISTINCT = range(5)
N_RESULTS = 5
_WEIGHT, _MASS, _SUMS = range(3)
_EMPTY = 1e-6  # a mass that is only a rounding error
# Nine in ten normal samples of 24 rows, and nearly all larger ones, stay within these.
NORMAL_SKEW, NORMAL_KURTOSIS = 0.8, 1.0
_MAX_VALUES, _ROWS_PER_VALUE = 128, 8  # beyond these, values recur only by chance
_LONGEST_TAIL = 0.15  # of the rows; a longer one is a range, and is tested as such
_FIRST_TAIL, _TAIL_GROWTH = 2.5, 1.4  # three rows can show something; then two tails to a doubling
_TESTS_PER_TAIL = 0.6  # nested tails share most of their rows, so each is less than a new test
_FULL_RANGE = 0.95  # of its share of the rows, or bins of just under it would be merged in pairs


@helper
def _sum(values: np.ndarray, top: int) -> float:
    sums = splat(0.0, 8)
    for code in range(0, top, 8):
        sums = sums + load(values, code, 8)
    return total(sums)


@helper
def _dot(one: np.ndarray, other: np.ndarray, top: int) -> float:
    sums = splat(0.0, 8)
    for code in range(0, top, 8):
        sums = sums + load(one, code, 8) * load(other, code, 8)
    return total(sums)


@helper
def _powers(weights: np.ndarray, scores: np.ndarray, top: int) -> tuple:
    """The weighted sums of the second, third and fourth."""
    second = third = fourth = splat(0.0, 8)
    for code in range(0, top, 8):
        score = load(scores, code, 8)
        term = load(weights, code, 8) * score * score
        second, third, fourth = second + term, third + term * score, fourth + term * score * score
    return total(second), total(third), total(fourth)


@routine
def _moments(
    weights: np.ndarray, masses: np.ndarray, of_gaps: float, top: int, scores: np.ndarray
) -> tuple:
    """Centre the scores of the codes that are not gaps. Their variance, skewness and kurtosis."""
    weight, mass = _sum(weights, top), _sum(masses, top) + of_gaps
    mean = _dot(weights, scores, top) / weight if weight > 0 else 0.0
    for code in range(0, top, 8):
        store(scores, code, load(scores, code, 8) - mean)
    scores[0] = 0.0
    second, third, fourth = _powers(masses, scores, top)
    variance = max(second / mass, 1e-30)
    skew = third / mass / (variance * math.sqrt(variance))
    return variance, skew, fourth / mass / (variance * variance) - 3


@kernel
def score_codes(
    weights: np.ndarray,
    of_gaps: float,
    places: np.ndarray,
    normal: np.ndarray,
    scores: np.ndarray,
) -> None:
    """The values themselves if they look normal or lighter, and else their ranks' normal scores.

    `weights` is laid out as in a column, and `places` ends at its top. `normal` holds evenly spaced
    normal quantiles. The target has no say in the choice.
    """
    top = len(places)
    for code in range(uint64(top)):
        scores[code] = places[code]
    for code in range(top, top + -top % 8):
        scores[code] = 0.0
    present = _sum(weights, top)
    variance, skew, kurtosis = _moments(weights, weights, of_gaps, top, scores)
    share = present / (present + of_gaps)  # gaps score 0, which is no sign of heavy tails
    if (
        variance > 1e-30
        and skew * skew * share < NORMAL_SKEW**2
        and (kurtosis + 3) * share - 3 < NORMAL_KURTOSIS
    ):
        for code in range(0, top, 8):
            store(scores, code, load(scores, code, 8) * math.sqrt(share / variance))
    else:
        below = 0.5
        for code in range(uint64(1), uint64(top)):
            scores[code] = normal[intp((below + weights[code] / 2) / (present + 1) * len(normal))]
            below += weights[code]


@helper
def _tail_factor(rise: float) -> float:
    """Deviance over chi-square, for a Poisson count that is `rise` times its mean above it."""
    if abs(rise) < 0.5:  # Padé's approximant, to four digits; the formula below is slow
        return (1 + rise * (2 / 3 + rise / 30)) / (1 + rise * (1 + rise / 5))
    if rise <= -1:
        return 2.0
    return 2 * ((1 + rise) * math.log1p(rise) - rise) / (rise * rise)


@helper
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
    found = 0.0
    for output in range(len(sums)):
        z = sums[output] / math.sqrt(variance * n)
        # Over all shuffles, a sum's moments are those of its two factors multiplied.
        both_skew = skew * moments[output, 0] / math.sqrt(n)
        both_kurtosis = max(kurtosis, 0.0) * max(moments[output, 1], 0.0) / n
        found += min(z * z, _deviance(z, both_skew, both_kurtosis))
    return found


@routine
def _test_scores(
    totals: tuple,
    n: float,
    moments: np.ndarray,
    scores: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    column, gaps, top = totals
    variance, skew, kurtosis = _moments(column[_WEIGHT], column[_MASS], gaps[_MASS], top, scores)
    for output in range(_SUMS, len(work)):
        work[output] = _dot(scores, column[output], top)
    out[CHI_SQUARE] = _contrast(work[_SUMS:], variance, skew, kurtosis, n, moments)
    out[LEVELS], out[SKEW] = 1, skew


@helper
def _against_rest(some: np.ndarray, n: float, moments: np.ndarray, to_beat: float) -> float:
    """The chi-square of rows with the totals `some` against all others, or 0 if it cannot win."""
    share, squares = some[_WEIGHT] / n, 0.0
    variance = max((some[_MASS] * (1 - 2 * share)) / n + share * share, 1e-30)
    for output in range(_SUMS, len(some)):
        squares += some[output] * some[output]
    if squares <= to_beat * variance * n:
        return 0.0
    spread = max(share * (1 - share), 1e-30)
    skew = (1 - 2 * share) / math.sqrt(spread)
    return _contrast(some[_SUMS:], variance, skew, 1 / spread - 6, n, moments)


@helper
def _sum_between(values: np.ndarray, start: int, stop: int) -> float:
    found = 0.0
    for code in range(uint64(start), uint64(stop)):
        found += values[code]
    return found


@routine
def _test_rare_values(
    totals: tuple,
    is_category: bool,
    n: float,
    moments: np.ndarray,
    scores: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    """Search the single values, if they repeat enough, and the tails."""
    column, gaps, top = totals
    weights, present = column[_WEIGHT], n - gaps[_WEIGHT]
    best, start, stop, tried = 0.0, 1, 1, 0.0
    has_few_values = is_category or top <= min(_MAX_VALUES, present / _ROWS_PER_VALUE)
    for code in range(1, top if has_few_values else 0):
        if weights[code] > 2:
            for at in range(len(work)):
                work[at] = column[at, code]
            found, tried = _against_rest(work, n, moments, best), tried + 1
            if found > best:
                best, start, stop = found, code, code + 1
    for side in range(0 if is_category else 2):
        weight, due, n_summed = 0.0, _FIRST_TAIL, 0
        for at in range(len(work)):
            work[at] = 0.0
        for step in range(1, top - 1):
            weight += weights[uint64(step if side else top - step)]
            if weight > _LONGEST_TAIL * present:
                break
            if weight >= due:
                first = 1 + n_summed if side else top - step
                for at in range(len(work)):
                    work[at] += _sum_between(column[at], first, first + step - n_summed)
                found = _against_rest(work, n, moments, best)
                due, tried, n_summed = _TAIL_GROWTH * weight, tried + _TESTS_PER_TAIL, step
                if found > best:
                    best, start, stop = found, 1 if side else top - step, 1 + step if side else top
    for code in range(start, stop):
        scores[code] = 1
    out[CHI_SQUARE], out[LEVELS], out[TRIED] = best, tried > 0, max(tried, 1.0)


@helper
def _merge_ranges(totals: tuple, least: float, n: float, ends: np.ndarray, out: np.ndarray) -> int:
    """Total runs of codes that each weigh `least` or more, as (2 + outputs, runs). Their count."""
    column, gaps, top = totals
    weights, masses, count = column[_WEIGHT], column[_MASS], 0
    code, left = uint64(1), n - gaps[_WEIGHT]
    while code < top:
        start, weight, mass = code, 0.0, 0.0
        while code < top and (
            code == start or weight < least or left - weight < least / 2 or masses[code] <= _EMPTY
        ):
            weight, mass, code = weight + weights[code], mass + masses[code], code + uint64(1)
        out[_WEIGHT, count], out[_MASS, count], ends[count] = weight, mass, code
        for output in range(_SUMS, len(column)):
            out[output, count] = _sum_between(column[output], start, code)
        left, count = left - weight, count + 1
    return count


@routine
def _test_ranges(
    totals: tuple,
    least: float,
    n: float,
    moments: np.ndarray,
    recipe: tuple,
    scratch: tuple,
    out: np.ndarray,
) -> None:
    """Compare runs of codes that each weigh `least` or more, by the lesser of two tests.

    Pearson's overrates one crowded cell among sparse ones, and the G-test many sparse cells.
    """
    (levels, scores, is_wanted), (ends, merged, scales) = recipe, scratch
    n_outputs, n_levels = len(moments), uint64(_merge_ranges(totals, least, n, ends, merged))
    if n_levels < 2:
        return
    weights, masses = merged[_WEIGHT], merged[_MASS]
    pearson = deviance = excess_variance = precision = unevenness = 0.0
    for level in range(n_levels):
        scales[level] = 1 / math.sqrt(masses[level])
        precision += (weights[level] * scales[level]) ** 2
        unevenness += scales[level] ** 2 - n_levels / n
    for output in range(n_outputs):
        sums, skew, kurtosis = merged[_SUMS + output], moments[output, 0], moments[output, 1]
        mean = 0.0
        for level in range(n_levels):
            mean += sums[level] * weights[level] * scales[level] ** 2
        mean /= precision
        for level in range(n_levels):
            scale = scales[level]
            z = (sums[level] - weights[level] * mean) * scale
            pearson += z * z
            deviance += _deviance(z, skew * scale, kurtosis * scale * scale)
        excess_variance += kurtosis * unevenness
    freedom = (n_levels - 1.0) * max(n_outputs - 1, 1)
    stretch = math.sqrt(1 + max(excess_variance, 0.0) / (2 * freedom))
    out[CHI_SQUARE] = min(deviance, pearson, freedom + (pearson - freedom) / stretch)
    out[LEVELS] = n_levels - 1.0
    for level in range(intp(n_levels) if is_wanted else 0):
        for code in range(ends[level - 1] if level else 1, ends[level]):
            levels[code], scores[code] = level, scales[level]


@helper
def _bend(weights: np.ndarray, top: int, line: np.ndarray, bend: np.ndarray) -> None:
    """The square of the centred scores `line`, less what a straight line explains of it."""
    second, third, _ = _powers(weights, line, top)
    for code in range(0, top, 8):
        score = load(line, code, 8)
        store(bend, code, score * (score - third / second))


@helper
def _read(sums: np.ndarray, top: int, classes: tuple, column: np.ndarray, gaps: np.ndarray) -> None:
    """From `sums`, (codes, slots, amounts). Of several classes, the slots give the outputs."""
    slots, shares = classes
    if len(slots):
        for code in range(top):
            column[_WEIGHT, code] = column[_MASS, code] = 0.0
            for slot in slots:
                column[_WEIGHT, code] += sums[code, slot, _WEIGHT]
                column[_MASS, code] += sums[code, slot, _MASS]
        for output in range(len(slots)):
            slot, share, scale = slots[output], shares[output], 1 / math.sqrt(shares[output])
            for code in range(uint64(top)):
                excess = sums[code, slot, _WEIGHT] - column[_WEIGHT, code] * share
                column[_SUMS + output, code] = excess * scale
    else:
        for code in range(uint64(top)):
            for at in range(3):
                column[at, code] = sums[code, 0, at]
    for at in range(len(column)):
        gaps[at], column[at, 0] = column[at, 0], 0.0
        for code in range(top, top + -top % 8):
            column[at, code] = 0.0


@kernel
def examine_columns(
    sums: np.ndarray,
    columns: tuple,
    target: tuple,
    scratch: tuple,
    recipes: tuple,
    trends_only: bool,
    results: np.ndarray,
) -> None:
    """Fill `results`, (columns, shapes, results), and `recipes`, which all start at 0.

    Recipes with room for one column only are scratch.
    """
    (n_bins, is_category, places), (n, moments, classes) = columns, target
    normal, column, gaps, work, for_ranges = scratch
    is_wanted = len(recipes[0]) == len(n_bins)
    for at in range(len(n_bins)):
        top = n_bins[at] + 1
        _read(sums[at], top, classes, column, gaps)
        totals, weights, masses = (column, gaps, top), column[_WEIGHT], column[_MASS]
        levels, scores, out = recipes[0][at * is_wanted], recipes[1][at * is_wanted], results[at]
        n_used = 0
        for code in range(uint64(top)):
            n_used += masses[code] > _EMPTY
        if n_used > 0 and gaps[_MASS] > _EMPTY:
            out[_GAPS, CHI_SQUARE] = _against_rest(gaps, n, moments, 0.0)
            out[_GAPS, LEVELS] = scores[_GAPS, 0] = 1
        if n_used > 2 and is_category[at]:
            recipe = levels[TREND], scores[TREND], is_wanted
            _test_ranges(totals, 1e-3, n, moments, recipe, for_ranges, out[TREND])
        elif n_used > 1:
            score_codes(weights, gaps[_WEIGHT], places[at][:top], normal, scores[TREND])
            _test_scores(totals, n, moments, scores[TREND], work, out[TREND])
            out[TREND, DISTINCT] = n_used
        if trends_only:
            continue
        if n_used > 2 and not is_category[at]:
            _bend(weights, top, scores[TREND], scores[BEND])
            _test_scores(totals, n, moments, scores[BEND], work, out[BEND])
        if n_used > (2 if is_category[at] else 3):
            _test_rare_values(totals, is_category[at], n, moments, scores[_RARE], work, out[_RARE])
        for shape, count in ((_RANGES, 8), (_FINE_RANGES, 24)):
            least = _FULL_RANGE * (n - gaps[_WEIGHT]) / count
            if n_used > count / 2 and least > 2 and not is_category[at]:
                recipe = levels[shape], scores[shape], is_wanted
                _test_ranges(totals, least, n, moments, recipe, for_ranges, out[shape])
