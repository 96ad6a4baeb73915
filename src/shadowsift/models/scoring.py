"""Score fitted models on held-out rows."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import check_scoring, get_scorer, get_scorer_names

from shadowsift.estimator import Scoring, TableEstimator
from shadowsift.estimator.cloning import comes_from
from shadowsift.models.concordance import concordance
from shadowsift.models.families import final_step
from shadowsift.selection.result import Curve
from shadowsift.table import Classes, ModelData, Survival, Target
from shadowsift.wording import suggest

type Loss = Literal["brier", "error", "squared", "r2", "mse", "concordance"]

_NAMED_LOSSES: dict[str, Loss] = {"accuracy": "error", "r2": "r2", "neg_mean_squared_error": "mse"}
_USUAL_LOSSES: dict[Any, Loss] = {ClassifierMixin.score: "error", RegressorMixin.score: "r2"}


@dataclass(frozen=True)
class Scorer:
    """A score where higher is better. `scoring` is scikit-learn's: a name, a callable or None.

    `loss` names the scores that are computed here, for many predictions at once:

        brier    1 - the mean squared distance from the class probabilities to the truth
        error    accuracy
        squared  1 - the mean squared error over the variance of the whole target
        r2       the same over the variance of the scored rows
        mse      minus the mean squared error
        concordance  Harrell's, of the risks of a survival target

    A *response* is what a model says of a row: its class probabilities, or its one value.
    """

    scoring: Scoring
    loss: Loss | None
    variance: float = 1.0
    n_classes: int = 0

    @classmethod
    def smooth(cls, model: BaseEstimator, target: Target) -> Self:
        """The default for our own choice of model: it notices small gains, on any fold."""
        if isinstance(target, Classes):
            return cls(None, "brier" if hasattr(model, "predict_proba") else "error")
        if isinstance(target, Survival):
            return cls(None, "concordance")
        return cls(None, "squared", _variance(target.values, target.weights))

    @classmethod
    def of(cls, scoring: Scoring, model: BaseEstimator, target: Target) -> Self:
        """The caller's score; None stands for the model's own `score` method."""
        if isinstance(model, TableEstimator):
            raise ValueError(
                f"{type(model).__name__} makes no predictions, so it cannot be scored on held-out "
                "rows. Use another estimator, or give RecursiveElimination a number of columns."
            )
        n_classes = target.n_classes if isinstance(target, Classes) else 0
        check_score_name(scoring, target.task)
        if isinstance(target, Survival):
            return cls(scoring, None if callable(scoring) else "concordance")
        if scoring is None and comes_from(model, "catboost"):
            # The same as its `score` method, which takes no weights and every core.
            scoring = "accuracy" if isinstance(target, Classes) else "r2"
        check_scoring(model, scoring)
        loss = _NAMED_LOSSES.get(scoring) if isinstance(scoring, str) else None
        if scoring is None:
            loss = _USUAL_LOSSES.get(getattr(type(model), "score", None))
        loss = loss if (loss == "error") == isinstance(target, Classes) else None
        return cls(scoring, loss, n_classes=n_classes)

    @property
    def needs_responses_only(self) -> bool:
        """False for a function of the caller's, which may look at the model or at X."""
        if self.loss is not None or isinstance(self.scoring, str):
            return True
        is_metric = type(self.scoring).__module__.startswith("sklearn.metrics")
        return is_metric and "response_method='predict" in repr(self.scoring)

    def headroom(self, score: float) -> float:
        """How far `score` is from a perfect one: 0 for a negated error, else 1."""
        named = str(self.scoring).startswith("neg_")
        return max(0.0, -score if named or (callable(self.scoring) and score < 0) else 1 - score)

    def __call__(
        self, fitted: BaseEstimator, X: ModelData, y: np.ndarray, weights: np.ndarray | None
    ) -> float:
        if self.loss is not None:
            return float(self.of_stack(fitted, X, y, weights)[0])
        options = {} if weights is None else {"sample_weight": weights}
        with config_context(enable_metadata_routing=False, skip_parameter_validation=True):
            if self.scoring is None:
                score = float(fitted.score(X, y, **options))
            elif callable(self.scoring):
                score = float(self.scoring(fitted, X, y, **options))
            else:
                try:
                    score = float(get_scorer(self.scoring)(fitted, X, y, **options))
                except (ValueError, AttributeError) as error:
                    raise ValueError(self._misfit(y, error)) from error
        if not np.isfinite(score):
            raise ValueError(
                f"The score {self.scoring or 'of the estimator'} is {score} on a fold of {len(y)} "
                "rows, which may be too few or lack a class. Use fewer folds or another scoring."
            )
        return score

    def _misfit(self, y: np.ndarray, error: Exception) -> str:
        what = f"a target of {self.n_classes} classes" if self.n_classes else "a regression"
        if len(np.unique(y)) < self.n_classes:
            what = "a fold that lacks a rare class"
        cause = f" ({error})" if isinstance(error, ValueError) else ", or this model"
        return (
            f"scoring={self.scoring!r} cannot score {what}{cause}. {_usual_scores(self.n_classes)}"
        )

    def of_stack(
        self, fitted: BaseEstimator, X: ModelData, y: np.ndarray, weights: np.ndarray | None
    ) -> np.ndarray:
        """A score for each version of the rows that `X` holds, one below another. Needs `loss`."""
        if self.loss == "brier":
            classes = np.asarray(fitted.classes_)
            responses = fitted.predict_proba(X).reshape(-1, len(y), len(classes))
            return self.of_responses(responses, classes, y, weights)
        predicted = np.asarray(fitted.predict(X)).reshape(-1, len(y))
        if self.loss == "concordance":
            # Some of scikit-survival's models predict a time, which falls as the risk rises.
            sign = 1 if getattr(final_step(fitted), "_predict_risk_score", True) else -1
            return self.of_responses(sign * predicted[..., None], None, y, weights)
        losses = predicted != y if self.loss == "error" else (predicted - y) ** 2
        return self._of_losses(losses, y, weights)

    def of_responses(
        self, responses: np.ndarray, classes: Any, y: np.ndarray, weights: np.ndarray | None
    ) -> np.ndarray:
        """A score for each of `responses`, (versions, rows, outputs). `y` may hold more classes."""
        if self.scoring == "roc_auc" and self.n_classes == 2 and len(np.unique(y)) == 2:
            return np.array([_auc(given[:, 1], y == classes[1], weights) for given in responses])
        if self.loss == "concordance":
            return np.array([concordance(given[:, 0], y, weights) for given in responses])
        if self.loss is None:
            model = _Known() if classes is None else _KnownClasses(classes)
            return np.array([self(model, given, y, weights) for given in responses])
        if self.loss == "brier":
            # The squared distance to the true class, also if the model does not know that one.
            beyond = responses - 2.0 * (y[:, None] == classes)
            losses = 1 + np.einsum("vrk,vrk->vr", responses, beyond)
        elif self.loss == "error":
            losses = classes[responses.argmax(axis=-1)] != y
        else:
            losses = (responses[..., 0] - y) ** 2
        return self._of_losses(losses, y, weights)

    def _of_losses(
        self, losses: np.ndarray, y: np.ndarray, weights: np.ndarray | None
    ) -> np.ndarray:
        means = losses.mean(axis=1) if weights is None else losses @ weights / weights.sum()
        if self.loss == "mse":
            return -means
        if self.loss == "r2" and len(y) < 2:
            raise ValueError(
                "R² is undefined on a fold of one row. Use fewer folds, or "
                "scoring='neg_mean_squared_error'."
            )
        variance = _variance(y, weights) if self.loss == "r2" else self.variance
        # On a constant target, scikit-learn's R² is 1 if the predictions are exact and else 0.
        return 1 - means / variance if variance > 0 else (means == 0).astype(float)


