"""Choose the picture that suits a selector."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from shadowsift.chains import deciding_steps
from shadowsift.plots.boruta import plot_decisions, plot_importance
from shadowsift.plots.paths import plot_curve, plot_l1_path
from shadowsift.plots.scores import plot_scores
from shadowsift.plots.style import BLUE, GREY, INK, name_rows, prepare_axes, set_title


def plot_selector(selector: Any, ax: Any = None, kind: str | None = None) -> Any:
    """Draw the evidence of a fitted selector or chain, and return the Matplotlib axes.

    `kind` is one of `plot_kinds(selector)`, by default the first.
    """
    kinds = plot_kinds(selector)
    if kind is not None and kind not in kinds:
        raise ValueError(
            f"{type(selector).__name__} has no plot of the kind {kind!r}. "
            f"Use {' or '.join(map(repr, kinds))}."
        )
    return _PLOTS[kind or kinds[0]](selector, ax)


def plot_kinds(selector: Any) -> list[str]:
    """The pictures that a fitted selector or chain can give, the most telling first."""
    if hasattr(selector, "steps"):
        return ["steps"]
    check_is_fitted(selector)
    if hasattr(selector, "importance_history_"):
        return ["importance", "decisions"]
    if getattr(selector, "curve_", None) is not None:
        return ["curve", "scores"]
    if getattr(selector, "coef_path_", None) is not None and len(selector.alphas_) > 1:
        return ["path", "scores"]
    return ["scores"]


def plot_steps(chain: Any, ax: Any = None) -> Any:
    """How many columns each step of a chain was given, and how many it kept."""
    names, steps = zip(*deciding_steps(chain), strict=True)
    given = np.array([len(step.get_support()) for step in steps])
    kept = np.array([step.get_support().sum() for step in steps])
    ax = prepare_axes(ax, 1.3 + 0.4 * len(steps))
    rows = np.arange(len(steps))
    kept_bars = ax.barh(rows, kept, 0.6, color=BLUE, label="kept")
    hatched = {"color": "white", "edgecolor": GREY, "hatch": "///", "linewidth": 0.6}
    dropped_bars = ax.barh(rows, given - kept, 0.6, left=kept, label="dropped", **hatched)
    counts = [f"{after:,} of {before:,}" for after, before in zip(kept, given, strict=True)]
    ax.bar_label(dropped_bars, counts, padding=6, color=INK, fontsize=9)
    name_rows(ax, names)
    ax.set_xlim(0, 1.25 * given[0])
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    ax.set_xlabel("Columns")
    set_title(ax, "Columns left after each step", [kept_bars, dropped_bars])
    return ax


_PLOTS = {
    "curve": plot_curve,
    "decisions": plot_decisions,
    "importance": plot_importance,
    "path": plot_l1_path,
    "scores": plot_scores,
    "steps": plot_steps,
}
