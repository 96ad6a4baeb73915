"""Drop columns that hardly vary."""

from dataclasses import KW_ONLY
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from shadowsift.estimator import with_parameters
from shadowsift.estimator.parameters import Interval
from shadowsift.filters.base import Filter, as_ranking
from shadowsift.filters.contingency import largest_bins
from shadowsift.runtime.executor import Executor
from shadowsift.selection import Selection
from shadowsift.stats.moments import column_moments
from shadowsift.table import RowValues, Table, TableLike, bin_table
from shadowsift.table.table import level_slots


@with_parameters
class VarianceFilter(Filter):
    """Drop constant columns, and if asked those of low variance or with one dominant value.

    It needs no target.

    Parameters
    ----------
    threshold : float, default=0.0
        Keep the columns whose variance is above this. At 0 only exact constants and empty columns
        go; one value beside gaps stays, because the gaps may matter.
    near_constant : float, default=None
        Also drop a column in which one value, or the gaps, fill at least this share of the rows,
        such as 0.999. It must be above 0.5.
    n_features_to_select : int, float or "auto", default="auto"
        Of the columns that remain, keep this count, or this share of all columns, by variance.
    categorical_features, keep, min_features, n_jobs
        As for every `Selector`.

    Attributes
    ----------
    scores_, variances_ : ndarray of shape (n_features_in_,)
        The variance over the rows that have a value, divided by their number. A category's is
        half the chance that two rows differ, which for two levels is that of a 0/1 column.
    threshold_ : float
        The cut-off on `scores_`.

    Examples
    --------
    >>> from shadowsift import VarianceFilter
    >>> selector = VarianceFilter().fit([[3 * row, 0.1] for row in range(10)])
    >>> selector.scores_.tolist(), selector.support_.tolist()
    ([74.25, 0.0], [True, False])
    """

    _: KW_ONLY
    threshold: float = 0.0
    near_constant: float | None = None

    _parameter_constraints: ClassVar = {
        "threshold": [Interval(Real, 0, None, closed="left")],
        "near_constant": [Interval(Real, 0.5, 1, closed="right"), None],
    }

    def fit(self, X: TableLike, y: RowValues | None = None) -> Self:
        """Measure the columns of `X`; `y` is ignored."""
        return self._adopt(self._select(self._read_table(X)))

    def _select(self, table: Table) -> Selection:
        commonest = np.zeros(table.n_columns)
        with Executor(self.n_jobs) as threads:
            moments = column_moments(table, threads)
            if self.near_constant is not None:
                # A value in over half of the rows has a bin to itself.
                commonest[:] = largest_bins(bin_table(table, threads), threads)
        variances = moments.variance.copy()
        for column in np.flatnonzero(table.is_category).tolist():
            counts = _count_levels(table, column)
            shares = counts[1:] / max(moments.count[column], 1)
            variances[column], commonest[column] = shares @ (1 - shares) / 2, counts.max()

        one_value = moments.low == moments.high
        empty, constant = moments.count == 0, one_value & (moments.count == table.n_rows)
        reasons = np.empty(table.n_columns, object)
        if self.threshold > 0:
            selected = variances > self.threshold
            reasons[:] = "variance not above the threshold"
            reasons[selected] = "variance above the threshold"
        else:
            selected = ~(empty | constant)
            reasons[:], reasons[one_value] = "varies", "one value, but gaps in some rows"
        if self.near_constant is not None:
            dominated = commonest / table.n_rows >= self.near_constant
            selected &= ~dominated
            reasons[dominated] = f"the same in at least {100 * self.near_constant:g}% of rows"
        reasons[constant], reasons[empty] = "constant", "empty"

        threshold = float(self.threshold)
        order = np.argsort(-variances, kind="stable")
        if self._requested_count() is not None:
            usable = selected
            selected = self._take_best(order, usable, reasons, "constant, or varies too little")
            threshold = float(variances[usable & ~selected].max(initial=self.threshold))
        evidence = {"gap_share": 1 - moments.count / table.n_rows}
        ranking = as_ranking(order, selected)
        return self._selection(
            selected, variances, reasons, ranking=ranking, evidence=evidence, threshold=threshold
        )

    def _attributes(self, selection: Selection) -> dict[str, Any]:
        return super()._attributes(selection) | {"variances_": selection.scores}


def _count_levels(table: Table, column: int) -> np.ndarray:
    """The gaps of a category, then the rows of each level, even where levels share a bin."""
    if table.is_binned:
        return table.values.level_counts[column]
    return np.bincount(level_slots(table.column(column)))
