"""The nearest-neighbour estimate of mutual information, for columns that may have gaps."""

import numpy as np
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

from shadowsift.filters import binnings
from shadowsift.filters.contingency import cross
from shadowsift.runtime.executor import Executor
from shadowsift.table import BinnedTable, Classes, Table, Target

_MAX_DISCRETE_VALUES = 10  # with so few, neighbours are all ties, and the bins are exact


def neighbour_information(
    table: Table,
    originals: np.ndarray | None,
    binned: BinnedTable,
    target: Target,
    binned_information: np.ndarray,
    n_neighbors: int,
    seed: int,
    threads: Executor,
) -> np.ndarray:
    """Estimate afresh for continuous columns; distances mean nothing in the others.

    By the chain rule, a column tells what its gaps tell, plus what its values tell in the share
    of the rows that have one. `binned` and `target` hold only the `originals` of the table's rows.
    """
    columns = np.flatnonzero(~binned.is_category & (binned.n_bins > _MAX_DISCRETE_VALUES))
    (labels,) = binnings.target_labels(target, [binnings.count_bins("sturges", binned.n_rows)])
    gaps = cross(binned, columns, labels, [binnings.GAPS_ALONE], threads)
    estimate = mutual_info_classif if isinstance(target, Classes) else mutual_info_regression

    def in_values(column: int) -> float:
        values = table.column(column).astype(np.float64)
        values = values if originals is None else values[originals]
        present = ~np.isnan(values)
        # Halves, whose range cannot overflow.
        x, y = values[present, None] / 2, target.values[present]
        if (np.bincount(y).max() if isinstance(target, Classes) else len(y)) <= n_neighbors:
            return 0.0
        x = (x - x.min()) / np.ptp(x)  # scikit-learn takes a very small spread for none
        return float(present.mean() * estimate(x, y, n_neighbors=n_neighbors, random_state=seed)[0])

    information = binned_information.copy()
    information[columns] = [*threads.map(in_values, columns.tolist())]
    information[columns] += gaps.information(binned.n_rows)[:, 0]
    return information
