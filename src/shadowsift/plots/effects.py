"""The target in each range or level of a column, alone or beside its partner."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from shadowsift.plots.colours import BLUE, GREY, INK, ORANGE
from shadowsift.plots.style import Canvas, literal, name_rows, prepare_axes, shorten, split_canvas
from shadowsift.selection import Selection
from shadowsift.selection.vignettes import Vignette, make_vignettes
from shadowsift.wording import list_names

MAX_PANELS = 6  # fit a printed page
_SIDES = [(BLUE, "o"), (ORANGE, "D")]


def plot_effects(selection: Selection, ax: Canvas = None, columns: Sequence[str] = ()) -> Axes:
    """What each column's sentence says. By default, of the leading column of each family."""
    return _draw_all([own[0] for own in _choose(selection, columns, False)], ax)


def plot_interactions(selection: Selection, ax: Canvas = None, columns: Sequence[str] = ()) -> Axes:
    """The same for columns with a partner, once for each side of it."""
    chosen = _choose(selection, columns, True)
    return _draw_all([next(one for one in own if one.partner) for own in chosen], ax)


def _choose(selection: Selection, columns: Sequence[str], paired: bool) -> list[list[Vignette]]:
    found = make_vignettes(selection, columns or None, paired, len(columns) or MAX_PANELS)
    if missing := [name for name in columns if name not in found]:
        what = "interaction" if paired else "effect"
        raise ValueError(
            f"There is no {what} to draw for {list_names(missing)}. Name selected columns that "
            f"have rows in effects({'by_partner=True' * paired})."
        )
    return [*found.values()]


def _draw_all(vignettes: list[Vignette], canvas: Canvas) -> Axes:
    """Given axes have room for the first only."""
    n_rows = max(
        (own.ranges["range"].nunique() * (1 + bool(own.partner) / 2) for own in vignettes),
        default=0,
    )
    panels = split_canvas(canvas, len(vignettes), 1.2 + 0.2 * n_rows)
    for vignette, ax in zip(vignettes, panels, strict=False):
        _draw(vignette, prepare_axes(ax, 0))
    return panels[0]


def _draw(vignette: Vignette, ax: Axes) -> None:
    ranges, first = vignette.ranges, vignette.ranges.iloc[0]
    places, labels = pd.factorize(ranges["range"])
    sides = ranges.groupby("partner_range", sort=False).indices
    for number, (side, rows) in enumerate(sides.items()):
        own, (colour, marker) = ranges.iloc[rows], _SIDES[number]
        at = places[rows] + 0.4 * (number - (len(sides) - 1) / 2)
        label = f"{shorten(vignette.partner, 20)}: {shorten(str(side), 16)}"
        ax.hlines(at, own["lower"], own["upper"], color=colour, lw=1.4)
        ax.plot(own["mean"], at, marker, color=colour, ms=5, label=label, clip_on=False)
    ax.axvline(first["overall"], color=GREY, ls="--", lw=1)
    counts = np.bincount(places, ranges["rows"])
    name_rows(
        ax, [f"{shorten(name, 18)} ({n:,.0f})" for name, n in zip(labels, counts, strict=True)]
    )
    if first["kind"] == "share":
        ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    ax.locator_params(axis="x", nbins=4)
    ax.set_xlabel(
        shorten(first["measure"].removeprefix("the "), 36), size=9, color=INK, **literal()
    )
    title = shorten(vignette.title, 30)
    ax.set_title(title, loc="left", fontsize=10, pad=6 + 26 * bool(vignette.partner), **literal())
    if vignette.partner:
        legend = ax.legend(
            loc="lower left",
            bbox_to_anchor=(0, 1),
            frameon=False,
            fontsize=8,
            borderaxespad=0,
            labelspacing=0.2,
            handlelength=0.8,
            handletextpad=0.4,
            borderpad=0.2,
        )
        for text in legend.get_texts():
            text.set(**literal())
