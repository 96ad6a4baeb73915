"""Refit selectors and a model inside each fold, through joblib."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from threadpoolctl import ThreadpoolController

from shadowsift.chains import fit_selector, named_steps, support_of
from shadowsift.models import ModelInput, Scorer, fit_model
from shadowsift.models.inputs import subset_rows
from shadowsift.models.splits import Split
from shadowsift.selector import SelectionWarning
from shadowsift.table import Target


@dataclass(frozen=True, eq=False)
class Study:
    """Everything that the folds share, in one object so that a cluster receives it once."""

    X: Any  # as the caller gave it, for the selectors
    labels: np.ndarray
    target: Target
    splits: list[Split]
    model: Any
    data: ModelInput
    model_labels: np.ndarray
    scorer: Scorer

    def __sizeof__(self) -> int:
        # joblib's Dask backend scatters an argument only if it reports a large size.
        return 8 * len(self.labels) * (len(self.data.owners) + len(self.splits))

    def select(self, fold: int, selector: Any) -> np.ndarray:
        """The columns that a copy of `selector` keeps on the fold's training rows."""
        train = self.splits[fold][0]
        selector = clone(selector)
        for _, step in named_steps(selector):
            if "n_jobs" in step.get_params(deep=False):
                step.set_params(n_jobs=1)
        groups = self.target.take(train).groups
        with warnings.catch_warnings(action="ignore", category=SelectionWarning):
            fit_selector(selector, subset_rows(self.X, train), self.labels[train], groups)
        return support_of(selector)

    def score(self, fold: int, support: np.ndarray) -> float:
        """The held-out score of the model on these columns; without any, of the best guess."""
        train, test = self.splits[fold]
        model, data = self.model, self.data
        if support.any():
            data = data.select(np.flatnonzero(support))
        else:
            model = DummyClassifier() if self.target.n_classes else DummyRegressor()
            data = replace(data, X=np.zeros((len(self.labels), 1)))
        fitted = fit_model(model, data.rows(train), self.model_labels[train])
        return self.scorer(fitted, data.rows(test), self.model_labels[test], None)


def run_folds(
    study: Study, selectors: Sequence[Any], n_jobs: int | None, tick: Callable[[float], None]
) -> tuple[np.ndarray, np.ndarray]:
    """Each fold's selections, (selectors, folds, columns), and scores, (selectors + 2, folds).

    The first two rows of scores are for no column and for all. `tick` is told the share done.
    """
    n_folds, n_columns = len(study.splits), study.data.owners[-1] + 1
    jobs = [(fold, selector) for selector in selectors for fold in range(n_folds)]
    supports = np.empty((len(selectors) + 2, n_folds, n_columns), bool)
    supports[0], supports[1] = False, True
    for done, support in enumerate(_spread(Study.select, study, jobs, n_jobs)):
        supports[2 + done // n_folds, done % n_folds] = support
        tick((done + 1) / len(jobs) / 2)

    # Equal selections share one fit, and the widest start first so that the workers end together.
    keys = [[(fold, mask.tobytes()) for fold, mask in enumerate(masks)] for masks in supports]
    distinct = sorted({key for row in keys for key in row}, key=lambda k: (-k[1].count(1), k))
    fits = [(fold, np.frombuffer(mask, bool)) for fold, mask in distinct]
    scores = {}
    for done, score in enumerate(_spread(Study.score, study, fits, n_jobs)):
        scores[distinct[done]] = score
        tick(0.5 + (done + 1) / len(fits) / 2)
    return supports[2:], np.array([[scores[key] for key in row] for row in keys])


def _spread(
    job: Callable[..., Any], study: Study, arguments: Sequence[tuple], n_jobs: int | None
) -> Iterator[Any]:
    """Run on threads, or wherever the caller's `joblib.parallel_config` says."""
    # The jobs change the warning filters and BLAS's thread count, which all threads share. Making
    # the same changes here first means that, in whatever order the jobs end, these are undone.
    with warnings.catch_warnings(), ThreadpoolController().limit(limits=1, user_api="blas"):
        warnings.simplefilter("ignore", SelectionWarning)
        parallel = Parallel(n_jobs, prefer="threads", batch_size=1, return_as="generator")
        yield from parallel(delayed(_on_one_core)(job, study, *given) for given in arguments)


def _on_one_core(job: Callable[..., Any], *arguments: Any) -> Any:
    with ThreadpoolController().limit(limits=1, user_api="openmp"):
        return job(*arguments)
