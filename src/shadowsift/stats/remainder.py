"""Test columns on what an additive model of a few others leaves unexplained of the target.

That is a fair test for a column that is unrelated to the fitted ones. A related column can explain
the remainder by cancelling their noise, with no tie to the target at all.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from shadowsift.runtime.executor import Executor
from shadowsift.stats.columns import ColumnTests, examine_columns
from shadowsift.stats.kernels.shapes import TREND
from shadowsift.stats.outcome import Outcome
from shadowsift.table import BinnedTable, Rows
from shadowsift.table.cells import sample_rows

# Lenient beside the line for confirming, so that a column is examined before it can pass.
_LOG_P_OF_HELPING, _LOG_P_OF_A_TIE = np.log([0.005, 0.01])
_HIDDEN_PER_SEEN = 2  # holds the rate on real tables with two columns shifted by four deviations
_SAMPLE_COLUMNS = 128  # enough for a median
_MEDIAN_ERROR = 2.3  # of the median of n chi-squares, relative to it and times √n


def examine_remainder(
    binned: BinnedTable,
    others: np.ndarray,
    fit: np.ndarray,
    remainder: Outcome,
    alone: ColumnTests,
    threads: Executor,
) -> tuple[np.ndarray, np.ndarray]:
    """Log p-values like `alone`'s for the `others`, and a mask of those that cancel noise."""
    on_remainder = examine_columns(binned, remainder, threads)
    log_p = on_remainder.log_p / _overdispersion(on_remainder.log_p[others, TREND])

    helps = others[:, None] & (log_p < _LOG_P_OF_HELPING)
    if not len(helpers := np.flatnonzero(helps.any(axis=1))):
        return log_p, helps.any(axis=1)
    the_fit, ties = replace(remainder.with_values(fit), rows=Rows()), np.zeros(helps.shape)
    ties[helpers] = examine_columns(binned, the_fit, threads, helpers).log_p
    # The target is the fit plus the remainder. Unless a column's ties to the two cancel, its tie to
    # the target is stronger than the weaker of them.
    is_weaker = alone.if_independent > np.maximum(on_remainder.if_independent, ties)
    is_main = log_p <= np.fmin.reduce(log_p, axis=1, keepdims=True)
    may_cancel = (helps & is_main & is_weaker & (ties < _LOG_P_OF_A_TIE)).any(axis=1)

    # Some cancel with too weak a tie to show, above all where most columns are tied. So each must
    # also pass alone, as one of as many tests as there may be such columns.
    sample = np.flatnonzero(others)[sample_rows(int(others.sum()), _SAMPLE_COLUMNS)]
    usual = examine_columns(binned, the_fit, threads, sample, trends_only=True).log_p[:, TREND]
    suspects = helps if _overdispersion(usual) > 1 else helps & may_cancel[:, None]
    suspected = _HIDDEN_PER_SEEN * suspects.sum(axis=0) / binned.n_columns
    log_p = np.maximum(log_p, alone.log_p + np.log(np.clip(suspected, 1e-300, 1)))
    return np.where(may_cancel[:, None], alone.log_p, log_p), may_cancel


def _overdispersion(log_p: np.ndarray) -> float:
    """Genomic control: the median chi-square over its due, less three standard errors."""
    log_p = log_p[~np.isnan(log_p)]
    if len(log_p) < 4:
        return 1.0
    ratio = chdtri(1, max(np.exp(np.median(log_p)), 1e-300)) / chdtri(1, 0.5)
    return max(float(ratio / (1 + 3 * _MEDIAN_ERROR / np.sqrt(len(log_p)))), 1.0)
