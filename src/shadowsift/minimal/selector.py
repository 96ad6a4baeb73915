"""The selector for the fewest columns."""

from dataclasses import KW_ONLY, replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from shadowsift.boruta.evidence import CONFIRMING_RATE
from shadowsift.effects import Leads, with_effects
from shadowsift.estimator import Fittable, Scoring, with_parameters
from shadowsift.estimator.explaining import is_explaining
from shadowsift.estimator.parameters import Interval
from shadowsift.minimal.curve import FoldScores
from shadowsift.minimal.roles import Cut, explain, find_roles
from shadowsift.minimal.search import (
    N_CANDIDATES,
    N_SHORTLISTED,
    Ordering,
    find_hopeful,
    order_columns,
    with_first,
)
from shadowsift.models import Adapter
from shadowsift.models.importances import held_out_drops
from shadowsift.models.judges import HASTY, MAX_COLUMNS, BoostedJudge, Judge, ModelJudge, has_auc
from shadowsift.models.scoring import score_curve
from shadowsift.models.trials import inner_splits
from shadowsift.runtime.executor import Executor, Tick
from shadowsift.selection import Selection
from shadowsift.selection.result import name_curve_score
from shadowsift.selector.kinds import ResamplingSelector
from shadowsift.stats.folds import Folds, make_splits
from shadowsift.stats.given.preparation import with_given
from shadowsift.table import ColumnChoice, Quantity, Table, TableLike, Target, bin_table

_FIRST_GAINS = 5  # columns whose own gains are worth the fits of the caller's model
_IGNORED_SHARE = 0.005  # of all that shuffling costs a model; a column with less is of no use to it


@with_parameters
class MinimalSet(ResamplingSelector):
    """Keeps the fewest columns that predict about as well as any more.

    Hundreds of small boosted models put the columns in order. Each fold repeats that search
    without its test rows, and scores the first 1, 2, 3... columns of its own order on them. That
    curve says how many are enough. If nothing is related to the target, nothing is kept.

    Parameters
    ----------
    estimator : estimator, default=None
        The model that gives the curve, in about 50 fits. Columns that it makes no use of move back
        in the order. None is our own gradient boosting.
    tolerance : float, default=0.01
        What may be lost, as a share of the best score's gain over a model without columns.
    n_features_to_select : int, float or "auto", default="auto"
        A count or a share of the columns, in place of `tolerance`. `given` and `keep` count too.
    cv : int, splitter or iterable of splits, default=5
    scoring : str or callable, default=None
        A scikit-learn scorer for the curve. None is ROC AUC for two classes, 1 − Brier score for
        more, and R² for a quantity; an `estimator` has its own `score` in place of the last two.
        A survival target is scored by concordance.
    given : list, default=None
        Columns that are known already. They are in from the start, `tolerance` is a share of the
        gain beyond them, and another column must tell more than they do.
    keep : list, default=None
        Columns that are in from the start.
    time_ordered, task, categorical_features, min_features, n_jobs, random_state, verbose
        As for every `Selector`.

    Attributes
    ----------
    ranking_ : ndarray of int, (n_columns,)
        The order: for any count, the columns up to that rank are the best set that was found.
    scores_ : ndarray, (n_columns,)
        What the column in that place adds to the held-out score.
    curve_ : dict of ndarray
        `n_features`, and the `mean_score` and `standard_error` over the folds.

    Examples
    --------
    >>> import numpy as np
    >>> from shadowsift import MinimalSet
    >>> X = np.random.default_rng(0).normal(size=(500, 8))
    >>> X[:, 5] = 2 * X[:, 1]
    >>> selector = MinimalSet().fit(X, 2 * X[:, 1] + X[:, 3] ** 2)
    >>> selector.summary()[["feature", "decision", "reason"]].head(2)
      feature decision                                  reason
    0      x1     kept                 could be replaced by x5
    1      x3     kept  essential: no other column replaces it
    """

    estimator: Fittable | None = None
    _: KW_ONLY
    given: ColumnChoice = None
    tolerance: float = 0.01
    cv: Folds = 5
    scoring: Scoring = None

    _parameter_constraints: ClassVar = {"tolerance": [Interval(Real, 0, 1, closed="left")]}

    def _works_on_bins(self) -> bool:
        return self.estimator is None and not callable(self.scoring)

    def _attributes(self, selection: Selection) -> dict[str, Any]:
        return super()._attributes(selection) | {"curve_": selection.curve}

    def _select(self, X: TableLike, table: Table, target: Target, seed: int) -> Selection:
        given = np.flatnonzero(self._is_given)
        target = with_given(self._examine_rows(table, target), table, given)
        self.dependence_ = target.describe_rows()
        first, asked = with_first(given, np.flatnonzero(self._always_kept)), self._requested_count()
        count = None if asked is None else int(np.clip(asked, len(first), table.n_columns))
        with self._start_executor(table) as workers:
            binned = bin_table(table, workers, with_places=True)
            splits = make_splits(self.cv, target, seed)
            n_shortlisted = max(N_SHORTLISTED, 2 * (count or 0))
            search = Ordering(binned, target, splits, first, n_shortlisted, seed)
            if not is_explaining() and count is None and self.estimator is None:
                search = replace(search, wanted_share=1 - self.tolerance)
            judge, score_name = self._judge(search, table)
            order, *by_fold = _order_all(search, judge, workers)
            workers.say(f"put the columns in order, and again in each of {len(splits)} folds")

            bench = search.bench(None)
            evidence = bench.evidence(workers)
            curve = FoldScores(
                judge, splits, by_fold, len(first), len(given), self.tolerance, workers
            )
            hopeful = with_first(first, np.flatnonzero(find_hopeful(evidence)))
            self._measure(curve, count, len(hopeful) if len(given) else table.n_columns)
            is_related = evidence.combined.q_values <= CONFIRMING_RATE
            n_needed = _count_needed(curve, (is_related | evidence.may_cancel)[order], target)
            count = n_needed if count is None else count
            workers.say(f"keeps {count} columns")
            cut = Cut(order, count, n_needed, is_related, self.tolerance)
            roles = find_roles(table, target.counted, bench, cut, workers)

        places, totals = np.argsort(order), curve.totals(table.n_columns, self.estimator is None)
        self._warn_of_shortfall(places < count)
        reasons, columns = explain(roles, self._names, target.given)
        found = self._selection(
            (places < count) & ~(self._always_kept & (roles.kinds == "spare")),
            np.diff(totals)[places],
            reasons,
            ranking=places + 1,
            evidence={"total_score": totals[1:][places], **columns},
            if_empty="None predicts held-out rows clearly better than a guess.",
            curve=score_curve(*curve.table(len(first))),
            curve_score=score_name,
        )
        partners = evidence.find_partners(found.selected)
        return with_effects(found, table, Leads(target.parts, partners=partners))

    def _judge(self, search: Ordering, table: Table) -> tuple[Judge, str]:
        """And the name of its score."""
        model, scoring, target = self.estimator, self.scoring, search.target
        if scoring is None and has_auc(target, search.splits, model):
            scoring = "roc_auc"
        name = name_curve_score(scoring, model, target.task)
        if model is not None:
            return ModelJudge.of(model, table, target, scoring, search.seed), name
        if scoring is None and isinstance(target, Quantity):  # a caller's score is of their target
            tamed = target.without_outliers().values
            name += "" if np.array_equal(tamed, target.values) else " with far outliers pulled in"
            target = replace(target, values=tamed / np.abs(tamed).max())  # no square overflows
        judge = BoostedJudge.of(search.binned, table, target, scoring, search.seed)
        return replace(judge, efforts=HASTY), name

    def _measure(self, curve: FoldScores, count: int | None, n_columns: int) -> None:
        most = min(n_columns, max(MAX_COLUMNS, curve.least))
        if self.estimator is None:
            curve.measure([*range(min(curve.least, N_CANDIDATES)), count or 0])
            curve.trace(curve.least + N_CANDIDATES, curve.least + N_SHORTLISTED, most)
        else:
            curve.measure([count or 0])
            curve.bisect(most)
            shown = min(count or curve.enough(), curve.least + _FIRST_GAINS)
            curve.measure(range(curve.least, shown))


