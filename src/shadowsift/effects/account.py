"""Add the effects of its selected columns to a selection."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from shadowsift.effects import sentences
from shadowsift.effects.gauges import ClassGauges, Gauge, make_gauges
from shadowsift.effects.grids import make_grids
from shadowsift.effects.interactions import Interaction, find_interactions
from shadowsift.effects.partners import find_partners
from shadowsift.effects.profiles import Profile, make_profiles
from shadowsift.effects.sample import RowSample
from shadowsift.effects.words import profile_words
from shadowsift.runtime.threads import spans
from shadowsift.selection import Selection
from shadowsift.selection.effects import COLUMN_FIELDS, RANGE_FIELDS, Effects, as_arrays
from shadowsift.stats.association.families import find_families
from shadowsift.stats.given.baseline import Baseline
from shadowsift.stats.outcome import Outcome
from shadowsift.table import Rows, Table, Target
from shadowsift.table.detail import in_detail
from shadowsift.table.inside import Insides
from shadowsift.table.table import level_slots
from shadowsift.wording import join_words

_MOST_PAIRS, _PAIR_CELLS = 16, 2**24  # beyond those that confirmed a column; bytes at a time
_MATERIAL = 0.15  # of a column's strength; on a tall table nearly all pairs interact a little
_WORTH_A_WORD = 0.05  # of the leading part's strength
_SURE = 10  # a chi-square; with less, the direction of a column in a pure interaction is chance
_MOST_GIVEN_NAMED = 3


@dataclass(frozen=True)
class Leads:
    """What a method has found already. Anything that is missing is worked out anew."""

    parts: Mapping[str, Target]  # each target, with its rows examined and its given columns
    baselines: Mapping[str, Baseline | None] = field(default_factory=dict)
    insides: Insides | None = None
    partners: Mapping[int, int] | None = None  # by column, the clearest first


def with_effects(selection: Selection, table: Table, known: Target | Leads) -> Selection:
    """Columns of one rank then go by strength. It reads cells, so call it where the table is."""
    leads = known if isinstance(known, Leads) else Leads(known.parts)
    order = selection.order[: selection.n_selected]
    columns = order[selection.decisions[order] != "given"]
    kinds = selection.evidence.get("evidence", np.full(len(selection.names), ""))
    account = _Account(table, leads, selection.given)
    partners = account.choose_partners(columns, kinds)
    profiles = account.profile(columns, partners)
    found = account.interact(profiles, partners, kinds)
    told = [account.tell(profiles[at], found.get(at), kinds[at]) for at in columns.tolist()]
    strengths = np.zeros(len(selection.names))
    strengths[columns] = [own["strength"] for own in told]
    by_strength = np.argsort(-strengths[columns].round(9), kind="stable")
    leaders = find_families(table, columns[by_strength])
    for at, leader in zip(by_strength.tolist(), leaders.tolist(), strict=True):
        told[at]["family"] = table.names[leader]
    effects = Effects(
        columns=as_arrays(COLUMN_FIELDS, [[own[key] for key in COLUMN_FIELDS] for own in told]),
        ranges=as_arrays(RANGE_FIELDS, account.ranges),
    )
    order = selection.order.copy()
    # Only neighbours of one rank change places, so the method's own order stands.
    steps = (np.diff(selection.ranks[columns]) != 0).cumsum()
    by_rank = np.lexsort((-strengths[columns].round(9), np.append(0, steps)[: len(columns)]))
    order[np.isin(order, columns)] = columns[by_rank]
    return replace(selection, order=order, effects=effects)


class _Account:
    def __init__(self, table: Table, leads: Leads, given: list[str]) -> None:
        self._table, self._leads = table, leads
        self._insides = leads.insides or Insides(table)
        self._baselines = {name: _baseline(leads, name) for name in leads.parts}
        named = given if len(given) <= _MOST_GIVEN_NAMED else ["the given columns"]
        self._opening = f"allowing for {join_words(named, 'and')}, " if given else ""
        self._gauges = self._make_gauges(None)
        self.ranges: list[tuple] = []

    def choose_partners(self, columns: np.ndarray, kinds: np.ndarray) -> dict[int, int]:
        partners, wanted = self._leads.partners, set(columns.tolist())
        if partners is None:
            partners = find_partners(self._table, next(iter(self._leads.parts.values())), columns)
        own = [column for column in partners if column in wanted]
        chosen = [*own[:_MOST_PAIRS], *(at for at in own[_MOST_PAIRS:] if kinds[at] == "pair")]
        return {column: partners[column] for column in chosen}

    def profile(self, columns: np.ndarray, partners: dict[int, int]) -> dict[int, list[Profile]]:
        """For each column, its parts that are worth a word, the strongest first."""
        paired, found = {*partners, *partners.values()}, defaultdict(list)
        wanted = np.union1d(columns, [*paired]).astype(np.intp)
        for grid in make_grids(self._insides, wanted):
            for profile in make_profiles(grid, self._gauges, len(columns), paired):
                found[profile.column].append(profile)
        for column in np.intersect1d(self._insides.candidates(), columns).tolist():
            if self._insides.is_text(column) and (words := self._profile_words(column)):
                found[column].append(words)
        for own in found.values():
            own.sort(key=lambda profile: -profile.strength)
        return found

    def interact(
        self, profiles: dict[int, list[Profile]], partners: dict[int, int], kinds: np.ndarray
    ) -> dict[int, tuple[Profile, Profile, Interaction | None]]:
        """For each column whose partner is worth naming: the two profiles that were crossed."""

        def whole(column: int) -> Profile:
            return next(own for own in profiles[column] if own.part in ("", "date"))

        pairs = [(whole(column), whole(partner)) for column, partner in partners.items()]
        found: dict[int, Interaction] = {}
        for span in spans(len(pairs), _PAIR_CELLS // self._table.n_rows):
            found |= {
                span.start + at: own for at, own in find_interactions(pairs[span], self._gauges)
            }
        return {
            own.column: (own, other, found.get(at))
            for at, (own, other) in enumerate(pairs)
            if kinds[own.column] == "pair"
            or (at in found and found[at].share > _MATERIAL * profiles[own.column][0].strength)
        }

    def tell(
        self,
        profiles: list[Profile],
        pair: tuple[Profile, Profile, Interaction | None] | None,
        kind: str,
    ) -> dict[str, Any]:
        """A column's `COLUMN_FIELDS`. Its ranges are added to `ranges`."""
        first, name = profiles[0], self._table.names[profiles[0].column]
        others = [
            own
            for own in profiles[1:]
            if own.part and own.finding.direction and own.strength > _WORTH_A_WORD * first.strength
        ]
        listed = [(own, own.gauge, [*own.points.values()], "") for own in (first, *others)]
        finding, gauge, part, strength = first.finding, first.gauge, first.part, first.strength
        if (
            kind == "spread"
            and not finding.direction
            and gauge.kind == "mean"
            and len(finding.points) > 1
        ):
            finding = sentences.of_spread([point for slot, point in first.points.items() if slot])
        ending, partner, words = "", "", {}
        if others:
            parts = join_words([f"the {own.part}" for own in others], "and")
            ending = f"; it also differs with {parts}".replace("the date", "the date itself")
        if pair is not None:
            own, other, found = pair
            partner = self._table.names[other.column]
            if found:
                strength += found.share
                sides = zip(found.points, found.sides, strict=True)
                split = [(own, found.gauge, points, side.label) for points, side in sides]
                # What the sentence tells comes first.
                listed = split + listed if found.share > first.strength else listed + split
            if found and found.share > first.strength:
                direction = finding.direction * (
                    found.gauge is gauge and first.strength * self._table.n_rows > _SURE
                )
                finding, gauge, part = (
                    sentences.of_pair(found.corners, direction),
                    found.gauge,
                    own.part,
                )
                words = {"one": found.sides[0].phrase, "other": found.sides[1].phrase}
            else:
                ending += f"; the pattern differs with {partner}"
        for entry in listed:
            self._list(*entry)
        called = f"the {part} of {name}" if part in ("hour", "weekday", "month") else name
        said = finding.spell(called, gauge.kind, partner=partner, **words)
        sentence = f"{self._opening}{gauge.subject} {said}{ending}."
        return {
            "feature": name,
            "direction": finding.direction,
            "strength": min(strength, 1.0),
            "effect": sentence[0].upper() + sentence[1:],
            "partner": partner,
            "drift": next((own.drift for own in (first, *others) if own.drift), ""),
        }

    def _list(self, profile: Profile, gauge: Gauge, points: Sequence, side: str) -> None:
        name, subject = self._table.names[profile.column], gauge.subject.removesuffix(",")
        shared = name, profile.part, side, subject, gauge.kind, gauge.centre
        self.ranges += [
            (*shared, span.label, span.low, span.high, *own[:4]) for span, *own in points
        ]

    def _make_gauges(self, rows: np.ndarray | None) -> list[Gauge | ClassGauges]:
        gauges: list[Gauge | ClassGauges] = []
        for name, target in self._leads.parts.items():
            baseline = self._baselines[name]
            if rows is not None:
                target = target.take(rows)
                baseline = baseline and baseline.take(rows, np.ones(len(rows)))
            if target.counted.any():
                gauges += make_gauges(target, RowSample.of(target), baseline)
        return gauges

    def _profile_words(self, column: int) -> Profile | None:
        words = self._insides.words(column)
        if not (len(words.names) and (gauges := self._make_gauges(words.rows))):
            return None
        levels = level_slots(in_detail(self._table, column).column(0, words.rows))
        return profile_words(column, words, levels, gauges)


def _baseline(leads: Leads, name: str) -> Baseline | None:
    target = leads.parts[name]
    if target.given is None:
        return None
    rows = Rows(target.rows.groups, sources=target.rows.sources)
    return leads.baselines.get(name) or Outcome.versions_of(replace(target, rows=rows))[0].baseline
