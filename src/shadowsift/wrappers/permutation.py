"""Permutation importance on held-out rows."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy import special
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from shadowsift.effects import with_effects
from shadowsift.estimator import Fittable, Scoring, with_parameters
from shadowsift.estimator.parameters import COUNT, SHARE, StrOptions
from shadowsift.models import Adapter, Scorer
from shadowsift.models.boosting import default_boosting
from shadowsift.models.copies import NEAR_COPY, copy_leaders
from shadowsift.models.importances import column_blocks
from shadowsift.models.permutation import score_drops
from shadowsift.runtime.executor import Tick
from shadowsift.selection import Selection
from shadowsift.selector.cutoff import top_scores
from shadowsift.selector.kinds import ResamplingSelector
from shadowsift.stats.folds import Folds, make_splits
from shadowsift.stats.multiple import benjamini_hochberg
from shadowsift.stats.shuffles import Shuffler
from shadowsift.table import Quantity, Table, TableLike, Target
from shadowsift.table.choices import find_labelled

_CORRELATED = 0.7  # one column then holds half of the other's variance
_FALSE_DISCOVERY_RATE = 0.05  # the default of the other selectors


@with_parameters
class PermutationImportance(ResamplingSelector):
    """Measure how far a model's score on held-out rows falls when a column is shuffled.

    The real order of a useless column is just one more shuffle. So by default a column is kept if
    its mean fall stands out from the spread between its shuffles: a one-sided t-test, at a false
    discovery rate of 5%.

    Parameters
    ----------
    estimator : estimator, default=None
        The model, fitted once for each fold. None is our own boosted trees, or scikit-learn's for
        sparse data. A fitted model inside `sklearn.frozen.FrozenEstimator` is scored on all of `X`,
        which must then be held-out rows.
    n_repeats : int, default=10
        Shuffles of each column in each fold.
    feature_groups : list of lists, dict, float or "correlated", default=None
        Columns to shuffle together, which then share one score. A float groups columns whose
        absolute correlation reaches it; "correlated" is 0.7. None groups near-copies (0.9), which
        would otherwise hide each other. With `[]`, every column is shuffled alone.
    n_features_to_select : int, float or "auto", default="auto"
        A count or a share of the columns, taken by score in place of the test.
    cv : int, splitter or iterable of splits, default=3
    scoring : str or callable, default=None
        As for `RecursiveElimination`.
    time_ordered, task, categorical_features, keep, min_features, n_jobs, random_state, verbose
        As for every `Selector`.

    Attributes
    ----------
    scores_ : ndarray, (n_columns,)
        The mean fall in the score. `summary()` adds its `spread` and `p_value`, and the `group`.
    importances_ : ndarray, (n_columns, n_repeats)
        The fall in each repeat, averaged over the folds.

    Examples
    --------
    >>> import numpy as np
    >>> from shadowsift import PermutationImportance
    >>> X = np.random.default_rng(0).normal(size=(300, 6))
    >>> selector = PermutationImportance().fit(X, X[:, 1] - 2 * X[:, 4])
    >>> selector.summary()["feature"][:2].tolist()
    ['x4', 'x1']
    """

    estimator: Fittable | None = None
    _: KW_ONLY
    n_repeats: int = 10
    feature_groups: Any = None
    cv: Folds = 3
    scoring: Scoring = None

    _parameter_constraints: ClassVar = {
        "n_repeats": [COUNT],
        "feature_groups": ["array-like", Mapping, SHARE, StrOptions({"correlated"}), None],
    }

    def _select(self, X: TableLike, table: Table, target: Target, seed: int) -> Selection:
        target = self._examine_rows(table, target)
        group_of, group_names = self._group_columns(table)
        job = self._job(X, table, target, seed)
        input_groups = group_of[job.adapter.owners]
        order = np.argsort(input_groups, kind="stable")
        blocks = [order[block] for block in column_blocks(input_groups[order])[1]]

        with self._start_executor(table) as workers:
            if isinstance(self.estimator, FrozenEstimator):
                folds = [(job.adapter.model, np.arange(table.n_rows))]
            else:
                splits = make_splits(self.cv, target, seed)
                if max(len(test) for _, test in splits) < 2:
                    raise ValueError("A fold of one row cannot be shuffled. Use fewer folds.")
                workers.say(f"fitting {len(splits)} folds")
                folds = workers.fit_each(_fit_fold, job, splits)
            workers.say(f"shuffling {len(blocks)} columns or groups, {self.n_repeats} times each")
            n_parts = min(len(blocks), max(1, workers.capacity // len(folds)))
            tasks = [
                (*fold, [seed, number], blocks[part[0] : part[-1] + 1])
                for number, fold in enumerate(folds)
                for part in np.array_split(np.arange(len(blocks)), n_parts)
            ]
            found = workers.fit_each(_shuffle_fold, job, tasks)
        drops = np.concatenate(found).reshape(len(folds), len(blocks), self.n_repeats)
        return with_effects(self._decide(drops, group_of, group_names), table, target)

    def _job(self, X: TableLike, table: Table, target: Target, seed: int) -> _Shuffling:
        model = self.estimator
        if isinstance(model, FrozenEstimator):
            adapter = Adapter.of_fitted(model.estimator, X, target)
        elif model is None:
            target = target.with_unit_weights()
            if isinstance(target, Quantity) and self.scoring is None:
                target = target.without_outliers()  # then rescaled, so that no square overflows
                target = replace(target, values=target.values / np.ptp(target.values))
            adapter = default_boosting(table, target, self.scoring, seed)
        else:
            adapter = Adapter.of(model, table, target, seed, keep_seeds=True, scoring=self.scoring)
        if self.estimator is None and self.scoring is None:
            scorer = Scorer.smooth(adapter.model, target)
        else:
            scorer = Scorer.of(self.scoring, adapter.model, target)
        return _Shuffling(adapter, scorer, self.n_repeats)

    def _group_columns(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """The number of each column's group, and the names of the groups."""
        given, names = self.feature_groups, np.array(table.names, dtype=object)
        if given is None or isinstance(given, str | float):
            threshold = _CORRELATED if isinstance(given, str) else given or NEAR_COPY
            leaders = copy_leaders(table, threshold)
        else:
            leaders, taken = np.arange(table.n_columns), np.zeros(table.n_columns, bool)
            named = given.items() if isinstance(given, Mapping) else ((None, one) for one in given)
            for name, wanted in named:
                if name is None and np.isscalar(wanted):
                    raise ValueError(
                        f"feature_groups must be a list of lists of columns, but it holds "
                        f"{wanted!r}. For one group, write [{list(given)!r}]."
                    )
                members = np.unique(find_labelled(wanted, table, "feature_groups"))
                if taken[members].any():
                    twice = table.names[members[taken[members]][0]]
                    raise ValueError(f"feature_groups has {twice!r} in two groups. Merge them.")
                taken[members], leaders[members] = True, members[:1]
                if name is not None:
                    names[members[:1]] = str(name)
        firsts, group_of = np.unique(leaders, return_inverse=True)
        return group_of, names[firsts]

    def _decide(self, drops: np.ndarray, group_of: np.ndarray, names: np.ndarray) -> Selection:
        self.importances_ = drops.mean(axis=0)[group_of]
        scores, p_values = self.importances_.mean(axis=1), _p_values(drops)
        count = self._requested_count()
        if count is None:
            selected = (benjamini_hochberg(p_values) <= _FALSE_DISCOVERY_RATE)[group_of]
            reasons = np.where(selected, "shuffling lowers the score", "no clear fall in the score")
        else:
            selected = top_scores(scores, count)
            reasons = np.where(selected, f"among the top {count}", f"not among the top {count}")
            self._warn_of_shortfall(selected)
        sizes = np.bincount(group_of)[group_of]
        notes = [f" (in a group of {size})" if size > 1 else "" for size in sizes]
        evidence = {
            "spread": self.importances_.std(axis=1),
            "p_value": p_values[group_of],
            "group": names[group_of],
        }
        return self._selection(selected, scores, np.strings.add(reasons, notes), evidence=evidence)


