"""Choose the L1 penalty by cross-validation."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression

from shadowsift.embedded.lasso import LassoProblem
from shadowsift.estimator import Scoring
from shadowsift.models import Scorer
from shadowsift.models.labels import model_labels
from shadowsift.models.scoring import mean_and_error, one_standard_error_choice
from shadowsift.runtime.executor import QUICK_CELLS, Executor, Tick
from shadowsift.stats.folds import Split
from shadowsift.table import Classes, Matrix, Target

_N_ALPHAS = 49  # twelve to a power of ten
_LEAST_SHARE = 1e-4  # as in glmnet; by then the fit is all but unpenalised
_STAGE = 7  # alphas between looks at the scores, over which the penalty falls to a quarter
_SLIDE = 3  # so many alphas and standard errors below a peak, the scores do not come back


@dataclass(frozen=True)
class Lassos:
    """What the fits on folds and resamples share."""

    X: Matrix
    owners: np.ndarray
    target: Target
    y: np.ndarray  # the labels that the scorer expects
    scorer: Scorer
    splits: list[Split]

    @classmethod
    def of(
        cls,
        X: Matrix,
        owners: np.ndarray,
        target: Target,
        splits: list[Split],
        scoring: Scoring = None,
    ) -> Self:
        like = LogisticRegression() if isinstance(target, Classes) else LinearRegression()
        scorer = Scorer.of(scoring, like, target) if scoring else Scorer.smooth(like, target)
        if not scorer.needs_responses_only:
            raise ValueError(
                "scoring must be the name of a score, or come from make_scorer with a "
                "response_method of predict or predict_proba."
            )
        return cls(X, owners, target, model_labels(like, target, scoring), scorer, splits)

    @property
    def is_quick(self) -> bool:
        return bool(self.X.shape[0] * self.X.shape[1] < QUICK_CELLS)


def alpha_grid(problem: LassoProblem) -> np.ndarray:
    """From the least alpha that selects nothing down to a ten-thousandth of it."""
    largest = problem.pulls(problem.empty_model()).max()
    # With constant columns only, any alpha gives the same empty model.
    scale = problem.outputs.std(axis=1).max()
    first = largest if largest > 1e-12 * scale else scale
    return first * np.geomspace(1, _LEAST_SHARE, _N_ALPHAS)


def cross_validate(job: Lassos, problem: LassoProblem, workers: Executor) -> tuple[np.ndarray, int]:
    """The alphas tried, and the position of the one chosen.

    Small alphas are the slowest to fit, so the descent ends once they have stopped helping.
    """
    alphas = alpha_grid(problem)
    scores = np.empty((len(job.splits), 0))
    starts: list[Any] = [None] * len(job.splits)
    stage = 4 * _STAGE if problem.has_whole_gram else _SLIDE if problem.is_sparse else _STAGE
    for first in range(0, len(alphas), stage):
        tasks = [(fold, alphas[first : first + stage], start) for fold, start in enumerate(starts)]
        found = workers.fit_each(_score_fold, job, tasks, job.is_quick)
        starts = [last for _, last in found]
        scores = np.hstack([scores, [fold_scores for fold_scores, _ in found]])
        means, errors = mean_and_error(scores)
        best = means.argmax()
        is_past_best = best < len(means) - _STAGE and means[-1] < means[best] - errors[best]
        gain = means[best] - means[: 1 - _STAGE].max(initial=means[0])  # over the last stage
        is_flat = len(means) > 2 * _STAGE and gain < 0.1 * errors[best]
        has_slid = (
            0 < best < len(means) - _SLIDE and means[-1] < means[best] - _SLIDE * errors[best]
        )
        if is_past_best or has_slid or (is_flat and means[best] > means[0] + errors[best]):
            break
    return alphas[: scores.shape[1]], one_standard_error_choice(scores)


def _score_fold(job: Lassos, task: tuple[Any, ...], tick: Tick) -> tuple[np.ndarray, np.ndarray]:
    fold, alphas, start = task
    train, test = job.splits[fold]
    problem = LassoProblem.of(job.X, job.target, train)
    empty = problem.empty_model()
    models = problem.path(alphas, empty if start is None else start, roughly=True)
    if start is None:
        models[0] = empty  # as it is on all rows, though this fold may let a column in earlier
    tick()
    flat = models.reshape(-1, models.shape[2])
    raw = (flat[:, 1:] @ job.X[test].T + flat[:, :1]).reshape(len(alphas), -1, len(test))
    classes = None
    if isinstance(job.target, Classes):
        classes = job.y[np.unique(job.target.values, return_index=True)[1]]
        raw = 1 / (1 + np.exp(np.minimum(-raw, 500)))
        raw = np.hstack([1 - raw, raw]) if len(classes) == 2 else raw / raw.sum(1, keepdims=True)
    responses = raw.transpose(0, 2, 1)
    weights = job.target.take(test).weights
    return job.scorer.of_responses(responses, classes, job.y[test], weights), models[-1]
