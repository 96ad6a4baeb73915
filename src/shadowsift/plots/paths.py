"""How a model changes as columns come and go: the wrappers' curve and the L1 path."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from shadowsift.methods import class_name
from shadowsift.plots.colours import BLUE, GREY, INK
from shadowsift.plots.style import Canvas, literal, prepare_axes, set_title, shorten
from shadowsift.selection import Selection
from shadowsift.wording import score_in_words

_MAX_NAMED_PATHS = 12  # so many names fit beside the axes
_MAX_PATHS = 150  # more lines are a grey mass, and swell the page


def plot_curve(selection: Selection, ax: Canvas = None, title: str = "") -> Axes:
    """The cross-validated score against the number of columns."""
    ax = prepare_axes(ax, 3.4, grid="y")
    curve = selection.curve
    assert curve is not None
    counts, means, errors = curve["n_features"], curve["mean_score"], curve["standard_error"]
    marker = "o" if len(counts) <= 60 else ""
    (line,) = ax.plot(counts, means, color=BLUE, marker=marker, ms=4, label="mean over the folds")
    band: dict[str, Any] = {"color": BLUE, "alpha": 0.2, "lw": 0, "label": "± one standard error"}
    errors_drawn = ax.fill_between(counts, means - errors, means + errors, **band)
    kept = selection.n_selected
    cut = ax.axvline(kept, color=INK, ls="--", lw=1, label=f"kept ({kept:,})")
    handles = [line, errors_drawn, cut]
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    is_wide = counts[-1] > 100 or counts[-1] > 2.5 * len(counts)
    if is_wide:
        ax.set_xscale("symlog", linthresh=1, linscale=0.3)
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        ax.set_xlim(0.9 * min(counts[0], kept), 1.2 * counts[-1])
    ax.set_xlabel("Columns (log scale)" if is_wide else "Columns")
    score = score_in_words(selection.curve_score).partition(" with ")[0]
    ax.set_ylabel(f"Held-out {score}" if selection.fair_curves else f"{score} during the search")
    title = title or f"{class_name(selection.method)}: score against the number of columns"
    set_title(ax, title, handles)
    return ax


def plot_l1_path(selection: Selection, ax: Canvas = None) -> Axes:
    """Each column's coefficient as the penalty weakens from left to right."""
    ax = prepare_axes(ax, 4.4, grid="y")
    assert selection.path is not None
    alphas, alpha = selection.path["alphas"], selection.path["alpha"]
    path = selection.path["coef_path"]
    support = selection.selected
    moving = np.flatnonzero(path.any(axis=0) | support)
    shown = moving[np.lexsort((-np.abs(path[:, moving]).max(axis=0), ~support[moving]))]
    for column in shown[:_MAX_PATHS][::-1]:
        colour, dashes, width = (BLUE, "-", 1.5) if support[column] else (GREY, "--", 0.7)
        ax.plot(alphas, path[:, column], color=colour, ls=dashes, lw=width)
    handles = [
        Line2D([], [], color=BLUE, label=f"kept ({support.sum():,})"),
        Line2D([], [], color=GREY, ls="--", lw=0.7, label=f"dropped ({(~support).sum():,})"),
        ax.axvline(alpha, color=INK, ls=":", label=f"alpha = {alpha:.3g}"),
    ]
    ax.set_xscale("log")
    ax.set_xlim(1.05 * max(alphas[0], alpha), min(alphas[-1], alpha) / 1.02)
    named = [column for column in selection.order[:_MAX_NAMED_PATHS] if support[column]]
    _name_ends(ax, path[-1, named], selection.names[named])
    ax.set(xlabel="Penalty alpha, weakening to the right", ylabel="Standardised coefficient")
    part = f" (the largest {_MAX_PATHS})" if len(shown) > _MAX_PATHS else ""
    set_title(ax, f"L1Selection: coefficient paths{part}", handles)
    return ax


def _name_ends(ax: Axes, ends: np.ndarray, names: np.ndarray) -> None:
    """Write each name by its line's end, moved up or down just enough not to overlap."""
    low, high = ax.get_ylim()
    order = np.argsort(ends)
    wanted = (ends[order] - low) / (high - low)
    steps = 0.055 * np.arange(len(order))
    upwards = np.maximum.accumulate(wanted - steps)
    downwards = np.minimum.accumulate((wanted - steps)[::-1])[::-1]
    places = np.clip((upwards + downwards) / 2, 0, 1 - steps.max(initial=0)) + steps
    leader = {"arrowstyle": "-", "color": GREY, "lw": 0.6, "relpos": (0, 0.5), "shrinkB": 0}
    for name, end, place in zip(names[order], wanted, places, strict=True):
        where: dict[str, Any] = {
            "xy": (1, end),
            "xytext": (1.04, place),
            "xycoords": "axes fraction",
        }
        ax.annotate(shorten(name), va="center", size=8.5, arrowprops=leader, **where, **literal())