@dataclass(frozen=True)
class _Shuffling:
    adapter: Adapter
    scorer: Scorer
    n_repeats: int


def _fit_fold(
    job: _Shuffling, split: tuple[np.ndarray, np.ndarray], tick: Tick
) -> tuple[BaseEstimator, np.ndarray]:
    train, test = split
    fitted = job.adapter.rows(train).fit()
    tick()
    return fitted, test


def _shuffle_fold(job: _Shuffling, task: tuple[Any, ...], tick: Tick) -> np.ndarray:
    fitted, test, seed, blocks = task
    held_out = job.adapter.rows(test)
    shuffles = Shuffler.for_fold(held_out.target, job.n_repeats, seed)
    return score_drops(fitted, *held_out.sample, job.scorer, blocks, shuffles, tick)


def _p_values(drops: np.ndarray) -> np.ndarray:
    """For each group of `drops`, (folds, groups, repeats), the chance of so large a mean fall."""
    n_folds, _, n_repeats = drops.shape
    means = drops.mean(axis=(0, 2))
    if n_repeats > 1:
        variances = drops.var(axis=2, ddof=1).mean(axis=0) * (1 + 1 / n_repeats)
        freedom = n_folds * (n_repeats - 1)
    elif n_folds > 1:
        variances, freedom = drops[..., 0].var(axis=0, ddof=1), n_folds - 1
    else:
        return np.where(means > 0, 0.0, 1.0)  # one shuffle has no spread to test against
    # Folds train on each other's test rows, so a chance pattern counts in both: up to twice the
    # variance of independent folds.
    errors = np.sqrt(variances / n_folds * min(n_folds, 2))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nan_to_num(special.stdtr(freedom, -means / errors), nan=1.0)
