"""The base class of `Forest` and the selectors."""

import inspect
from collections import ChainMap
from dataclasses import dataclass
from typing import Any, ClassVar, dataclass_transform

from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from shadowsift.estimator.cloning import clonable, comes_from, parts
from shadowsift.estimator.parameters import SHARED_CONSTRAINTS
from shadowsift.methods import PickledByPublicName, method_of, refusal
from shadowsift.selection.steps import named_steps
from shadowsift.table import (
    Classes,
    Quantity,
    RowValues,
    Survival,
    Table,
    TableLike,
    Target,
    as_table,
    as_target,
)
from shadowsift.table.choices import join_choices
from shadowsift.table.reading import check_task

_MODEL_TASKS = {
    "classifier": Classes.task,
    "regressor": Quantity.task,
    "survival model": Survival.task,
}


def settle_task(task: str, model: BaseEstimator) -> str:
    """`task`, or if that is "auto", the task of the model where it has one."""
    check_task(task)
    if isinstance(model, type):
        raise TypeError(f"estimator is a class, not a model. Write {model.__name__}().")
    kind = model.__sklearn_tags__().estimator_type if hasattr(model, "__sklearn_tags__") else ""
    if any(comes_from(part, "sksurv") for part in parts(model)):  # some pass for regressors
        kind = "survival model"
    model_task = _MODEL_TASKS.get(kind)
    if model_task and task not in ("auto", model_task):
        raise ValueError(
            f"task={task!r}, but the estimator {type(model).__name__} is a {kind}. "
            "Change one of them."
        )
    return task if task != "auto" else model_task or getattr(model, "task", "auto")


def works_on_bins(selector: BaseEstimator) -> bool:
    """Of one of our selectors, or a chain of them."""
    return all(step._works_on_bins() for _, step in named_steps(selector))


def named_categories(selector: BaseEstimator) -> Any:
    """The `categorical_features` of a selector, together with those of its `Forest`."""
    model = getattr(selector, "estimator", None)
    owners = [selector, model] if isinstance(model, TableEstimator) else [selector]
    given: list[Any] = [getattr(owner, "categorical_features", None) for owner in owners]
    given = [g for g in given if g is not None and not (isinstance(g, str) and g == "auto")]
    if len(given) < 2:
        return given[0] if given else "auto"
    return join_choices(*given)


class TableEstimator(BaseEstimator, metaclass=PickledByPublicName):
    """A scikit-learn estimator that takes any table."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = SHARED_CONSTRAINTS

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Add the parameters that an older pickle lacks, so that a refit does what its fit did."""
        super().__setstate__(state)
        parameters = inspect.signature(type(self).__init__).parameters
        for name, parameter in parameters.items():
            if parameter.default is not parameter.empty and name not in vars(self):
                setattr(self, name, False if name == "time_ordered" else parameter.default)

    def __sklearn_clone__(self) -> BaseEstimator:
        return BaseEstimator.__sklearn_clone__(clonable(self))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

    def _read_table(self, X: TableLike) -> Table:
        """The first step of `fit`: check the parameters and `X`, and note the column names."""
        self._validate_params()
        table = as_table(X, named_categories(self))
        named = table.values if table.frame is None else table.frame
        validate_data(self, named, skip_check_array=True)
        return table

    def _read_target(
        self,
        y: RowValues,
        table: Table,
        sample_weight: RowValues | None = None,
        groups: RowValues | None = None,
        time: RowValues | None = None,
    ) -> Target:
        """Check `y` and set `task_`. A classifier or regressor as `estimator` decides the task."""
        target = as_target(y, table.n_rows, self._settle_task(), sample_weight, groups, time)
        if target.task not in (Classes.task, Quantity.task, *self._further_tasks()):
            raise ValueError(refusal(type(self).__name__, target.task))
        self.task_ = target.task
        return target

    def _further_tasks(self) -> tuple[str, ...]:
        return method_of(type(self)).further_tasks

    def _settle_task(self) -> str:
        return settle_task(getattr(self, "task", "auto"), getattr(self, "estimator", None))


@dataclass_transform(eq_default=False)
def with_parameters[Ours: TableEstimator](kind: type[Ours]) -> type[Ours]:
    """Make a class's annotated attributes its parameters, as `dataclass` does.

    Each is checked by the nearest `_parameter_constraints` among the class and its bases.
    """
    kind = dataclass(repr=False, eq=False)(kind)
    known = ChainMap(*(vars(base).get("_parameter_constraints", {}) for base in kind.__mro__))
    kind._parameter_constraints = {name: known[name] for name in kind._get_param_names()}
    return kind
