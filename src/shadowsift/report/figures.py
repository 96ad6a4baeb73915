"""Plots as SVG that can stand inside a page."""

import io
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import matplotlib as mpl
import matplotlib.figure
import matplotlib.style
from matplotlib.axes import Axes

from shadowsift.evaluation import Comparison
from shadowsift.plots import plot_comparison
from shadowsift.plots.paths import plot_curve
from shadowsift.plots.selectors import PLOTS
from shadowsift.plots.style import WIDTH, Canvas
from shadowsift.selection import Selection

_NARROW = 5.2  # inches; so wide a picture can still be read on a phone
_CAPTIONS = {
    "enough": "Each score is from rows that had no say in the choice of the columns.",
    "evidence": (
        "A shadow is a shuffled copy of a column, so it shows what chance alone can score. A "
        "column is confirmed only right of the line, and rejected only left of it."
    ),
    "importance": (
        "Each box spans the middle half of the rounds. The shadow to beat differs from round to "
        "round, and the line is its median; the text on the right says what decided a column."
    ),
    "decisions": "A decision is made as soon as the rounds so far allow it.",
    "curve": (
        "These folds also decided what to keep, so the curve can flatter it. For a fair score, "
        "run compare."
    ),
    "path": "The earlier a line leaves zero, the more the linear model needs that column.",
    "scores": "Higher is better. A row that stands for many columns shows their median and range.",
    "steps": "Each step sees only the columns that the step before it kept.",
}
_CALIBRATED_CAPTION = (
    "A column's q-value is the share of false picks that one would have to accept to confirm it. "
    "Every column right of the line is confirmed, and no other."
)
_COMPARISON_CAPTIONS = {
    "scores": "The columns were chosen anew in each fold, without the rows that score them.",
    "selections": "A column that most methods keep in most folds is a safe choice.",
    "agreement": "1 means the same columns, and 0 none in common.",
}


class Figure(NamedTuple):
    title: str
    caption: str
    is_wide: bool
    view_box: str
    drawing: str  # the inside of the <svg> element, in which Matplotlib has escaped all text


def selection_figure(selection: Selection, kind: str, key: str) -> Figure:
    """`key` must differ between the figures of a page. The kind "enough" is a fair curve."""
    caption = _CAPTIONS[kind] if selection.fdr is None else _CALIBRATED_CAPTION
    plot = _plot_enough if kind == "enough" else PLOTS[kind]
    width = _NARROW if kind in ("enough", "evidence") else WIDTH
    return _draw(partial(plot, selection), f"{key} {kind}", caption, width)


def _plot_enough(selection: Selection, ax: Canvas = None) -> Axes:
    return plot_curve(selection, ax, "The score against the number of columns")


def comparison_figure(comparison: Comparison, kind: str) -> Figure:
    return _draw(
        partial(plot_comparison, comparison, kind=kind), f"all {kind}", _COMPARISON_CAPTIONS[kind]
    )


def _draw(
    plot: Callable[[mpl.figure.Figure], Axes], key: str, caption: str, width: float = WIDTH
) -> Figure:
    # Text stays text, so the browser draws any script for which Matplotlib lacks a font.
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": key}
    output = io.StringIO()
    with mpl.style.context("default"), mpl.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+|Matplotlib currently does not support")
        figure = mpl.figure.Figure()
        title = plot(figure).get_title("left")
        figure.set_figwidth(width)
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(output, format="svg", metadata=metadata)
    svg = output.getvalue()
    view_box = re.findall(r'viewBox="([^"]*)"', svg)[0]
    inside = svg[svg.index(">", svg.index("<svg")) + 1 : svg.rindex("</svg>")]
    # The names of groups would repeat from figure to figure.
    return Figure(title, caption, width > _NARROW, view_box, re.sub(r'<g id="[^"]*"', "<g", inside))
