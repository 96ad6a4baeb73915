"""Statistics of contingency tables, and what chance alone would make of them.

G = 2 * rows * mutual information is a sum of one deviance per cell. With the margins fixed, a
cell's count is hypergeometric, which gives the mean of G under independence exactly. Its variance
has two parts: each deviance's straight-line trend in its count, summed exactly, and the rest,
where the cells are taken to covary as they do in a large table.
"""

import numpy as np

from shadowsift.filters.kernels.counting import merge_bins
from shadowsift.runtime.native.jit import helper, kernel

G, CHANCE_MEAN, CHANCE_VARIANCE, PEARSON, DEGREES, MOST_G = range(6)
N_STATISTICS = 6
_MEAN, _SLOPE, _REST = range(3)
_SERIES_FROM_VARIANCE = 25.0  # beyond it the exact sum is long, and a series nearly as good


@helper
def _deviance(count: float, expected: float) -> float:
    return 2 * ((count * np.log(count / expected) if count > 0 else 0.0) - count + expected)


@kernel
def _describe_cell(n: float, in_bin: float, in_label: float, moments: np.ndarray) -> None:
    """The mean of one cell's deviance, its slope in the count, and the rest of its variance."""
    expected = in_bin * in_label / n
    free = (n - in_bin) * (n - in_label) / (n * (n - 1))
    variance = expected * free
    if variance > _SERIES_FROM_VARIANCE:
        skew = (1 - 2 * in_bin / n) * (1 - 2 * in_label / n)
        mean = free + (free * free / 2 - free * skew / 3) / expected
        moments[_MEAN], moments[_SLOPE], moments[_REST] = mean, 0.0, 2 * mean * mean / free
        return
    outside = n - in_bin - in_label
    mode = np.floor((in_bin + 1) * (in_label + 1) / (n + 2))
    mass = first = second = joint = 0.0
    for upwards in range(2):
        count, weight = mode, 1.0
        while weight > 1e-13:
            if upwards or count != mode:
                deviance = _deviance(count, expected)
                mass += weight
                first += weight * deviance
                second += weight * deviance * deviance
                joint += weight * deviance * (count - expected)
            if upwards:
                weight *= (in_bin - count) * (in_label - count)
                count += 1
                weight /= count * (outside + count)
            else:
                weight *= count * (outside + count)
                count -= 1
                weight /= (in_bin - count) * (in_label - count)
    mean, slope = first / mass, joint / mass / variance
    moments[_MEAN], moments[_SLOPE] = mean, slope
    moments[_REST] = max(second / mass - mean * mean - slope * slope * variance, 0.0) / free


@helper
def _add_table(
    table: np.ndarray,
    label_totals: np.ndarray,
    stratum: int,
    known_keys: np.ndarray,
    known_moments: np.ndarray,
    label_slopes: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add the statistics of one stratum of `table`, which is (bins, strata * classes), to `out`."""
    n_strata, n_classes = label_totals.shape
    totals, offset = label_totals[stratum], stratum * n_classes
    n = n_labels = n_bins = 0
    for label in range(n_classes):
        n += totals[label]
        n_labels += totals[label] > 0
        label_slopes[label] = 0.0
    if n_labels < 2:
        return
    trend = overall_slope = 0.0
    for position in range(len(table)):
        in_bin = 0
        for label in range(n_classes):
            in_bin += table[position, offset + label]
        if in_bin == n:
            return
        if in_bin == 0:
            continue
        n_bins += 1
        out[MOST_G] += 2 * in_bin * np.log(n / in_bin)
        # Bins of one size share their moments, in this column and the next.
        key = in_bin * n_strata + stratum
        slot = key % len(known_keys)
        is_new, known_keys[slot] = known_keys[slot] != key, key
        bin_slope = 0.0
        for label in range(n_classes):
            if totals[label] == 0:
                continue
            moments = known_moments[slot, label]
            if is_new:
                _describe_cell(float(n), float(in_bin), float(totals[label]), moments)
            count, expected = float(table[position, offset + label]), in_bin * totals[label] / n
            out[G] += _deviance(count, expected)
            out[PEARSON] += (count - expected) * (count - expected) / expected
            out[CHANCE_MEAN] += moments[_MEAN]
            out[CHANCE_VARIANCE] += moments[_REST]
            weighted = expected * moments[_SLOPE]
            trend += weighted * moments[_SLOPE]
            bin_slope += weighted
            label_slopes[label] += weighted
        trend -= bin_slope * bin_slope / in_bin
        overall_slope += bin_slope
    # The part of the slopes that a whole bin or label shares is fixed with the margins.
    trend += overall_slope * overall_slope / n
    for label in range(n_classes):
        trend -= label_slopes[label] * label_slopes[label] / max(totals[label], 1)
    out[CHANCE_VARIANCE] += max(trend, 0.0) * n / (n - 1)
    out[DEGREES] += (n_bins - 1) * (n_labels - 1)


@kernel
def measure_tables(
    counts: np.ndarray,
    is_category: np.ndarray,
    label_totals: np.ndarray,
    cuts: np.ndarray,
    max_values: np.ndarray,
    totals: np.ndarray,
    merged: np.ndarray,
    coarse: np.ndarray,
    known_keys: np.ndarray,
    known_moments: np.ndarray,
    label_slopes: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out`, (columns, binnings, statistics), from the fine `counts` of each column.

    A label is stratum * classes + class, `label_totals` is (strata, classes), and the statistics
    are summed over the strata. The arguments from `totals` to `label_slopes` are working space.
    """
    n_columns, n_fine, n_labels = counts.shape
    for column in range(n_columns):
        fine = counts[column]
        for position in range(n_fine):
            total = 0
            for label in range(n_labels):
                total += fine[position, label]
            totals[position] = total
        # A category has no order to merge along, so its first binning is its only one.
        for binning in range(1 if is_category[column] else len(cuts)):
            limit = n_fine if is_category[column] else max_values[binning]
            n_coarse = merge_bins(totals, cuts[binning], limit, merged)
            for position in range(n_coarse):
                for label in range(n_labels):
                    coarse[position, label] = 0
            for position in range(n_fine):
                source, into = fine[position], coarse[merged[position]]
                for label in range(n_labels):
                    into[label] += source[label]
            for stratum in range(len(label_totals)):
                _add_table(
                    coarse[:n_coarse],
                    label_totals,
                    stratum,
                    known_keys,
                    known_moments,
                    label_slopes,
                    out[column, binning],
                )
