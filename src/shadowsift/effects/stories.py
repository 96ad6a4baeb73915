"""All that is told of one column: its parts and its partner, as a sentence and as ranges."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shadowsift.effects import sentences
from shadowsift.effects.gauges import Gauge
from shadowsift.effects.interactions import Interaction
from shadowsift.effects.parts import telling_parts
from shadowsift.effects.profiles import Profile
from shadowsift.effects.sentences import Point
from shadowsift.table.inside import CALENDAR
from shadowsift.wording import join_words

_SURE = 10  # a chi-square; with less, the direction of a column in a pure interaction is chance
_SURE_BESIDE_SPREAD = 40  # since the ranges of the largest spread stray most


class Pairing(NamedTuple):
    partner: str
    part: str  # of the column, that was crossed with the partner
    interaction: Interaction | None  # None if the rows are too few to show it


class Story:
    """`profiles` are those of the column's parts, the leading one first."""

    def __init__(
        self, name: str, profiles: list[Profile], pairing: Pairing | None, by_spread: bool
    ) -> None:
        first = self._first = profiles[0]
        self.name, self._pairing = name, pairing
        added = list(telling_parts(profiles))
        self._others = [own for own, _ in added]
        self.strength = min(first.strength + sum(share for _, share in added), 1)
        self.partner, self._is_of_pair = pairing.partner if pairing else "", False
        self.drift = next((own.drift for own in (first, *self._others) if own.drift), "")
        self._finding, self._gauge, self._part = first.finding, first.gauge, first.part
        chi_square = first.strength * len(first.gauge.residuals)
        if pairing and (found := pairing.interaction):
            self.strength = min(self.strength + found.share, 1)
            self._is_of_pair = found.share > first.strength
            if self._is_of_pair:
                direction = first.finding.direction * (
                    chi_square > _SURE and found.gauge is first.gauge
                )
                self._finding = sentences.of_pair(found.corners, found.sides, direction)
                self._gauge, self._part = found.gauge, pairing.part
        elif by_spread and chi_square < _SURE_BESIDE_SPREAD and first.gauge.kind == "mean":
            self._finding = sentences.of_spread([own for slot, own in first.points.items() if slot])
        self.direction = self._finding.direction

    def sentence(self, opening: str) -> str:
        called = f"the {self._part} of {self.name}" if self._part in CALENDAR else self.name
        said = self._finding.spell(called, self._gauge.kind, self.partner)
        if self._others:
            parts = [f"the {own.part}" + " itself" * (own.part == "date") for own in self._others]
            said += f"; it also differs with {join_words(parts, 'and')}"
        if self.partner and not self._is_of_pair:
            said += f"; the pattern differs with {self.partner}"
        sentence = f"{opening}{self._gauge.subject} {said}."
        return sentence[0].upper() + sentence[1:]

    def ranges(self) -> Iterator[tuple]:
        """Their `RANGE_FIELDS`. Those of the sentence come first."""
        lists: list[tuple[str, str, Gauge, Sequence[Point]]] = [
            (own.part, "", own.gauge, [*own.points.values()])
            for own in (self._first, *self._others)
        ]
        if self._pairing and (found := self._pairing.interaction):
            sides = zip(found.sides, found.points, strict=True)
            split = [(self._pairing.part, side.label, found.gauge, own) for side, own in sides]
            lists = [*split, *lists] if self._is_of_pair else [*lists, *split]
        for part, side, gauge, points in lists:
            measure = gauge.subject.removesuffix(","), gauge.kind, gauge.centre
            for (label, _, low, high), *numbers, _, _ in points:
                yield self.name, part, side, *measure, label, low, high, *numbers
