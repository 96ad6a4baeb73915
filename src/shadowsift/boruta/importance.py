"""The importance of real and shadow columns, from our forest or from any other model."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone

from shadowsift.estimator.parameters import ImportanceGetter
from shadowsift.runtime.executor import Executor
from shadowsift.stats.censoring import as_if_uncensored
from shadowsift.stats.given.baseline import Baseline
from shadowsift.stats.outcome import target_scores
from shadowsift.stats.shuffles import Shadows, Shuffler
from shadowsift.table import BinnedTable, Quantity, Survival, Table, Target, bin_table
from shadowsift.table.dependence import merge_copies
from shadowsift.trees import Forest
from shadowsift.trees.engine import Budget, Engine
from shadowsift.trees.forest import start_engine, weigh_classes

# A round that takes more works on all threads, so that only one is in memory at a time.
_SMALL_ROUND_BYTES = 2**24


@dataclass(frozen=True)
class ForestImportance:
    target: Target
    engine: Engine
    n_trees: int | str
    budget: Budget

    @property
    def side_by_side(self) -> bool:
        n_columns, n_rows = self.engine.binned.codes.shape
        if self.engine.binned.cluster is not None:  # the workers hold what a round works on
            return True
        return self.engine.working_bytes(2 * n_columns) + 8 * n_rows <= _SMALL_ROUND_BYTES

    def shuffler(self, risks: np.ndarray | None = None) -> Shuffler:
        return Shuffler(self.target, risks, self.engine.in_samples)

    def __call__(
        self,
        active: np.ndarray,
        shadows: Shadows | None,
        rng: np.random.Generator,
        threads: Executor,
    ) -> np.ndarray:
        n_trees = self.n_trees
        if isinstance(n_trees, str):
            n_views = len(active) + (0 if shadows is None else len(shadows.columns))
            n_trees = self.engine.count_trees(n_views, self.budget.root_turns)
        return self.engine.importances(
            active, shadows, int(n_trees), rng, threads, self.budget.most_samples
        )


class ModelImportance:
    """Fits a fresh copy of an outside estimator in each round."""

    side_by_side = False  # the model has its own threads

    def __init__(self, source: ImportanceSource, table: Table, target: Target, seed: int) -> None:
        # Imported here, since our own forest needs none of scikit-learn's models.
        from shadowsift.models import Adapter

        self.target, self._adapter = target, Adapter.of(source.estimator, table, target, seed)
        self._n_estimators, self._getter = source.n_estimators, source.getter

    def shuffler(self, risks: np.ndarray | None = None) -> Shuffler:
        return Shuffler(self.target, risks)

    def __call__(
        self,
        active: np.ndarray,
        shadows: Shadows | None,
        rng: np.random.Generator,
        threads: Executor,
    ) -> np.ndarray:
        from shadowsift.models import ImportanceReader
        from shadowsift.models.settings import set_tree_count
        from shadowsift.models.shadows import beside_shadows

        adapter, places = self._adapter, active
        if shadows is not None:
            adapter, places = beside_shadows(adapter, active, shadows, rng)
        adapter = adapter.reseeded(int(rng.integers(2**31 - 1)))
        set_tree_count(adapter.model, self._n_estimators, len(active))
        return ImportanceReader(adapter.model, self._getter, threads.count).measure(adapter)[places]


class ImportanceSource(NamedTuple):
    """A selector's `estimator`, `n_estimators` and `importance_getter`, and how forests grow."""

    estimator: BaseEstimator | None
    n_estimators: int | str | None
    getter: ImportanceGetter
    budget: Budget = Budget()
    on_scores: bool = False  # of a numeric target, as the tests of columns see it

    def prepare(
        self,
        table: Table,
        target: Target,
        seed: int,
        threads: Executor,
        binned: BinnedTable | None = None,
        baseline: Baseline | None = None,
    ) -> ForestImportance | ModelImportance:
        """The rows of `target` must have been examined. `binned` saves binning the table again.

        Our forest is fitted to what a `baseline` leaves, which no outside classifier could be.
        """
        forest = Forest() if self.estimator is None else self.estimator
        if not isinstance(forest, Forest):
            return ModelImportance(self, table, target, seed)
        if self.getter not in ("auto", "feature_importances_"):
            raise ValueError(
                "importance_getter needs an outside estimator. For our own forest, choose with "
                "Forest(importance=...)."
            )
        # Copies of a row repeat its chance patterns, which no shuffle of single rows would match.
        target = merge_copies(target)
        if baseline is not None:
            target = weigh_classes(target, forest.class_weight)
            target = target.as_ratios(baseline.residuals, baseline.curvatures)
            forest = clone(forest).set_params(class_weight=None, criterion="auto")
        elif isinstance(target, Survival):
            binned = binned or bin_table(table, threads)
            target = as_if_uncensored(binned, target, threads)
        elif self.on_scores and isinstance(target, Quantity):
            target = replace(target, values=target_scores(target.values, target.weights))
        else:
            target = target.without_outliers()
        engine = start_engine(forest, table, target, seed, threads, binned)
        n_trees = forest.n_estimators if self.n_estimators is None else self.n_estimators
        return ForestImportance(target, engine, n_trees, self.budget)