def _count_needed(curve: FoldScores, is_backed: np.ndarray, target: Target) -> int:
    """The curve of pure noise has a highest point too.

    So the last columns stay only if a test backs them, or the curve leaves no doubt.
    """
    if not np.ptp(np.concatenate([target.values[test] for _, test in curve.splits])):
        return curve.least  # a lone row of the other class is never tested
    count = curve.enough()
    backed = np.flatnonzero(is_backed[:count]) + 1
    least = int(backed.max(initial=curve.least))
    # Beside given columns, the curve also rises for a column that only sums them up.
    return curve.beyond_doubt(least, least if curve.n_given else count)


def _order_all(search: Ordering, judge: Judge, workers: Executor) -> list[np.ndarray]:
    """The order from all rows, and then that of each fold."""
    folds = [None, *range(len(search.splits))]
    orders = workers.fit_each(order_columns, search, folds)
    if isinstance(judge, BoostedJudge):
        return orders
    rows = [np.flatnonzero(search.target.counted), *(train for train, _ in search.splits)]
    tasks = list(zip(rows, orders, strict=True))
    return workers.fit_each(_put_ignored_back, (judge.adapter, search.first), tasks)


def _put_ignored_back(
    shared: tuple[Adapter, np.ndarray], task: tuple[np.ndarray, np.ndarray], tick: Tick
) -> np.ndarray:
    """A linear model, say, has no use for a column that acts only along a curve."""
    (adapter, first), (rows, order) = shared, task
    leaders = order[: len(first) + N_CANDIDATES]
    adapter = adapter.select(leaders).rows(rows)
    drops = held_out_drops(adapter, inner_splits(adapter.target, adapter.seed)[0]).clip(0)
    tick()
    used = leaders[drops[leaders] > _IGNORED_SHARE * drops.sum()]
    return with_first(with_first(first, used), order)
