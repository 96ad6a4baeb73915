"""Walk through an estimator's parts, and copy it unfitted, whichever library it comes from."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator

from shadowsift.estimator.catboost import MendedCatBoost, mended


def comes_from(model: BaseEstimator, package: str) -> bool:
    """Whether the class of `model`, or one of its bases, belongs to `package`."""
    return any(kind.__module__.partition(".")[0] == package for kind in type(model).__mro__)


def is_estimator(value: object) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def settings_of(model: BaseEstimator) -> dict[str, Any]:
    """The model's own parameters. A frozen one shows none: its insides are the caller's."""
    is_open = is_estimator(model) and not isinstance(model, FrozenEstimator)
    return model.get_params(deep=False) if is_open else {}


def children(model: BaseEstimator) -> list[BaseEstimator]:
    """The estimators among its parameters, also in lists of steps and in a search's grid."""
    return list(_estimators_in(settings_of(model)))


def parts(model: BaseEstimator) -> list[BaseEstimator]:
    """The model and all estimators inside it, in an order that its clones share."""
    return [model, *(part for child in children(model) for part in parts(child))]


def _estimators_in(value: object) -> Iterator[BaseEstimator]:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _estimators_in(item)
    elif is_estimator(value):
        yield value


def unfitted(estimator: BaseEstimator) -> BaseEstimator:
    return clone(clonable(estimator), safe=False)


def clonable(estimator: BaseEstimator) -> BaseEstimator:
    """`estimator`, or if it holds a CatBoost model, a copy that scikit-learn can clone."""
    if not any(map(_is_bare_catboost, parts(estimator))):
        return estimator
    estimator = deepcopy(estimator)
    for part in filter(_is_bare_catboost, parts(estimator)):
        part.__class__ = mended(part.__class__)
    return estimator


def _is_bare_catboost(model: BaseEstimator) -> bool:
    return comes_from(model, "catboost") and not isinstance(model, MendedCatBoost)
