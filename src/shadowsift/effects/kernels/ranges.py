"""Merge a column's cells into a few ranges, and fit monotone curves to their means."""

import numpy as np

from shadowsift.runtime.native.jit import kernel

MAX_RANGES = 12  # if the column has no more cells than this
_MAX_CUT_RANGES = 8
_CLEAR_STEP = 12.0  # a chi-square that the best of all cuts reaches by chance in one column of 70


@kernel
def cut_ranges(
    rows: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
    least: float,
    n_bins: np.ndarray,
    slots: np.ndarray,
) -> None:
    """Write each code's range, from 1, to `slots`, which starts at 0. Code 0 stays the gap.

    All are (columns, codes), and `sums` are in units of the noise. Each new cut is the clearest
    step of the target if there is one, and else halves the largest range. None leaves fewer than
    `least` rows on a side.
    """
    for column in range(len(rows)):
        own, top = slots[column], n_bins[column] + 1
        size, weight, total = rows[column], weights[column], sums[column]
        n_rows = 0.0
        for code in range(1, top):
            own[code] = 1
            n_rows += size[code]
        has_few = top - 1 <= MAX_RANGES
        n_wanted = MAX_RANGES if has_few else max(0.4 * n_rows**0.5, 2)
        for n_ranges in range(1, MAX_RANGES if has_few else _MAX_CUT_RANGES):
            best, place, start = 0.0 if n_ranges + 1 <= n_wanted else 1.0, 0, 1
            while start < top:
                stop, n, w, s = start, 0.0, 0.0, 0.0
                while stop < top and own[stop] == own[start]:
                    n, w, s, stop = n + size[stop], w + weight[stop], s + total[stop], stop + 1
                n_left = w_left = s_left = 0.0
                for code in range(start, stop - 1):
                    n_left += size[code]
                    w_left, s_left = w_left + weight[code], s_left + total[code]
                    if min(n_left, n - n_left) < least or not 0 < w_left < w:
                        continue
                    gain = (s_left - s * w_left / w) ** 2 * w / (w_left * (w - w_left))
                    merit = gain if gain > _CLEAR_STEP else n_left * (n - n_left) / n / n_rows
                    if merit > best * (1 + 1e-9):
                        best, place = merit, code + 1
                start = stop
            if not place:
                break
            for code in range(place, top):
                own[code] += 1


@kernel
def rising_losses(
    means: np.ndarray, weights: np.ndarray, stack: np.ndarray, losses: np.ndarray
) -> None:
    """Write to `losses[curve, k]` the squared error of the best rising fit to the first k means.

    Neighbours that fall are pooled, on a `stack` of (mean, weight).
    """
    for curve in range(len(means)):
        depth, loss = 0, 0.0
        for at in range(means.shape[1]):
            mean, weight = means[curve, at], weights[curve, at]
            if weight > 0:
                while depth > 0 and stack[depth - 1, 0] > mean:
                    depth -= 1
                    other, both = stack[depth, 0], stack[depth, 1] + weight
                    loss += (other - mean) ** 2 * weight * stack[depth, 1] / both
                    mean, weight = other + (mean - other) * weight / both, both
                stack[depth, 0], stack[depth, 1] = mean, weight
                depth += 1
            losses[curve, at + 1] = loss
