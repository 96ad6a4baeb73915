"""Run several selectors on one table, and judge each on rows that it has not seen."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import compress
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from shadowsift import chains
from shadowsift.estimator import Fittable, Randomness, Scoring, draw_seed
from shadowsift.estimator.base import settle_task
from shadowsift.evaluation.folds import Study, run_folds
from shadowsift.methods import METHODS
from shadowsift.models.judges import BoostedJudge, Judge, ModelJudge, has_auc
from shadowsift.models.settings import seeded
from shadowsift.runtime.backends import start_executor
from shadowsift.runtime.executor import Executor
from shadowsift.selection.steps import method_name, named_steps, selection_of
from shadowsift.selector import SelectionWarning
from shadowsift.stats.folds import Folds, Split, make_splits
from shadowsift.table import (
    Classes,
    ColumnChoice,
    RowValues,
    Survival,
    Table,
    TableLike,
    Target,
    as_table,
    as_target,
    bin_table,
)
from shadowsift.table.choices import find_given, find_labelled
from shadowsift.table.dependence import check_time_ordered, examine_rows
from shadowsift.table.output import as_indexable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from shadowsift.plots.style import Canvas

ALL_COLUMNS = "all columns"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` found. Each frame names a method as it was given.

    Attributes
    ----------
    scores : DataFrame
        Indexed by `method`, with "all columns" first. `n_features` is the number of columns kept
        on the whole table, and `seconds` the time that took. `score` and `score_std` are the mean
        and standard deviation of the held-out score over the folds, higher being better, and
        `gain` is the score minus that of all columns. `stability` is the mean Jaccard index of
        the folds' selections. `recall` and `specificity` are there if `relevant` was given.
    selections : DataFrame of bool
        Indexed by `feature`, in the table's order: whether each method keeps the column.
    frequencies : DataFrame
        The same shape: the share of the folds in which the method kept it.
    agreement : DataFrame
        The Jaccard index of each two methods' selections: the columns in both over those in either.
    fold_scores : DataFrame
        The rows of `scores`, with a column for each fold.
    selectors : dict
        Each method's selector or chain, fitted on the whole table.
    chance : float
        The held-out score with no column: of guessing the commonest class, or the mean. With
        `given`, that of those columns alone.
    scoring, model, task, n_rows
        The names of the score and the model, the task, and the size of the table.
    options : dict
        The arguments of `compare` that repeat the run, apart from the methods and the data.
    dependence : str
        How the rows belong together, as the folds allowed for it; empty if they do not.
    row_arguments : tuple
        Which of "groups" and "time" were given.
    """

    scores: pd.DataFrame
    selections: pd.DataFrame
    frequencies: pd.DataFrame
    agreement: pd.DataFrame
    fold_scores: pd.DataFrame
    selectors: dict[str, Any]
    chance: float
    scoring: str
    model: str
    task: str
    n_rows: int
    options: dict[str, Any]
    dependence: str = ""
    row_arguments: tuple[str, ...] = ()

    @property
    def given(self) -> list[str]:
        """The names of the columns that every model has."""
        return self.options.get("given", [])

    @property
    def baseline(self) -> str:
        """What `chance` is the score with, in words."""
        return "the given columns alone" if self.given else "no column"

    @property
    def best(self) -> str:
        """The method, or "all columns", with the fewest within a standard error of the top."""
        scores = self.scores
        top = scores.loc[scores["score"].idxmax()]
        error = top["score_std"] / self.fold_scores.shape[1] ** 0.5
        close = scores["score"] >= top["score"] - error
        return scores[close].sort_values(["n_features", "score"], ascending=[True, False]).index[0]

    def plot(self, ax: "Canvas" = None, kind: str = "scores") -> "Axes":
        """Draw the "scores", the "selections" or the "agreement", and return the axes."""
        from shadowsift.plots import plot_comparison

        return plot_comparison(self, ax, kind)

    def __repr__(self) -> str:
        n_folds = self.fold_scores.shape[1]
        return (
            f"Held-out {self.scoring} of {self.model} over {n_folds} folds "
            f"({self.chance:.3f} with {self.baseline})\n{self.scores.round(3).to_string()}\n"
            f"{self.dependence}"
        ).rstrip()


