"""Ways to merge a column's fine bins into the few that a contingency table can fill."""

import math
from typing import NamedTuple

import numpy as np

from shadowsift.filters.kernels.counting import merge_bins
from shadowsift.runtime.executor import Executor
from shadowsift.table import BinnedTable, Classes, Target, as_table, bin_table
from shadowsift.table.binned import MAX_BINS

_ROWS_PER_CELL = 5  # Cochran's rule for a chi-square test


class Binning(NamedTuple):
    cuts: np.ndarray  # rising quantiles
    max_values: int  # a column with at most this many values keeps them all apart


GAPS_ALONE = Binning(np.empty(0), 0)


def equal_counts(n_bins: int) -> Binning:
    return Binning(np.arange(1, n_bins) / n_bins, n_bins)


def count_bins(rule: int | str, n_rows: int) -> int:
    """The number of bins for a count, "sqrt" or "sturges"."""
    if isinstance(rule, str):
        rule = math.ceil(math.sqrt(n_rows) if rule == "sqrt" else math.log2(n_rows) + 1)
    return min(max(int(rule), 2), MAX_BINS)


def all_scales(n_rows: int) -> list[Binning]:
    """Coarse to fine: slopes, gaps alone, both tails, waves, and single values."""
    shares = [4.0**-power for power in range(2, 7) if n_rows / 4**power >= _ROWS_PER_CELL]
    return [
        equal_counts(3),
        GAPS_ALONE,
        *(Binning(np.array([share, 1 - share]), 0) for share in shares),
        *(equal_counts(n_bins) for n_bins in (8, 20, 50) if n_rows >= 8 * n_bins),
        Binning(np.empty(0), n_rows // _ROWS_PER_CELL),
    ]


def with_tails(n_rows: int, n_classes: int) -> Binning:
    """Sturges' bins, with the outer ones quartered for as long as the rows fill their cells."""
    most = n_rows // (_ROWS_PER_CELL * n_classes)
    n_bins = max(min(count_bins("sturges", n_rows), most), 2)
    tails = np.array([1 / (n_bins * 4**power) for power in (1, 2, 3) if n_bins * 4**power <= most])
    cuts = np.sort(np.concatenate([equal_counts(n_bins).cuts, tails, 1 - tails]))
    return Binning(cuts, max(n_bins, min(32, n_rows // _ROWS_PER_CELL)))


def pad_cuts(binnings: list[Binning]) -> np.ndarray:
    """The cuts as kernels take them: a row per binning, ending in infinity."""
    cuts = np.full((len(binnings), MAX_BINS + 1), np.inf)
    for row, binning in zip(cuts, binnings, strict=True):
        row[: len(binning.cuts)] = binning.cuts
    return cuts


def column_labels(binned: BinnedTable, column: int, n_bins: int) -> np.ndarray:
    """The bin of each row, from 0, with a number cut into `n_bins` and a category left whole."""
    codes = binned.dense_codes(slice(column, column + 1))[0]
    totals = np.bincount(codes)
    merged = np.empty(len(totals), np.int64)
    max_values = MAX_BINS if binned.is_category[column] else n_bins
    merge_bins(totals, pad_cuts([equal_counts(n_bins)])[0], max_values, merged)
    return (merged - (totals[0] == 0)).astype(np.uint16).take(codes)


def target_labels(target: Target, bin_counts: list[int]) -> list[np.ndarray]:
    """The classes; or, of a regression, the target cut into each of `bin_counts`."""
    if isinstance(target, Classes):
        return [target.values.astype(np.uint16)]
    binned = bin_table(as_table(target.values[:, None]), Executor())
    return [column_labels(binned, 0, n_bins) for n_bins in bin_counts]
