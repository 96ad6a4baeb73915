"""The Boruta classes: the figure that decided each column, against the line that it had to pass."""

import numpy as np
from matplotlib.axes import Axes

from shadowsift.plots.colours import INK, LOOKS, decision_handles
from shadowsift.plots.rows import choose_rows, height_for
from shadowsift.plots.style import Canvas, name_rows, prepare_axes, set_title
from shadowsift.selection import Selection

_DECADES = 6  # past the line; stronger evidence would squeeze the close calls into a sliver


def plot_evidence(selection: Selection, ax: Canvas = None) -> Axes:
    """A confirmed column lies right of the line, and a rejected one left of it."""
    assert selection.rounds is not None
    rows = [row for row in choose_rows(selection) if row.decision != "given"]
    ax = prepare_axes(ax, height_for(len(rows)))
    if selection.fdr is not None:
        line, last = selection.fdr, int(np.log10(selection.fdr)) - _DECADES
        values = np.maximum(selection.evidence["q_value"], 10.0**last)
        ax.set(xscale="log", xlim=(1.5, 10.0**last / 1.5), xlabel="q-value: the smaller, the surer")
        ticks = 10.0 ** np.arange(last, 1, 1 + -last // 4)
        ax.set_xticks(ticks, [f"≤{ticks[0]:g}", *(f"{tick:g}" for tick in ticks[1:])])
        ax.minorticks_off()
        rule = f"limit ({line:g})"
    else:
        played = np.count_nonzero(~np.isnan(selection.rounds["importance_history"]), axis=0)
        values = 100 * selection.rounds["hits"] / np.maximum(played, 1)
        is_greedy = selection.n_chance_picks is not None
        line, rule = (50 / played.max(), "one hit") if is_greedy else (50, "half")
        ax.set(xlim=(-3, 103), xlabel="Rounds in which it beat the shadows (%)")
    for place, row in enumerate(rows):
        (colour, marker), own = LOOKS[row.decision], values[row.columns]
        if len(own) > 1:
            ax.plot([own.min(), own.max()], [place] * 2, color=colour, lw=6, alpha=0.35)
        ax.plot(np.median(own), place, marker=marker, color=colour, ms=7, mew=0)
    name_rows(ax, [row.label for row in rows])
    handles = decision_handles(selection.decisions[selection.decisions != "given"])
    handles.append(ax.axvline(line, color=INK, ls="--", lw=1, label=rule))
    set_title(ax, "What decided each column", handles, 2)
    return ax
