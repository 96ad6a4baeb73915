"""What the cells of a column are called, in its own units or levels."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from shadowsift.selection.effects import MISSING_LABEL, OTHERS_LABEL
from shadowsift.table.infinity import StandIns
from shadowsift.table.inside import DAY, HOUR
from shadowsift.table.table import Clock
from shadowsift.wording import quote

_UNIT_WORDS = {1: " s", HOUR: " hours", DAY: " days"}


class Span(NamedTuple):
    """Some values of a column. A numeric one runs from `low` up to, but without, `high`."""

    label: str
    phrase: str  # to follow "where it is"
    low: float = np.nan
    high: float = np.nan


MISSING, PRESENT = Span(MISSING_LABEL, "missing"), Span("(not missing)", "not missing")
OTHER_LEVELS = Span(OTHERS_LABEL, "another level")


class LevelScale(NamedTuple):
    names: np.ndarray  # None stands for levels that were pooled

    def span(self, code: int) -> Span:
        name = self.names[code - 1]
        label = spell_level(name)
        return Span(label, quote(label) if isinstance(name, str) else label)


class NumberScale(NamedTuple):
    """Code c is the cell from `cuts[c - 1]` up to `cuts[c]`, in units of `unit`."""

    cuts: list[float]  # from minus infinity to infinity
    ends: np.ndarray  # (cells, 2): the least and the greatest value
    is_whole: bool
    clock: Clock | None = None
    unit: float = 1
    stand_ins: StandIns | None = None

    def span(self, first: int, last: int) -> Span:
        """Of the codes from `first` to `last`. No label gives away a value that few rows have."""
        low, high, spell = self.cuts[first - 1], self.cuts[last], self._spell
        is_date = self.clock is not None and self.clock.kind == "date"
        if first == last and (value := self.ends[first - 1, 0]) == self.ends[first - 1, 1]:
            label = self._spell_lone(float(value))
        elif (low, high) == (-np.inf, np.inf):
            return PRESENT._replace(low=low, high=high)
        elif low == -np.inf:
            label = f"{'before' if is_date else 'under'} {spell(high)}"
        elif high == np.inf:
            label = f"{spell(low)} or {'later' if is_date else 'more'}"
        else:
            label = f"{spell(low)} to {spell(high - self.is_whole)}"
        return Span(label, label, low * self.unit, high * self.unit)

    def _spell_lone(self, value: float) -> str:
        if self.stand_ins and value in self.stand_ins[:2]:
            return "infinity" if value == self.stand_ins.above else "minus infinity"
        return self._spell(value if self.is_whole or self.clock else float(f"{value:.7g}"))

    def _spell(self, value: float) -> str:
        if self.clock is None:
            return spell_number(value * self.unit)
        if self.clock.kind == "duration":
            return spell_number(value) + _UNIT_WORDS[int(self.unit)]
        moment = np.datetime64(round(value * self.unit), "s")
        return str(np.datetime_as_string(moment, "auto")).replace("T", " ")


type Scale = LevelScale | NumberScale


@lru_cache(maxsize=4096)
def spell_number(value: float) -> str:
    """Without a comma in what may be a year."""
    return format(value + 0.0, ",.15g" if abs(value) >= 10_000 else ".15g")


def spell_level(name: object) -> str:
    return f"{name:.15g}" if isinstance(name, float | np.floating) else str(name)
