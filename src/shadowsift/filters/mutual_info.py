"""Mutual information between each column and the target."""

from dataclasses import KW_ONLY
from numbers import Real
from typing import ClassVar

import numpy as np

from shadowsift.estimator import Randomness, draw_seed, with_parameters
from shadowsift.estimator.parameters import COUNT, Interval, StrOptions
from shadowsift.filters.base import NO_CONTRAST, RelevanceFilter, as_ranking, verdicts
from shadowsift.filters.neighbours import neighbour_information
from shadowsift.filters.relevance import bin_originals, find_constants, measure_relevance
from shadowsift.runtime.executor import Executor
from shadowsift.selection import Selection
from shadowsift.stats.multiple import benjamini_hochberg
from shadowsift.table import Table, Target


@with_parameters
class MutualInfoFilter(RelevanceFilter):
    """Keep the columns that tell more of the target than chance would, in any shape.

    Parameters
    ----------
    method : "binned" or "knn", default="binned"
        The estimate behind `scores_`. "knn" is scikit-learn's nearest-neighbour estimate, for the
        columns that are continuous. The p-values come from the bins in both cases.
    n_bins : int, "auto", "sqrt" or "sturges", default="auto"
        Up to 255 bins of about equal counts for a number, and for a regression target. "auto" tries
        coarse, fine and tail bins on each column, and allows for that in the p-value.
    alpha : float, default=0.05
        The false discovery rate over all columns (Benjamini-Hochberg).
    threshold : float, default=None
        Keep the columns that score above this many nats, in place of the cut at `alpha`.
    n_features_to_select : int, float or "auto", default="auto"
        A count or a share of the columns, taken by score in place of the cut at `alpha`.
    n_neighbors : int, default=3
        For `method="knn"`.
    random_state : int, Generator or None, default=None
        Breaks ties between distances for `method="knn"`. The binned estimate is not random.
    time_ordered, task, categorical_features, keep, min_features, n_jobs
        As for every `Selector`.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features_in_,)
        Mutual information in nats. The binned estimate is net of what a shuffled target would
        give (its mean and two standard deviations), so many levels earn nothing.
    p_values_, q_values_ : ndarray of shape (n_features_in_,)
        Of the G-test of independence, before and after the correction for many columns.
    threshold_ : float
        Only if `threshold` is given.

    Examples
    --------
    >>> import numpy as np
    >>> from shadowsift import MutualInfoFilter
    >>> X = np.random.default_rng(0).normal(size=(1000, 4))
    >>> y = X[:, 0] ** 2 + 2 * np.sin(5 * X[:, 2])
    >>> MutualInfoFilter().fit(X, y).get_feature_names_out().tolist()
    ['x0', 'x2']
    """

    _: KW_ONLY
    method: str = "binned"
    n_bins: int | str = "auto"
    threshold: float | None = None
    n_neighbors: int = 3
    random_state: Randomness = None

    _parameter_constraints: ClassVar = {
        "method": [StrOptions({"binned", "knn"})],
        "threshold": [Interval(Real, 0, None, closed="left"), None],
        "n_neighbors": [COUNT],
    }

    def _select(self, target: Target, table: Table) -> Selection:
        target = self._examine_rows(table, target)
        originals = target.rows.originals
        with Executor(self.n_jobs) as threads:
            binned, target = bin_originals(table, target, threads)
            relevance = measure_relevance(binned, target, threads, self.n_bins)
            scores = relevance.information
            if self.method == "knn":
                seed = draw_seed(self.random_state)
                scores = neighbour_information(
                    table, originals, binned, target, scores, self.n_neighbors, seed, threads
                )
        p_values = np.exp(relevance.log_p)
        q_values = benjamini_hochberg(p_values)

        constant = find_constants(binned)
        usable, others = ~constant, NO_CONTRAST
        selected = (q_values <= self.alpha) & usable
        reasons = verdicts(selected, constant)
        if self.threshold is not None:
            selected = usable = scores > self.threshold
            others = "not above the threshold"
            reasons[~constant], reasons[selected] = others, "above the threshold"
        order = np.lexsort((constant, relevance.log_p, -scores))
        if self._requested_count() is not None:
            selected = self._take_best(order, usable, reasons, others)
        evidence = {"p_value": p_values, "q_value": q_values}
        threshold = None if self.threshold is None else float(self.threshold)
        ranking = as_ranking(order, selected)
        return self._selection(
            selected, scores, reasons, ranking=ranking, evidence=evidence, threshold=threshold
        )

    def _works_on_bins(self) -> bool:
        return self.method != "knn"
