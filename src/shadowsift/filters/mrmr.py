"""Minimum redundancy, maximum relevance."""

import numpy as np

from shadowsift.filters.base import NO_CONTRAST, RelevanceFilter, as_ranking, verdicts
from shadowsift.filters.picking import Picker
from shadowsift.filters.relevance import bin_originals, find_constants, measure_relevance
from shadowsift.runtime.executor import Executor
from shadowsift.selection import Selection
from shadowsift.stats.multiple import benjamini_hochberg
from shadowsift.table import Table, Target


class MRMR(RelevanceFilter):
    """Pick columns one by one that tell much of the target and little of each other.

    Each pick has the most mutual information with the target, less its mean mutual information
    with the earlier picks. Only columns related to the target beyond chance compete, and one
    leaves the race once it largely repeats a pick and tells nothing beyond it. By default the
    picking ends when none is left.

    Parameters
    ----------
    n_features_to_select : int, float or "auto", default="auto"
        A count or a share of the columns. To reach it, picking goes on among all the others.
    alpha : float, default=0.05
        The false discovery rate of the test for being related to the target.
    keep : list, default=None
        Columns that are always kept, by name or position. They are the first picks.
    time_ordered, task, categorical_features, min_features, n_jobs
        As for every `Selector`.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features_in_,)
        Mutual information with the target, as in `MutualInfoFilter`.
    ranking_ : ndarray of shape (n_features_in_,)
        The order of the picks, then the other columns by score.
    p_values_, q_values_ : ndarray of shape (n_features_in_,)
        As in `MutualInfoFilter`.

    Examples
    --------
    >>> import numpy as np
    >>> from shadowsift import MRMR
    >>> a, b, noise = np.random.default_rng(0).normal(size=(3, 1000))
    >>> MRMR().fit(np.column_stack([a, 2 * a, b, noise]), a + b > 0).support_.tolist()
    [True, False, True, False]
    """

    def _select(self, target: Target, table: Table) -> Selection:
        target = self._examine_rows(table, target)
        count = self._requested_count()
        with Executor(self.n_jobs) as threads:
            binned, target = bin_originals(table, target, threads)
            relevance = measure_relevance(binned, target, threads)
            p_values = np.exp(relevance.log_p)
            q_values = benjamini_hochberg(p_values)
            constant = find_constants(binned)
            related = (q_values <= self.alpha) & ~constant
            by_score = np.lexsort((constant, relevance.log_p, -relevance.information))

            picker = Picker(binned, relevance, threads)
            for column in by_score[self._always_kept[by_score]]:
                picker.pick(column)
            picker.pick_from(related, count or table.n_columns, skip_explained=True)
            n_on_merit = len(picker.picks)
            picker.pick_from(~constant, count or 0, skip_explained=False)

        picks = np.array(picker.picks, np.intp)
        picked = np.isin(np.arange(table.n_columns), picks)
        explained = picker.explained_by >= 0
        partners = self._name_partners(picker.explained_by)
        reasons = verdicts(related, constant)
        reasons[related] = f"not among the first {count} picks"
        reasons[explained] = [f"adds nothing to {name}" for name in partners[explained]]
        reasons[picks[:n_on_merit]] = "related to the target, and adds to the earlier picks"
        reasons[picks[n_on_merit:]] = f"picked to reach {count} columns"
        self._warn_of_shortfall(picked, f"each of the others is {NO_CONTRAST}")
        evidence = {
            "redundancy": picker.redundancy,
            "partner": partners,
            "p_value": p_values,
            "q_value": q_values,
        }
        return self._selection(
            picked & (related | ~self._always_kept),
            relevance.information,
            reasons,
            ranking=as_ranking(np.concatenate([picks, by_score[~picked[by_score]]]), picked),
            evidence=evidence,
        )
