"""Which parts of a model see the table's columns, and which steps were written for them."""

from collections.abc import Iterator

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

from shadowsift.estimator.cloning import children, parts, settings_of
from shadowsift.models.families import is_imputer, is_sampler, steps_of, wrapped

_KNOWN_PACKAGES = ("sklearn", "imblearn", "shadowsift")


def readers(model: BaseEstimator) -> Iterator[BaseEstimator]:
    """The parts whose input has the table's columns in their places, apart from any `encoders`."""
    yield model
    if isinstance(model, Pipeline):
        own = encoders(model)
        for step in steps_of(model):
            if not any(step is encoder for encoder in own):
                yield from readers(step)
            if not _keeps_places(step):
                break
    elif (inner := wrapped(model)) is not None:
        yield from readers(inner)
    else:  # the members of a vote or a stack
        for member in settings_of(model).get("estimators") or ():
            yield from readers(member[1])


def encoders(pipeline: Pipeline) -> list[BaseEstimator]:
    """The first run of transformers, if one of them may pick out columns; else none.

    They work on the caller's table only, so each set of shadows needs a copy of them.
    """
    run: list[BaseEstimator] = []
    for step in steps_of(pipeline)[:-1]:
        if not is_sampler(step):
            run.append(step)
        elif run:
            break
    return run if any(map(picks_columns, run)) else []


def picks_columns(step: BaseEstimator) -> bool:
    """Whether a transformer may treat a column by its name or place."""
    return needs_all_columns(step) or any(isinstance(p, ColumnTransformer) for p in parts(step))


def needs_all_columns(step: BaseEstimator) -> bool:
    """Whether a step may fail, or take one column for another, once a column is missing."""
    if isinstance(step, ColumnTransformer | FeatureUnion | Pipeline):
        by_rule = all(callable(columns) for *_, columns in getattr(step, "transformers", ()))
        return not by_rule or any(map(needs_all_columns, children(step)))
    if isinstance(step, FunctionTransformer):
        return not (step.func is None or isinstance(step.func, np.ufunc))
    if is_sampler(step):
        return "categorical_features" in settings_of(step)  # SMOTENC needs both kinds of column
    is_known = type(step).__module__.partition(".")[0] in _KNOWN_PACKAGES
    # Such as an encoder's `categories`, with an entry for each column.
    has_lists = any(isinstance(value, list | np.ndarray) for value in settings_of(step).values())
    return has_lists or not is_known or isinstance(step, FrozenEstimator)


def _keeps_places(step: BaseEstimator) -> bool:
    if isinstance(step, Pipeline):
        return all(map(_keeps_places, steps_of(step)))
    if isinstance(step, FunctionTransformer):
        return not needs_all_columns(step)
    if is_imputer(step):
        return not getattr(step, "add_indicator", True)
    return isinstance(step, OneToOneFeatureMixin) or is_sampler(step)
