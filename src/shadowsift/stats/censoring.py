"""Keep a column that only changes who is censored from passing for one that changes the hazard.

If censoring depends on it and also on a real risk factor, those who stay in the study differ in
that factor from one value of the column to another, and so do their hazards. But a column that
matters either adds to the risk factors, or is tied to them among all rows, before anyone has left.
"""

from dataclasses import replace

import numpy as np

from shadowsift.runtime.executor import Executor
from shadowsift.stats.columns import SHAPE_SHARES, examine_columns
from shadowsift.stats.multiple import combine_tests
from shadowsift.stats.outcome import Outcome
from shadowsift.stats.remainder import examine_ties, fit_additive
from shadowsift.table import BinnedTable, Rows, Survival

_LOG_P_OF_A_TIE = np.log(0.01)  # a weaker tie to censoring biases no test visibly
_MAX_FACTORS = 12  # each costs a fit without it


def examine_censoring(
    binned: BinnedTable,
    target: Survival,
    outcome: Outcome,
    hopeful: np.ndarray,
    is_found: np.ndarray,
    threads: Executor,
) -> np.ndarray:
    """For each column, the least log p-value that it may have. The `hopeful` come best first."""
    floors = np.full(binned.n_columns, -np.inf)
    if len(hopeful) < 2 or target.events[outcome.weights > 0].all():
        return floors

    def combined(log_p: np.ndarray) -> np.ndarray:
        return combine_tests(log_p, SHAPE_SHARES, n_ballots=0).log_p

    (leaving,) = Outcome.versions_of(replace(target, events=~target.events), binned)
    tied = examine_columns(binned, replace(leaving, rows=Rows()), threads, hopeful).log_p
    suspects = hopeful[combined(tied) < _LOG_P_OF_A_TIE]
    factors = suspects[is_found[suspects]][:_MAX_FACTORS]
    trials = [(factors, np.setdiff1d(suspects, factors))]
    trials += [(factors[factors != column], np.array([column])) for column in factors]
    for fitted, tested in trials:
        if len(fitted) and len(tested):
            fit, remainder = fit_additive(binned, fitted, np.ones(len(fitted), bool), outcome)
            adds = examine_columns(binned, remainder, threads, tested).log_p
            ties = examine_ties(binned, fit, outcome, threads, tested)
            floors[tested] = np.minimum(combined(adds), combined(ties))
    return floors
