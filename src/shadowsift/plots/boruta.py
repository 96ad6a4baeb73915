"""The Boruta classes: importance against the shadows, and decisions by round."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from shadowsift.plots.colours import BLUE, GREY, INK, LOOKS, ORANGE, RED, decision_handles
from shadowsift.plots.rows import PlotRow, choose_rows, height_for
from shadowsift.plots.style import Canvas, name_rows, prepare_axes, set_title, write_beside
from shadowsift.selection import Selection


def plot_importance(selection: Selection, ax: Canvas = None) -> Axes:
    """A box of each column's importance over the rounds, and beside it what decided the column.

    A pooled row's box is over its columns' mean importances.
    """
    assert selection.rounds is not None
    rows = choose_rows(selection)
    ax = prepare_axes(ax, height_for(len(rows) + 2))
    history, shadows = selection.rounds["importance_history"], selection.rounds["shadow_history"]
    samples = []
    for row in rows:
        part = history[:, row.columns]
        present = ~np.isnan(part)
        seen = present.any(axis=0)
        means = np.nansum(part, axis=0)[seen] / present.sum(axis=0)[seen]
        samples.append(part[present] if len(row.columns) == 1 else means)
    for place, (row, values) in enumerate(zip(rows, samples, strict=True)):
        _draw_box(ax, place, values, *LOOKS[row.decision])
    _draw_box(ax, len(rows), shadows[:, 2], RED, "^")
    _draw_box(ax, len(rows) + 1, shadows[:, 1], RED, "v")
    bar = float(np.median(shadows[:, 2])) if len(shadows) else 0.0
    ax.axvline(bar, color=RED, ls="--", lw=1)
    label = f"Importance over {len(history)} rounds"
    top = max((values.max() for values in samples if len(values)), default=0)
    if bar > 0 and top > 8 * bar:
        # One strong column would otherwise squeeze all the close calls into a sliver.
        ax.set_xscale("asinh", linear_width=bar)
        _tick_roundly(ax, bar, top)
        ax.set_xlim(min(0, ax.dataLim.x0), 1.2 * top)
        label += " (large values compressed)"
    name_rows(ax, [*(row.label for row in rows), "(shadow to beat)", "(average shadow)"])
    write_beside(ax, [_verdict(selection, row) for row in rows])
    ax.set_xlabel(label)
    handles = decision_handles(selection.decisions)
    handles.append(Line2D([], [], color=RED, ls="--", lw=1, label="shadow to beat"))
    set_title(ax, "Each column against its shuffled shadows", handles)
    return ax


def plot_decisions(selection: Selection, ax: Canvas = None) -> Axes:
    """How many columns were confirmed, rejected and still open after each round."""
    assert selection.rounds is not None
    ax = prepare_axes(ax, 3.6, grid="y")
    n_rounds, n_columns = selection.rounds["importance_history"].shape
    decided_at = selection.rounds["decided_at"]
    # A column that `keep` forced in was not confirmed, so it counts with the rejected.
    is_confirmed = selection.decisions == "confirmed"

    def running_count(rounds: np.ndarray) -> np.ndarray:
        return np.cumsum(np.bincount(rounds[rounds > 0], minlength=n_rounds + 1))

    confirmed = running_count(decided_at[is_confirmed])
    rejected = running_count(decided_at[~is_confirmed])
    lines = [
        ("confirmed", confirmed, BLUE, "-"),
        ("undecided", n_columns - confirmed - rejected, ORANGE, "--"),
        ("rejected", rejected, GREY, "-."),
    ]
    if selection.fdr is not None:  # it decides at the end, so show how the evidence grew
        hits = selection.rounds["importance_history"] > selection.rounds["shadow_history"][:, 2:]
        first_hits = np.where(hits.any(axis=0), hits.argmax(axis=0) + 1, 0)
        lines.append(("hit at least once", running_count(first_hits), INK, ":"))
    handles = []
    for name, counts, colour, dashes in lines:
        style: dict[str, Any] = {"color": colour, "ls": dashes, "lw": 2, "clip_on": False}
        handles += ax.step(
            np.arange(len(counts)), counts, where="post", label=f"{name} ({counts[-1]:,})", **style
        )
        ax.plot(len(counts) - 1, counts[-1], "o", color=colour, ms=5, clip_on=False)
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    ax.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    if n_columns > 100:
        ax.set_yscale("symlog", linthresh=1, linscale=0.4)
        ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.set_ylim(bottom=0)
    ax.set(xlabel="Round", ylabel="Columns (log scale)" if n_columns > 100 else "Columns")
    set_title(ax, "Decisions by round", handles)
    return ax


def _draw_box(ax: Axes, place: int, values: np.ndarray, colour: str, marker: str) -> None:
    if len(values):
        low, lower, median, upper, high = np.percentile(values, [0, 25, 50, 75, 100])
        ax.plot([low, high], [place] * 2, color=colour, lw=1)
        ax.plot([lower, upper], [place] * 2, color=colour, lw=8, alpha=0.4, solid_capstyle="butt")
        ax.plot(median, place, marker=marker, color=colour, ms=7, mew=0)


def _tick_roundly(ax: Axes, bar: float, top: float) -> None:
    powers = 10.0 ** np.arange(np.floor(np.log10(bar)), np.ceil(np.log10(top)) + 1)
    ticks = np.outer(powers, [1] if top > 300 * bar else [1, 3]).ravel()
    ticks = np.array([0, *ticks[(ticks > 0.7 * bar) & (ticks <= 1.1 * top)]])
    ax.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
    ax.minorticks_off()


def _verdict(selection: Selection, row: PlotRow) -> str:
    if len(row.columns) > 1:
        return ""
    assert selection.rounds is not None
    column = row.columns[0]
    if row.decision in ("forced", "given"):
        return selection.reasons[column]
    n_rounds = np.count_nonzero(~np.isnan(selection.rounds["importance_history"][:, column]))
    hits = f"{selection.rounds['hits'][column]}/{n_rounds} hits"
    if selection.fdr is not None:
        q_value = f"q = {selection.evidence['q_value'][column]:.2g}"
        evidence = selection.evidence.get("evidence")
        if row.decision == "confirmed" and evidence is not None:
            return f"{q_value} ({evidence[column]})"
        return f"{q_value}, {hits}"
    decided_at = selection.rounds["decided_at"][column]
    return f"decided in round {decided_at}, {hits}" if decided_at else f"undecided, {hits}"
