"""How much each binned column tells of the target, and whether chance could explain it."""

from typing import NamedTuple

import numpy as np

from shadowsift.binning import BinnedTable
from shadowsift.filters import binnings
from shadowsift.filters.binnings import Binning
from shadowsift.filters.contingency import Tables, cross
from shadowsift.native.threads import Inline
from shadowsift.table import Target


class Relevance(NamedTuple):
    information: np.ndarray  # nats, corrected for chance
    log_p: np.ndarray
    views: list[tuple[np.ndarray, Binning]]  # the target's labels and the column's binning
    plainest_view: np.ndarray  # per column, the coarsest view that shows most of the evidence
    plainest_excess: np.ndarray  # `Tables.excess` in that view


def measure_relevance(
    binned: BinnedTable, target: Target, threads: Inline, n_bins: int | str = "auto"
) -> Relevance:
    """Judge each column by the view in which chance explains it least.

    No one binning shows slopes, waves and tails alike, so "auto" tries several, and multiplies
    the best p-value by the number of different tables tried (Bonferroni).
    """
    n_rows, columns = binned.n_rows, np.arange(binned.n_columns)
    if n_bins == "auto":
        scales = binnings.all_scales(n_rows)
        fine = min(round(n_rows ** (1 / 3)), 24)
        targets = binnings.target_labels(target, [3, fine] if fine > 4 else [3])
    else:
        count = binnings.count_bins(n_bins, n_rows)
        scales, targets = [binnings.equal_counts(count)], binnings.target_labels(target, [count])
    parts = [cross(binned, columns, labels, scales, threads) for labels in targets]
    tables = Tables(*map(np.hstack, zip(*parts, strict=True)))
    log_p = tables.log_p_values()
    best = columns, log_p.argmin(axis=1)
    plainest = (log_p <= log_p[best][:, None] / 2).argmax(axis=1)
    n_tried = np.count_nonzero(np.diff(np.sort(tables.chance_mean), prepend=0), axis=1)
    return Relevance(
        tables.information(n_rows)[best],
        np.minimum(log_p[best] + np.log(np.maximum(n_tried, 1)), 0),
        [(labels, binning) for labels in targets for binning in scales],
        plainest,
        tables.excess[columns, plainest],
    )


def find_constants(binned: BinnedTable) -> np.ndarray:
    """Columns whose rows all share one bin: constants, and categories with a level per row."""
    return binned.n_bins + binned.has_gaps <= 1
