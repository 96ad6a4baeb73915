"""Lay any number of columns out on a few dozen rows of a picture."""

from typing import NamedTuple

import numpy as np

from shadowsift.plots.colours import LOOKS
from shadowsift.selection import Selection

MAX_ROWS = 32  # fit a printed page
_LEAST_PER_DECISION = 4  # so that many confirmed columns do not crowd out the close calls


class PlotRow(NamedTuple):
    label: str
    decision: str
    columns: np.ndarray  # one column, or all the remaining ones with this decision


def choose_rows(selection: Selection) -> list[PlotRow]:
    """The best columns of each decision by name, and the rest of each in one pooled row."""
    order = selection.order
    decisions = selection.decisions[order]
    groups = {name: order[decisions == name] for name in LOOKS if (decisions == name).any()}
    rows = []
    spare = MAX_ROWS - sum(min(len(group), _LEAST_PER_DECISION) for group in groups.values())
    for decision, group in groups.items():
        least = min(len(group), _LEAST_PER_DECISION)
        # Of many columns that lost, the first few say all there is to say.
        wanted = 10 if decision in ("rejected", "dropped") and len(order) > MAX_ROWS else len(group)
        n_rows = min(len(group), wanted, least + spare)
        spare -= n_rows - least
        n_named = n_rows if n_rows == len(group) else n_rows - 1
        rows += [PlotRow(selection.names[c], decision, np.array([c])) for c in group[:n_named]]
        if len(rest := group[n_named:]):
            rows.append(PlotRow(f"{len(rest):,} more {decision}", decision, rest))
    return rows


def height_for(n_rows: int) -> float:
    return 1.35 + 0.22 * max(n_rows, 4)
