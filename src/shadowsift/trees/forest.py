"""The public face of the forest."""

import math
from collections.abc import Hashable
from dataclasses import KW_ONLY, replace
from numbers import Integral
from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.class_weight import compute_class_weight

from shadowsift.estimator import Randomness, TableEstimator, draw_seed, with_parameters
from shadowsift.estimator.parameters import AUTO, COUNT, SHARE, Interval, StrOptions
from shadowsift.runtime.executor import Executor
from shadowsift.table import Classes, ColumnChoice, RowValues, Survival, Table, TableLike, Target
from shadowsift.table.binned import MAX_BINS, BinnedTable
from shadowsift.table.binning import bin_table
from shadowsift.trees.engine import Engine
from shadowsift.trees.kernels.gains import ENTROPY, GINI, SQUARED_ERROR
from shadowsift.trees.settings import Settings

_CRITERIA = {
    "gini": GINI,
    "entropy": ENTROPY,
    "log_loss": ENTROPY,
    "squared_error": SQUARED_ERROR,
    "friedman_mse": SQUARED_ERROR,
}
_NOT_SUPPORTED = (
    "ccp_alpha",
    "max_leaf_nodes",
    "min_impurity_decrease",
    "min_weight_fraction_leaf",
    "monotonic_cst",
)


@with_parameters
class Forest(TableEstimator):
    """A forest on binned columns that measures their importance and makes no predictions.

    Parameters
    ----------
    n_estimators : int or "auto", default="auto"
        "auto" grows enough trees to try each column at 20 roots (fewer on huge tables), and at
        least 100.
    max_depth : int or None, default=5
    max_features : {"sqrt", "log2"}, int, float or None, default="sqrt"
        Columns tried at each split.
    splitter : {"random", "best"}, default="random"
        One random cut of each column tried, as in extra trees, or its best cut.
    importance : {"gain", "permutation", "zscore"}, default="gain"
        A column's share of the fall in impurity; the mean over trees of the out-of-bag loss of
        accuracy (or rise in squared error) when it is permuted; or that mean over its standard
        error.
    criterion : {"auto", "gini", "entropy", "log_loss", "squared_error"}, default="auto"
    max_bins : int, default=255
    bootstrap : bool or "auto", default="auto"
        "auto" bootstraps for best cuts and for out-of-bag importances.
    max_samples : int, float, "auto" or None, default="auto"
        Rows drawn for each tree. None is all; "auto" is all up to 131,072 rows, and above that
        deals the rows into samples of about 65,536 that share the trees.
    min_samples_leaf : int or float, default=1
    min_samples_split : int or float, default=2
    class_weight : dict, "balanced" or None, default=None
        "balanced_subsample" is taken for "balanced".
    task : {"auto", "classification", "regression", "survival"}, default="auto"
    categorical_features : "auto" or list, default="auto"
        Numeric columns to treat as categories. Text always is.
    n_jobs : int or None, default=-1
    random_state : int, RandomState, Generator or None, default=None

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
    n_estimators_ : int
    task_ : str

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from shadowsift import Forest
    >>> forest = Forest(random_state=0).fit(*load_iris(return_X_y=True))
    >>> forest.feature_importances_ > 0.25
    array([False, False,  True,  True])
    """

    n_estimators: int | str = "auto"
    _: KW_ONLY
    max_depth: int | None = 5
    max_features: int | float | str | None = "sqrt"
    splitter: str = "random"
    importance: str = "gain"
    criterion: str = "auto"
    max_bins: int = MAX_BINS
    bootstrap: bool | str = "auto"
    max_samples: int | float | str | None = "auto"
    min_samples_leaf: int | float = 1
    min_samples_split: int | float = 2
    class_weight: dict[Hashable, float] | str | None = None
    task: str = "auto"
    categorical_features: ColumnChoice = "auto"
    n_jobs: int | None = -1
    random_state: Randomness = None

    _parameter_constraints: ClassVar = {
        "n_estimators": [COUNT, AUTO],
        "max_depth": [COUNT, None],
        "max_features": [COUNT, SHARE, StrOptions({"sqrt", "log2"}), None],
        "splitter": [StrOptions({"random", "best"})],
        "importance": [StrOptions({"gain", "permutation", "zscore"})],
        "criterion": [StrOptions({"auto", *_CRITERIA})],
        "max_bins": [Interval(Integral, 2, MAX_BINS, closed="both")],
        "bootstrap": ["boolean", AUTO],
        "max_samples": [COUNT, SHARE, AUTO, None],
        "min_samples_leaf": [COUNT, SHARE],
        "min_samples_split": [Interval(Integral, 2, None, closed="left"), SHARE],
        "class_weight": [dict, StrOptions({"balanced", "balanced_subsample"}), None],
    }

    @classmethod
    def from_estimator(cls, forest: BaseEstimator) -> Self:
        """A `Forest` with the settings of a scikit-learn random forest or extra-trees model.

        A setting that it has nothing like, such as `max_leaf_nodes`, is an error.
        """
        from sklearn import ensemble

        best = isinstance(forest, ensemble.RandomForestClassifier | ensemble.RandomForestRegressor)
        if not (
            best or isinstance(forest, ensemble.ExtraTreesClassifier | ensemble.ExtraTreesRegressor)
        ):
            raise TypeError(
                f"from_estimator takes a scikit-learn random forest or extra-trees model, not "
                f"{type(forest).__name__}. Pass other models to the selector as they are."
            )
        given = forest.get_params()
        lacking = [name for name in _NOT_SUPPORTED if np.any(given.get(name))]
        if given["criterion"] not in _CRITERIA:
            lacking.append("criterion")
        if lacking:
            raise ValueError(
                f"Forest has nothing like {lacking[0]}={given[lacking[0]]!r}. Leave that setting "
                "out, or pass the scikit-learn forest to the selector as it is."
            )
        shared = {name: given[name] for name in cls._get_param_names() if name in given}
        if isinstance(shared.get("categorical_features"), str):  # "from_dtype"
            del shared["categorical_features"]
        task = "classification" if hasattr(forest, "predict_proba") else "regression"
        return cls(**shared, splitter="best" if best else "random", task=task)

    def _further_tasks(self) -> tuple[str, ...]:
        return (Survival.task,)

    def fit(self, X: TableLike, y: RowValues, sample_weight: RowValues | None = None) -> Self:
        """Grow the trees, and keep only the importances."""
        table = self._read_table(X)
        target = self._read_target(y, table, sample_weight)
        seed = draw_seed(self.random_state)
        with Executor(self.n_jobs) as threads:
            engine = start_engine(self, table, target, seed, threads)
            auto = isinstance(self.n_estimators, str)
            n_trees = engine.count_trees(table.n_columns) if auto else int(self.n_estimators)
            self.feature_importances_ = engine.importances(
                np.arange(table.n_columns), None, n_trees, np.random.default_rng([seed, 1]), threads
            )
        self.n_estimators_ = n_trees
        return self


