"""Selection by an L1 penalty."""

from dataclasses import KW_ONLY
from numbers import Real
from typing import ClassVar

import numpy as np

from shadowsift.effects import with_effects
from shadowsift.embedded.alpha import Lassos, alpha_grid, cross_validate
from shadowsift.embedded.lasso import LassoProblem
from shadowsift.estimator import Scoring, with_parameters
from shadowsift.estimator.explaining import is_explaining
from shadowsift.estimator.parameters import AUTO, Interval
from shadowsift.models.encoding import standardised
from shadowsift.models.importances import TermSizes
from shadowsift.runtime.threads import one_blas_thread
from shadowsift.selection import Selection
from shadowsift.selection.result import PenaltyPath
from shadowsift.selector.kinds import ResamplingSelector
from shadowsift.stats.folds import Folds, make_splits
from shadowsift.table import Table, TableLike, Target
from shadowsift.table.outliers import clip_columns

_STRIDE = 2  # alphas to a step, where only the end of the path is wanted


@with_parameters
class L1Selection(ResamplingSelector):
    """Keep the columns to which a lasso, or an L1 logistic regression, gives a coefficient.

    Columns are standardised. By default alpha is the largest whose cross-validated score is within
    one standard error of the best. More than two classes are fitted one against the rest.

    A column with several coefficients, for levels or classes, has as many chances to enter. By
    default it is kept only if it enters by a margin that evens this out.

    Parameters
    ----------
    alpha : float or "auto", default="auto"
        The penalty on the mean loss: `Lasso`'s alpha, or 1 / (C · rows) of `LogisticRegression`.
        With "auto", far outliers are first pulled in.
    n_features_to_select : int, float or "auto", default="auto"
        With a count, alpha falls until that many columns are in the model, and no further than a
        given `alpha`.
    cv : int, splitter or iterable of splits, default=5
    scoring : str or scorer, default=None
        A name, or the result of `make_scorer`. None is R², or one minus the Brier score.
    time_ordered, task, categorical_features, keep, min_features, n_jobs, random_state, verbose
        As for every `Selector`.

    Attributes
    ----------
    ranking_ : ndarray of int, (n_columns,)
        The kept columns by score, then the others by how near they came to entering the model.
    scores_ : ndarray, (n_columns,)
        The standard deviation of each column's term: for a number, its absolute coefficient.
    alpha_ : float
    alphas_ : ndarray, (n_alphas,)
        The alphas tried, falling.
    coef_path_ : ndarray, (n_alphas, n_columns)
        The standardised coefficients; the size of the term where a column has several.

    Examples
    --------
    >>> import numpy as np
    >>> from shadowsift import L1Selection
    >>> X = np.random.default_rng(0).normal(size=(200, 6))
    >>> L1Selection().fit(X, X[:, 1] - 2 * X[:, 4]).get_support(indices=True)
    array([1, 4])
    """

    _: KW_ONLY
    alpha: float | str = "auto"
    cv: Folds = 5
    scoring: Scoring = None

    _parameter_constraints: ClassVar = {"alpha": [Interval(Real, 0, None, closed="neither"), AUTO]}

    def _select(self, X: TableLike, table: Table, target: Target, seed: int) -> Selection:
        count = self._requested_count()
        automatic = self.alpha == "auto" and count is None
        if automatic:
            target = self._examine_rows(table, target)
        else:
            self._pass_over_rows("with a given alpha or count")
        as_given = table, target
        if self.alpha == "auto":  # a given alpha asks for the very lasso of the caller's data
            table = clip_columns(table)
            target = target if self.scoring else target.without_outliers()
        inputs, owners = standardised(table, compact=True)
        problem = LassoProblem.of(inputs, target)
        with self._start_executor(table) as workers, one_blas_thread():
            if automatic:
                splits = make_splits(self.cv, target, seed)
                job = Lassos.of(inputs, owners, target, splits, self.scoring)
                alphas, chosen = cross_validate(job, problem, workers)
                start = problem.empty_model()
                if not is_explaining():  # then the path is only a way to the chosen model
                    start = problem.path(alphas[: chosen + 1 : _STRIDE], start, True, workers)[-1]
                    alphas, chosen = alphas[[chosen]], 0
                models = problem.path(alphas, start, threads=workers)
            else:
                alphas, models = self._descend(problem, owners, count)
                chosen = len(alphas) - 1
            workers.say(f"alpha is {alphas[chosen]:.3g}")

        alpha = float(alphas[chosen])
        sizes = list(map(TermSizes(inputs, owners, table.n_columns), models[..., 1:]))
        coef_path = np.array(sizes)
        if models.shape[1] == 1:
            alone = np.flatnonzero(np.bincount(owners)[owners] == 1)
            coef_path[:, owners[alone]] = models[:, 0, 1 + alone]
        pulls = np.zeros(table.n_columns)
        np.maximum.at(pulls, owners, problem.pulls(models[chosen]))
        entered = sizes[chosen] > 0
        if automatic:
            entered &= np.bincount(owners, problem.beats_chance(models[chosen], alpha, owners)) > 0
        path = PenaltyPath(alphas=alphas, coef_path=coef_path, alpha=alpha)
        return with_effects(self._decide(entered, sizes[chosen], pulls, count, path), *as_given)

    def _descend(
        self, problem: LassoProblem, owners: np.ndarray, count: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The path down to the given alpha, or until `count` columns are in the model."""
        alphas = alpha_grid(problem)
        if not isinstance(self.alpha, str):
            alphas = np.append(
                alphas[alphas > self.alpha][:: 8 if count is None else 1], self.alpha
            )
        models = problem.empty_model()[None][:0]
        stage = len(alphas) if count is None else 8 if problem.has_whole_gram else 1
        for first in range(0, len(alphas), stage):
            start = models[-1] if first else problem.empty_model()
            models = np.concatenate([models, problem.path(alphas[first : first + stage], start)])
            for step in range(first, len(models)) if count is not None else ():
                if len(np.unique(owners[models[step, :, 1:].any(axis=0)])) >= (count or 0):
                    return alphas[: step + 1], models[: step + 1]
        return alphas, models

    def _decide(
        self,
        entered: np.ndarray,
        sizes: np.ndarray,
        pulls: np.ndarray,
        count: int | None,
        path: PenaltyPath,
    ) -> Selection:
        ranking = np.argsort(np.lexsort((-pulls, -sizes, ~entered))) + 1
        selected = entered & (ranking <= (count or len(sizes)))
        reasons = np.select(
            [selected, entered, sizes > 0],
            ["has a coefficient", f"not among the top {count}", "its coefficients may be chance"],
            "its coefficient is 0",
        )
        cause = f"the others have a coefficient of 0 even at alpha={path['alpha']:.3g}"
        self._warn_of_shortfall(selected, cause)
        return self._selection(selected, sizes, reasons, ranking=ranking, path=path)
