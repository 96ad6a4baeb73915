"""A fitted selector's summary, for a notebook."""

import numpy as np

from shadowsift.selection import Selection
from shadowsift.wording import count_of

_MOST_ROWS = 20


def summary_html(selection: Selection) -> str:
    summary = selection.summary()
    shown = summary.head(_MOST_ROWS).filter(["feature", "decision", "direction", "strength"])
    effects = summary.get("effect", "")
    shown["finding"] = np.where(effects != "", effects, summary["reason"])[:_MOST_ROWS]
    table = shown.to_html(
        index=False, na_rep="", float_format="{:.3f}".format, justify="left", border=0
    )
    columns = count_of(len(summary), "column")
    more = f" These are the first {_MOST_ROWS}; summary() has all." * (len(summary) > _MOST_ROWS)
    # Without the classes, a notebook would typeset whatever lies between two dollar signs.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p>Selected {selection.n_selected:,} of {columns}.{more}</p>{table}</div>"
    )
