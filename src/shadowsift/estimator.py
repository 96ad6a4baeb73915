"""What `Forest` and the selectors share: parameter checks, input and pickling."""

import copyreg
import inspect
from abc import ABCMeta
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import validate_data

import shadowsift
from shadowsift.cloning import clonable
from shadowsift.sklearn_private import HasMethods, Interval, RealNotInt, StrOptions
from shadowsift.table import Table, Target, as_table, as_target
from shadowsift.table.dependence import examine_rows
from shadowsift.table.output import as_header

# Parameters that mean the same wherever they appear. A class adds its own.
SHARED_CONSTRAINTS: dict[str, list[Any]] = {
    "categorical_features": [str, "array-like", None],
    "cv": ["cv_object"],
    "estimator": [HasMethods(["fit"]), None],
    "keep": [str, Integral, "array-like", None],
    "min_features": [Interval(Integral, 0, None, closed="left")],
    "n_features_to_select": [
        Interval(Integral, 1, None, closed="left"),
        Interval(RealNotInt, 0, 1, closed="right"),
        StrOptions({"auto"}),
    ],
    "n_jobs": [Integral, None],
    "random_state": ["random_state", np.random.Generator],
    "scoring": [str, callable, None],
    "task": [StrOptions({"auto", "classification", "regression"})],
    "time_ordered": ["boolean", StrOptions({"auto"})],
    "verbose": ["verbose"],
}


def draw_seed(random_state: Any) -> int:
    """One integer from which a whole fit draws its random numbers."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def settle_task(task: str, model: Any) -> str:
    """`task`, or if that is "auto", the task of the model where it has one."""
    if isinstance(model, type):
        raise TypeError(f"estimator is a class, not a model. Write {model.__name__}().")
    kind = model.__sklearn_tags__().estimator_type if hasattr(model, "__sklearn_tags__") else ""
    model_task = {"classifier": "classification", "regressor": "regression"}.get(kind)
    if model_task and task not in ("auto", model_task):
        raise ValueError(
            f"task={task!r}, but the estimator {type(model).__name__} is a {kind}. "
            "Change one of them."
        )
    return task if task != "auto" else model_task or getattr(model, "task", "auto")


def named_categories(selector: Any) -> Any:
    """The `categorical_features` of a selector, together with those of its `Forest`."""
    model = getattr(selector, "estimator", None)
    owners = [selector, model] if isinstance(model, TableEstimator) else [selector]
    given: list[Any] = [getattr(owner, "categorical_features", None) for owner in owners]
    given = [g for g in given if g is not None and not (isinstance(g, str) and g == "auto")]
    if len(given) < 2:
        return given[0] if given else "auto"
    lists = [[columns] if isinstance(columns, str) else list(columns) for columns in given]
    return [
        at if isinstance(item, bool | np.bool_) else item
        for items in lists
        for at, item in enumerate(items)
        if item is not False and item is not np.False_
    ]


def is_public(kind: type) -> bool:
    """Whether `from shadowsift import` gives this very class."""
    return kind.__name__ in shadowsift.__all__ and getattr(shadowsift, kind.__name__) is kind


class _PickledByPublicName(ABCMeta):
    """A pickle asks the package for "Boruta", and so survives any move of the source.

    Changing `__module__` would do the same, but `inspect` finds a class's source by it.
    """

    def name_in_pickle(cls) -> Any:
        return (shadowsift.__getattr__, (cls.__name__,)) if is_public(cls) else cls.__qualname__


copyreg.pickle(_PickledByPublicName, _PickledByPublicName.name_in_pickle)


class TableEstimator(BaseEstimator, metaclass=_PickledByPublicName):
    """A scikit-learn estimator that takes any table."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = SHARED_CONSTRAINTS
    _row_arguments: tuple[str, ...] = ()  # which of `groups` and `time` the last fit was given

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith("shadowsift.") and cls.__name__ in shadowsift.__all__:
            constraints = cls._parameter_constraints
            cls._parameter_constraints = {n: constraints[n] for n in cls._get_param_names()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Complete a pickle from an earlier release, so that a refit does what its fit did."""
        super().__setstate__(state)
        parameters = inspect.signature(type(self).__init__).parameters
        for name, parameter in parameters.items():
            if parameter.default is not parameter.empty and not hasattr(self, name):
                setattr(self, name, False if name == "time_ordered" else parameter.default)
        if "time_ordered" in parameters and "support_" in state:
            self.dependence_ = state.get("dependence_", "")

    def __sklearn_clone__(self) -> Any:
        return BaseEstimator.__sklearn_clone__(clonable(self))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

    def _read_table(self, X: Any) -> Table:
        """The first step of `fit`: check the parameters and `X`, and note the column names."""
        self._validate_params()
        table = as_table(X, named_categories(self))
        named = table.values if table.frame is None else as_header(table.frame)
        validate_data(self, named, skip_check_array=True)
        self._names = np.array(table.names, dtype=object)
        return table

    def _read_target(
        self, y: Any, table: Table, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Target:
        """Check `y` and set `task_`. A classifier or regressor as `estimator` decides the task."""
        target = as_target(y, table.n_rows, self._settle_task(), sample_weight, groups, time)
        self.task_, self._row_arguments = target.task, tuple(target.rows.fit_arguments())
        return target

    def _settle_task(self) -> str:
        return settle_task(getattr(self, "task", "auto"), getattr(self, "estimator", None))

    def _examine_rows(self, table: Table, target: Target) -> Target:
        """Find how the rows belong together, as `time_ordered` says, and set `dependence_`."""
        target = examine_rows(table, target, getattr(self, "time_ordered", "auto"))
        self.dependence_ = target.rows.describe()
        return target
