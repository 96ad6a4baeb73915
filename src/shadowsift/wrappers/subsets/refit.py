"""The general path: fit the model again for every subset of columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression, Ridge

from shadowsift.estimator.parameters import ImportanceGetter
from shadowsift.models import Adapter, ImportanceReader, Scorer
from shadowsift.models.encoding import standardised
from shadowsift.models.fitting import fit_in_place
from shadowsift.models.inputs import ModelInput
from shadowsift.models.references import References
from shadowsift.runtime.executor import Tick
from shadowsift.runtime.threads import at_most_threads, count_threads
from shadowsift.stats.folds import Split, make_splits
from shadowsift.table import Classes, Table, Target
from shadowsift.table.outliers import clip_columns


@dataclass(frozen=True)
class Search:
    """What a search over subsets of columns works on."""

    adapter: Adapter
    scorer: Scorer
    n_columns: int
    getter: ImportanceGetter
    splits: list[Split]
    n_threads: int  # for a fit on all rows; the folds run side by side, with one each
    # With the default model: its coefficients beyond one for each column, for levels and classes.
    n_extra: int

    @property
    def model(self) -> BaseEstimator:
        return self.adapter.model

    @property
    def X(self) -> Any:
        return self.adapter.X

    @property
    def target(self) -> Target:
        return self.adapter.target

    @classmethod
    def of(
        cls, selector: BaseEstimator, table: Table, target: Target, seed: int, scored: bool
    ) -> Self:
        """Read a selector's parameters. Unless `scored`, there are no folds and no predictions."""
        inputs, n_extra = None, 0
        if (model := selector.estimator) is None:
            model = LogisticRegression(max_iter=1000) if isinstance(target, Classes) else Ridge()
            table, target = clip_columns(table), target.with_unit_weights()
            if selector.scoring is None:  # the caller's score is of the caller's target
                target = target.without_outliers()
            X, owners = standardised(table, compact=True, one_hot=True)
            inputs = ModelInput(X, owners, True, References())
            n_outputs = target.n_classes if isinstance(target, Classes) else 1
            n_extra = len(owners) * (n_outputs if n_outputs > 2 else 1) - table.n_columns
        if not scored or (selector.estimator is None and selector.scoring is None):
            scorer = Scorer.smooth(model, target)
        else:
            scorer = Scorer.of(selector.scoring, model, target)
        return cls(
            Adapter.of(
                model, table, target, seed, keep_seeds=True, scoring=selector.scoring, inputs=inputs
            ),
            scorer,
            table.n_columns,
            getattr(selector, "importance_getter", "auto"),
            make_splits(selector.cv, target, seed) if scored else [],
            count_threads(selector.n_jobs),
            n_extra,
        )


class Refit:
    """One fold of a search, or all rows for None. `columns` are rising positions in the table."""

    def __init__(self, search: Search, fold: int | None) -> None:
        self.search, self.has_all_rows = search, fold is None
        y = search.adapter.y
        everything: Split = np.arange(len(y)), np.empty(0, np.intp)
        self.train, self.test = everything if fold is None else search.splits[fold]
        self.target = search.target.take(self.train)
        self.y, self.test_y = y[self.train], y[self.test]
        self.test_weights = search.target.take(self.test).weights
        self._reusable: BaseEstimator | None = None
        n_threads = search.n_threads if self.has_all_rows else 1
        self.reader = ImportanceReader(search.model, search.getter, n_threads)

    @cached_property
    def _training(self) -> Adapter:
        adapter = self.search.adapter
        return adapter if self.has_all_rows else adapter.rows(self.train)

    @cached_property
    def _testing(self) -> Adapter:
        return self.search.adapter.rows(self.test)

    def shrink_to(self, columns: np.ndarray) -> tuple[np.ndarray, float]:
        """Fit on `columns`, which are among those of the last call.

        Returns an importance for each column of the table, and the score if there are test rows.
        """
        adapter = self._training.select(columns)
        if not self.has_all_rows:
            fitted = self._fit(adapter)
            return self.reader.read(fitted, adapter), self._score(fitted, columns)
        with at_most_threads(self.reader.n_threads):
            fitted = None if self.reader.held_out else self._fit(adapter)
            return self.reader.read(fitted, adapter), np.nan

    def score_of(self, columns: np.ndarray) -> float:
        """The score of a model on `columns`; without any, it predicts the mean or class shares."""
        if len(columns):
            return self._score(self._fit(self._training.select(columns)), columns)
        blank = self.search.adapter.without_columns()
        return self.search.scorer(blank.rows(self.train).fit(), *blank.rows(self.test).sample)

    def score_additions(
        self, columns: np.ndarray, candidates: np.ndarray, tick: Tick
    ) -> np.ndarray:
        """The score of `columns` together with each of `candidates`."""
        scores = np.empty(len(candidates))
        for at, candidate in enumerate(candidates):
            scores[at] = self.score_of(np.sort(np.append(columns, candidate)))
            tick()
        return scores

    def _fit(self, adapter: Adapter) -> BaseEstimator:
        if self._reusable is not None:
            with config_context(skip_parameter_validation=True, assume_finite=adapter.standardised):
                return fit_in_place(self._reusable, adapter.sample)
        fitted = adapter.fit(self.reader.n_threads)
        self._reusable = fitted if adapter.can_fit_again(fitted) else None
        return fitted

    def _score(self, fitted: BaseEstimator, columns: np.ndarray) -> float:
        return self.search.scorer(fitted, *self._testing.select(columns).sample)
