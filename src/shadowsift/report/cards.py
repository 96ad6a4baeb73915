"""The leading columns' effects and the families, as plain values for the template.

A picture is a table whose bars are placed in percent, so its text keeps its size on a phone.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from shadowsift.selection import Selection
from shadowsift.selection.vignettes import Vignette, make_vignettes
from shadowsift.wording import spell_measures

MAX_CARDS = 12


class Bar(NamedTuple):
    side: str  # of the partner, above the first bar of each
    label: str
    value: str
    interval: str
    rows: str
    places: list[float]  # of the lower end, the mean and the upper end, in percent of the width


class Chart(NamedTuple):
    heading: str
    measure: str
    from_zero: bool
    overall: float  # its place
    bars: list[Bar]
    n_left_out: int


class Card(NamedTuple):
    name: str
    strength: str
    sentence: str
    relatives: list[str]
    charts: list[Chart]


def find_relatives(summary: pd.DataFrame) -> dict[str, list[str]]:
    """For the head of each family, its other members, in the order of the summary."""
    if "family" not in summary:
        return {}
    members = (
        summary[summary["family"] != summary["feature"]].groupby("family")["feature"].agg(list)
    )
    heads = summary["family"][summary["family"].isin(members.index)].unique()
    return {head: members[head] for head in heads}


def make_cards(selection: Selection, summary: pd.DataFrame) -> list[Card]:
    told, cards = summary.set_index("feature"), []
    for name, vignettes in make_vignettes(selection, None, False, MAX_CARDS).items():
        own = told.loc[name]
        relatives = told.index[(told["family"] == own["family"]) & (told.index != name)].tolist()
        strength = f"{own['strength']:.0%}" if own["strength"] >= 0.0095 else "under 1%"
        cards.append(Card(name, strength, own["effect"], relatives, [*map(_chart, vignettes)]))
    return cards


def _chart(vignette: Vignette) -> Chart:
    ranges = vignette.ranges
    first, numbers = ranges.iloc[0], ranges[["lower", "mean", "upper"]].to_numpy()
    kind, halves = first["kind"], np.append(numbers, first["overall"]) / 2
    low = halves.min() if kind == "mean" else 0
    places = (100 * ((halves - low) / (halves.max() - low or 1))).round(1)
    values = spell_measures(ranges["mean"].tolist(), kind)
    sides = ranges["partner_range"].mask(ranges["partner_range"].duplicated(), "")
    bars = [
        Bar(
            side and f"{vignette.partner}: {side}",
            label,
            value,
            " to ".join(spell_measures([own[0], own[2]], kind)),
            f"{n_rows:,}",
            spots,
        )
        for side, label, value, own, n_rows, spots in zip(
            sides,
            ranges["range"],
            values,
            numbers.tolist(),
            ranges["rows"],
            places[:-1].reshape(-1, 3).tolist(),
            strict=True,
        )
    ]
    heading = f"By {vignette.partner}" if vignette.partner else f"By {first['part'] or 'itself'}"
    heading = "On its own" if not (vignette.partner or first["part"]) else heading
    measure = first["measure"].removeprefix("the ")
    return Chart(heading, measure, kind != "mean", places[-1], bars, vignette.n_left_out)
