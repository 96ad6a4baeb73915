"""What the cells of a column are called, in its own units or levels."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from shadowsift.selection.effects import MISSING_LABEL, OTHERS_LABEL
from shadowsift.table.infinity import StandIns
from shadowsift.table.inside import DAY, HOUR
from shadowsift.table.table import Unit
from shadowsift.wording import quote

PLAIN = Unit("number")
_ENDS = {"date": ("before", "later"), "time": ("before", "later"), "order": ("below", "above")}
_SIZE_WORDS = {1: " s", HOUR: " hours", DAY: " days"}


class Span(NamedTuple):
    """Some values of a column. A numeric one runs from `low` up to, but without, `high`."""

    label: str
    phrase: str  # to follow "where it is"
    low: float = np.nan
    high: float = np.nan


MISSING, PRESENT = Span(MISSING_LABEL, "missing"), Span("(not missing)", "not missing")
OTHER_LEVELS = Span(OTHERS_LABEL, "anything else")


class LevelScale(NamedTuple):
    names: np.ndarray  # None stands for levels that were pooled

    def span(self, code: int) -> Span:
        name = self.names[code - 1]
        label = spell_level(name)
        return Span(label, quote(label) if isinstance(name, str) else label)


class NumberScale(NamedTuple):
    """Code c is the cell from `cuts[c - 1]` up to `cuts[c]`. Times `size`, they are the table's."""

    cuts: list[float]  # from minus infinity to infinity
    ends: np.ndarray  # (cells, 2): the least and the greatest value
    is_whole: bool
    unit: Unit = PLAIN
    size: float = 1
    stand_ins: StandIns | None = None
    names: np.ndarray | None = None  # of an ordered category's levels, by rank

    def span(self, first: int, last: int) -> Span:
        """Of the codes from `first` to `last`. No label gives away a value that few rows have."""
        low, high, spell = self.cuts[first - 1], self.cuts[last], self._spell
        before, after = _ENDS.get(self.unit.kind, ("under", "more"))
        if first == last and (value := self.ends[first - 1, 0]) == self.ends[first - 1, 1]:
            label = self._spell_lone(float(value))
        elif (low, high) == (-np.inf, np.inf):
            return PRESENT._replace(low=low, high=high)
        elif low == -np.inf:
            label = f"{before} {spell(high)}"
        elif high == np.inf:
            label = f"{spell(low)} or {after}"
        else:
            label = f"{spell(low)} to {spell(high - self.is_whole)}"
        origin = self.unit.origin
        return Span(label, label, origin + low * self.size, origin + high * self.size)

    def _spell_lone(self, value: float) -> str:
        if self.stand_ins and value in self.stand_ins[:2]:
            return "infinity" if value == self.stand_ins.above else "minus infinity"
        is_exact = self.is_whole or self.unit is not PLAIN
        return self._spell(value if is_exact else float(f"{value:.7g}"))

    def _spell(self, value: float) -> str:
        if self.unit is PLAIN:
            return spell_number(value * self.size)
        if self.names is not None:
            return spell_level(self.names[int(value)])
        if self.unit.kind == "number":
            return f"{self.unit.origin + round(value):,}"
        if self.unit.kind == "duration":
            return spell_number(value) + _SIZE_WORDS[int(self.size)]
        moment = np.datetime64(round(1000 * value * self.size), "ms")
        day, _, time = str(np.datetime_as_string(moment, "auto")).partition("T")
        return (time or "00:00") if self.unit.kind == "time" else f"{day} {time}".strip()


type Scale = LevelScale | NumberScale


@lru_cache(maxsize=4096)
def spell_number(value: float) -> str:
    """Without a comma in what may be a year."""
    return format(value + 0.0, ",.15g" if abs(value) >= 10_000 else ".15g")


def spell_level(name: object) -> str:
    return f"{name:.15g}" if isinstance(name, float | np.floating) else str(name)
