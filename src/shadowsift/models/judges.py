"""Score sets of columns on held-out rows: with our own booster, or with the caller's model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np

from shadowsift.estimator import Fittable, Scoring
from shadowsift.models.adapter import Adapter
from shadowsift.models.labels import predictor_labels
from shadowsift.models.predictors import Responder, as_predictor
from shadowsift.models.scoring import Scorer
from shadowsift.models.trials import (
    QUICK,
    Checks,
    Effort,
    Trials,
    inner_splits,
    thin,
    training_sample,
)
from shadowsift.runtime.executor import Executor, Tick
from shadowsift.stats.columns import SHAPE_SHARES, examine_columns
from shadowsift.stats.folds import Split
from shadowsift.stats.multiple import combine_tests
from shadowsift.stats.outcome import Outcome
from shadowsift.table import BinnedTable, Classes, Rows, Table, Target
from shadowsift.table.output import take_columns, take_rows
from shadowsift.trees.booster import fill_up

type Judge = BoostedJudge | ModelJudge

MAX_COLUMNS = 1024  # in one boosted fit; of more, each would come up in only a few trees
_IN_FULL = {"drawn_per_root": 30, "share_tried": 1, "most_tried": 256}
THOROUGH = Effort(0.25, **_IN_FULL), Effort(0.1, **_IN_FULL)  # scores as LightGBM's default does
HASTY = QUICK, Effort(0.18)  # nearly as well, unless a few columns hide among hundreds


@dataclass(frozen=True)
class ModelJudge:
    adapter: Adapter
    scorer: Scorer

    @classmethod
    def of(cls, model: Fittable, table: Table, target: Target, scoring: Scoring, seed: int) -> Self:
        adapter = Adapter.of(model, table, target, seed, keep_seeds=True, scoring=scoring)
        return cls(adapter, Scorer.of(scoring, model, target))

    @property
    def name(self) -> str:
        return type(self.adapter.model).__name__

    def scores(self, split: Split, sets: Sequence[np.ndarray], tick: Tick) -> list[float]:
        """A score for each set of columns; for an empty one, that of the best guess."""
        found = []
        for columns in sets:
            own = self.adapter.select(columns) if len(columns) else self.adapter.without_columns()
            found.append(self.scorer(own.rows(split[0]).fit(), *own.rows(split[1]).sample))
            tick()
        return found


@dataclass(frozen=True)
class BoostedJudge:
    name: ClassVar = "boosted trees"

    binned: BinnedTable  # with its places
    target: Target
    scorer: Scorer
    labels: np.ndarray | None  # what the scorer calls each class
    table: Table | None  # for a scorer that wants to see X
    seed: int
    efforts: tuple[Effort, Effort]  # to find how many trees are best, and to fit them

    @classmethod
    def of(
        cls, binned: BinnedTable, table: Table, target: Target, scoring: Scoring, seed: int
    ) -> Self:
        """Without a `scoring`, the score is `Scorer.smooth`."""
        labels = predictor_labels(target, scoring)
        model = as_predictor(labels)
        is_named = scoring is not None
        scorer = Scorer.of(scoring, model, target) if is_named else Scorer.smooth(model, target)
        seen = None if scorer.needs_responses_only else table
        return cls(binned, target, scorer, labels, seen, seed, THOROUGH)

    def scores(self, split: Split, sets: Sequence[np.ndarray], tick: Tick) -> list[float]:
        """As `ModelJudge.scores`."""
        rows, target = training_sample(self.target, split[0], self.seed)
        target, used = target.without_outliers(), list(sets)
        if max(map(len, sets)) > MAX_COLUMNS:
            log_p = screen(self.binned.take_rows(rows), target)
            used = [
                own[np.argsort(log_p[own])[:MAX_COLUMNS]] if len(own) > MAX_COLUMNS else own
                for own in sets
            ]
        pool = np.unique(np.concatenate(used)).astype(np.intp)
        splits, part = inner_splits(target, self.seed), partial(self.binned.dense_part, pool)
        trials = Trials(part(rows), target, splits, Checks(), self.seed, tick)
        if callable(self.scorer.scoring):  # it may not take the weights that thinning makes
            tested, test = split[1], self.target.take(split[1])
        else:
            tested, test = thin(self.target, split[1], self.seed)
        y = np.asarray(test.labels()) if self.labels is None else self.labels[test.values]
        codes = fill_up(part(tested).codes)
        found, (trying, fitting) = [], self.efforts
        for given, columns in zip(sets, used, strict=True):
            places = np.searchsorted(pool, columns)
            model = trials.model(places, trials.run(places, 0, trying), fitting)
            if self.table is None:
                responses = model.respond(codes)[None, : len(y)]
                found.append(self.scorer.of_responses(responses, self.labels, y, test.weights)[0])
            else:
                shown, whole = np.sort(given), self.table.frame
                X = take_columns(self.table.values if whole is None else whole, shown)
                responder = Responder(model, self.table[:, shown], np.searchsorted(shown, pool))
                fitted, X = as_predictor(self.labels, responder), take_rows(X, tested)
                found.append(self.scorer(fitted, X, y, test.weights))
        return found


def screen(binned: BinnedTable, target: Target) -> np.ndarray:
    """For each column alone, a log p-value by which to rank it."""
    outcome = plain_outcome(binned, target)
    return combine_tests(examine_columns(binned, outcome, Executor()).log_p, SHAPE_SHARES).log_p


def plain_outcome(binned: BinnedTable, target: Target) -> Outcome:
    """As if the rows were independent, which is far quicker, and held-out rows check the result."""
    return Outcome.versions_of(replace(target, rows=Rows(), given=None), binned)[-1]


def has_auc(target: Target, splits: list[Split], model: Fittable | None) -> bool:
    """Whether there are two classes, both in every split's test rows, and the model ranks rows."""
    ranks = model is None or hasattr(model, "predict_proba") or hasattr(model, "decision_function")
    is_binary = isinstance(target, Classes) and target.n_classes == 2
    return ranks and is_binary and all(np.ptp(target.strata[at]) for _, at in splits)
