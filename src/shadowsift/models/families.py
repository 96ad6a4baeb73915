"""Recognise what kind of model an estimator is, without importing its library."""

from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.ensemble import (
    BaseEnsemble,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree
from sklearn.utils import InputTags

HISTOGRAM_BOOSTING = (HistGradientBoostingClassifier, HistGradientBoostingRegressor)

# Pipeline steps from these modules read numbers only.
_NUMERIC_STEPS = tuple(
    f"sklearn.{module}"
    for module in (
        "decomposition",
        "feature_selection",
        "kernel_approximation",
        "preprocessing._data",
        "preprocessing._discretization",
        "preprocessing._polynomial",
        "random_projection",
    )
)


def comes_from(model: Any, package: str) -> bool:
    """Whether the class of `model`, or one of its bases, belongs to `package`."""
    return any(kind.__module__.partition(".")[0] == package for kind in type(model).__mro__)


def unwrap(model: Any) -> Any:
    """The model that sees the columns, inside searches, calibrators and the like."""
    if splits_categories(model):  # a forest's `estimator` is a bare template of its trees
        return model
    for name in ("estimator", "regressor"):
        inner = vars(model).get(name)
        if hasattr(inner, "fit"):
            return unwrap(inner)
    return model


def steps_of(pipeline: Pipeline) -> list[Any]:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]


def final_step(model: Any) -> Any:
    """The model that predicts, at the end of any wrappers and pipelines."""
    model = unwrap(model)
    return final_step(steps_of(model)[-1]) if isinstance(model, Pipeline) else model


def input_tags(model: Any) -> InputTags:
    return (
        model.__sklearn_tags__().input_tags if hasattr(model, "__sklearn_tags__") else InputTags()
    )


def splits_categories(model: Any) -> bool:
    """Whether it is histogram boosting, or from scikit-learn 1.10 a tree told of categories."""
    is_told = getattr(model, "categorical_features", None) is not None
    return isinstance(model, HISTOGRAM_BOOSTING) or (
        is_told and isinstance(model, BaseEnsemble | BaseDecisionTree)
    )


def is_booster(model: Any) -> bool:
    """Whether it is a boosting model, or another that takes categories and gaps as they are."""
    return splits_categories(model) or any(
        comes_from(model, package) for package in ("xgboost", "lightgbm", "catboost")
    )


def is_tree(model: Any) -> bool:
    return (
        is_booster(model)
        or isinstance(model, BaseEnsemble)
        or hasattr(type(model), "feature_importances_")
    )


def takes_any_type(model: Any) -> bool:
    """Whether it says that it reads text, or is a pipeline that may start by encoding it."""
    if not isinstance(model, Pipeline):
        return bool(input_tags(model).string or input_tags(model).categorical)
    *transformers, last = steps_of(model)
    if not transformers:
        return takes_any_type(last) and not is_booster(last)
    first = transformers[0]
    if isinstance(first, Pipeline):
        return takes_any_type(Pipeline([*first.steps, ("last", last)]))
    if is_imputer(first):
        return getattr(first, "strategy", "") in ("most_frequent", "constant")
    return not type(first).__module__.startswith(_NUMERIC_STEPS)


def is_imputer(step: Any) -> bool:
    return type(step).__module__.startswith("sklearn.impute")


def names_columns(model: Any) -> bool:
    """Whether its settings refer to particular columns, which must then all stay in place."""
    if not hasattr(model, "get_params"):
        return False
    for name, value in model.get_params().items():
        if isinstance(value, ColumnTransformer):
            if not all(callable(columns) for _, _, columns in value.transformers):
                return True
        elif name.endswith(("monotonic_cst", "monotone_constraints")) and value is not None:
            return True
    return False
