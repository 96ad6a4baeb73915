"""Score fitted models on held-out rows."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn import config_context
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import check_scoring

from shadowsift.table import Target

Loss = Literal["brier", "error", "squared", "r2", "mse"]

_NAMED_LOSSES: dict[str, Loss] = {"accuracy": "error", "r2": "r2", "neg_mean_squared_error": "mse"}


@dataclass(frozen=True)
class Scorer:
    """A score where higher is better. `scoring` is scikit-learn's: a name, a callable or None.

    Where the score is a linear function of a mean loss over rows, `loss` names it, and shortcuts
    can update it row by row:

        brier    1 - the mean squared distance from the class probabilities to the truth
        error    accuracy
        squared  1 - the mean squared error over the variance of the whole target
        r2       the same over the variance of the scored rows
        mse      minus the mean squared error
    """

    scoring: Any
    loss: Loss | None
    variance: float = 1.0

    @classmethod
    def smooth(cls, model: Any, target: Target) -> Self:
        """The default for our own choice of model: it notices small gains, on any fold."""
        if target.n_classes:
            return cls(None, "brier" if hasattr(model, "predict_proba") else "error")
        return cls(None, "squared", _variance(target.values, target.weights))

    @classmethod
    def of(cls, scoring: Any, model: Any, target: Target) -> Self:
        """The caller's score; None stands for the model's own `score` method."""
        check_scoring(model, scoring)
        loss = _NAMED_LOSSES.get(scoring) if isinstance(scoring, str) else None
        if scoring is None:
            usual: dict[Any, Loss] = {ClassifierMixin.score: "error", RegressorMixin.score: "r2"}
            loss = usual.get(getattr(type(model), "score", None))
        return cls(scoring, loss if (loss == "error") == bool(target.n_classes) else None)

    def __call__(self, fitted: Any, X: Any, y: np.ndarray, weights: np.ndarray | None) -> float:
        if self.loss is not None:
            losses = self.row_losses(fitted, X, y)
            return float(self.from_mean_loss(np.average(losses, weights=weights), y, weights))
        options = {} if weights is None else {"sample_weight": weights}
        with config_context(enable_metadata_routing=False):
            score = float(check_scoring(fitted, self.scoring)(fitted, X, y, **options))
        if not np.isfinite(score):
            raise ValueError(
                f"The score {self.scoring or 'of the estimator'} is {score} on a fold of {len(y)} "
                "rows, which may be too few or lack a class. Use fewer folds or another scoring."
            )
        return score

    def row_losses(self, fitted: Any, X: Any, y: np.ndarray) -> np.ndarray:
        if self.loss == "brier":
            return brier_losses(fitted.predict_proba(X), np.asarray(fitted.classes_), y)
        predicted = np.ravel(fitted.predict(X))
        return (predicted != y).astype(float) if self.loss == "error" else (predicted - y) ** 2

    def from_mean_loss(self, mean_loss: Any, y: np.ndarray, weights: np.ndarray | None) -> Any:
        if self.loss == "mse":
            return -mean_loss
        variance = _variance(y, weights) if self.loss == "r2" else self.variance
        if variance == 0:
            raise ValueError(
                f"R² is undefined on a fold of {len(y)} rows with one value of y. "
                "Use fewer folds, or scoring='neg_mean_squared_error'."
            )
        return 1 - mean_loss / variance


def brier_losses(probabilities: np.ndarray, classes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For probabilities of shape (..., rows, classes), which may lack a class of `y`."""
    return 1 + (probabilities * (probabilities - 2 * (y[:, None] == classes))).sum(axis=-1)


def _variance(y: np.ndarray, weights: np.ndarray | None) -> float:
    return float(np.average((y - np.average(y, weights=weights)) ** 2, weights=weights))
