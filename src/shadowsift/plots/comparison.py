"""Pictures of a `Comparison`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from shadowsift.plots.colours import BLUE, GREY, INK
from shadowsift.plots.rows import MAX_ROWS, height_for
from shadowsift.plots.style import (
    Canvas,
    literal,
    name_rows,
    prepare_axes,
    set_title,
    shorten,
    write_beside,
)
from shadowsift.wording import count_of, score_in_words


def plot_comparison(comparison: Any, ax: Canvas = None, kind: str = "scores") -> Axes:
    """Draw the "scores", the "selections" or the "agreement", and return the Matplotlib axes."""
    plots = {"scores": _plot_scores, "selections": _plot_selections, "agreement": _plot_agreement}
    if kind not in plots:
        raise ValueError(
            f"A comparison has no plot of the kind {kind!r}. Use {' or '.join(map(repr, plots))}."
        )
    return plots[kind](comparison, ax)


def _plot_scores(comparison: Any, ax: Canvas) -> Axes:
    scores, by_fold = comparison.scores, comparison.fold_scores.to_numpy()
    ax = prepare_axes(ax, 1.4 + 0.34 * len(scores))
    places = np.arange(len(scores))
    ax.plot(by_fold, places, "|", color=GREY, ms=11)
    means = ax.errorbar(
        scores["score"], places, xerr=scores["score_std"], fmt="o", color=BLUE, label="mean ± SD"
    )
    handles = [
        means,
        Line2D([], [], color=GREY, marker="|", ms=9, ls="", label="one fold"),
        ax.axvline(scores["score"].iloc[0], color=INK, ls="--", lw=1, label="all columns"),
    ]
    # The score of a guess is drawn only where it does not crowd out the differences.
    if by_fold.min() - comparison.chance <= np.ptp(by_fold):
        handles.append(ax.axvline(comparison.chance, color=GREY, ls=":", label=comparison.baseline))
    name_rows(ax, scores.index)
    pairs = zip(scores["score"], scores["n_features"], strict=True)
    write_beside(ax, [f"{score:#.3g} with {count_of(n, 'column')}" for score, n in pairs])
    ax.set_xlabel(f"Held-out {score_in_words(comparison.scoring)}, higher is better", **literal())
    set_title(ax, "A model on each method's columns", handles)
    return ax


def _plot_selections(comparison: Any, ax: Canvas) -> Axes:
    kept, shares = comparison.selections.to_numpy(), comparison.frequencies.to_numpy()
    order = np.lexsort((-shares.sum(axis=1), -kept.sum(axis=1)))
    n_chosen = int((kept.any(axis=1) | shares.any(axis=1)).sum())
    shown = order[: min(max(n_chosen, 1), MAX_ROWS)]
    ax = prepare_axes(ax, height_for(len(shown)) + 0.4, grid=None)
    _draw_grid(ax, 0.55 * shares[shown], comparison.selections.columns)
    rows, methods = np.nonzero(kept[shown])
    handles = ax.plot(methods, rows, "o", color=INK, ms=5, label="kept on the whole table")
    shade = "darker: kept in more folds"
    handles.append(Line2D([], [], color=BLUE, alpha=0.5, marker="s", ms=9, ls="", label=shade))
    name_rows(ax, comparison.selections.index[shown])
    part = f" (the top {len(shown)} of {n_chosen:,})" if n_chosen > len(shown) else ""
    set_title(ax, "Which method keeps which column" + part, handles)
    return ax


def _plot_agreement(comparison: Any, ax: Canvas) -> Axes:
    agreement = comparison.agreement
    ax = prepare_axes(ax, 1.4 + 0.36 * len(agreement), grid=None)
    _draw_grid(ax, 0.55 * agreement.to_numpy(), agreement.columns)
    for (row, column), share in np.ndenumerate(agreement.to_numpy()):
        ax.text(column, row, f"{share:.2f}", ha="center", va="center", size=9)
    name_rows(ax, agreement.index)
    set_title(ax, "Agreement: columns that both keep, of those that either keeps")
    return ax


def _draw_grid(ax: Axes, shades: np.ndarray, methods: Sequence[str]) -> None:
    edges = [np.arange(size + 1) - 0.5 for size in shades.shape[::-1]]
    ax.pcolormesh(*edges, shades, cmap="Blues", vmin=0, vmax=1, edgecolor="white", lw=1)
    labels = [shorten(method, 24) for method in methods]
    crowded = len(labels) * max(map(len, labels)) > 70
    slant: dict[str, Any] = (
        {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    )
    ax.set_xticks(range(len(labels)), labels, **slant, **literal())
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
