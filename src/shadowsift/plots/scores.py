"""Each column's score against the cut-off."""

from typing import Any

import numpy as np

from shadowsift.chains import method_name
from shadowsift.plots.rows import choose_rows, height_for
from shadowsift.plots.style import (
    INK,
    LOOKS,
    decision_handles,
    name_rows,
    prepare_axes,
    set_title,
    shorten,
    write_beside,
)

_SCORE_NAMES = {
    "chi2": "Chi-square statistic",
    "correlation": "Mutual information with the target",
    "forward": "Gain in the score when added, or last tried",
    "l1": "Size of the standardised coefficient",
    "mrmr": "Mutual information with the target",
    "mutual-info": "Mutual information with the target",
    "permutation": "Loss of held-out score when shuffled",
    "rfe": "Importance in the last model that had the column",
    "stability": "Share of the resamples that keep the column",
    "tree": "Importance",
    "variance": "Variance",
}


def plot_scores(selector: Any, ax: Any = None) -> Any:
    """A point for each column; a pooled row shows its columns' median and range."""
    rows = choose_rows(selector)
    ax = prepare_axes(ax, height_for(len(rows)))
    scores = selector.scores_
    spreads = selector._evidence.get("spread")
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
    handles = decision_handles(selector._decisions)
    threshold = getattr(selector, "threshold_", None)
    if threshold is not None and np.ndim(threshold) == 0 and np.isfinite(threshold):
        handles.append(ax.axvline(threshold, color=INK, ls="--", lw=1, label="cut-off"))
    method = method_name(selector)
    label = _SCORE_NAMES.get(method, "Score")
    if method == "correlation" and np.isnan(selector.target_correlations_).all():
        label = "Share of the rows that have a value"
    positive = scores[np.isfinite(scores) & (scores > 0)]
    # Variances come in the columns' own units, so they can span many powers of ten.
    if method == "variance" and len(positive) and positive.max() > 1000 * positive.min():
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())))
        ax.set_xlim(left=0)
        label += " (log scale)"
    name_rows(ax, [row.label for row in rows])
    if hasattr(selector, "partners_"):  # a high score can still be dropped, so say why
        partners = [
            selector.partners_[row.columns[0]] if len(row.columns) == 1 else -1 for row in rows
        ]
        write_beside(
            ax, [f"like {shorten(selector._names[at], 20)}" * int(at >= 0) for at in partners]
        )
    ax.set_xlabel(label + (", ± its spread" if spreads is not None else ""))
    set_title(ax, f"{type(selector).__name__}: score of each column", handles)
    return ax
