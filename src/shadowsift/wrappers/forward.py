"""Forward selection."""

from dataclasses import KW_ONLY, replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from shadowsift.effects import with_effects
from shadowsift.estimator import Fittable, Scoring, with_parameters
from shadowsift.estimator.parameters import Interval
from shadowsift.models.scoring import mean_and_error, score_curve
from shadowsift.runtime.executor import Executor, Tick
from shadowsift.selection import Selection
from shadowsift.selection.result import Curve, name_curve_score
from shadowsift.selector.kinds import ResamplingSelector
from shadowsift.stats.effective_rows import count_effective_rows
from shadowsift.stats.folds import Folds, Split, holdout_split
from shadowsift.table import Classes, Table, TableLike, Target
from shadowsift.table.dependence import merge_copies
from shadowsift.wrappers.subsets import Refit, Search, has_shortcut, is_quick, open_fold
from shadowsift.wrappers.subsets.iterative import Iterative, Start

# Further coefficients times rows; with more, fitting every candidate takes many seconds.
_MOST_EXTRA_CELLS = {"classification": 2**18, "regression": 2**21}
_N_FINALISTS = 3


@with_parameters
class ForwardSelection(ResamplingSelector):
    """Start from a model without columns, and keep adding the one that raises the score most.

    By default it stops when the best gain is no more than its standard error over the folds, or
    than the best of that many useless columns would show by chance: 2 ln(candidates) / rows of the
    distance to a perfect score. For classes, that distance counts as no less than two thirds of
    what it was at the start.

    Parameters
    ----------
    estimator : estimator, default=None
        The model. None is ridge or logistic regression. A linear model sees standardised columns,
        and the default one sees far outliers pulled in. Where levels or classes make the default
        one large, each step estimates every candidate's gain, and fits the best three in full.
    tol : float, default=None
        Stop when the best gain in the mean score is no more than this, in place of the rule above.
    n_features_to_select : int, float or "auto", default="auto"
        A count or a share of the columns, those in `keep` included. Only `tol` stops it sooner.
    cv : int, splitter or iterable of splits, default=5
    scoring : str or callable, default=None
        As for `RecursiveElimination`.
    keep : list, default=None
        Columns that are in the model from the start.
    time_ordered, task, categorical_features, min_features, n_jobs, random_state, verbose
        As for every `Selector`.

    Attributes
    ----------
    ranking_ : ndarray of int, (n_columns,)
        The order in which columns were added, then the rest by their last gain.
    scores_ : ndarray, (n_columns,)
        The gain in the mean score when the column was added, or last tried.
    curve_ : dict of ndarray, or None
        `n_features`, `mean_score` and `standard_error` at each step, including the one refused.
        Each fold chooses its own columns for it, from its training rows alone. None if a count or
        `tol` was given.

    Examples
    --------
    >>> import numpy as np
    >>> from shadowsift import ForwardSelection
    >>> X = np.random.default_rng(0).normal(size=(200, 6))
    >>> ForwardSelection().fit(X, X[:, 1] - X[:, 4] > 0).get_support(indices=True)
    array([1, 4])
    """

    estimator: Fittable | None = None
    _: KW_ONLY
    tol: float | None = None
    cv: Folds = 5
    scoring: Scoring = None

    _parameter_constraints: ClassVar = {"tol": [Interval(Real, None, None, closed="neither"), None]}

    def _select(self, X: TableLike, table: Table, target: Target, seed: int) -> Selection:
        target = self._examine_rows(table, target)
        count = self._requested_count()
        search = Search.of(self, table, target, seed, scored=True)
        with self._start_executor(table) as workers:
            steps = _Steps(search, table, workers, np.flatnonzero(self._always_kept))
            selected = np.zeros(table.n_columns, bool)
            stopped = False
            while len(steps.chosen) < table.n_columns:
                stopped |= count is not None and len(steps.chosen) >= count
                # Past the stop, the search goes on only to give min_features the best columns.
                if stopped and len(steps.chosen) >= self.min_features:
                    break
                best = steps.try_all()
                stopped |= not self._helps(steps, best, count)
                if not stopped or len(steps.chosen) < self.min_features:
                    steps.add(best)
                    selected[best] = not stopped
                    workers.say(f"added {table.names[best]}")
            for column in np.flatnonzero(self._always_kept).tolist():
                steps.try_without(column)
                selected[column] = self._helps(steps, column, None)
            self.curve_ = steps.fair_curve() if count is None and self.tol is None else None

        n_found = int((selected | self._always_kept).sum())
        self._warn_of_shortfall(selected | self._always_kept, f"no other gains tol={self.tol}")
        gains, gain_errors = mean_and_error(steps.gains)
        added_at = np.full(table.n_columns, table.n_columns)
        added_at[steps.chosen] = np.arange(len(steps.chosen))
        refusal = "adds too little" if n_found != count else f"not among the first {count}"
        found = self._selection(
            selected,
            gains,
            np.where(selected, [f"added at step {at + 1}" for at in added_at], refusal),
            ranking=np.argsort(np.lexsort((-gains, added_at))) + 1,
            evidence={"standard_error": gain_errors},
            curve=self.curve_,
            curve_score=name_curve_score(self.scoring, self.estimator, target.task),
        )
        return with_effects(found, table, target)

    def _helps(self, steps: _Steps, column: int, count: int | None) -> bool:
        gain, error = mean_and_error(steps.gains[:, column])
        if self.tol is not None:
            return bool(gain > self.tol)
        return count is not None or bool(gain > max(error, steps.chance_gain(column)))


