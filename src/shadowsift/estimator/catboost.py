"""Make CatBoost's models behave like scikit-learn's: clonable, and safe beside other threads."""

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.base import BaseEstimator

_turn = threading.RLock()
_callers: set[int] = set()  # the threads that have the turn or wait for it


@contextmanager
def catboost_turn() -> Iterator[int]:
    """Call CatBoost in here only. Yields how many cores the call may have from the queue.

    Each call swaps a logger that the whole process shares, which crashes a call on another thread.
    """
    thread = threading.get_ident()
    _callers.add(thread)
    try:
        with _turn:
            yield len(_callers)
    finally:
        _callers.discard(thread)


class MendedCatBoost:
    def __sklearn_clone__(self: Any) -> BaseEstimator:
        # `clone` would refuse a list or a dict as a parameter, because `get_params` copies them.
        return type(self)(**self.get_params())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).__bases__[1], (), self.__getstate__()


@functools.cache
def mended(kind: type) -> type:
    methods = {
        name: _in_turn(getattr(kind, name), is_fit=name == "fit")
        for name in ("fit", "predict", "predict_proba", "get_feature_importance")
        if hasattr(kind, name)
    }
    return type(kind.__name__, (MendedCatBoost, kind), {"__module__": kind.__module__, **methods})


def _in_turn(method: Callable[..., Any], is_fit: bool) -> Callable[..., Any]:
    @functools.wraps(method)
    def waiting(model: BaseEstimator, *values: Any, **options: Any) -> Any:
        with catboost_turn() as n_cores:
            count = model.get_params().get("thread_count")
            if count and not is_fit:  # it would take every core, whatever the model's setting
                options.setdefault("thread_count", count)
            elif count and 0 < count < n_cores and not model.is_fitted():
                model.set_params(thread_count=n_cores)  # which does not affect its results
            return method(model, *values, **options)

    return waiting
