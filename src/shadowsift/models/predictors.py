"""A fitted boosted model in scikit-learn's manner, as scorers want it."""

from typing import Any, NamedTuple, NoReturn

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from shadowsift.table import Table, as_table
from shadowsift.table.bins import Bins
from shadowsift.trees.booster import Boosted


class Responder(NamedTuple):
    model: Boosted
    table: Table  # the columns that the scorer sees, with all rows, from which their bins came
    places: np.ndarray  # among them, of each column that the model names; any value for the rest

    def respond(self, X: Any) -> np.ndarray:
        if not self.table.n_columns:
            return self.model.respond(np.empty((0, X.shape[0]), np.uint8))
        binned = Bins.fit(self.table).transform(as_table(X, self.table.is_category))
        return self.model.respond(binned.dense_codes(self.places % self.table.n_columns))


class CodeResponder(NamedTuple):
    """For rows that are binned already."""

    model: Boosted

    def respond(self, X: Any) -> np.ndarray:
        return self.model.respond(np.asarray(X, np.uint8).T)


class _Predictor(BaseEstimator):
    responder_: Responder | CodeResponder

    def fit(self, X: Any, y: Any) -> NoReturn:
        raise TypeError("This model only predicts. Give an estimator to use a scorer that refits.")


class _Regressor(RegressorMixin, _Predictor):
    def predict(self, X: Any) -> np.ndarray:
        return self.responder_.respond(X)[:, 0]


class _Classifier(ClassifierMixin, _Predictor):
    classes_: np.ndarray

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def decision_function(self, X: Any) -> np.ndarray:
        logs = np.log(self.predict_proba(X))
        return logs[:, 1] - logs[:, 0] if len(self.classes_) == 2 else logs

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.responder_.respond(X)


def as_predictor(
    classes: np.ndarray | None, responder: Responder | CodeResponder | None = None
) -> BaseEstimator:
    """Without a `responder`, it only shows a scorer what kind of model is to come."""
    model: Any = _Regressor() if classes is None else _Classifier()
    model.responder_, model.classes_ = responder, classes
    return model
