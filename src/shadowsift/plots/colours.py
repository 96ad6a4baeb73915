"""The colour and the marker of each decision."""

from collections import Counter
from collections.abc import Iterable

from matplotlib.lines import Line2D

INK, FAINT = "#333333", "#dddddd"
BLUE, ORANGE, GREY, PURPLE, RED = "#0072b2", "#e69f00", "#8c8c8c", "#cc79a7", "#d55e00"

# Okabe and Ito's colours stay apart for colour-blind readers; the markers do in grey print too.
LOOKS = {
    "confirmed": (BLUE, "o"),
    "kept": (BLUE, "o"),
    "given": (INK, "P"),
    "forced": (PURPLE, "s"),
    "tentative": (ORANGE, "D"),
    "rejected": (GREY, "X"),
    "dropped": (GREY, "X"),
}


def decision_handles(decisions: Iterable[str]) -> list[Line2D]:
    counts = Counter(decisions)
    return [
        Line2D([], [], color=colour, marker=marker, ls="", ms=7, mew=0, label=f"{name} ({n:,})")
        for name, (colour, marker) in LOOKS.items()
        if (n := counts[name])
    ]
