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
from shadowsift.plots.selectors import PLOTS
from shadowsift.selection import Selection

_CAPTIONS = {
    "importance": (
        "A shadow is a shuffled copy of a column, so it shows what chance alone can score. Each "
        "box spans the middle half of the rounds. A hit is a round in which a column beat the "
        "shadows; the text on the right says what decided it."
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
    " q is the lowest rate of false picks at which the column is confirmed. The test that "
    "confirmed it is named in brackets: importance is only one of several, so a column left of "
    "the line can be confirmed too."
)
_COMPARISON_CAPTIONS = {
    "scores": "The columns were chosen anew in each fold, without the rows that score them.",
    "selections": "A column that most methods keep in most folds is a safe choice.",
    "agreement": "1 means the same columns, and 0 none in common.",
}


class Figure(NamedTuple):
    title: str
    caption: str
    view_box: str
    drawing: str  # the inside of the <svg> element, in which Matplotlib has escaped all text


def selection_figure(selection: Selection, kind: str, key: str, is_fair: bool = False) -> Figure:
    """`key` must differ between the figures of a page. See `Selection.fair_curves`."""
    caption = _CAPTIONS[kind] + ("" if selection.fdr is None else _CALIBRATED_CAPTION)
    if kind == "curve" and is_fair:
        caption = _COMPARISON_CAPTIONS["scores"]
    return _draw(partial(PLOTS[kind], selection), f"{key} {kind}", caption)


def comparison_figure(comparison: Comparison, kind: str) -> Figure:
    return _draw(
        partial(plot_comparison, comparison, kind=kind), f"all {kind}", _COMPARISON_CAPTIONS[kind]
    )


def _draw(plot: Callable[[mpl.figure.Figure], Axes], key: str, caption: str) -> Figure:
    # Text stays text, so the browser draws any script for which Matplotlib lacks a font.
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": key}
    output = io.StringIO()
    with mpl.style.context("default"), mpl.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+|Matplotlib currently does not support")
        figure = mpl.figure.Figure()
        title = plot(figure).get_title("left")
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(output, format="svg", metadata=metadata)
    svg = output.getvalue()
    view_box = re.findall(r'viewBox="([^"]*)"', svg)[0]
    inside = svg[svg.index(">", svg.index("<svg")) + 1 : svg.rindex("</svg>")]
    # The names of groups would repeat from figure to figure.
    return Figure(title, caption, view_box, re.sub(r'<g id="[^"]*"', "<g", inside))
