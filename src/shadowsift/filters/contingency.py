"""Test binned columns against a label for each row."""

from functools import partial
from typing import NamedTuple

import numpy as np

from shadowsift.filters.binnings import Binning, pad_cuts
from shadowsift.filters.kernels import counting, statistics
from shadowsift.runtime.executor import Executor
from shadowsift.runtime.threads import spans
from shadowsift.stats.tails import log_chi_square_tail
from shadowsift.table import BinnedTable

_TASK_COUNTS = 2**19  # 2 MB, which stays in the cache
_TASK_ROWS = 2**23  # some milliseconds, after which Ctrl-C is heard
_MIN_TASK_ROWS = 2**18  # less is not worth a thread
_KNOWN_BIN_SIZES = 251  # slots of a hash table; a prime, so that even sizes spread


class Tables(NamedTuple):
    """Statistics of contingency tables, each (columns, binnings)."""

    g: np.ndarray  # 2 * rows * mutual information
    chance_mean: np.ndarray  # of g, over all shuffles of the labels
    chance_variance: np.ndarray
    pearson: np.ndarray
    degrees: np.ndarray
    most_g: np.ndarray  # g if the label gave the bin away: 2 * rows * the column's entropy

    @property
    def excess(self) -> np.ndarray:
        """How far g lies above its mean under chance; 0 where no shuffle would change it."""
        return np.where(self._can_vary, self.g - self.chance_mean, 0.0)

    @property
    def _can_vary(self) -> np.ndarray:
        return self.chance_variance > 1e-9 * (1 + self.chance_mean)

    def information(self, n_rows: int) -> np.ndarray:
        """Mutual information in nats, less what chance gives: its mean and two deviations."""
        return np.maximum(self.excess - 2 * np.sqrt(self.chance_variance), 0) / (2 * n_rows)

    def log_p_values(self) -> np.ndarray:
        """The G-test, by a chi-square curve moved and stretched to the mean and variance of g.

        The curve is never narrowed, because the far tail of g falls no faster than chi-square's.
        """
        log_p = np.zeros(self.g.shape)
        varies = self._can_vary
        variance = self.chance_variance[varies]
        stretch = np.maximum(variance / (2 * self.chance_mean[varies]), 1)
        degrees = variance / (2 * stretch**2)
        log_p[varies] = log_chi_square_tail(self.excess[varies] / stretch + degrees, degrees)
        return log_p


def cross(
    binned: BinnedTable,
    columns: np.ndarray,
    labels: np.ndarray,
    binnings: list[Binning],
    threads: Executor,
    strata: np.ndarray | None = None,
) -> Tables:
    """Cross each of `columns`, in each binning, with `labels`: within `strata`, if given."""
    n_classes, n_strata = int(labels.max()) + 1, 1
    labels = labels.astype(np.uint32)
    if strata is not None:
        n_strata = int(strata.max()) + 1
        labels += strata * np.uint32(n_classes)
    label_totals = np.bincount(labels, minlength=n_strata * n_classes)
    totals = label_totals.reshape(n_strata, n_classes)
    out = binned.by_columns(partial(_measure, labels, totals, binnings, threads), columns)
    return Tables(*np.moveaxis(out, 2, 0))


def _measure(
    labels: np.ndarray,
    totals: np.ndarray,
    binnings: list[Binning],
    threads: Executor,
    binned: BinnedTable,
    columns: np.ndarray,
) -> np.ndarray:
    """`totals` is the rows of each label, as (strata, classes)."""
    cuts, max_values = pad_cuts(binnings), np.array([each.max_values for each in binnings])
    out = np.zeros((len(columns), len(binnings), statistics.N_STATISTICS))

    def measure(span: slice) -> None:
        counts = count_rows(binned, columns[span], labels, totals.ravel())
        statistics.measure_tables(
            counts,
            binned.is_category[columns[span]],
            totals,
            cuts,
            max_values,
            np.empty(counts.shape[1], np.int64),
            np.empty(counts.shape[1], np.int64),
            np.empty(counts.shape[1:], np.int32),
            np.zeros(_KNOWN_BIN_SIZES, np.int64),
            np.empty((_KNOWN_BIN_SIZES, totals.shape[1], 3)),
            np.empty(totals.shape[1]),
            out[span],
        )

    tasks = _share_out(binned, columns, totals.size, threads.count)
    (threads if len(tasks) > 1 else threads.inline()).run(measure, tasks)
    return out


def count_rows(
    binned: BinnedTable, columns: np.ndarray, labels: np.ndarray, label_totals: np.ndarray
) -> np.ndarray:
    """The rows in each fine bin with each label (uint32), as (columns, bins, labels)."""
    n_fine = int(binned.n_bins[columns].max()) + 1
    counts = np.zeros((len(columns), n_fine, len(label_totals)), np.int32)
    codes = binned.codes
    if binned.zero_codes is None:
        counting.count_dense(codes, columns, labels, counts)
    else:
        stored = codes.indptr, codes.indices, codes.data
        counting.count_sparse(*stored, binned.zero_codes, label_totals, columns, labels, counts)
    return counts


def largest_bins(binned: BinnedTable, threads: Executor) -> np.ndarray:
    """The number of rows in the fullest bin of each column, which may be that of its gaps."""
    return binned.by_columns(partial(_largest_bins, threads), np.arange(binned.n_columns))


def _largest_bins(threads: Executor, binned: BinnedTable, columns: np.ndarray) -> np.ndarray:
    labels = np.zeros(binned.n_rows, np.uint32)

    def count(span: slice) -> np.ndarray:
        return count_rows(binned, columns[span], labels, np.array([len(labels)])).max(axis=(1, 2))

    return np.concatenate([*threads.map(count, _share_out(binned, columns, 1, threads.count))])


def _share_out(
    binned: BinnedTable, columns: np.ndarray, n_labels: int, n_threads: int
) -> list[slice]:
    """Tasks whose counts fit the cache, short enough for Ctrl-C and long enough for a thread."""
    n_cells = (int(binned.n_bins[columns].max(initial=0)) + 1) * n_labels
    n_stored = binned.n_rows if binned.zero_codes is None else binned.codes.nnz // binned.n_columns
    cost = n_stored + 4 * n_cells
    even = max(-(-len(columns) // n_threads), _MIN_TASK_ROWS // cost)
    return spans(len(columns), min(even, _TASK_COUNTS // n_cells, _TASK_ROWS // cost))
