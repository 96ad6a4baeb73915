"""What all pictures share: axes, titles and the writing of column names."""

import functools
import unicodedata
from collections.abc import Sequence
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

from shadowsift.plots.colours import FAINT, GREY, INK

type Canvas = Axes | Figure | None

WIDTH = 8.0  # inches
_EAST_ASIAN_FONTS = (
    "Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "PingFang SC",
    "Apple SD Gothic Neo", "Arial Unicode MS",
)  # fmt: skip


def prepare_axes(ax: Canvas, height: float, grid: Literal["x", "y"] | None = "x") -> Axes:
    """`ax` in the house style, or new axes of this height in inches.

    An empty `Figure` as `ax` is given the size and the axes, which leaves pyplot out of it.
    """
    (ax,) = split_canvas(ax, 1, height)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY, labelsize=9)
    ax.set_axisbelow(True)
    if grid:
        ax.grid(axis=grid, color=FAINT, linewidth=0.6)
    return ax


def split_canvas(canvas: Canvas, count: int, height: float) -> list[Axes]:
    """Axes of this height for `count` pictures, two abreast. Given axes stay as the only ones."""
    if isinstance(canvas, Axes):
        return [canvas]
    n_rows, n_columns = max(-(-count // 2), 1), 1 + (count > 1)
    figure = _sized(canvas, n_rows * height)
    return [figure.add_subplot(n_rows, n_columns, 1 + at) for at in range(max(count, 1))]


def _sized(figure: Figure | None, height: float) -> Figure:
    if figure is None:
        import matplotlib.pyplot as plt

        figure = plt.figure()
    figure.set_size_inches(WIDTH, height)
    figure.set_layout_engine("constrained")
    return figure


def set_title(ax: Axes, title: str, handles: Sequence[object] = (), most: int = 4) -> None:
    """The title, and under it the legend, where neither can cover any data.

    The legend has at `most` so many columns.
    """
    n_columns = len(handles) if len(handles) <= most else min(most, 3)
    n_lines = -(-len(handles) // max(n_columns, 1))
    ax.set_title(title, loc="left", fontsize=11, pad=8 + 15 * n_lines, **literal())
    if handles:
        ax.legend(
            handles=handles,
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=n_columns,
            frameon=False,
            fontsize=8.5,
            borderaxespad=0.3,
            borderpad=0,
            columnspacing=1.2,
            handlelength=1.4,
            handletextpad=0.4,
        ).set_in_layout(False)


def name_rows(ax: Axes, labels: Sequence[str]) -> None:
    """One row for each label, from the top down."""
    ax.set_yticks(range(len(labels)), [shorten(label) for label in labels], **literal())
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def write_beside(ax: Axes, texts: Sequence[str]) -> None:
    """A remark to the right of each row."""
    where: dict[str, Any] = {"xycoords": ax.get_yaxis_transform(), "textcoords": "offset points"}
    for row, text in enumerate(texts):
        ax.annotate(text, (1, row), (6, 0), va="center", size=8.5, color=INK, **where, **literal())


def literal() -> dict[str, Any]:
    """Text properties under which a name is drawn as it is written, `$` and all."""
    families = [*mpl.rcParams["font.family"], *_installed_fallbacks()]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


@functools.cache
def _installed_fallbacks() -> list[str]:
    installed = set(get_font_names())
    return [font for font in _EAST_ASIAN_FONTS if font in installed]


def shorten(name: str, width: int = 30) -> str:
    """One line of at most `width` letters. Both ends stay, as names often differ at the end."""
    text = "".join(letter if letter.isprintable() else " " for letter in name)
    widths = np.array([1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text])
    if widths.sum() <= width:
        return text
    head = int(np.searchsorted(np.cumsum(widths), width // 2, side="right"))
    tail = int(np.searchsorted(np.cumsum(widths[::-1]), (width - 1) // 2, side="right"))
    return f"{text[:head]}…{text[len(text) - tail :]}"
