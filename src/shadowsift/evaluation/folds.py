"""Refit selectors and a model inside each fold, through joblib."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from shadowsift.chains import fit_selector
from shadowsift.estimator import works_on_bins
from shadowsift.estimator.explaining import without_explaining
from shadowsift.models.containers import subset_rows
from shadowsift.models.judges import Judge
from shadowsift.models.trials import thin
from shadowsift.runtime.executor import Executor, Tick
from shadowsift.selection.steps import named_steps, selection_of
from shadowsift.stats.folds import Split
from shadowsift.table import Table, TableLike, Target, as_table

_SAMPLE_CELLS, _LEAST_SAMPLED = 2**23, 2**11  # 64 MB, which a linear model copies a few times


@dataclass(frozen=True, eq=False)
class Study:
    """Everything that the folds share, in one object so that a cluster receives it once."""

    X: TableLike  # as the caller gave it, for the selectors
    n_columns: int
    given: np.ndarray
    target: Target
    splits: list[Split]
    judge: Judge
    seed: int

    @property
    def is_binned(self) -> bool:
        return isinstance(self.X, Table) and self.X.is_binned

    def fit(self, selector: BaseEstimator, rows: np.ndarray | None = None) -> None:
        """On some rows, or all. Of a binned table, a selector that needs numbers gets a sample."""
        X, target = self.X, self.target
        needs_sample = self.is_binned and not works_on_bins(selector)
        if needs_sample:
            rows = np.arange(len(target.values)) if rows is None else rows
            most = max(_SAMPLE_CELLS // self.n_columns, _LEAST_SAMPLED)
            rows = thin(target, rows, self.seed, most)[0]
        if rows is not None:
            X, target = subset_rows(X, rows), target.take(rows)
        if needs_sample:
            X = as_table(X).with_numbers(slice(None))
        answers = target.labels()
        if target.name:  # for the sentences of the effects
            answers = pd.Series(answers, name=target.name)
        fit_selector(selector, X, answers, **target.rows.fit_arguments())


def run_folds(
    study: Study, selectors: Sequence[BaseEstimator], seconds: Sequence[float], workers: Executor
) -> tuple[np.ndarray, np.ndarray]:
    """Each fold's selections, (selectors, folds, columns), and scores, (selectors + 2, folds).

    The first two rows of scores are for the given columns alone and for all. `seconds` is what each
    selector took on all rows: the slowest tasks start first, so that the workers end together.
    """
    n_folds, n_columns = len(study.splits), study.n_columns
    supports = np.empty((len(selectors) + 2, n_folds, n_columns), bool)
    supports[0], supports[1] = np.isin(np.arange(n_columns), study.given), True
    order = np.argsort(seconds)[::-1]
    tasks = [(fold, selectors[at]) for at in order for fold in range(n_folds)]
    # Each fit copies its rows, so those of a binned table take turns, each with all the threads.
    found = workers.fit_each(_select, study, tasks, quick=study.is_binned)
    supports[2 + order] = np.reshape(found, supports[2:].shape)

    # Equal selections share one fit, and the widest are the slowest.
    keys = [[(fold, mask.tobytes()) for fold, mask in enumerate(masks)] for masks in supports]
    distinct = sorted({key for row in keys for key in row}, key=lambda k: (-k[1].count(1), k))
    fits = [(fold, np.flatnonzero(np.frombuffer(mask, bool))) for fold, mask in distinct]
    scores = dict(zip(distinct, workers.fit_each(_score, study, fits), strict=True))
    return supports[2:], np.array([[scores[key] for key in row] for row in keys])


def _select(study: Study, task: tuple[int, BaseEstimator], tick: Tick) -> np.ndarray:
    """The columns that a copy of a selector keeps on a fold's training rows."""
    train, selector = study.splits[task[0]][0], clone(task[1])
    for _, step in named_steps(selector):
        if "n_jobs" in step.get_params(deep=False) and not study.is_binned:
            step.set_params(n_jobs=1)
    with without_explaining():
        study.fit(selector, train)
    tick()
    return selection_of(selector).selected


def _score(study: Study, task: tuple[int, np.ndarray], tick: Tick) -> float:
    """The held-out score of the model on some columns; without any, that of the best guess."""
    return study.judge.scores(study.splits[task[0]], [task[1]], tick)[0]
