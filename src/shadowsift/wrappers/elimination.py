"""Recursive feature elimination."""

from contextlib import nullcontext
from dataclasses import KW_ONLY
from typing import ClassVar

import numpy as np

from shadowsift.effects import with_effects
from shadowsift.estimator import Fittable, Scoring, with_parameters
from shadowsift.estimator.parameters import AUTO, COUNT, ImportanceGetter, Interval, RealNotInt
from shadowsift.models.scoring import one_standard_error_choice, score_curve
from shadowsift.runtime.executor import Tick
from shadowsift.runtime.threads import one_blas_thread
from shadowsift.selection import Selection
from shadowsift.selection.result import name_curve_score
from shadowsift.selector.kinds import ResamplingSelector
from shadowsift.stats.folds import Folds
from shadowsift.table import Table, TableLike, Target
from shadowsift.wrappers.subsets import Search, has_shortcut, is_quick, open_fold
from shadowsift.wrappers.subsets.iterative import Iterative
from shadowsift.wrappers.subsets.wide import wide_runs

_MOST_EXTRA, _COSTLY_FRACTION = 500, 0.2  # with more coefficients, single steps take many seconds


@with_parameters
class RecursiveElimination(ResamplingSelector):
    """Fit a model, drop its least important columns, and repeat.

    By default the elimination runs inside each fold, and the count is the smallest whose mean
    score is within one standard error of the best. That count can be 0.

    Parameters
    ----------
    estimator : estimator, default=None
        The model. None is ridge or logistic regression. A linear model sees standardised columns,
        and the default one sees far outliers pulled in.
    step : int, float or "auto", default="auto"
        Columns to drop at each step; a float is a share of all the columns. "auto" is 1, but a
        fifth of those that remain while levels and classes give the default model over 500
        further coefficients.
    step_fraction : float, default=None
        The share of the remaining columns to drop at each step. It replaces `step`.
    n_features_to_select : int, float or "auto", default="auto"
        A count or a share of the columns, those in `keep` included. It needs no cross-validation.
    cv : int, splitter or iterable of splits, default=5
    scoring : str or callable, default=None
        None is the `score` method of a given estimator. For the default model it is R², or one
        minus the Brier score.
    keep : list, default=None
        Columns that are never dropped.
    importance_getter, time_ordered, task, categorical_features, min_features
        As for every `Selector`.
    n_jobs, random_state, verbose
        As for every `Selector`.

    Attributes
    ----------
    ranking_ : ndarray of int, (n_columns,)
        1 for the kept columns, 2 for those dropped last, and so on.
    scores_ : ndarray, (n_columns,)
        Each column's importance in the last model that had it.
    curve_ : dict of ndarray, or None
        `n_features` (rising), `mean_score` and `standard_error`; None if the count was given.

    Examples
    --------
    >>> import numpy as np
    >>> from shadowsift import RecursiveElimination
    >>> X = np.random.default_rng(0).normal(size=(200, 6))
    >>> RecursiveElimination().fit(X, X[:, 1] - X[:, 4] > 0).get_support(indices=True)
    array([1, 4])
    """

    estimator: Fittable | None = None
    _: KW_ONLY
    step: int | float | str = "auto"
    step_fraction: float | None = None
    cv: Folds = 5
    scoring: Scoring = None
    importance_getter: ImportanceGetter = "auto"

    _parameter_constraints: ClassVar = {
        "step": [COUNT, Interval(RealNotInt, 0, 1, closed="neither"), AUTO],
        "step_fraction": [Interval(RealNotInt, 0, 1, closed="neither"), None],
    }

    def _select(self, X: TableLike, table: Table, target: Target, seed: int) -> Selection:
        target = self._examine_rows(table, target)
        kept = self._always_kept
        count = self._requested_count()
        search = Search.of(self, table, target, seed, scored=count is None)
        self._warn_of_shortfall(np.ones(table.n_columns, bool))
        sizes = self._sizes(search, max(count or 0, int(kept.sum())))
        self.curve_ = None
        with self._start_executor(table) as workers:
            if count is None:
                workers.say(f"scoring {len(sizes)} counts on each of {len(search.splits)} folds")
                tasks = [(fold, sizes, kept) for fold in range(len(search.splits))]
                paths = workers.fit_each(_eliminate, search, tasks, is_quick(search))
                scores = np.array([path.scores[::-1] for path in paths])
                self.curve_ = score_curve(sizes[::-1], scores)
                sizes = sizes[: len(sizes) - one_standard_error_choice(scores)]
            workers.say(f"eliminating down to {sizes[-1]} columns on all rows")
            # Many small products run slower on several threads; an outside model keeps its own.
            with one_blas_thread() if has_shortcut(search) else nullcontext():
                path = _eliminate(search, (None, sizes, kept), workers.tick)

        if count is not None and not path.holds_rows_out:
            self._pass_over_rows("with a given count")
        selected = (path.last_step == len(sizes) - 1) & ~path.saved
        reasons = [f"among the weakest when {sizes[step]} were left" for step in path.last_step]
        found = self._selection(
            selected,
            path.importances,
            np.where(selected, f"among the last {sizes[-1]} left", reasons),
            ranking=len(sizes) - path.last_step,
            curve=self.curve_,
            curve_score=name_curve_score(self.scoring, self.estimator, target.task),
        )
        return with_effects(found, table, target)

    def _sizes(self, search: Search, least: int) -> np.ndarray:
        """How many columns each model has. The last column goes in a step of its own."""
        sizes = [n_columns := search.n_columns]
        while sizes[-1] > least:
            if self.step_fraction is not None:
                step = int(self.step_fraction * sizes[-1] + 1e-9)
            elif isinstance(self.step, str):
                step = int(_COSTLY_FRACTION * sizes[-1]) if _is_costly(search, sizes[-1]) else 1
            else:
                step = int(self.step if self.step >= 1 else self.step * n_columns + 1e-9)
            sizes.append(max(sizes[-1] - max(step, 1), least, int(sizes[-1] > 1)))
        return np.array(sizes)


