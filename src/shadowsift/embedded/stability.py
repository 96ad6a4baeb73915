"""Stability selection."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.feature_selection import SelectFromModel
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from shadowsift.chains import pass_time_order
from shadowsift.effects import with_effects
from shadowsift.embedded.alpha import Lassos, cross_validate
from shadowsift.embedded.lasso import LassoProblem
from shadowsift.estimator import Fittable, with_parameters
from shadowsift.estimator.cloning import unfitted
from shadowsift.estimator.parameters import COUNT, RATE, HasMethods
from shadowsift.models import Adapter
from shadowsift.models.copies import NEAR_COPY, copy_leaders
from shadowsift.models.encoding import standardised, tree_values
from shadowsift.models.families import final_step, is_tree, steps_of
from shadowsift.models.fitting import give_inner_folds
from shadowsift.models.labels import model_labels, translate_labels
from shadowsift.models.settings import limit_threads, seeded
from shadowsift.runtime.executor import Executor, Tick
from shadowsift.runtime.threads import one_blas_thread
from shadowsift.selection import Selection
from shadowsift.selector import SelectionWarning, Selector
from shadowsift.selector.cutoff import top_scores
from shadowsift.selector.kinds import ResamplingSelector
from shadowsift.stats.folds import make_splits, subsample
from shadowsift.table import Table, TableLike, Target, take_rows
from shadowsift.table.outliers import clip_columns
from shadowsift.table.output import as_indexable

_ALPHA_FACTORS = (0.75, 2.0)  # mostly stricter, since cross-validation lets some noise in


@with_parameters
class StabilitySelection(ResamplingSelector):
    """Select on many subsamples of the rows, and keep the columns that are chosen most of the time.

    The default selector is that of `L1Selection`, with an alpha that varies between subsamples from
    0.75 to 2 times the cross-validated one. A lasso picks either of two near-copies, so where
    columns correlate at 0.9 or more and none is stable alone, the most frequent gets their votes.

    Parameters
    ----------
    selector : selector, default=None
        Anything with `fit` and `get_support`, or a `Pipeline` of such steps. It is told of
        the task, the groups and the time.
    n_resamples : int, default=50
    sample_fraction : float, default=0.8
        The share of each class's rows, or of the groups or stretches, in a subsample.
    threshold : float, default=0.8
        The share of the subsamples in which a column must be chosen.
    n_features_to_select : int, float or "auto", default="auto"
        A count keeps the most frequent columns instead.
    time_ordered, task, categorical_features, keep, min_features, n_jobs, random_state, verbose
        As for every `Selector`.

    Attributes
    ----------
    scores_ : ndarray, (n_columns,)
        The share of the subsamples in which each column was chosen.
    threshold_ : float
        `threshold`; with a count, the least frequency that was kept.

    Examples
    --------
    >>> import numpy as np
    >>> from shadowsift import StabilitySelection
    >>> X = np.random.default_rng(0).normal(size=(200, 6))
    >>> StabilitySelection().fit(X, X[:, 1] - 2 * X[:, 4]).scores_
    array([0., 1., 0., 0., 1., 0.])
    """

    selector: Fittable | None = None
    _: KW_ONLY
    n_resamples: int = 50
    sample_fraction: float = 0.8
    threshold: float = 0.8

    _parameter_constraints: ClassVar = {
        "selector": [HasMethods(["fit", "get_support"]), Pipeline, None],
        "n_resamples": [COUNT],
        "sample_fraction": [RATE],
        "threshold": [RATE],
    }

    def _select(self, X: TableLike, table: Table, target: Target, seed: int) -> Selection:
        target = self._examine_rows(table, target)
        seeds = np.random.default_rng(seed).integers(2**31 - 1, size=self.n_resamples).tolist()
        with self._start_executor(table) as workers:
            workers.say(f"selecting on {self.n_resamples} subsamples")
            if self.selector is None:
                clipped, tamed = clip_columns(table), target.without_outliers()
                votes, strengths = self._lasso_votes(clipped, tamed, seed, seeds, workers)
                scores, pooled = self._pool_rivals(clipped, votes)
            else:
                votes = self._selector_votes(X, table, target, seeds, workers)
                scores = strengths = votes.mean(axis=0)
                pooled = np.zeros(table.n_columns, bool)

        count = self._requested_count()
        order = np.lexsort((-strengths, -scores))
        ranking = np.argsort(order) + 1
        threshold = float(self.threshold)
        selected = scores >= self.threshold
        if count is not None:
            selected = top_scores(-ranking, count) & (scores > 0)
            threshold = float(scores[selected].min(initial=1))
            self._warn_of_shortfall(selected, "the others were chosen in no subsample")
        reasons = [
            f"{'it or a near-copy ' if shared else ''}chosen in {score:.0%} of subsamples"
            for score, shared in zip(scores, pooled.tolist(), strict=True)
        ]
        found = self._selection(selected, scores, reasons, ranking=ranking, threshold=threshold)
        return with_effects(found, table, target)

    def _settle_task(self) -> str:
        """A task that the inner selector is set to is the task."""
        return self.task if self.task != "auto" else _task_of(self.selector)

    def _lasso_votes(
        self, table: Table, target: Target, seed: int, seeds: list[int], workers: Executor
    ) -> tuple[np.ndarray, np.ndarray]:
        """Who was chosen, (resamples, columns), and a strength of each column to break ties."""
        inputs, owners = standardised(table, compact=True)
        job = Lassos.of(inputs, owners, target, make_splits(5, target, seed))
        problem = LassoProblem.of(inputs, target)
        with one_blas_thread():
            alphas, chosen = cross_validate(job, problem, workers)
            start = problem.path(alphas[: chosen + 1], problem.empty_model(), threads=workers)[-1]
        varied = alphas[chosen] * np.geomspace(*_ALPHA_FACTORS, 2 * len(seeds) + 1)[1::2]
        tasks = [(self.sample_fraction, start, *one) for one in zip(seeds, varied, strict=True)]
        votes = np.array(workers.fit_each(_lasso_vote, job, tasks, job.is_quick))
        strengths = np.zeros(table.n_columns)
        np.maximum.at(strengths, owners, problem.pulls(start) + np.abs(start[:, 1:]).max(axis=0))
        return votes, strengths

    def _pool_rivals(self, table: Table, votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The frequencies, and which of them include the votes of near-copies."""
        scores, pooled = votes.mean(axis=0), np.zeros(table.n_columns, bool)
        voted = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
        leaders = copy_leaders(table, NEAR_COPY, voted)
        for leader in np.flatnonzero(np.bincount(leaders) > 1):
            together = votes[:, leaders == leader].any(axis=1).mean()
            if scores[leader] < self.threshold <= together:
                scores[leader], pooled[leader] = together, True
        return scores, pooled

    def _selector_votes(
        self, X: TableLike, table: Table, target: Target, seeds: list[int], workers: Executor
    ) -> np.ndarray:
        selector = unfitted(self.selector)
        steps = _steps(selector)
        for step in steps:
            if not hasattr(step, "get_support"):
                raise ValueError(f"Each step of selector must select; {step!r} has no get_support.")
            _inherit(step, task=target.task)
            pass_time_order(step, self.time_ordered)
            limit_threads(step, 1)
        if target.weights is not None and not any(_takes(step, "sample_weight") for step in steps):
            raise ValueError(
                f"sample_weight was given, but {type(selector).__name__} cannot be fitted with "
                "weights. Use another selector, or leave the weights out."
            )
        if isinstance(selector, SelectFromModel) and is_tree(selector.estimator):
            # It hands X to its trees as it is, so they can have the table as in our own selectors.
            adapter = Adapter.of(selector, table, target, seeds[0])
            return np.array(workers.fit_each(_tree_vote, (adapter, self.sample_fraction), seeds))
        if isinstance(steps[0], Selector):
            _inherit(steps[0], categorical_features=self.categorical_features)
            data = as_indexable(X)
        elif table.is_category.any() or table.has_gaps.any() or is_tree(final_step(steps[0])):
            data = tree_values(table, keep_gaps=False)
        else:
            data = table.values
        job = _SelectorResamples(data, target, selector, self.sample_fraction)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SelectionWarning)  # an empty selection is a vote too
            return np.array(workers.fit_each(_selector_vote, job, seeds))