class _Known(RegressorMixin, BaseEstimator):
    """Lets a scikit-learn scorer judge responses that are known: they are passed in as X."""

    def predict(self, responses: np.ndarray) -> np.ndarray:
        return responses[:, 0]


class _KnownClasses(ClassifierMixin, BaseEstimator):
    def __init__(self, classes: np.ndarray) -> None:
        self.classes = self.classes_ = classes

    def predict(self, responses: np.ndarray) -> np.ndarray:
        return self.classes_[responses.argmax(axis=1)]

    def predict_proba(self, responses: np.ndarray) -> np.ndarray:
        return np.clip(responses, 0, 1)


def check_score_name(scoring: Scoring, task: str) -> None:
    if isinstance(scoring, str) and (task == Survival.task) != (scoring == "concordance"):
        raise ValueError(
            f"scoring={scoring!r} does not suit a {task} target: 'concordance' is the score of "
            "survival, and its only one. Leave scoring out."
        )
    if isinstance(scoring, str) and scoring not in [*get_scorer_names(), "concordance"]:
        guess = suggest(scoring.lower(), get_scorer_names(), _usual_scores(task == Classes.task))
        raise ValueError(f"scoring={scoring!r} is not one of scikit-learn's scores. {guess}")


def _auc(risks: np.ndarray, is_positive: np.ndarray, weights: np.ndarray | None) -> float:
    """scikit-learn's checks of the input would take as long as a boosted fit."""
    ranks, sizes = np.unique(risks, return_inverse=True)[1], 1 if weights is None else weights
    positive, negative = (np.bincount(ranks, sizes * own) for own in (is_positive, ~is_positive))
    return float(positive @ (negative.cumsum() - negative / 2) / positive.sum() / negative.sum())


def _usual_scores(n_classes: int) -> str:
    if n_classes:
        return "Try 'accuracy', 'balanced_accuracy' or 'f1_macro'."
    return "Try 'r2' or 'neg_mean_absolute_error'."


def _variance(y: np.ndarray, weights: np.ndarray | None) -> float:
    return float(np.average((y - np.average(y, weights=weights)) ** 2, weights=weights))


def mean_and_error(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean over folds, which are the first axis, and its standard error."""
    n_folds = len(scores)
    return scores.mean(axis=0), scores.std(axis=0, ddof=int(n_folds > 1)) / np.sqrt(n_folds)


def score_curve(n_features: np.ndarray, scores: np.ndarray) -> Curve:
    means, errors = mean_and_error(scores)
    return Curve(n_features=n_features, mean_score=means, standard_error=errors)


def one_standard_error_choice(scores: np.ndarray) -> int:
    """The first model within a standard error of the best; (folds, models), simplest first.

    On a skewed target, folds differ far more than models do, and even the simplest would qualify.
    The gain over it is free of most of that, so 1.5 standard errors of the gain are the limit.
    """
    means, errors = mean_and_error(scores)
    best = means.argmax()
    margin = min(errors[best], 1.5 * mean_and_error(scores[:, best] - scores[:, 0])[1])
    return int(np.argmax(means >= means[best] - margin - 1e-9 * np.ptp(means)))
