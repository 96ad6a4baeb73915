"""Clone, seed and fit outside estimators."""

from copy import deepcopy
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context, ensemble
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from shadowsift.models.families import (
    HISTOGRAM_BOOSTING,
    comes_from,
    final_step,
    splits_categories,
    unwrap,
)
from shadowsift.table import Target


def prepare_model(estimator: Any, seed: int, keep_seeds: bool = False) -> Any:
    """An unfitted, quiet clone in which every `random_state`, however nested, is an integer.

    With `keep_seeds`, the integer seeds that the estimator already has stay.
    """
    model = _unfitted(estimator)
    if not hasattr(model, "get_params"):
        return model
    seed = int(seed) % (2**31 - 1)
    nested = [value for value in model.get_params().values() if _is_estimator(value)]
    for offset, part in enumerate([model, *nested]):
        settings = part.get_params(deep=False)
        seeds = [name for name in ("random_state", "random_seed", "seed") if name in settings]
        changes: dict[str, Any] = {}
        if comes_from(part, "catboost"):
            seeds = seeds or ["random_seed"]
            changes["allow_writing_files"] = False
            if not settings.keys() & {"verbose", "silent", "logging_level", "verbose_eval"}:
                changes["logging_level"] = "Silent"
        elif comes_from(part, "lightgbm") and not settings.keys() & {"verbose", "verbosity"}:
            changes["verbose"] = -1
        for name in seeds:
            if not (keep_seeds and isinstance(settings.get(name), Integral)):
                changes[name] = (seed + offset) % (2**31 - 1)
        if changes:
            part.set_params(**changes)
    return model


def default_boosting(task: str, seed: int, sparse: bool = False) -> Any:
    """Histogram boosting; for a sparse table, which that cannot read, classic boosting."""
    kind = "Classifier" if task == "classification" else "Regressor"
    name = f"GradientBoosting{kind}" if sparse else f"HistGradientBoosting{kind}"
    return getattr(ensemble, name)(random_state=int(seed) % (2**31 - 1))


def with_unit_weights(target: Target) -> Target:
    """Weights of mean 1, so that the penalty of a default model does not depend on their unit."""
    if target.weights is None:
        return target
    return replace(target, weights=target.weights / target.weights[target.weights > 0].mean())


def model_labels(model: Any, target: Target, scoring: Any = None) -> np.ndarray:
    """The `y` to fit and score on.

    These are the caller's own labels wherever a setting can refer to them (`class_weight`,
    `pos_label`), and class numbers otherwise. XGBoost takes class numbers only.
    """
    last = final_step(model)
    if target.classes is None or comes_from(last, "xgboost") or comes_from(last, "shadowsift"):
        return target.values
    classes = np.array(target.classes.tolist())
    if classes.dtype.kind in "biuf":
        whole = (classes == np.rint(classes)).all() and np.abs(classes).max() < 2**53
        return classes.astype(np.int64)[target.values] if whole else target.values
    if callable(scoring) or isinstance(getattr(last, "class_weight", None), dict):
        return classes[target.values]
    return target.values


def fit_model(model: Any, X: Any, y: np.ndarray, weights: np.ndarray | None = None) -> Any:
    """Fit a copy of a prepared model on rows of its `model_input`."""
    return fit_in_place(_unfitted(model), X, y, weights)


def can_fit_again(fitted: Any) -> bool:
    """Whether a second fit is known to forget the first, which saves the cost of a clone."""
    is_plain = type(fitted).__module__.startswith("sklearn.") and not any(
        isinstance(value, list) or _is_estimator(value) for value in fitted.get_params().values()
    )
    return is_plain and not getattr(fitted, "warm_start", False)


def fit_in_place(model: Any, X: Any, y: np.ndarray, weights: np.ndarray | None) -> Any:
    if isinstance(X, pd.DataFrame):
        _declare_categories(unwrap(model), X)
    if weights is None:
        return _fit(model, X, y)
    with config_context(enable_metadata_routing=False):
        return _fit(model, X, y, **{_weight_parameter(model): weights})


def _fit(model: Any, X: Any, y: np.ndarray, **options: np.ndarray) -> Any:
    if isinstance(model, HISTOGRAM_BOOSTING) and model.early_stopping == "auto" and len(y) > 10_000:
        # Its own stratified validation split fails on a class of one row.
        is_classifier = isinstance(model, HISTOGRAM_BOOSTING[0])
        if is_classifier and np.unique(y, return_counts=True)[1].min() < 2:
            model.set_params(early_stopping=False)
    model.fit(X, y, **options)
    return model


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _unfitted(estimator: Any) -> Any:
    if comes_from(estimator, "catboost"):
        # `clone` refuses it when a parameter is a list, because `get_params` copies them.
        return type(estimator)(**estimator.get_params())
    return clone(estimator) if _is_estimator(estimator) else deepcopy(estimator)


def _declare_categories(model: Any, frame: pd.DataFrame) -> None:
    """Make a boosting model read the categories off the frame's types."""
    found = [at for at, dtype in enumerate(frame.dtypes) if isinstance(dtype, pd.CategoricalDtype)]
    if comes_from(model, "catboost"):
        model.set_params(cat_features=tuple(found))
    elif found and comes_from(model, "xgboost"):
        model.set_params(enable_categorical=True)
    elif splits_categories(model):
        model.set_params(categorical_features="from_dtype")


def _weight_parameter(model: Any) -> str:
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    if has_fit_parameter(model, "sample_weight"):
        return "sample_weight"
    if unwrap(model) is not model:
        return _weight_parameter(unwrap(model))
    raise ValueError(
        f"sample_weight was given, but {type(model).__name__} cannot be fitted with weights. "
        "Use another estimator, or leave the weights out."
    )