def _is_costly(search: Search, size: int) -> bool:
    """Whether a model of so many average columns has too many coefficients for single steps."""
    return search.n_extra * size > _MOST_EXTRA * search.n_columns


class _Path:
    """The record of one elimination."""

    def __init__(self, n_columns: int, n_steps: int) -> None:
        self.scores = np.empty(n_steps)
        self.last_step = np.zeros(n_columns, np.intp)  # the last model that had each column
        self.importances = np.zeros(n_columns)  # in that model
        self.saved = np.zeros(n_columns, bool)  # would have gone but for `keep`
        self.holds_rows_out = False  # to measure importances


def _eliminate(
    search: Search, task: tuple[int | None, np.ndarray, np.ndarray], tick: Tick
) -> _Path:
    number, sizes, kept = task
    fold, path = open_fold(search, number), _Path(search.n_columns, len(sizes))
    left, first = np.ones(search.n_columns, bool), 0
    if (np.diff(sizes) == -1).all():
        for gone, strengths, scores in wide_runs(fold, sizes[-1], kept):
            steps = first + np.arange(len(gone))
            path.importances[gone], path.last_step[gone] = strengths, steps
            path.scores[steps], left[gone], first = scores, False, first + len(gone)
            tick()
    columns, keeps_any = np.flatnonzero(left), kept.any()
    importances = path.importances
    if _is_costly(search, len(columns)) and has_shortcut(search):
        fold = Iterative(search, number)
    for step, size in enumerate(sizes[first:], first):
        if step > first:
            # Rounded, so that which of two copies stays does not depend on their units.
            strengths = np.rint(importances / (np.abs(importances).max() or 1) * 1e9)
            going = _weakest(strengths, len(columns) - size)
            if keeps_any:
                path.saved[columns[going]] |= kept[columns[going]]
                going = _weakest(np.where(kept[columns], np.inf, strengths), len(going))
            path.importances[columns[going]] = importances[going]
            path.last_step[columns[going]] = step - 1
            columns = np.delete(columns, going)
        if size:
            found, path.scores[step] = fold.shrink_to(columns)
            importances = found[columns]
        elif number is not None:
            path.scores[step] = fold.score_of(columns)
        tick()
    if len(columns):
        path.importances[columns], path.last_step[columns] = importances, len(sizes) - 1
    path.holds_rows_out = fold.reader.held_out
    return path


def _weakest(strengths: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` least values; of equal ones the first, as in scikit-learn."""
    if count == 1:
        return strengths.argmin(axis=0, keepdims=True)
    return np.argsort(strengths, kind="stable")[:count]