def compare(
    X: TableLike,
    y: RowValues,
    methods: Any = None,
    *,
    task: str = "auto",
    given: ColumnChoice = None,
    groups: RowValues | None = None,
    time: RowValues | None = None,
    time_ordered: bool | str = "auto",
    cv: Folds = 5,
    scoring: Scoring = None,
    relevant: ColumnChoice = None,
    estimator: Fittable | None = None,
    categorical_features: ColumnChoice = "auto",
    random_state: Randomness = 0,
    n_jobs: int | None = -1,
) -> Comparison:
    """Compare selectors by what they keep, and by how well a model does on those columns.

    Each selector is fitted once on the whole table, and again inside every fold, so that no
    held-out row has a say in the columns on which it is scored.

    Parameters
    ----------
    X, y : a table and its target
    methods : list or dict, optional
        Short names ("greedy"), chains ("mutual-info,rfe"), selectors or pipelines of selectors;
        a dict gives them labels. They are cloned. By default calibrated, greedy, minimal,
        mutual-info, mrmr, l1 and tree, as far as they take this target and `given`.
    task : {"auto", "classification", "regression", "survival"}
    given : names, positions or a Boolean mask, optional
        Columns that are known already. Every selector adjusts for them, and every model has them.
    groups : array of shape (rows,), optional
        Rows of one group stay in one fold, and selectors that take groups are given them.
    time : array of shape (rows,), optional
        Each row's date or period. A fold is tested on periods after those of its training rows,
        and selectors that take `time` are given it.
    time_ordered : bool or "auto", default "auto"
        True does the same for the order of the rows. "auto" holds out whole stretches if
        neighbouring rows are alike, and leaves each selector its own setting.
    cv : int, splitter or iterable of splits, default 5
    scoring : str or callable, optional
        A scikit-learn scorer. By default R² for a quantity, and ROC AUC for two classes if every
        fold tests both. Otherwise accuracy, or balanced accuracy where one class is more than
        twice as common as another. For survival, concordance.
    relevant : names, positions or a Boolean mask, optional
        The columns that truly matter, for recall and specificity.
    estimator : estimator, optional
        The model that is scored. By default our own gradient boosting.
    categorical_features : "auto" or list
        Numeric columns to treat as categories.
    random_state : int, default 0
        Seeds the folds, the model and every selector that has no seed of its own.
    n_jobs : int, default -1
        The folds run on this many threads, or on the backend of `joblib.parallel_config`.

    Examples
    --------
    >>> from shadowsift import compare
    >>> from shadowsift.datasets import make_drivers
    >>> X, y, relevant = make_drivers()
    >>> result = compare(X, y, ["chi2", "chi2,correlation"], cv=3, relevant=relevant)
    >>> list(result.scores.index)
    ['all columns', 'chi2', 'chi2,correlation']
    >>> bool(result.scores["score"].min() > 0.8)
    True
    """
    check_time_ordered(time_ordered)
    seed = draw_seed(random_state)
    table = as_table(X, categorical_features)
    target = as_target(y, table.n_rows, settle_task(task, estimator), groups=groups, time=time)
    if len(target.parts) > 1:
        raise ValueError("compare scores a model of one target. Compare for each target in turn.")
    target, known = examine_rows(table, target, time_ordered), find_given(given, table)
    given_names = [table.names[column] for column in known]
    if methods is None:
        methods = default_methods(target.task, bool(given_names))
    truth = None
    if relevant is not None:
        truth = np.zeros(table.n_columns, bool)
        truth[find_labelled(relevant, table, "relevant")] = True
    defaults = {"task": target.task, "random_state": seed}
    if not (isinstance(categorical_features, str) and categorical_features == "auto"):
        defaults["categorical_features"] = list(compress(table.names, table.is_category))
    selectors = {
        label: _prepared(method, defaults, given_names, time_ordered, n_jobs)
        for label, method in _labelled(methods).items()
    }
    splits = make_splits(cv, target, seed)
    scoring = _default_scoring(target, splits, estimator) if scoring is None else scoring
    judge = _judge(estimator, table, target, scoring, seed, n_jobs)
    as_given = X if isinstance(X, Table) else as_indexable(X)
    study = Study(as_given, table.n_columns, known, target, splits, judge, seed)

    unfitted = [clone(selector) for selector in selectors.values()]
    seconds = []
    with warnings.catch_warnings(action="ignore", category=SelectionWarning):  # the frames tell
        # Balanced accuracy remarks on each fold that lacks a rare class.
        warnings.filterwarnings("ignore", "y_pred contains classes|A single label was found")
        for selector in selectors.values():
            start = perf_counter()
            study.fit(selector)
            seconds.append(perf_counter() - start)
        with start_executor(n_jobs, "compare") as workers:
            fold_supports, fold_scores = run_folds(study, unfitted, seconds, workers)

    labels = pd.Index(list(selectors), name="method")
    features = pd.Index(table.names, name="feature")
    supports = np.array([selection_of(selector).selected for selector in selectors.values()])
    options = defaults | {
        "given": given_names or None,
        "scoring": scoring if isinstance(scoring, str) else None,
        "cv": cv if isinstance(cv, int) or hasattr(cv, "get_n_splits") else None,
        "time_ordered": None if isinstance(time_ordered, str) else time_ordered,
        "estimator": None if estimator is None else seeded(estimator, seed, keep_seeds=True),
    }
    by_fold = pd.DataFrame(fold_scores[1:], labels.insert(0, ALL_COLUMNS))
    return Comparison(
        scores=_score_table(by_fold, supports, fold_supports, seconds, truth, known),
        selections=pd.DataFrame(supports.T, features, labels),
        frequencies=pd.DataFrame(fold_supports.mean(axis=1).T, features, labels),
        agreement=pd.DataFrame(jaccard(np.delete(supports, known, axis=1)), labels, labels),
        fold_scores=by_fold.rename_axis(columns="fold"),
        selectors=selectors,
        chance=float(fold_scores[0].mean()),
        scoring=scoring if isinstance(scoring, str) else getattr(scoring, "__name__", "score"),
        model=judge.name,
        task=target.task,
        n_rows=table.n_rows,
        options={name: value for name, value in options.items() if value is not None},
        dependence=target.rows.describe(),
        row_arguments=tuple(target.rows.fit_arguments()),
    )


