"""Pearson's test of each column's contingency table with the target."""

from dataclasses import KW_ONLY

import numpy as np

from shadowsift.estimator import with_parameters
from shadowsift.filters import binnings
from shadowsift.filters.base import NO_CONTRAST, RelevanceFilter, as_ranking, verdicts
from shadowsift.filters.contingency import cross
from shadowsift.filters.relevance import allow_for_dependence, bin_originals, find_constants
from shadowsift.runtime.executor import Executor
from shadowsift.selection import Selection
from shadowsift.stats.multiple import benjamini_hochberg
from shadowsift.stats.tails import log_chi_square_tail
from shadowsift.table import Classes, Table, Target


@with_parameters
class ChiSquareFilter(RelevanceFilter):
    """Keep the columns that a chi-square test of independence relates to the target.

    The table has a row for each level, value or bin of the column, one for its gaps, and a column
    for each class, or for each bin of a regression target.

    Parameters
    ----------
    alpha : float, default=0.05
        The false discovery rate over all columns (Benjamini-Hochberg).
    n_bins : int, "auto", "sqrt" or "sturges", default="auto"
        Up to 255 bins of about equal counts for a number. "auto" is Sturges' rule with extra bins
        in both tails, and leaves up to 32 often repeated values unbinned.
    n_features_to_select : int, float or "auto", default="auto"
        A count or a share of the columns, taken by significance in place of the cut at `alpha`.
    time_ordered, task, categorical_features, keep, min_features, n_jobs
        As for every `Selector`.

    Attributes
    ----------
    scores_, p_values_ : ndarray of shape (n_features_in_,)
        The statistic and p-value of `scipy.stats.chi2_contingency(table, correction=False)`.
        For rows in groups or in time, the p-value is the one behind `q_values_`.
    q_values_ : ndarray of shape (n_features_in_,)
        What is compared with `alpha`. Pearson's p-value is too small where a cell expects few
        rows, so the correction starts from the larger of it and the G-test's.
    support_, ranking_ : ndarray of shape (n_features_in_,)
        Ranks follow significance, which allows for the number of levels; the statistic does not.

    Examples
    --------
    >>> import numpy as np
    >>> from shadowsift import ChiSquareFilter
    >>> X = np.column_stack([[0, 1, 2, 1] * 25, [0, 0, 1, 1] * 25])
    >>> selector = ChiSquareFilter().fit(X, X[:, 0] == 1)
    >>> selector.support_.tolist(), f"{selector.p_values_[0]:.1e}"
    ([True, False], '1.9e-22')
    """

    _: KW_ONLY
    n_bins: int | str = "auto"

    def _select(self, target: Target, table: Table) -> Selection:
        target = self._examine_rows(table, target)
        with Executor(self.n_jobs) as threads:
            binned, target = bin_originals(table, target, threads)
            labels, binning = self._choose_bins(target)
            tables = cross(binned, np.arange(table.n_columns), labels, [binning], threads)
            statistic, degrees = tables.pearson[:, 0], tables.degrees[:, 0]
            log_p = log_chi_square_tail(statistic, degrees)
            cautious_log_p = np.maximum(log_p, tables.log_p_values()[:, 0])
            if not target.rows.are_independent:
                log_p = cautious_log_p = allow_for_dependence(
                    cautious_log_p, binned, target, threads
                )
        p_values, q_values = np.exp(log_p), benjamini_hochberg(np.exp(cautious_log_p))

        constant = find_constants(binned)
        selected = (q_values <= self.alpha) & ~constant
        reasons, order = verdicts(selected, constant), np.lexsort((constant, cautious_log_p))
        if self._requested_count() is not None:
            selected = self._take_best(order, ~constant, reasons, NO_CONTRAST)
        evidence = {
            "p_value": p_values,
            "q_value": q_values,
            "degrees_of_freedom": degrees.astype(np.int64),
        }
        ranking = as_ranking(order, selected)
        return self._selection(selected, statistic, reasons, ranking=ranking, evidence=evidence)

    def _choose_bins(self, target: Target) -> tuple[np.ndarray, binnings.Binning]:
        """The target's label for each row, and the binning of the columns."""
        n_rows = len(target.values)
        if self.n_bins == "auto":
            n_target_bins = min(max(round(n_rows ** (1 / 3) / 2), 2), 8)
            n_labels = target.n_classes if isinstance(target, Classes) else n_target_bins
            binning = binnings.with_tails(n_rows, n_labels)
        else:
            n_target_bins = binnings.count_bins(self.n_bins, n_rows)
            binning = binnings.equal_counts(n_target_bins)
        return binnings.target_labels(target, [n_target_bins])[0], binning
