"""What a small picture of one column's effect shows, in a plot or on a page."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from shadowsift.selection.effects import (
    ALL_LEVELS_DRAWN,
    MISSING_LABEL,
    OTHERS_LABEL,
    by_column,
    extreme_levels,
    ranges_of,
)
from shadowsift.selection.result import Selection

_IN_ORDER = ("weekday", "month")


class Vignette(NamedTuple):
    title: str
    partner: str  # if the ranges come once for each side of it
    ranges: pd.DataFrame  # with all `RANGE_FIELDS`
    n_left_out: int  # levels


def make_vignettes(
    selection: Selection, names: Sequence[str] | None, paired: bool, most: int
) -> dict[str, list[Vignette]]:
    """For some selected columns, by default the leading ones; only `paired` ones if so.

    Each gets the picture of its sentence, and then those of its other parts and its partner.
    """
    if selection.effects is None:
        return {}
    told = pd.DataFrame(by_column(selection.effects, selection.names, selection.selected))
    told = told[selection.selected].set_index("feature")
    ranges = ranges_of(selection.effects, told.index.to_numpy())
    has_picture = ranges["feature"][(ranges["partner_range"] != "") | (not paired)].unique()
    told = told[told.index.isin(has_picture)]
    names = selection.leading if names is None else names
    return {
        name: _of_column(ranges[ranges["feature"] == name], told["partner"][name])
        for name in [name for name in names if name in told.index][:most]
    }


def _of_column(ranges: pd.DataFrame, partner: str) -> list[Vignette]:
    vignettes, name = [], ranges["feature"].iloc[0]
    for (is_split, part), own in ranges.groupby(
        [ranges["partner_range"] != "", "part"], sort=False
    ):
        shown = own
        if own["low"].isna().all() and part not in _IN_ORDER and not is_split:
            shown = _levels_drawn(own).sort_values("mean", ascending=False, kind="stable")
        last = shown["range"].isin([MISSING_LABEL, OTHERS_LABEL]).to_numpy()
        shown = shown.iloc[np.lexsort((last, pd.factorize(shown["partner_range"])[0]))]
        title = name if part in ("", "date") else f"{name}: {part}"
        vignettes.append(Vignette(title, partner * bool(is_split), shown, len(own) - len(shown)))
    return vignettes


def _levels_drawn(levels: pd.DataFrame) -> pd.DataFrame:
    named = levels[levels["range"] != OTHERS_LABEL]
    if len(named) <= ALL_LEVELS_DRAWN:  # as the sentence counts them
        return levels
    return named.iloc[extreme_levels(named["lower"].tolist(), named["upper"].tolist())]