class _Steps:
    """The state of a forward search."""

    def __init__(self, search: Search, table: Table, workers: Executor, first: np.ndarray) -> None:
        self.search, self.folds, self.workers = search, range(len(search.splits)), workers
        self.table, self.first = table, first
        self.chosen: list[int] = first.tolist()
        self.starts: list[Start] = [None] * len(self.folds)
        self.gains = np.zeros((len(self.folds), search.n_columns))  # when each was last tried
        self.scores = self._scores(self.chosen, None)[:, 0]  # of the chosen columns, by fold
        self.curve = [self.scores]
        self.tested = np.unique(np.concatenate([test for _, test in search.splits]))

    def try_all(self) -> int:
        """Try each column that is not chosen, and return the best."""
        candidates = np.setdiff1d(np.arange(self.search.n_columns), self.chosen)
        if _is_costly(self.search) and len(candidates) > _N_FINALISTS:
            base = np.array(sorted(self.chosen), np.intp)
            tasks = [(fold, self.starts[fold], base, candidates) for fold in self.folds]
            found = self.workers.fit_each(_estimate, self.search, tasks)
            estimates, self.starts = np.array([own for own, _ in found]), [own for _, own in found]
            self.gains[:, candidates] = estimates - self.scores[:, None]
            candidates = _finalists(candidates, estimates.mean(axis=0))
        scores = self._scores(self.chosen, candidates)
        self.gains[:, candidates] = scores - self.scores[:, None]
        means = scores.mean(axis=0)
        # Of two copies the earlier one is taken, whatever their units.
        best = np.argmax(means >= means.max() - 1e-10 * abs(means.max()))
        self.curve.append(scores[:, best])
        return int(candidates[best])

    def add(self, column: int) -> None:
        self.chosen.append(column)
        self.scores = self.curve[-1]

    def try_without(self, column: int) -> None:
        others = [other for other in self.chosen if other != column]
        self.gains[:, column] = self.scores - self._scores(others, None)[:, 0]

    def fair_curve(self) -> Curve:
        """A second search: the scores in `curve` chose the columns, so they flatter even noise."""
        splits = self.search.splits
        inner = [_inner_split(self.search, train) for train, _ in splits]
        nested = replace(self.search, splits=splits + inner)
        tasks = [(fold, self.first, len(self.curve) - 1) for fold in self.folds]
        later = self.workers.fit_each(_search_alone, nested, tasks, is_quick(self.search))
        scores = np.column_stack([self.curve[0], later])
        return score_curve(len(self.first) + np.arange(len(self.curve)), scores)

    def chance_gain(self, column: int) -> float:
        """What the best of the candidates would gain if all were useless, as for least squares."""
        n_candidates = max(2, self.search.n_columns - len(self.chosen))
        headroom = self.search.scorer.headroom(self.scores.mean())
        if isinstance(self.search.target, Classes):
            # However well the classes part, the rows at their border stay open to chance.
            headroom = max(headroom, 2 / 3 * self.search.scorer.headroom(self.curve[0].mean()))
        rounding = 1e-9 * abs(self.scores.mean() - self.curve[0].mean())
        return float(2 * np.log(n_candidates) / self._n_rows(column) * headroom + rounding)

    def _n_rows(self, column: int) -> float:
        values = self.table.column(column)[self.tested]
        return count_effective_rows(values, merge_copies(self.search.target).take(self.tested))

    def _scores(self, columns: list[int], candidates: np.ndarray | None) -> np.ndarray:
        """(folds, candidates); with None, the score of the columns alone."""
        parts: list[Any] = [None]
        if candidates is not None:
            # Enough parts to keep the workers busy. A shortcut's do not depend on n_jobs, because
            # its rounding depends on the size of a batch.
            n_parts = len(candidates) // 250 if has_shortcut(self.search) else self.workers.capacity
            parts = np.array_split(candidates, np.clip(n_parts, 1, min(8, len(candidates))))
        base = np.array(sorted(columns), np.intp)
        tasks = [(fold, self.starts[fold], base, part) for fold in self.folds for part in parts]
        quick = is_quick(self.search) or (candidates is None and not columns)
        found = self.workers.fit_each(_score, self.search, tasks, quick)
        return np.concatenate(found).reshape(len(self.folds), -1)


