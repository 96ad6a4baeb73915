"""Choose the picture that suits a selector."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.base import BaseEstimator

from shadowsift.plots.boruta import plot_decisions, plot_importance
from shadowsift.plots.colours import BLUE, GREY, INK
from shadowsift.plots.effects import plot_effects, plot_interactions
from shadowsift.plots.evidence import plot_evidence
from shadowsift.plots.paths import plot_curve, plot_l1_path
from shadowsift.plots.scores import plot_scores
from shadowsift.plots.style import Canvas, name_rows, prepare_axes, set_title
from shadowsift.selection import Selection
from shadowsift.selection.steps import selection_of


def plot_selector(
    selector: BaseEstimator,
    ax: Canvas = None,
    kind: str | None = None,
    columns: str | Sequence[str] = (),
) -> Axes:
    """Draw the evidence or the effects of a fitted selector or chain, and return Matplotlib axes.

    `kind` is "evidence", "importance" or "decisions" for the Boruta classes, "steps" for a chain,
    and "scores" for any other. The default for a wrapper is its "curve", and for `L1Selection` its
    "path". "effects" and "interactions" draw a panel for each of the `columns`, by default the
    leading six, and return the first; given axes get that one only.
    """
    selection = selection_of(selector)
    kinds = plot_kinds(selection)
    if kind is not None and kind not in kinds:
        raise ValueError(
            f"{type(selector).__name__} has no plot of the kind {kind!r}. "
            f"Use {' or '.join(map(repr, kinds))}."
        )
    if kind in BY_COLUMN:
        return BY_COLUMN[kind](selection, ax, [columns] if isinstance(columns, str) else [*columns])
    if len(columns):
        raise ValueError("columns is for the kinds 'effects' and 'interactions'. Give one as kind.")
    return PLOTS[kind or kinds[0]](selection, ax)


def plot_kinds(selection: Selection) -> list[str]:
    """The pictures that a selection can give: those of its method, the default first, and more."""
    sides = selection.effects["ranges"]["partner_range"] if selection.effects else np.empty(0)
    return method_kinds(selection) + [*BY_COLUMN][: bool(len(sides)) + any(sides)]


def method_kinds(selection: Selection) -> list[str]:
    if selection.steps:
        return ["steps"]
    if selection.fdr is not None:  # importance is only one of its tests
        return ["evidence", "importance", "decisions"]
    if selection.rounds is not None:
        return ["importance", "evidence", "decisions"]
    if selection.curve is not None:
        return ["curve", "scores"]
    if selection.path is not None and len(selection.path["alphas"]) > 1:
        return ["path", "scores"]
    return ["scores"]


def plot_steps(selection: Selection, ax: Canvas = None) -> Axes:
    """How many columns each step of a chain was given, and how many it kept."""
    names, steps = zip(*selection.steps.items(), strict=True)
    given = np.array([len(step.selected) for step in steps])
    kept = np.array([step.n_selected for step in steps])
    ax = prepare_axes(ax, 1.3 + 0.4 * len(steps))
    rows = np.arange(len(steps))
    kept_bars = ax.barh(rows, kept, 0.6, color=BLUE, label="kept")
    hatched: dict[str, Any] = {"color": "white", "edgecolor": GREY, "hatch": "///", "lw": 0.6}
    dropped_bars = ax.barh(rows, given - kept, 0.6, left=kept, label="dropped", **hatched)
    counts = [f"{after:,} of {before:,}" for after, before in zip(kept, given, strict=True)]
    ax.bar_label(dropped_bars, counts, padding=6, color=INK, fontsize=9)
    name_rows(ax, names)
    ax.set_xlim(0, 1.25 * given[0])
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    ax.set_xlabel("Columns")
    set_title(ax, "Columns left after each step", [kept_bars, dropped_bars])
    return ax


BY_COLUMN = {"effects": plot_effects, "interactions": plot_interactions}
PLOTS = {
    "curve": plot_curve,
    "decisions": plot_decisions,
    "evidence": plot_evidence,
    "importance": plot_importance,
    "path": plot_l1_path,
    "scores": plot_scores,
    "steps": plot_steps,
}