def default_methods(task: str, has_given: bool) -> list[str]:
    return [name for name, own in METHODS.items() if own.is_compared and own.suits(task, has_given)]


def jaccard(supports: np.ndarray) -> np.ndarray:
    """For each two masks, the columns in both over the columns in either; 1 if both are empty."""
    both = supports.astype(np.float64) @ supports.T
    either = np.diag(both) + np.diag(both)[:, None] - both
    return np.where(either > 0, both / np.maximum(either, 1), 1.0)


def _labelled(methods: Any) -> dict[str, Any]:
    if isinstance(methods, str) or not isinstance(methods, Iterable):
        methods = [methods]
    if isinstance(methods, Mapping):
        pairs = [(str(label), method) for label, method in methods.items()]
    else:
        pairs = [(m if isinstance(m, str) else method_name(m), m) for m in methods]
    if not pairs:
        raise ValueError(
            "methods is empty. Name at least one, or leave it out for the default set."
        )
    labelled: dict[str, Any] = {}
    for name, method in pairs:
        label, count = name, 1
        while label in labelled or label == ALL_COLUMNS:
            count += 1
            label = f"{name} ({count})"
        labelled[label] = method
    return labelled


def _prepared(
    method: Any,
    defaults: dict[str, Any],
    given: list[str],
    time_ordered: bool | str,
    n_jobs: int | None,
) -> BaseEstimator:
    """A new selector in which whatever was left open is settled, alike for every fold."""
    selector = chains.build_selector(method, seed=None) if isinstance(method, str) else method
    named_steps(selector)
    selector = clone(selector)
    for _, step in named_steps(selector):
        for name, value in step.get_params(deep=False).items():
            if name in defaults and (value is None or (isinstance(value, str) and value == "auto")):
                step.set_params(**{name: defaults[name]})
            elif name == "n_jobs" and value == -1:
                step.set_params(n_jobs=n_jobs)
        chains.pass_time_order(step, time_ordered)
        chains.pass_given(step, given)
    return selector


def _default_scoring(target: Target, splits: list[Split], estimator: Fittable | None) -> str:
    if not isinstance(target, Classes):
        return "concordance" if isinstance(target, Survival) else "r2"
    if has_auc(target, splits, estimator):
        return "roc_auc"
    counts = np.bincount(target.values)
    return "balanced_accuracy" if counts.max() > 2 * counts.min() else "accuracy"


def _judge(
    estimator: Fittable | None,
    table: Table,
    target: Target,
    scoring: Scoring,
    seed: int,
    n_jobs: int | None,
) -> Judge:
    if estimator is not None:
        return ModelJudge.of(estimator, table, target, scoring, seed)
    with Executor(n_jobs) as threads:
        binned = bin_table(table, threads, with_places=True)
    return BoostedJudge.of(binned, table, target, scoring, seed)


def _score_table(
    by_fold: pd.DataFrame,
    supports: np.ndarray,
    fold_supports: np.ndarray,
    seconds: list[float],
    truth: np.ndarray | None,
    given: np.ndarray,
) -> pd.DataFrame:
    kept = np.vstack([np.ones(supports.shape[1], bool), supports])
    pairs = np.triu_indices(by_fold.shape[1], 1)
    stability = [
        pd.Series(jaccard(masks)[pairs]).mean() for masks in np.delete(fold_supports, given, axis=2)
    ]
    score = by_fold.mean(axis=1)
    scores = pd.DataFrame(
        {
            "n_features": kept.sum(axis=1),
            "score": score,
            "score_std": by_fold.std(axis=1).fillna(0.0),
            "gain": (score - score.iloc[0]).mask(np.isclose(score, score.iloc[0], 1e-12, 0), 0.0),
            "stability": [1.0, *stability],
            "seconds": [0.0, *seconds],
        }
    )
    if truth is not None:
        kept, truth = np.delete(kept, given, axis=1), np.delete(truth, given)
        scores["recall"] = pd.DataFrame(kept[:, truth], scores.index).mean(axis=1)
        scores["specificity"] = pd.DataFrame(~kept[:, ~truth], scores.index).mean(axis=1)
    return scores