def count_jobs(n_jobs: int | None, estimator: BaseEstimator) -> int | None:
    """Either a selector or its forest may hold the limit on threads."""
    return estimator.n_jobs if n_jobs == -1 and isinstance(estimator, Forest) else n_jobs


def start_engine(
    forest: Forest,
    table: Table,
    target: Target,
    seed: int,
    threads: Executor,
    binned: BinnedTable | None = None,
) -> Engine:
    """Make ready to grow trees as `forest` says. `binned` is the table in the usual bins."""
    forest._validate_params()
    settings = _resolve(forest, table.n_rows, target)
    if binned is None or forest.max_bins != MAX_BINS:
        binned = bin_table(table, threads, int(forest.max_bins))
    return Engine(binned, weigh_classes(target, forest.class_weight).for_forest(), settings, seed)


def weigh_classes(target: Target, class_weight: dict[Hashable, float] | str | None) -> Target:
    if class_weight is None:
        return target
    if not isinstance(target, Classes):
        raise ValueError(
            f"class_weight needs classes, but the task is {target.task}. Leave it out."
        )
    if isinstance(class_weight, str):
        by_class = compute_class_weight(
            "balanced", classes=np.arange(target.n_classes), y=target.values
        )
    else:
        labels = target.classes.tolist()
        unknown = [label for label in class_weight if label not in labels]
        if unknown and not all(label in class_weight for label in labels):
            raise ValueError(f"class_weight names {unknown[0]!r}, but the classes are {labels}.")
        by_class = np.array([class_weight.get(label, 1) for label in labels], dtype=float)
    weights = by_class[target.values] * (1 if target.weights is None else target.weights)
    if (
        not (np.isfinite(by_class) & (by_class >= 0)).all()
        or len(np.unique(target.values[weights > 0])) < 2
    ):
        raise ValueError("class_weight must be 0 or more, and above 0 for at least two classes.")
    return replace(target, weights=weights)


def _resolve(forest: Forest, n_rows: int, target: Target) -> Settings:
    criterion = _CRITERIA.get(
        forest.criterion, GINI if isinstance(target, Classes) else SQUARED_ERROR
    )
    if (criterion == SQUARED_ERROR) == isinstance(target, Classes):
        raise ValueError(
            f"criterion={forest.criterion!r} does not suit a {target.task} target. "
            "Use 'auto', or set task."
        )
    bootstrap = forest.bootstrap
    if isinstance(bootstrap, str):
        bootstrap = forest.splitter == "best" or forest.importance != "gain"

    def rows(wanted: int | float) -> int:
        return int(wanted) if isinstance(wanted, Integral) else math.ceil(wanted * n_rows)

    min_leaf = min(rows(forest.min_samples_leaf), n_rows)
    settings = Settings(
        max_depth=min(int(forest.max_depth or n_rows), n_rows),
        max_features=forest.max_features,
        best_cuts=forest.splitter == "best",
        importance=forest.importance,
        criterion=criterion,
        bootstrap=bool(bootstrap),
        max_samples=forest.max_samples,
        min_leaf=min_leaf,
        min_split=min(max(rows(forest.min_samples_split), 2 * min_leaf), n_rows + 1),
    )
    if forest.importance != "gain" and not bootstrap and settings.count_samples(n_rows) == n_rows:
        raise ValueError(
            f"importance={forest.importance!r} needs out-of-bag rows. Set bootstrap=True, or "
            "max_samples below 1."
        )
    return settings
