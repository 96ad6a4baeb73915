"""Build, fit and read one selector or a chain of them, which is a scikit-learn `Pipeline`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from shadowsift.estimator import named_categories
from shadowsift.methods import METHODS, load, method_of, refusal
from shadowsift.selection.steps import deciding_steps, method_name, named_steps, selection_of
from shadowsift.selector.base import Selector, warn
from shadowsift.table import RowValues, Table, TableLike, as_table
from shadowsift.table.choices import join_choices
from shadowsift.table.dependence import check_time_ordered
from shadowsift.wording import suggest

_TIME_SERIES_FOLDS = 5  # scikit-learn's default
# Without a method in front, these reach every step. Any other name must fit one step only.
_CHAIN_WIDE = {
    "categorical_features", "cv", "keep", "min_features", "n_jobs", "random_state", "scoring",
    "task", "time_ordered", "verbose",
}  # fmt: skip


def build_selector(
    methods: str,
    settings: Mapping[str, Any] | None = None,
    *,
    task: str = "auto",
    seed: int | None = 0,
    keep: Iterable[str | int] = (),
    given: Iterable[str | int] = (),
    time_ordered: bool | str = "auto",
) -> BaseEstimator:
    """The selector with this short name, or a `Pipeline` for several names joined by commas.

    Parameters
    ----------
    methods : str
        For example "greedy" or "variance,mutual-info,rfe". A method's second step is "NAME-2".
    settings : mapping, optional
        Parameters as `[METHOD.]NAME`. `estimator__NAME` sets a parameter of the forest of the
        Boruta methods and "tree".
    task, seed, keep : optional
        Given to every step that takes them. A chain needs `keep` by name.
    given : optional
        Columns to adjust for. A step that needs no target keeps them; any other must take them.
    time_ordered : bool or "auto", default "auto"
        True or False is given to every step that takes it; "auto" leaves each its own default.

    Examples
    --------
    >>> from shadowsift.chains import build_selector
    >>> chain = build_selector("variance,mutual-info", {"n_bins": 8})
    >>> chain["mutual-info"].n_bins
    8
    """
    check_time_ordered(time_ordered)
    steps: dict[str, Any] = {}
    for method in parse_methods(methods):
        count = sum(method_name(step) == method for step in steps.values())
        steps[f"{method}-{count + 1}" if count else method] = load(METHODS[method].class_name)()
    shared = {"task": task, "random_state": seed, "keep": _as_list(keep) or None}
    for step in steps.values():
        taken = step.get_params(deep=False)
        step.set_params(**{name: value for name, value in shared.items() if name in taken})
    # A whole estimator comes before its parts, and a step's own setting overrides the chain's.
    for setting in sorted(settings or {}, key=lambda name: ("__" in name, "." in name)):
        _apply_setting(steps, setting, (settings or {})[setting])
    for position, step in enumerate(steps.values()):
        pass_time_order(step, time_ordered)
        pass_given(step, _as_list(given))
        step._validate_params()
        if position:
            _require_names(step)
    if len(steps) == 1:
        (selector,) = steps.values()
    else:
        from sklearn.pipeline import Pipeline

        selector = Pipeline(list(steps.items()))
    if time_ordered is True and not any(hasattr(step, "time_ordered") for step in steps.values()):
        _warn_of_unused(selector, "the time order")
    return selector


def parse_methods(methods: str) -> list[str]:
    """The short names in "a,b,c", checked."""
    names = [name.strip().lower().replace("_", "-") for name in methods.split(",")]
    for name in names:
        if name not in METHODS:
            raise ValueError(f"There is no method {name!r}. {_suggest(name, METHODS, 'methods')}")
    return names


def pass_time_order(step: BaseEstimator, time_ordered: bool | str) -> None:
    """Tell a step what the caller said of the order of the rows. "auto" says nothing.

    For True, a step without the parameter has its count of folds turned into a time-series `cv`.
    False replaces only a step's "auto".
    """
    if isinstance(time_ordered, str):
        return
    parameters = step.get_params(deep=False)
    if "time_ordered" in parameters:
        if time_ordered or step.time_ordered == "auto":
            step.set_params(time_ordered=time_ordered)
    elif time_ordered and "cv" in parameters and (step.cv is None or isinstance(step.cv, Integral)):
        from sklearn.model_selection import TimeSeriesSplit

        step.set_params(cv=TimeSeriesSplit(step.cv or _TIME_SERIES_FOLDS))


def pass_given(step: BaseEstimator, given: list[Any]) -> None:
    """Tell a step of the columns to adjust for, or refuse if it would ignore them."""
    if not given:
        return
    takes_given = method_of(type(step)).takes_given
    if not takes_given and (not isinstance(step, Selector) or get_tags(step).target_tags.required):
        raise ValueError(refusal(type(step).__name__, "given"))
    name = "given" if takes_given else "keep"
    step.set_params(**{name: join_choices(getattr(step, name), given)})


def fit_selector(
    selector: BaseEstimator,
    X: TableLike,
    y: RowValues,
    groups: RowValues | None = None,
    time: RowValues | None = None,
) -> BaseEstimator:
    """Fit a selector or a chain in place, and return it.

    Unlike `Pipeline.fit`, this gives `groups` and `time` to each step that takes them, keeps the
    names x0, x1, ... of an array's columns from step to step, and ends with an empty selection
    where a step keeps nothing.
    """
    steps = named_steps(selector)
    given = {name: rows for name, rows in [("groups", groups), ("time", time)] if rows is not None}
    for name in given:
        if not any(has_fit_parameter(step, name) for _, step in steps):
            _warn_of_unused(selector, name)
    names: np.ndarray | None = None  # of the columns still in the running, where known
    dropped: set[str] = set()
    for position, (step_name, step) in enumerate(steps):
        ours = isinstance(step, Selector)
        if position and not steps[position - 1][1].get_support().any():
            blank = clone(step)._conclude_on_nothing() if ours else clone(step)
            steps[position] = selector.steps[position] = (step_name, blank)
            continue
        if position:
            X = steps[position - 1][1].transform(X)
        data = _named_table(step, X, names, dropped) if ours and names is not None else X
        step.fit(data, y, **{name: given[name] for name in given if has_fit_parameter(step, name)})
        names = step.selection_.names if ours else names
        if names is not None and position + 1 < len(steps):
            dropped.update(names[~step.get_support()])
            names = names[step.get_support()]
    return selector


def summarize(selector: BaseEstimator) -> pd.DataFrame:
    """The `summary()` of a fitted selector or chain: a row for each original column, best first.

    In a chain, `step` names the step that dropped the column, or the last step if it is kept.
    The score, reason and evidence are that step's.
    """
    for _, step in deciding_steps(selector):
        if not isinstance(step, Selector):
            raise TypeError(f"{type(step).__name__} has no summary. Use shadowsift's selectors.")
    return selection_of(selector).summary()


def _warn_of_unused(selector: BaseEstimator, what: str) -> None:
    warn(
        f"{method_name(selector)} does not use {what}: it counts every row alike. The methods that "
        "test against chance or hold rows out, such as calibrated and mutual-info, do."
    )


def _suggest(name: str, known: Iterable[str], what: str) -> str:
    known = list(dict.fromkeys(known))
    return suggest(name, known, f"The {what} are {', '.join(known)}.")


def _apply_setting(steps: dict[str, Any], setting: str, value: object) -> None:
    prefix, _, name = setting.rpartition(".")
    prefix = prefix.lower().replace("_", "-")
    if prefix and prefix not in steps:
        raise ValueError(
            f"The setting {setting!r} is for {prefix!r}, which is not among the methods to run: "
            f"{', '.join(steps)}."
        )
    offered = {key: _settings_of(step) for key, step in steps.items() if prefix in ("", key)}
    takers = [key for key, names in offered.items() if name in names]
    if not takers:
        parts = name.startswith("estimator__")
        known = [known for names in offered.values() for known in names if parts == ("__" in known)]
        remedy = _suggest(name, known, "settings") if known else "Give it a whole estimator."
        raise ValueError(f"There is no setting {name!r} for {', '.join(offered)}. {remedy}")
    if len(takers) > 1 and name not in _CHAIN_WIDE:
        raise ValueError(
            f"The setting {name!r} fits more than one step. Say which: "
            f"{' or '.join(f'{key}.{name}' for key in takers)}."
        )
    for step in (steps[key] for key in takers):
        if name not in step.get_params():
            step.set_params(estimator=load("Forest")())
        step.set_params(**{name: clone(value) if hasattr(value, "get_params") else value})


def _settings_of(step: BaseEstimator) -> list[str]:
    names = list(step.get_params())
    if method_of(type(step)).has_forest and step.estimator is None:
        names += [f"estimator__{name}" for name in load("Forest")().get_params()]
    return names


def _require_names(step: BaseEstimator) -> None:
    given = {name: getattr(step, name, None) for name in ("keep", "given")}
    given["categorical_features"] = named_categories(step)
    for parameter, columns in given.items():
        if columns is not None and not all(isinstance(item, str) for item in _as_list(columns)):
            raise ValueError(
                f"In a chain, give {parameter} by name, because positions change from step to "
                "step. The columns of an array are named x0, x1 and so on."
            )


def _as_list(columns: Any) -> list[Any]:
    return [columns] if isinstance(columns, str | Integral) else list(columns)


def _named_table(step: Selector, X: TableLike, names: np.ndarray, dropped: set[str]) -> Table:
    """`X` under its original names, whichever of the step's categories are already gone."""
    categories = named_categories(step)
    if isinstance(categories, str) and categories == "auto":
        return replace(as_table(X), names=list(names))
    positions = {name: position for position, name in enumerate(names)}
    left = [positions.get(item, item) for item in _as_list(categories) if item not in dropped]
    return replace(as_table(X, left), names=list(names))
