"""Keep one of each set of strongly correlated columns."""

from dataclasses import KW_ONLY
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from shadowsift.estimator import with_parameters
from shadowsift.estimator.parameters import Interval, StrOptions
from shadowsift.filters.base import Filter, as_ranking
from shadowsift.filters.relevance import measure_relevance
from shadowsift.runtime.executor import Executor
from shadowsift.runtime.threads import spans
from shadowsift.selection import Selection
from shadowsift.stats.association.measures import correlate
from shadowsift.stats.association.partners import find_partners
from shadowsift.stats.association.scaled import Scaled
from shadowsift.stats.moments import Moments, column_moments
from shadowsift.table import RowValues, Table, TableLike, Target, as_table, bin_table
from shadowsift.table.outliers import pull_in_infinities


@with_parameters
class CorrelationFilter(Filter):
    """Of each pair of strongly correlated columns, keep the one that tells more of the target.

    Columns are taken best first, and one is dropped if it correlates with a column already kept.
    So no kept pair is above the threshold, every column dropped for it names a kept partner, and
    the order of the columns does not matter. Without a target, the best column is the one with
    the fewest gaps, then the most distinct values.

    Parameters
    ----------
    threshold : float, default=0.9
        The largest absolute correlation allowed between kept columns; 1 drops exact copies only.
    method : "pearson" or "spearman", default="pearson"
        For numbers. A category has its correlation ratio with a number and Cramér's V with
        another category. A pair is compared on the rows in which both have a value.
        For Pearson's r, infinity lies at most two standard deviations from the finite mean.
    target_threshold : float, default=None
        First drop the columns whose absolute correlation with the target is below this.
    n_features_to_select : int, float or "auto", default="auto"
        Of the columns that remain, keep this count, or this share of all columns, best first.
    keep : list, default=None
        Columns that are always kept, by name or position. They go first, so their partners drop.
    n_jobs : int, default=-1
        Threads; -1 is every core. Matrix products use NumPy's own.
    task, categorical_features, min_features
        As for every `Selector`.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features_in_,)
        Mutual information with the target, as in `MutualInfoFilter`. Without a target, the share
        of rows that have a value.
    partners_ : ndarray of shape (n_features_in_,)
        The position of the kept column that each one repeats, or -1.
    target_correlations_ : ndarray of shape (n_features_in_,)
        NaN without a target. More than two classes count as a category.

    Examples
    --------
    >>> import numpy as np
    >>> from shadowsift import CorrelationFilter
    >>> a, b, noise = np.random.default_rng(0).normal(size=(3, 1000))
    >>> selector = CorrelationFilter().fit(np.column_stack([a + 0.3 * noise, a, b]), a > 0)
    >>> selector.support_.tolist(), selector.partners_.tolist()
    ([False, True, True], [1, -1, -1])
    """

    _: KW_ONLY
    threshold: float = 0.9
    method: str = "pearson"
    target_threshold: float | None = None
    task: str = "auto"

    _parameter_constraints: ClassVar = {
        "threshold": [Interval(Real, 0, 1, closed="both")],
        "method": [StrOptions({"pearson", "spearman"})],
        "target_threshold": [Interval(Real, 0, 1, closed="both"), None],
    }

    def fit(self, X: TableLike, y: RowValues | None = None) -> Self:
        """Find the columns of `X` that repeat others; `y` decides which of a pair stays."""
        if y is None and self.target_threshold is not None:
            raise ValueError("target_threshold needs a target. Pass y, or leave it at None.")
        table, target = (self._read_table(X), None) if y is None else self._read(X, y)
        return self._adopt(self._select(target, table))

    def _select(self, target: Target | None, table: Table) -> Selection:
        with Executor(self.n_jobs) as threads:
            moments = column_moments(table, threads)
            scores, order = self._order_columns(table, moments, target, threads)
            if self.method == "pearson" and table.stand_ins:
                table = pull_in_infinities(table)
                moments = column_moments(table, threads)
            scaled = Scaled(table, moments, self.method == "spearman", threads)
            with_target = self._correlate_with(target, scaled, threads)
            weak = np.abs(with_target) < (self.target_threshold or 0)
            stays = self._always_kept
            partners, with_partner = find_partners(
                scaled, order[(stays | ~weak)[order]], stays, self.threshold, threads
            )

        repeats = partners >= 0
        selected = ~(repeats | weak)
        names = self._name_partners(partners)
        reasons = np.full(table.n_columns, "repeats no better column", object)
        reasons[repeats] = [f"correlated with {name}" for name in names[repeats]]
        reasons[weak] = "too little correlation with the target"
        if self._requested_count() is not None:
            others = f"correlated with a kept column{' or too little with y' if weak.any() else ''}"
            selected = self._take_best(order, selected, reasons, others)
            # A partner that fell to the count took with it the columns that repeat it.
            orphans = repeats & ~(selected | stays)[partners]
            reasons[orphans] = reasons[partners[orphans]]
            names[orphans], with_partner[orphans] = None, np.nan
        evidence = {"partner": names, "partner_correlation": with_partner}
        if target is not None:
            evidence["target_correlation"] = with_target
        ranking = as_ranking(order, selected)
        return self._selection(selected, scores, reasons, ranking=ranking, evidence=evidence)

    def _attributes(self, selection: Selection) -> dict[str, Any]:
        evidence, unknown = selection.evidence, np.full(len(selection.names), np.nan)
        return super()._attributes(selection) | {
            "partners_": pd.Index(selection.names).get_indexer(evidence.get("partner", [])),
            "target_correlations_": evidence.get("target_correlation", unknown),
        }

    def _order_columns(
        self, table: Table, moments: Moments, target: Target | None, threads: Executor
    ) -> tuple[np.ndarray, np.ndarray]:
        """The scores, and the columns best first by keys that ignore position, scale and offset."""
        binned = bin_table(table, threads)
        filled = moments.count / table.n_rows
        scores, log_p = filled, np.zeros(table.n_columns)
        if target is not None:
            scores, log_p, *_ = measure_relevance(binned, target, threads)
        extent = moments.high / 2 - moments.low / 2
        evenness = np.round(moments.deviation / np.where(extent > 0, extent, 1), 5)
        # The bins of a continuous column differ in number by accident.
        n_values = np.minimum(binned.n_bins, 128)
        names = self._names.astype(np.dtypes.StringDType())
        keys = (
            ~self._always_kept,
            -scores.round(12),
            log_p.round(6),
            -filled,
            -n_values,
            -evenness,
            np.strings.str_len(names),
            np.argsort(np.argsort(names)),
        )
        return scores, np.lexsort(keys[::-1])

    def _correlate_with(
        self, target: Target | None, scaled: Scaled, threads: Executor
    ) -> np.ndarray:
        columns = np.arange(scaled.table.n_columns)
        if target is None:
            return np.full(len(columns), np.nan)
        table = as_table(target.values[:, None].astype(np.float64), [target.n_strata > 2])
        y = Scaled(table, column_moments(table, threads), self.method == "spearman", threads)
        blocks = (columns[span] for span in spans(len(columns), 4096))
        return np.vstack([correlate(scaled, b, y, columns[:1], threads) for b in blocks])[:, 0]
