"""The `Selection` of a fitted selector, or of a chain, which is a scikit-learn `Pipeline`."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from shadowsift.methods import short_name
from shadowsift.selection.result import Selection


def is_chain(selector: BaseEstimator) -> bool:
    return hasattr(selector, "steps")  # importing `Pipeline` would slow every command


def named_steps(selector: BaseEstimator) -> list[tuple[str, BaseEstimator]]:
    """The steps of a chain, with their names; a single selector is a chain of one."""
    steps = list(selector.steps) if is_chain(selector) else [(short_name(type(selector)), selector)]
    for _, step in steps:
        if not hasattr(step, "get_support"):
            raise TypeError(
                f"{type(step).__name__} is not a feature selector. Give a selector, or a Pipeline "
                "of selectors alone: pipeline[:-1] leaves out a final model."
            )
    return steps


def deciding_steps(selector: BaseEstimator) -> list[tuple[str, BaseEstimator]]:
    """The steps of a fitted chain that were given any column."""
    steps = []
    for name, step in named_steps(selector):
        steps.append((name, step))
        if not step.get_support().any():
            break
    return steps


def method_name(selector: BaseEstimator) -> str:
    """The name that `build_selector` takes for this selector or chain."""
    return ",".join(short_name(type(step)) for _, step in named_steps(selector))


def selection_of(selector: BaseEstimator) -> Selection:
    """In a chain, each column has the verdict of the step that dropped it, or else of the last.

    Of another library's selector, nothing is known but what it keeps.
    """
    if is_chain(selector):
        steps = {name: selection_of(step) for name, step in deciding_steps(selector)}
        return _join(method_name(selector), steps)
    kept = selector.get_support()
    if (own := getattr(selector, "selection_", None)) is not None:
        return replace(own, selected=kept)  # a subclass, or the user, may have changed `support_`
    names = np.array([f"x{at}" for at in range(len(kept))], object)
    words = np.where(kept, "kept", "dropped").astype(object), np.full(len(kept), "", object)
    scores, order = np.full(len(kept), np.nan), np.arange(len(kept))
    return Selection(method_name(selector), names, kept, *words, scores, 2 - kept, order)


def _join(method: str, steps: dict[str, Selection]) -> Selection:
    first, last = next(iter(steps.values())), next(reversed(steps))
    left = np.arange(len(first.names))
    forced: dict[int, str] = {}  # the reason why some step kept a column against its verdict
    parts, effects = [], None
    for name, step in steps.items():
        evidence = {"step": np.full(len(left), name), **step.evidence}
        part = replace(step, evidence=evidence, effects=None).summary()
        part.index = left[step.order]
        forced.update(part["reason"][part["decision"] == "forced"].items())
        parts.append(part if name == last else part[~part["selected"]])
        # Effects go by name, and `Pipeline.fit` numbers an array's columns anew in each step.
        if step.effects and np.array_equal(step.names, first.names[left]):
            effects = step.effects
        left = left[step.selected]
    ranked = [parts.pop()]
    for part in filter(len, reversed(parts)):
        places = np.unique(part["rank"], return_inverse=True)[1] + 1
        ranked.append(part.assign(rank=ranked[-1]["rank"].max() + places))
    summary = pd.concat(ranked).drop(columns="feature")
    columns = {name: values.to_numpy(copy=True) for name, values in summary.sort_index().items()}
    for column in forced.keys() & left.tolist():
        if columns["decision"][column] != "given":
            columns["decision"][column], columns["reason"][column] = "forced", forced[column]
    selected, decisions, scores, ranks, reasons = map(
        columns.pop, ("selected", "decision", "score", "rank", "reason")
    )
    return Selection(
        method,
        first.names,
        selected,
        decisions,
        reasons,
        scores,
        ranks,
        summary.index.to_numpy(),
        columns,
        task=next((step.task for step in steps.values() if step.task), None),
        dependence=_join_dependence(steps),
        row_arguments=tuple(sorted({n for step in steps.values() for n in step.row_arguments})),
        steps=steps,
        effects=effects,
    )


def _join_dependence(steps: dict[str, Selection]) -> str:
    """By step, where the steps differ."""
    found = {name: step.dependence for name, step in steps.items() if step.dependence is not None}
    if len(set(found.values())) == 1:
        return found.popitem()[1]
    return " ".join(f"For {name}: {text}" for name, text in found.items() if text)
