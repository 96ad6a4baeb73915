"""Recognise what kind of model an estimator is, without importing its library."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.ensemble import (
    BaseEnsemble,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree
from sklearn.utils import InputTags

from shadowsift.estimator.cloning import comes_from, settings_of
from shadowsift.table import ModelData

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


def library_of(model: BaseEstimator) -> str:
    """The boosting library that `model` comes from, or "" for none."""
    return next(
        (name for name in ("xgboost", "lightgbm", "catboost") if comes_from(model, name)), ""
    )


def wrapped(model: BaseEstimator) -> BaseEstimator:
    """The model inside a search, a calibrator or the like; None for any other."""
    if splits_categories(model):  # a forest's `estimator` is a bare template of its trees
        return None
    inner = (vars(model).get(name) for name in ("estimator", "regressor"))
    return next((one for one in inner if hasattr(one, "fit")), None)


def unwrap(model: BaseEstimator) -> BaseEstimator:
    inner = wrapped(model)
    return model if inner is None else unwrap(inner)


def steps_of(pipeline: Pipeline) -> list[BaseEstimator]:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]


def final_step(model: BaseEstimator) -> BaseEstimator:
    """The model that predicts, at the end of any wrappers and pipelines."""
    model = unwrap(model)
    return final_step(steps_of(model)[-1]) if isinstance(model, Pipeline) else model


def recipient(model: BaseEstimator) -> BaseEstimator:
    """The model or pipeline whose needs decide the form of the input."""
    model = unwrap(model)
    if isinstance(model, Pipeline):
        *transformers, last = steps_of(model)
        if all(map(_only_draws_rows, transformers)):
            return recipient(last)
    return model


def transformed(steps: list[BaseEstimator], X: ModelData) -> Any:
    """`X` after some fitted steps of a pipeline. Samplers act in a fit only."""
    for step in steps:
        X = X if is_sampler(step) else step.transform(X)
    return X


def grids_of(model: BaseEstimator) -> list[dict[str, Any]]:
    """The candidate settings of a search; none for any other model."""
    settings = settings_of(model)
    grids = settings.get("param_grid", settings.get("param_distributions", []))
    return [grids] if isinstance(grids, dict) else list(grids)


def input_tags(model: BaseEstimator) -> InputTags:
    return (
        model.__sklearn_tags__().input_tags if hasattr(model, "__sklearn_tags__") else InputTags()
    )


def splits_categories(model: BaseEstimator) -> bool:
    """Whether it is histogram boosting, or from scikit-learn 1.10 a tree told of categories."""
    is_told = getattr(model, "categorical_features", None) is not None
    return isinstance(model, HISTOGRAM_BOOSTING) or (
        is_told and isinstance(model, BaseEnsemble | BaseDecisionTree)
    )


def is_booster(model: BaseEstimator) -> bool:
    """Whether it is a boosting model, or another that takes categories and gaps as they are."""
    return splits_categories(model) or bool(library_of(model))


def is_tree(model: BaseEstimator) -> bool:
    return (
        is_booster(model)
        or isinstance(model, BaseEnsemble)
        or hasattr(type(model), "feature_importances_")
    )


def takes_any_type(model: BaseEstimator) -> bool:
    """Whether it says that it reads text, or is a pipeline that may start by encoding it."""
    if not isinstance(model, Pipeline):
        return bool(input_tags(model).string or input_tags(model).categorical)
    first = next((step for step in steps_of(model) if not _only_draws_rows(step)), None)
    if isinstance(first, Pipeline) or is_sampler(first):
        return takes_any_type(first)
    if is_imputer(first):
        return getattr(first, "strategy", "") in ("most_frequent", "constant")
    return not type(first).__module__.startswith(_NUMERIC_STEPS)


def is_imputer(step: BaseEstimator) -> bool:
    return type(step).__module__.startswith("sklearn.impute")


def is_sampler(step: BaseEstimator) -> bool:
    return hasattr(step, "fit_resample") and not isinstance(step, Pipeline)


def _only_draws_rows(step: BaseEstimator) -> bool:
    """A sampler that takes gaps does not compare rows, so it does not read their values."""
    return is_sampler(step) and input_tags(step).allow_nan