def _score(
    search: Search, task: tuple[int, Start, np.ndarray, np.ndarray | None], tick: Tick
) -> np.ndarray:
    number, start, columns, candidates = task
    fold = _open(search, number, start)
    if candidates is None:
        return np.array([fold.score_of(columns)])
    return fold.score_additions(columns, candidates, tick)


def _is_costly(search: Search) -> bool:
    """Whether only the most promising candidates are fitted."""
    n_cells = search.n_extra * len(search.target.values)
    return has_shortcut(search) and n_cells > _MOST_EXTRA_CELLS[search.target.task]


def _open(search: Search, number: int, start: Start = None) -> Refit:
    return Iterative(search, number, start) if _is_costly(search) else open_fold(search, number)


def _estimate(
    search: Search, task: tuple[int, Start, np.ndarray, np.ndarray], tick: Tick
) -> tuple[np.ndarray, Start]:
    number, start, columns, candidates = task
    fold = Iterative(search, number, start)
    return fold.estimate_additions(columns, candidates, tick), fold.model


def _finalists(candidates: np.ndarray, estimates: np.ndarray) -> np.ndarray:
    return np.sort(candidates[np.argsort(-estimates, kind="stable")[:_N_FINALISTS]])


def _inner_split(search: Search, rows: np.ndarray) -> Split:
    """A split of `rows`; where they are too few to score one, all of them on both sides."""
    target = search.target.take(rows)
    try:
        train, test = holdout_split(target, search.adapter.seed)
    except ValueError:
        return rows, rows
    lacks_a_class = len(np.setxor1d(target.strata[train], target.strata[test])) > 0
    if search.scorer.loss is not None:  # our own scores can do without some of many
        lacks_a_class &= len(np.intersect1d(target.strata[train], target.strata[test])) < 2
    return (rows, rows) if lacks_a_class or len(test) < 2 else (rows[train], rows[test])


def _search_alone(nested: Search, task: tuple[int, np.ndarray, int], tick: Tick) -> np.ndarray:
    """One fold's score after each step, when its inner split chooses the columns."""
    number, columns, n_steps = task
    outer, inner = _open(nested, number), _open(nested, number + len(nested.splits) // 2)
    scores = np.empty(n_steps)
    for step in range(n_steps):
        candidates = np.setdiff1d(np.arange(nested.n_columns), columns)
        if isinstance(inner, Iterative):
            candidates = _finalists(candidates, inner.estimate_additions(columns, candidates, tick))
        best = candidates[[inner.score_additions(columns, candidates, tick).argmax()]]
        scores[step] = outer.score_additions(columns, best, tick)[0]
        columns = np.union1d(columns, best)
    return scores
