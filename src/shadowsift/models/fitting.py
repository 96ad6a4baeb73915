"""Hand a model what its `fit` needs to know of the rows: weights, inner folds, a validation set."""

from importlib import import_module
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from shadowsift.estimator.catboost import catboost_turn
from shadowsift.estimator.cloning import parts, settings_of, unfitted
from shadowsift.models import families
from shadowsift.stats.folds import make_splits
from shadowsift.table import ModelData, RowValues, Target, take_rows

# The settings by which each library is told to stop early, which takes a validation set.
_STOPPING = {
    "xgboost": ("early_stopping_rounds",),
    "lightgbm": (
        *("early_stopping_round", "early_stopping_rounds", "early_stopping", "n_iter_no_change"),
    ),
    "catboost": ("early_stopping_rounds", "od_wait", "od_pval", "od_type", "use_best_model"),
}


class FitData(NamedTuple):
    X: ModelData
    y: np.ndarray
    weights: np.ndarray | None


def needs_validation(model: BaseEstimator, target: Target) -> bool:
    last = families.final_step(model)
    if isinstance(last, families.HISTOGRAM_BOOSTING):
        # It draws a validation set itself, which is fair only if the rows are unrelated.
        are_related = not target.rows.are_independent or target.rows.sources is not None
        return last.early_stopping is True and are_related
    if not (library := families.library_of(last)):
        return False
    settings = settings_of(last)
    callbacks = [type(callback).__name__ for callback in settings.get("callbacks") or ()]
    return "EarlyStopping" in callbacks or any(map(settings.get, _STOPPING[library]))


def give_inner_folds(model: BaseEstimator, target: Target, seed: int) -> None:
    """Make the cross-validation inside a model, as in a search, respect how the rows belong."""
    cv: Any = settings_of(model).get("cv")
    if hasattr(cv, "get_n_splits") and get_routing_for_object(cv).consumes("split", ["groups"]):
        if target.groups is None:
            raise ValueError(
                f"The cv of {type(model).__name__} is {type(cv).__name__}, which needs groups. "
                "Pass groups to fit, or give it another cv."
            )
        model.set_params(cv=list(cv.split(target.values[:, None], target.values, target.groups)))
    elif families.grids_of(model) and isinstance(cv, Integral | None):
        if not target.rows.are_independent:
            model.set_params(cv=make_splits(model.cv, target, seed))
    elif isinstance(model, Pipeline):
        for step in families.steps_of(model):
            if families.is_sampler(step):  # later steps see other rows
                break
            give_inner_folds(step, target, seed)
    elif isinstance(model, TransformedTargetRegressor) and model.regressor is not None:
        give_inner_folds(model.regressor, target, seed)


def with_every_class(model: BaseEstimator, train: FitData, n_classes: int) -> FitData:
    """XGBoost refuses rows that lack a class, as early ones may. It gets one without weight."""
    if families.library_of(families.final_step(model)) != "xgboost":
        return train
    missing, n_rows = np.setdiff1d(np.arange(n_classes), train.y), len(train.y)
    if not len(missing) or any(map(families.is_sampler, parts(model))):
        return train
    added = np.zeros(len(missing), np.intp)
    weights = np.ones(n_rows) if train.weights is None else train.weights
    X = take_rows(train.X, np.append(np.arange(n_rows), added))
    return FitData(X, np.append(train.y, missing), np.append(weights, added))


def fit_in_place(
    model: BaseEstimator, train: FitData, validation: FitData | None = None
) -> BaseEstimator:
    options = {} if validation is None else _validation_options(model, train, validation)
    if train.weights is not None:
        options[_weight_parameter(model)] = train.weights
    if _would_fail_to_stratify(model, train.y):
        model.set_params(early_stopping=False)
    if options:
        with config_context(enable_metadata_routing=False):
            model.fit(train.X, train.y, **options)
    else:
        model.fit(train.X, train.y)
    return model


def _would_fail_to_stratify(model: BaseEstimator, y: np.ndarray) -> bool:
    """Above 10,000 rows histogram boosting holds some out, and fails on a class of one row."""
    if not isinstance(model, families.HISTOGRAM_BOOSTING[0]) or model.early_stopping != "auto":
        return False
    return len(y) > 10_000 and bool(np.unique(y, return_counts=True)[1].min() < 2)


def _validation_options(model: BaseEstimator, train: FitData, held: FitData) -> dict[str, Any]:
    """The validation set as the last step will see it, under the names that lead there."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        if len(model) > 1:
            head = families.steps_of(unfitted(model[:-1]).fit(train.X, train.y))
            train, held = (s._replace(X=families.transformed(head, s.X)) for s in (train, held))
        return {f"{name}__{k}": v for k, v in _validation_options(last, train, held).items()}
    if isinstance(model, TransformedTargetRegressor):
        blank = unfitted(model).set_params(regressor=DummyRegressor()).fit(train.X, train.y)
        held = held._replace(y=np.ravel(blank.transformer_.transform(held.y[:, None])))
    if (inner := families.wrapped(model)) is not None:
        return _validation_options(inner, train, held)

    X, y, weights = held
    library = families.library_of(model)
    if library == "xgboost":
        return {"eval_set": [(X, y)], "sample_weight_eval_set": [weights], "verbose": False}
    if library == "lightgbm":
        return {"eval_X": (X,), "eval_y": (y,), "eval_sample_weight": [weights]}
    if library == "catboost":
        return {"eval_set": [catboost_pool(model, X, y, weights)]}
    return {"X_val": X, "y_val": y, "sample_weight_val": weights}


def catboost_pool(
    model: BaseEstimator,
    X: ModelData,
    y: RowValues | None = None,
    weights: np.ndarray | None = None,
) -> Any:
    settings = settings_of(model)
    declared = {name: settings.get(name) for name in ("cat_features", "text_features")}
    threads = settings.get("thread_count", -1)
    with catboost_turn():
        return import_module("catboost").Pool(
            X, y, weight=weights, thread_count=threads, **declared
        )


def _weight_parameter(model: BaseEstimator) -> str:
    if isinstance(model, Pipeline):
        if sampler := next(filter(families.is_sampler, families.steps_of(model)), None):
            raise ValueError(
                f"sample_weight was given, but {type(sampler).__name__} draws new rows, which have "
                "no weights. Leave out the sampler or the weights."
            )
        name, last = model.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    if has_fit_parameter(model, "sample_weight"):
        return "sample_weight"
    if (inner := families.wrapped(model)) is not None:
        return _weight_parameter(inner)
    raise ValueError(
        f"sample_weight was given, but {type(model).__name__} cannot be fitted with weights. "
        "Use another estimator, or leave the weights out."
    )
