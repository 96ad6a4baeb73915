"""How much each binned column tells of the target, and whether chance could explain it."""

from typing import NamedTuple

import numpy as np

from shadowsift.filters import binnings
from shadowsift.filters.binnings import Binning
from shadowsift.filters.contingency import Tables, cross
from shadowsift.runtime.executor import Executor
from shadowsift.stats.columns import examine_columns, starting_shares
from shadowsift.stats.multiple import combine_tests
from shadowsift.stats.outcome import Outcome
from shadowsift.table import BinnedTable, Table, Target, bin_table


class Relevance(NamedTuple):
    information: np.ndarray  # nats, corrected for chance
    log_p: np.ndarray
    views: list[tuple[np.ndarray, Binning]]  # the target's labels and the column's binning
    plainest_view: np.ndarray  # per column, the coarsest view that shows most of the evidence
    plainest_excess: np.ndarray  # `Tables.excess` in that view


def measure_relevance(
    binned: BinnedTable, target: Target, threads: Executor, n_bins: int | str = "auto"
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
    log_p = np.minimum(log_p[best] + np.log(np.maximum(n_tried, 1)), 0)
    if not target.rows.are_independent:
        log_p = allow_for_dependence(log_p, binned, target, threads)
    return Relevance(
        tables.information(n_rows)[best],
        log_p,
        [(labels, binning) for labels in targets for binning in scales],
        plainest,
        tables.excess[columns, plainest],
    )


def allow_for_dependence(
    log_p: np.ndarray, binned: BinnedTable, target: Target, threads: Executor
) -> np.ndarray:
    """Each column's log p-value for rows in groups or in time, from that for independent rows.

    A column must also pass the tests that hold from block to block.
    """
    outcomes = Outcome.versions_of(target, binned)
    in_blocks = np.hstack([examine_columns(binned, each, threads).log_p for each in outcomes])
    return np.maximum(log_p, combine_tests(in_blocks, starting_shares(outcomes)).log_p)


def bin_originals(table: Table, target: Target, threads: Executor) -> tuple[BinnedTable, Target]:
    """The bins and the target of the rows that are evidence, which copies are not."""
    binned, originals = bin_table(table, threads), target.rows.originals
    if originals is None:
        return binned, target
    rows = np.flatnonzero(originals)
    return binned.take_rows(rows), target.take(rows)


def find_constants(binned: BinnedTable) -> np.ndarray:
    """Columns whose rows all share one bin: constants, and categories with a level per row."""
    return binned.n_bins + binned.has_gaps <= 1
