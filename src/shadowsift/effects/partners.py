"""Look for interactions among the leading columns."""

import numpy as np

from shadowsift.runtime.executor import Executor
from shadowsift.stats.additive import AdditiveModel
from shadowsift.stats.outcome import Outcome
from shadowsift.stats.pairs import examine_pairs
from shadowsift.table import Quantity, Table, Target, bin_table
from shadowsift.table.cells import sample_counted

_COLUMNS, _ROWS = 32, 2**11  # these show an interaction that explains a percent
FALSE_PARTNERS = 0.01  # the chance of naming any in a table without interactions


def find_partners(table: Table, target: Target, columns: np.ndarray) -> dict[int, int]:
    """By column, the clearest first."""
    columns = np.sort(columns[:_COLUMNS])
    originals = target.rows.originals
    rows = sample_counted(target.counted & (True if originals is None else originals), _ROWS)
    if len(columns) < 2 or not target.varies_in(rows):
        return {}
    kinds = table.n_levels[columns], table.has_gaps[columns]
    binned = bin_table(Table(table.cells(columns, rows).T, [""] * len(columns), *kinds), Executor())
    outcome, none = Outcome.versions_of(target.take(rows))[-1], np.zeros(len(columns), bool)
    if isinstance(target, Quantity):
        # A strong column hardly varies within a band of the target, which would hide its pairs.
        model = AdditiveModel(binned, outcome)
        model.add(np.arange(len(columns)))
        outcome = model.fit(curved=~none)[1]
    log_p, partners = examine_pairs(binned, outcome, none, none, Executor())
    clear = np.flatnonzero(log_p < np.log(FALSE_PARTNERS / len(columns)))
    clear = clear[np.argsort(log_p[clear], kind="stable")]
    return dict(zip(columns[clear].tolist(), columns[partners[clear]].tolist(), strict=True))
