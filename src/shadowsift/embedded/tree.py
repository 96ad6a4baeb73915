"""Selection by the importances of one fitted model."""

from dataclasses import KW_ONLY
from functools import partial
from typing import ClassVar, Self

import numpy as np

from shadowsift.boruta.importance import ImportanceSource
from shadowsift.boruta.rounds import Game
from shadowsift.estimator.base import with_parameters
from shadowsift.estimator.parameters import Fittable, ImportanceGetter, Randomness, draw_seed
from shadowsift.runtime.executor import Executor
from shadowsift.selection import Selection
from shadowsift.selector import Selector
from shadowsift.selector.cutoff import requested_count, top_scores
from shadowsift.stats.samplers import ShuffledApart, no_shadows
from shadowsift.table import Table, Target
from shadowsift.table.rows import Rows
from shadowsift.table.table import ColumnChoice, RowValues, TableLike
from shadowsift.trees.forest import Forest, count_jobs


@with_parameters
class TreeImportance(Selector):
    """Keeps the columns that one forest, or any given model, finds most important.

    With no count given, the model is fitted once with a shuffled copy of every column beside the
    real ones, and a column is kept if it beats every copy. An ID column's copy is as tempting to a
    tree as the ID is, so neither comes out important.

    Parameters
    ----------
    estimator : estimator or None, default=None
        None is `Forest()`; any other model is cloned and fitted.
    n_features_to_select : int, float or "auto", default="auto"
        A count or a fraction keeps that many, and fits the model on the real columns alone.
    importance_getter : "auto", "shap", str or callable, default="auto"
        As for `Boruta`.
    time_ordered : bool or "auto", default="auto"
        True says that the rows are a series, so the copies are slid in time instead of shuffled.
        "auto" does so if `fit` is given `time`, or if neighbouring rows are alike.
    keep, min_features, task, categorical_features, n_jobs, random_state
        As for every `Selector`.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        The importances.
    threshold_ : float
        The best copy's importance, or that of the last column kept.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from shadowsift import TreeImportance
    >>> selector = TreeImportance(n_features_to_select=2, random_state=0)
    >>> selector.fit(*load_iris(return_X_y=True)).support_
    array([False, False,  True,  True])
    """

    estimator: Fittable | None = None
    _: KW_ONLY
    n_features_to_select: int | float | str = "auto"
    importance_getter: ImportanceGetter = "auto"
    time_ordered: bool | str = "auto"
    keep: ColumnChoice = None
    min_features: int = 0
    task: str = "auto"
    categorical_features: ColumnChoice = "auto"
    n_jobs: int | None = -1
    random_state: Randomness = None

    _parameter_constraints: ClassVar = {
        "importance_getter": [str, callable],
    }

    def fit(
        self,
        X: TableLike,
        y: RowValues,
        sample_weight: RowValues | None = None,
        groups: RowValues | None = None,
        time: RowValues | None = None,
    ) -> Self:
        table, target = self._read(X, y, sample_weight, groups, time)
        select = partial(self._select, target, draw_seed(self.random_state))
        return self._conclude_beside(table, select)

    def _select(self, target: Target, seed: int, table: Table) -> Selection:
        target = self._examine_rows(table, target)
        count = requested_count(self.n_features_to_select, table.n_columns)
        columns = np.arange(table.n_columns)
        with Executor(count_jobs(self.n_jobs, self.estimator)) as threads:
            source = ImportanceSource(self.estimator, None, self.importance_getter)
            importance = source.prepare(table, target, seed, threads)
            sampler = ShuffledApart(importance.target) if count is None else no_shadows
            scores, shadows = Game(importance, sampler, seed).play_round((0, columns), threads)
        if count is None:
            threshold = max(float(shadows.max()), 0.0)
            selected = scores > threshold
            words = "more important than every shuffled copy", "no better than a shuffled copy"
        else:
            if count > table.n_columns:
                self._warn(f"{count} columns were asked for, but X has only {table.n_columns}.")
            if self.estimator is None or isinstance(self.estimator, Forest):
                self._pass_over_rows("with a given count")
                self.dependence_ = Rows(sources=target.rows.sources).describe()
            selected = top_scores(scores, count)
            threshold = float(scores[selected].min())
            words = f"among the {count} most important", f"not among the {count} most important"
        return self._selection(selected, scores, np.where(selected, *words), threshold=threshold)
