"""The leading columns' effects and the families, as plain values for the template.

A picture is a table whose bars are placed in percent, so its text keeps its size on a phone.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from shadowsift.selection import Selection
from shadowsift.selection.effects import by_column
from shadowsift.selection.vignettes import Vignette, make_vignettes
from shadowsift.wording import join_words, spell_measures

MAX_CARDS = 12
_MOST_NAMED = 3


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
    kin: str
    charts: list[Chart]


class Family(NamedTuple):
    others: list[str]
    is_loose: bool  # its head determines the others, which are not all alike


def gather_families(selection: Selection) -> dict[str, Family]:
    """By head, in the order of the summary."""
    assert selection.effects is not None
    told = by_column(selection.effects, selection.names, selection.selected)
    families: dict[str, Family] = {}
    for at in selection.listing[: selection.n_selected].tolist():
        family = families.setdefault(told["family"][at], Family([], told["is_loose"][at]))
        family.others.extend({told["feature"][at]} - {told["family"][at]})
    return {head: family for head, family in families.items() if family.others}


def describe_kin(families: dict[str, Family], name: str, head: str) -> str:
    if (family := families.get(head)) is None:
        return ""
    if family.is_loose and name != head:
        return f"Largely determined by {head}."
    kin = [own for own in (head, *family.others[: _MOST_NAMED + 1]) if own != name][:_MOST_NAMED]
    kin += [f"{n_more:,} more"] if (n_more := len(family.others) - len(kin)) else []
    verb = "Largely determines" if family.is_loose else "Much the same as"
    return f"{verb} {join_words(kin, 'and')}."


def make_cards(
    selection: Selection, summary: pd.DataFrame, families: dict[str, Family]
) -> list[Card]:
    told, cards = summary.set_index("feature"), []
    for name, vignettes in make_vignettes(selection, None, False, MAX_CARDS).items():
        own = told.loc[name]
        strength = f"{own['strength']:.0%}" if own["strength"] >= 0.0095 else "under 1%"
        kin = describe_kin(families, name, own["family"])
        cards.append(Card(name, strength, own["effect"], kin, [*map(_chart, vignettes)]))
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
    heading = f"By {by}" if (by := vignette.partner or first["part"]) else "On its own"
    measure = first["measure"].removeprefix("the ")
    return Chart(heading, measure, kind != "mean", places[-1], bars, vignette.n_left_out)
