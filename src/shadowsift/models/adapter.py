"""An outside estimator together with what it is fitted on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier, DummyRegressor

from shadowsift.estimator import Scoring
from shadowsift.estimator.cloning import children, settings_of, unfitted
from shadowsift.models import fitting
from shadowsift.models.containers import subset_columns, subset_rows, with_constants
from shadowsift.models.inputs import ModelInput, model_input
from shadowsift.models.labels import model_labels, translate_labels
from shadowsift.models.references import References
from shadowsift.models.settings import limit_threads, seeded
from shadowsift.stats.folds import make_splits
from shadowsift.table import Classes, ModelData, Survival, Table, Target
from shadowsift.table.output import as_indexable

_VALIDATION_FOLDS = 5  # a model that stops early holds out one of them
# CatBoost's error where other models predict the mean, as when a search tries a constant column.
_NOTHING_TO_LEARN = "All features are either constant or ignored"


class _EqualRisks(BaseEstimator):
    def fit(self, X: ModelData, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        return self

    def predict(self, X: ModelData) -> np.ndarray:
        return np.zeros(X.shape[0])


@dataclass(frozen=True)
class Adapter:
    """Decides what a model is given and how it is cloned, for every selector.

    The columns of `X` are the model's *inputs*. A column of the table may make several of them.
    """

    model: BaseEstimator  # seeded, and never fitted itself
    X: ModelData  # an array, a sparse matrix, a data frame or, for our own estimators, a Table
    y: np.ndarray
    target: Target
    owners: np.ndarray  # per input, the column whose importance it adds to; never falls
    origins: np.ndarray  # per input, the table's column; differs from `owners` beside shadows
    n_columns: int  # that may own an input
    standardised: bool
    references: References
    seed: int

    @classmethod
    def of(
        cls,
        estimator: BaseEstimator,
        table: Table,
        target: Target,
        seed: int,
        keep_seeds: bool = False,
        scoring: Scoring = None,
        inputs: ModelInput | None = None,
    ) -> Self:
        """With `keep_seeds`, the integer seeds that the estimator already has stay.

        `inputs` take the place of the table as this kind of model would see it.
        """
        model = seeded(estimator, seed, keep_seeds)
        translate_labels(model, target, scoring)
        X, owners, standardised, references = inputs or model_input(table, model)
        y = model_labels(model, target, scoring)
        return cls(
            model, X, y, target, owners, owners, table.n_columns, standardised, references, seed
        )

    @classmethod
    def of_fitted(cls, model: BaseEstimator, X: ModelData, target: Target) -> Self:
        """For a model that the caller has fitted, on their own columns and labels."""
        X, y = as_indexable(X), target.values
        if isinstance(target, Classes):
            y = np.array(target.classes.tolist())[y]
        columns = np.arange(X.shape[1])
        return cls(model, X, y, target, columns, columns, len(columns), False, References(), 0)

    @property
    def sample(self) -> fitting.FitData:
        return fitting.FitData(self.X, self.y, self.target.weights)

    def rows(self, rows: np.ndarray) -> Self:
        X, target = subset_rows(self.X, rows), self.target.take(rows)
        return replace(self, X=X, y=self.y[rows], target=target)

    def select(self, columns: np.ndarray) -> Self:
        """With only these columns of the table; `owners` keeps the table's positions.

        Where the model needs all columns, the others stay in place as constants.
        """
        is_chosen = np.zeros(self.n_columns, bool)
        is_chosen[columns] = True
        wanted = is_chosen[self.owners]
        if wanted.all():
            return self
        if self.references.needs_all_columns:
            return replace(self, X=with_constants(self.X, np.flatnonzero(~wanted)))
        X = subset_columns(self.X, np.flatnonzero(wanted))
        return replace(self, X=X, owners=self.owners[wanted], origins=self.origins[wanted])

    def by_column(self, per_input: np.ndarray) -> np.ndarray:
        """For each column, the sum over its inputs."""
        return np.bincount(self.owners, per_input, self.n_columns)

    def without_columns(self) -> Self:
        """A model that predicts the mean, the shares of the classes, or one risk for all."""
        model = {Classes: DummyClassifier, Survival: _EqualRisks}.get(
            type(self.target), DummyRegressor
        )()
        return replace(self, model=model, X=np.zeros((len(self.y), 1)), references=References())

    def reseeded(self, seed: int) -> Self:
        return replace(self, model=seeded(self.model, seed), seed=seed)

    def fit(self, n_threads: int = 1) -> BaseEstimator:
        """A fitted clone of the model, which uses at most `n_threads`."""
        model, train, validation = unfitted(self.model), self, None
        self.references.write(model, self.origins)
        limit_threads(model, n_threads)
        if fitting.needs_validation(model, self.target):
            # The last fold, which in a series is the latest.
            rows, held = make_splits(_VALIDATION_FOLDS, self.target, self.seed)[-1]
            strata = self.target.strata  # a loss is not defined for a class that was never seen
            held = held[np.isin(strata[held], strata[rows])]
            train, validation = self.rows(rows), self.rows(held).sample
        fitting.give_inner_folds(model, train.target, self.seed)
        sample = train.sample
        if isinstance(self.target, Classes):
            sample = fitting.with_every_class(model, sample, self.target.n_classes)
        try:
            return fitting.fit_in_place(model, sample, validation)
        except Exception as error:
            if _NOTHING_TO_LEARN not in str(error):
                raise
            return self.without_columns().fit()

    def can_fit_again(self, fitted: BaseEstimator) -> bool:
        """Whether `fitted` may be fitted on other columns of these rows, which saves a clone."""
        kind, settings = type(self.model), settings_of(fitted)
        is_plain = type(fitted) is kind and kind.__module__.startswith("sklearn.")
        remembers = settings.get("warm_start") or settings.get("early_stopping") is True
        return is_plain and not (remembers or children(fitted) or self.references.movable)
