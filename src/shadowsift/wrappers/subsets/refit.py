"""The general path: fit the model again for every subset of columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge

from shadowsift.models import ModelInput, Scorer, fit_model, model_input, model_labels
from shadowsift.models.fitting import can_fit_again, fit_in_place, prepare_model, with_unit_weights
from shadowsift.models.importances import ImportanceReader
from shadowsift.models.workers import Job, Tick
from shadowsift.stats.folds import Split, make_splits
from shadowsift.table import Table, Target
from shadowsift.table.outliers import clip_columns, clip_target


@dataclass(frozen=True)
class Search(Job):
    """What a search over subsets of columns works on."""

    model: Any
    data: ModelInput
    y: np.ndarray
    target: Target
    scorer: Scorer
    n_columns: int
    seed: int
    getter: Any
    splits: list[Split]

    @property
    def X(self) -> Any:
        return self.data.X

    @classmethod
    def of(cls, selector: Any, table: Table, target: Target, seed: int, scored: bool) -> Self:
        """Read a selector's parameters. Unless `scored`, there are no folds and no predictions."""
        if selector.estimator is not None:
            model = prepare_model(selector.estimator, seed, keep_seeds=True)
        else:
            model = LogisticRegression(max_iter=1000) if target.n_classes else Ridge()
            table, target = clip_columns(table), with_unit_weights(target)
            if selector.scoring is None:  # the caller's score is of the caller's target
                target = clip_target(target)
        if not scored or (selector.estimator is None and selector.scoring is None):
            scorer = Scorer.smooth(model, target)
        else:
            scorer = Scorer.of(selector.scoring, model, target)
        return cls(
            model,
            model_input(table, model),
            model_labels(model, target, selector.scoring),
            target,
            scorer,
            table.n_columns,
            seed,
            getattr(selector, "importance_getter", "auto"),
            make_splits(selector.cv, target, seed) if scored else [],
        )


class Refit:
    """One fold of a search, or all rows for None. `columns` are rising positions in the table."""

    def __init__(self, search: Search, fold: int | None) -> None:
        self.search, self.has_all_rows = search, fold is None
        everything: Split = np.arange(len(search.y)), np.empty(0, np.intp)
        self.train, self.test = everything if fold is None else search.splits[fold]
        self.target = search.target.take(self.train)
        self.y, self.test_y = search.y[self.train], search.y[self.test]
        self.test_weights = search.target.take(self.test).weights
        self._reusable: Any = None
        self.reader = ImportanceReader(search.model, search.getter, search.seed)

    @staticmethod
    def suits(search: Search) -> bool:
        return True

    @cached_property
    def train_data(self) -> ModelInput:
        data = self.search.data
        return data if self.has_all_rows else replace(data, X=data.rows(self.train))

    @cached_property
    def test_data(self) -> ModelInput:
        return replace(self.search.data, X=self.search.data.rows(self.test))

    def shrink_to(self, columns: np.ndarray) -> tuple[np.ndarray, float]:
        """Fit on `columns`, which are among those of the last call.

        Returns an importance for each column of the table, and the score if there are test rows.
        """
        data = self.train_data.select(columns)
        fitted = None if self.reader.held_out and self.has_all_rows else self._fit(data)
        importances = self.reader.read(fitted, data, self.y, self.target, self.search.n_columns)
        return importances, np.nan if self.has_all_rows else self._score(fitted, columns)

    def score_of(self, columns: np.ndarray) -> float:
        """The score of a model on `columns`; without any, it predicts the mean or class shares."""
        if len(columns):
            return self._score(self._fit(self.train_data.select(columns)), columns)
        dummy = DummyClassifier() if self.target.n_classes else DummyRegressor()
        dummy.fit(self.train[:, None], self.y, self.target.weights)
        return self.search.scorer(dummy, self.test[:, None], self.test_y, self.test_weights)

    def score_additions(
        self, columns: np.ndarray, candidates: np.ndarray, tick: Tick
    ) -> np.ndarray:
        """The score of `columns` together with each of `candidates`."""
        scores = np.empty(len(candidates))
        for at, candidate in enumerate(candidates):
            scores[at] = self.score_of(np.sort(np.append(columns, candidate)))
            tick()
        return scores

    def _fit(self, data: ModelInput) -> Any:
        if self._reusable is not None:
            with config_context(skip_parameter_validation=True, assume_finite=data.standardised):
                return fit_in_place(self._reusable, data.X, self.y, self.target.weights)
        fitted = fit_model(self.search.model, data.X, self.y, self.target.weights)
        self._reusable = fitted if can_fit_again(fitted) else None
        return fitted

    def _score(self, fitted: Any, columns: np.ndarray) -> float:
        X = self.test_data.select(columns).X
        return self.search.scorer(fitted, X, self.test_y, self.test_weights)
