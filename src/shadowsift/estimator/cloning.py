"""Walk through an estimator's parts, and copy it unfitted, whichever library it comes from."""

import functools
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator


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
        part.__class__ = _mended(part.__class__)
    return estimator


class _MendedCatBoost:
    def __sklearn_clone__(self: Any) -> BaseEstimator:
        # `clone` would refuse a list or a dict as a parameter, because `get_params` copies them.
        return type(self)(**self.get_params())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).__bases__[1], (), self.__getstate__()


def _is_bare_catboost(model: BaseEstimator) -> bool:
    return comes_from(model, "catboost") and not isinstance(model, _MendedCatBoost)


@functools.cache
def _mended(kind: type) -> type:
    methods = {
        name: _on_own_threads(getattr(kind, name))
        for name in ("predict", "predict_proba", "get_feature_importance")
        if hasattr(kind, name)
    }
    return type(kind.__name__, (_MendedCatBoost, kind), {"__module__": kind.__module__, **methods})


def _on_own_threads(method: Callable[..., Any]) -> Callable[..., Any]:
    """These methods would take every core, whatever the model's `thread_count`."""

    @functools.wraps(method)
    def limited(model: BaseEstimator, *values: Any, **options: Any) -> Any:
        if count := model.get_params().get("thread_count"):
            options.setdefault("thread_count", count)
        return method(model, *values, **options)

    return limited
