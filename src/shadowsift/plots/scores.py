"""Each column's score against the cut-off."""

import numpy as np
from matplotlib.axes import Axes

from shadowsift.methods import METHODS, UNKNOWN, class_name
from shadowsift.plots.colours import INK, LOOKS, decision_handles
from shadowsift.plots.rows import choose_rows, height_for
from shadowsift.plots.style import Canvas, name_rows, prepare_axes, set_title, shorten, write_beside
from shadowsift.selection import Selection


def plot_scores(selection: Selection, ax: Canvas = None) -> Axes:
    """A point for each column; a pooled row shows its columns' median and range."""
    rows = choose_rows(selection)
    ax = prepare_axes(ax, height_for(len(rows)))
    scores = selection.scores
    spreads = selection.evidence.get("spread")
    for place, row in enumerate(rows):
        colour, marker = LOOKS[row.decision]
        values = scores[row.columns][np.isfinite(scores[row.columns])]
        if not len(values):
            continue
        centre = np.median(values)
        if len(row.columns) > 1:
            ax.plot([values.min(), values.max()], [place] * 2, color=colour, lw=6, alpha=0.35)
        elif spreads is not None:
            ax.errorbar(centre, place, xerr=spreads[row.columns], color=colour, capsize=2.5)
        else:
            ax.plot([0, centre], [place] * 2, color=colour, lw=1.2, alpha=0.6)
        ax.plot(centre, place, marker=marker, color=colour, ms=7, mew=0, clip_on=False)
    handles = decision_handles(selection.decisions)
    if (threshold := selection.threshold) is not None and np.isfinite(threshold):
        handles.append(ax.axvline(threshold, color=INK, ls="--", lw=1, label="cut-off"))
    method = METHODS.get(selection.method, UNKNOWN)
    label = method.score if selection.task else method.score_without_target or method.score
    positive = scores[np.isfinite(scores) & (scores > 0)]
    if method.score_has_units and len(positive) and positive.max() > 1000 * positive.min():
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())))
        ax.set_xlim(left=0)
        label += " (log scale)"
    name_rows(ax, [row.label for row in rows])
    if "partner" in selection.evidence:  # a high score can still be dropped, so say why
        partners = [selection.evidence["partner"][row.columns] for row in rows]
        named = [str(found[0] or "") if len(found) == 1 else "" for found in partners]
        write_beside(ax, [f"like {shorten(name, 20)}" if name else "" for name in named])
    ax.set_xlabel(label + (", ± its spread" if spreads is not None else ""))
    set_title(ax, f"{class_name(selection.method)}: score of each column", handles)
    return ax
