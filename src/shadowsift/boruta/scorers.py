"""Score one round of real and shadow columns, with our forest or with any other model."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from shadowsift.binning import BinnedTable
from shadowsift.boruta.rounds import Round
from shadowsift.forest import Forest
from shadowsift.forest.engine import TILE_BYTES
from shadowsift.forest.forest import start_engine
from shadowsift.native.threads import Inline
from shadowsift.stats.outcome import target_scores
from shadowsift.stats.shuffles import Shadows, Shuffler
from shadowsift.table import Table, Target
from shadowsift.table.dependence import merge_copies
from shadowsift.table.outliers import clip_target

MIN_SHADOWS = 5
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
_CALIBRATED_ROOT_TURNS = 10


def make_scorer(
    selector: Any,
    table: Table,
    target: Target,
    seed: int,
    threads: Inline,
    calibrated: bool = False,
    binned: BinnedTable | None = None,
) -> "Scorer":
    """The scorer that a selector's `estimator` and related parameters ask for.

    The rows of `target` must have been examined.
    """
    estimator = Forest() if selector.estimator is None else selector.estimator
    n_estimators = getattr(selector, "n_estimators", None)
    # Copies of a row repeat its chance patterns, which no shuffle of single rows would match.
    if isinstance(estimator, Forest):
        target = merge_copies(target)
        if calibrated and not target.n_classes:
            target = replace(target, values=target_scores(target.values, target.weights))
        else:
            target = clip_target(target)
    shared = table, target, calibrated, seed
    if not isinstance(estimator, Forest):
        return ModelScorer(estimator, n_estimators, selector.importance_getter, *shared)
    if selector.importance_getter not in ("auto", "feature_importances_"):
        raise ValueError(
            "importance_getter needs an outside estimator. For our own forest, choose with "
            "Forest(importance=...)."
        )
    return ForestScorer(estimator, n_estimators, *shared, threads, binned)


class Scorer:
    """A round's result depends on the seed, its number and the active columns alone.

    The `calibrated` rule shuffles all shadows together, which keeps their correlations.
    """

    side_by_side = False  # whether several rounds should run at once, one on each thread

    def __init__(self, target: Target, calibrated: bool, seed: int) -> None:
        self._shuffler = Shuffler(target)
        self._calibrated = calibrated
        self._seed = seed

    def __call__(self, number: int, active: np.ndarray, threads: Inline) -> Round:
        rng = self._rng(number)
        columns = np.tile(active, math.ceil(MIN_SHADOWS / len(active)))
        if self._calibrated:
            shadows = self._shuffler.together(active, self._phase(number), rng)
            if len(columns) > len(active):
                shadows = shadows.join(self._shuffler.apart(columns[len(active) :], rng))
        else:
            shadows = self._shuffler.apart(columns, rng)
        importances = self._importances(active, shadows, rng, threads)
        return Round(importances[: len(active)], importances[len(active) :])

    def without_shadows(self, active: np.ndarray, threads: Inline) -> np.ndarray:
        none = self._shuffler.apart(active[:0], self._rng(-1))
        return self._importances(active, none, self._rng(0), threads)

    def _phase(self, number: int) -> float:
        """Steps of the golden ratio cover 0 to 1 evenly, whatever the number of rounds."""
        return (self._rng(-1).random() + number * _GOLDEN_RATIO) % 1

    def _rng(self, number: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, number + 1])

    def _importances(
        self, active: np.ndarray, shadows: Shadows, rng: np.random.Generator, threads: Inline
    ) -> np.ndarray:
        raise NotImplementedError


class ForestScorer(Scorer):
    """Bins the table once. A caller who has the bins already may give them."""

    def __init__(
        self,
        forest: Forest,
        n_estimators: int | str | None,
        table: Table,
        target: Target,
        calibrated: bool,
        seed: int,
        threads: Inline,
        binned: BinnedTable | None,
    ) -> None:
        super().__init__(target, calibrated, seed)
        self._n_estimators = forest.n_estimators if n_estimators is None else n_estimators
        self._engine = engine = start_engine(forest, table, target, seed, threads, binned)
        round_bytes = engine.working_bytes(2 * table.n_columns) + 8 * table.n_rows
        self.side_by_side = round_bytes <= TILE_BYTES // 4

    def _importances(
        self, active: np.ndarray, shadows: Shadows, rng: np.random.Generator, threads: Inline
    ) -> np.ndarray:
        n_trees = self._n_estimators
        if isinstance(n_trees, str):
            turns = {"root_turns": _CALIBRATED_ROOT_TURNS} if self._calibrated else {}
            n_trees = self._engine.count_trees(len(active) + len(shadows.columns), **turns)
        return self._engine.importances(active, shadows, int(n_trees), rng, threads)


class ModelScorer(Scorer):
    """Fits a fresh copy of an outside estimator to the real and shadow columns of each round."""

    def __init__(
        self,
        estimator: Any,
        n_estimators: int | str | None,
        importance_getter: Any,
        table: Table,
        target: Target,
        calibrated: bool,
        seed: int,
    ) -> None:
        super().__init__(target, calibrated, seed)
        # Imported here, since our own forest needs none of scikit-learn's models.
        from shadowsift.models import Adapter

        self._adapter = Adapter.of(estimator, table, target, seed)
        self._n_estimators, self._importance_getter = n_estimators, importance_getter

    def _importances(
        self, active: np.ndarray, shadows: Shadows, rng: np.random.Generator, threads: Inline
    ) -> np.ndarray:
        from shadowsift.models import ImportanceReader
        from shadowsift.models.settings import set_tree_count
        from shadowsift.models.shadows import beside_shadows

        adapter, places = self._adapter, active
        if len(shadows.columns):
            adapter, places = beside_shadows(adapter, active, shadows, rng)
        adapter = adapter.reseeded(int(rng.integers(2**31 - 1)))
        set_tree_count(adapter.model, self._n_estimators, len(active))
        reader = ImportanceReader(adapter.model, self._importance_getter, threads.count)
        return reader.measure(adapter)[places]
