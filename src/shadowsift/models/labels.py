"""The labels that a model is fitted on, and the settings that name them."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from shadowsift.estimator import Scoring, TableEstimator
from shadowsift.estimator.cloning import comes_from, parts, settings_of
from shadowsift.models.families import final_step, grids_of
from shadowsift.table import Classes, Target

_BY_CLASS = ("class_weight", "class_weights", "sampling_strategy")  # may be dicts by label
_OF_CLASSES = "class_names"  # CatBoost's list of labels


def class_labels(model: BaseEstimator, target: Classes, scoring: Scoring = None) -> np.ndarray:
    """What the model calls each class.

    These are the caller's own labels if they are whole numbers, or if the caller's own `scoring`
    may name one, and class numbers otherwise. XGBoost takes class numbers only.
    """
    last, numbers = final_step(model), np.arange(target.n_classes)
    if comes_from(last, "xgboost") or isinstance(last, TableEstimator):
        return numbers
    classes = np.array(target.classes.tolist())
    if classes.dtype.kind in "biuf":
        whole = (classes == np.rint(classes)).all() and np.abs(classes).max() < 2**53
        return classes.astype(np.int64) if whole else numbers
    return classes if callable(scoring) else numbers


def predictor_labels(target: Target, scoring: Scoring) -> np.ndarray | None:
    """What our own booster calls each class, if there are classes."""
    return class_labels(BaseEstimator(), target, scoring) if isinstance(target, Classes) else None


def model_labels(model: BaseEstimator, target: Target, scoring: Scoring = None) -> np.ndarray:
    """The `y` to fit and score on."""
    if not isinstance(target, Classes):
        return np.asarray(target.labels())
    return class_labels(model, target, scoring)[target.values]


def translate_labels(model: BaseEstimator, target: Target, scoring: Scoring = None) -> None:
    """Put the settings that name classes, also in a search's grid, in terms of `model_labels`."""
    if not isinstance(target, Classes):
        return
    given = class_labels(model, target, scoring).tolist()
    label_of = dict(zip(target.classes.tolist(), given, strict=True))
    for part in parts(model):
        for name, value in settings_of(part).items():
            if (changed := _translated(name, value, label_of)) is not value:
                part.set_params(**{name: changed})
        for grid in grids_of(part):
            for path, values in grid.items():
                if isinstance(values, list | tuple):
                    name = path.rpartition("__")[2]
                    grid[path] = [_translated(name, value, label_of) for value in values]


def _translated(name: str, value: Any, label_of: dict[Any, Any]) -> Any:
    by_class = name in _BY_CLASS and isinstance(value, dict)
    is_list = name in (_OF_CLASSES, "sampling_strategy") and isinstance(value, list | tuple)
    if not (by_class or is_list) or not value:
        return value
    # A class may be missing from these rows, as from one fold of the caller's own.
    unknown = [label for label in value if label not in label_of]
    if unknown and (name == _OF_CLASSES or not label_of.keys() <= set(value)):
        raise ValueError(
            f"The estimator's {name} names {unknown[0]!r}, which is not a class of the target. "
            f"Use its labels, such as {next(iter(label_of))!r}."
        )
    if by_class:
        return {label_of[label]: item for label, item in value.items() if label in label_of}
    return [label_of[label] for label in value if label in label_of]
