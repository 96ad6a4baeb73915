"""Set what a selector decides for an outside model: its seeds, threads and number of trees."""

import math
from numbers import Integral
from typing import Any

from sklearn.base import BaseEstimator

from shadowsift.estimator.cloning import children, parts, settings_of, unfitted
from shadowsift.models.families import library_of
from shadowsift.runtime.threads import count_threads

_SEED_LIMIT = 2**31 - 1

# Every name under which a library takes a setting. The first is the usual one.
_SEEDS = ("random_state", "random_seed", "seed")
_THREADS = {
    "": ("n_jobs",),
    "xgboost": ("n_jobs", "nthread"),
    "lightgbm": ("n_jobs", "num_threads", "num_thread", "nthreads", "nthread"),
    "catboost": ("thread_count",),
}
_TREES = {
    "lightgbm": (
        *("n_estimators", "num_iterations", "num_iteration", "n_iter", "max_iter", "num_trees"),
        *("num_tree", "num_rounds", "num_round", "nrounds", "num_boost_round"),
    ),
    "catboost": ("iterations", "n_estimators", "num_trees", "num_boost_round"),
}


def seeded(estimator: BaseEstimator, seed: int, keep_seeds: bool = False) -> BaseEstimator:
    """An unfitted, quiet clone in which every seed, however nested, is an integer.

    With `keep_seeds`, the integer seeds that the estimator already has stay.
    """
    model = unfitted(estimator)
    for offset, part in enumerate(parts(model)):
        settings, library = settings_of(part), library_of(part)
        seeds = [name for name in _SEEDS if name in settings]
        changes: dict[str, Any] = {}
        if library == "catboost":
            seeds = seeds or ["random_seed"]
            changes["allow_writing_files"] = False
            if not settings.keys() & {"verbose", "silent", "logging_level", "verbose_eval"}:
                changes["logging_level"] = "Silent"
        elif library == "lightgbm" and not settings.keys() & {"verbose", "verbosity"}:
            changes["verbose"] = -1
        if not (keep_seeds and any(isinstance(settings.get(name), Integral) for name in seeds)):
            changes |= dict.fromkeys(seeds, (int(seed) + offset) % _SEED_LIMIT)
        if changes:
            part.set_params(**changes)
    return model


def limit_threads(model: BaseEstimator, most: int) -> None:
    """Lower the threads of a model and of the models inside it to `most` in all."""
    settings, library = settings_of(model), library_of(model)
    names = [name for name in _THREADS[library] if settings.get(name) is not None]
    # Unless told otherwise, a boosting library takes every core, and scikit-learn one.
    asked = [settings[name] or -1 for name in names] or [-1 if library else 1]
    count = max(map(count_threads, asked))
    if count > most:
        model.set_params(**dict.fromkeys(names or _THREADS[library][:1], most))
    for child in children(model):
        limit_threads(child, most // min(count, most))


def set_tree_count(model: BaseEstimator, n_estimators: int | str | None, n_active: int) -> None:
    """Give a model the selector's number of trees; "auto" is BorutaPy's rule."""
    settings, library = settings_of(model), library_of(model)
    known = _TREES.get(library, ("n_estimators", "iterations"))
    names = [name for name in known if name in settings]
    if library and not names:  # CatBoost lists only the parameters that were set
        names = [known[0]]
    if n_estimators is None or (n_estimators == "auto" and not names):
        return
    if not names:
        raise ValueError(
            f"n_estimators={n_estimators}, but {type(model).__name__} has no such parameter. "
            "Leave n_estimators out."
        )
    if n_estimators == "auto":
        depth = settings.get("max_depth") or settings.get("depth") or 0
        n_estimators = max(1, int(100 * math.sqrt(2 * n_active) / (depth if depth > 0 else 10)))
    model.set_params(**dict.fromkeys(names, n_estimators))
