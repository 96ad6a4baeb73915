"""Selection by the importances of one fitted model."""

from dataclasses import KW_ONLY

import numpy as np

from shadowsift.boruta.importance import ImportanceSource
from shadowsift.boruta.rounds import Game
from shadowsift.effects import with_effects_later
from shadowsift.estimator import Fittable, Randomness, with_parameters
from shadowsift.estimator.parameters import ImportanceGetter
from shadowsift.runtime.cluster import count_waiters
from shadowsift.runtime.executor import Executor
from shadowsift.selection import Selection
from shadowsift.selector.cutoff import top_scores
from shadowsift.selector.kinds import ModelSelector
from shadowsift.stats.samplers import ShuffledApart, no_shadows
from shadowsift.table import Rows, Table, TableLike, Target
from shadowsift.trees.forest import Forest, count_jobs


@with_parameters
class TreeImportance(ModelSelector):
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
    importance_getter, time_ordered, keep, min_features, task, categorical_features, n_jobs
        As for every `Selector`.
    random_state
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
    random_state: Randomness = None

    def _select(self, X: TableLike, table: Table, target: Target, seed: int) -> Selection:
        target = self._examine_rows(table, target)
        count = self._requested_count()
        columns = np.arange(table.n_columns)
        with Executor(
            count_waiters(count_jobs(self.n_jobs, self.estimator), table.cluster)
        ) as threads:
            source = ImportanceSource(self.estimator, None, self.importance_getter)
            importance = source.prepare(table, target, seed, threads)
            sampler = ShuffledApart(importance.shuffler()) if count is None else no_shadows
            scores, shadows = Game([(importance, sampler)], seed).play_round((0, columns), threads)
        if count is None:
            threshold = max(float(shadows.max()), 0.0)
            selected = scores > threshold
            words = "more important than every shuffled copy", "no better than a shuffled copy"
        else:
            if self.estimator is None or isinstance(self.estimator, Forest):
                self._pass_over_rows("with a given count")
                self.dependence_ = Rows(sources=target.rows.sources).describe()
            selected = top_scores(scores, count)
            self._warn_of_shortfall(selected)
            threshold = float(scores[selected].min())
            words = f"among the {count} most important", f"not among the {count} most important"
        found = self._selection(selected, scores, np.where(selected, *words), threshold=threshold)
        return with_effects_later(found, table, target)