@dataclass(frozen=True)
class _SelectorResamples:
    X: TableLike
    target: Target
    selector: BaseEstimator
    fraction: float


def _lasso_vote(job: Lassos, task: tuple[float, np.ndarray, int, float], tick: Tick) -> np.ndarray:
    fraction, start, seed, alpha = task
    problem = LassoProblem.of(job.X, job.target, subsample(job.target, fraction, seed))
    model = problem.path(np.array([alpha]), start)[0]
    tick()
    return np.bincount(job.owners, problem.beats_chance(model, alpha, job.owners)) > 0


def _tree_vote(job: tuple[Adapter, float], seed: int, tick: Tick) -> np.ndarray:
    adapter, fraction = job
    drawn = adapter.reseeded(seed).rows(subsample(adapter.target, fraction, seed))
    if not np.ptp(drawn.target.values):
        return np.zeros(drawn.n_columns, bool)
    vote = drawn.by_column(drawn.fit().get_support()) > 0
    tick()
    return vote


def _selector_vote(job: _SelectorResamples, seed: int, tick: Tick) -> np.ndarray:
    rows = subsample(job.target, job.fraction, seed)
    X, target = take_rows(job.X, rows), job.target.take(rows)
    vote, columns = np.zeros(X.shape[1], bool), np.arange(X.shape[1])
    given = {"sample_weight": target.weights, **target.rows.fit_arguments()}
    steps = _steps(seeded(job.selector, seed))
    for step in steps:
        if len(columns) == 0 or not np.ptp(target.values):
            return vote
        if isinstance(step, Selector):
            y = target.labels()
        else:
            y = model_labels(step, target)
            translate_labels(step, target)
            give_inner_folds(step, target, seed)
        step.fit(X, y, **{k: v for k, v in given.items() if v is not None and _takes(step, k)})
        columns = columns[step.get_support()]
        X = X if step is steps[-1] else step.transform(X)
    vote[columns] = True
    tick()
    return vote


def _steps(selector: BaseEstimator) -> list[BaseEstimator]:
    return steps_of(selector) if isinstance(selector, Pipeline) else [selector]


def _takes(step: BaseEstimator, name: str) -> bool:
    """Whether `fit` takes the parameter, itself or on behalf of the estimator inside."""
    inner = final_step(step)
    passes_on = not isinstance(step, Selector) and has_fit_parameter(inner, name)
    return has_fit_parameter(step, name) or passes_on


def _inherit(step: BaseEstimator, **settings: Any) -> None:
    """Hand our settings to one of our selectors where it has none of its own."""
    own = step.get_params(deep=False) if isinstance(step, Selector) else {}
    step.set_params(**{k: v for k, v in settings.items() if str(own.get(k)) == "auto"})


def _task_of(selector: BaseEstimator) -> str:
    for step in [] if selector is None else _steps(selector):
        model = final_step(step)
        if getattr(step, "task", "auto") != "auto":
            return str(step.task)
        if hasattr(model, "__sklearn_tags__") and (is_classifier(model) or is_regressor(model)):
            return "classification" if is_classifier(model) else "regression"
    return "auto"
