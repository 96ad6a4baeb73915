"""Add the effects of its selected columns to a selection."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

import numpy as np

from shadowsift.effects.drift import CHANGES, is_real_change, leave_out
from shadowsift.effects.gauges import Adjustment, ClassGauges, Gauge, make_gauges
from shadowsift.effects.grids import make_grids
from shadowsift.effects.interactions import Interaction, find_interactions
from shadowsift.effects.partners import find_partners
from shadowsift.effects.parts import by_merit
from shadowsift.effects.profiles import Profile, make_profiles
from shadowsift.effects.sample import RowSample
from shadowsift.effects.stories import Pairing, Story
from shadowsift.effects.words import profile_words
from shadowsift.estimator.explaining import is_explaining
from shadowsift.runtime import limits
from shadowsift.runtime.threads import spans
from shadowsift.selection import Selection
from shadowsift.selection.effects import (
    COLUMN_FIELDS,
    RANGE_FIELDS,
    DeferredEffects,
    Effects,
    as_arrays,
)
from shadowsift.stats.association.families import find_families
from shadowsift.stats.given.baseline import Baseline
from shadowsift.stats.outcome import Outcome
from shadowsift.table import Quantity, Rows, Table, Target
from shadowsift.table.detail import in_detail
from shadowsift.table.inside import Insides
from shadowsift.table.table import level_slots
from shadowsift.wording import join_words

_MOST_PAIRS, _PAIR_CELLS = 16, 2**24  # beyond those that confirmed a column; bytes at a time
_MATERIAL = 0.15  # of a column's strength; on a tall table nearly all pairs interact a little
_MOST_STEADY = 24  # leading columns, whose steady effects may explain another's seeming drift
_MOST_CELLS_KEPT = 2**21  # 16 MB
_MOST_GIVEN_NAMED = 3


@dataclass(frozen=True)
class Leads:
    """What a method has found already. Anything that is missing is worked out anew."""

    parts: Mapping[str, Target]  # each target, with its rows examined and its given columns
    baselines: Mapping[str, Baseline | None] = field(default_factory=dict)
    insides: Insides | None = None
    partners: Mapping[int, int] | None = None  # by column, the clearest first


def with_effects(selection: Selection, table: Table, known: Target | Leads) -> Selection:
    if not is_explaining():
        return selection
    leads = _as_leads(known)
    effects = _find_effects(table, leads, _told(selection), _kinds(selection), selection.given)
    return replace(selection, effects=effects)


def with_effects_later(selection: Selection, table: Table, known: Target | Leads) -> Selection:
    """For a method so quick that on a small table the effects would take as long as it does."""
    leads, columns = _as_leads(known), _told(selection)
    kept = np.union1d(columns, [*(leads.partners or {}).values()]).astype(np.intp)
    is_small = 0 < len(kept) * table.n_rows <= _MOST_CELLS_KEPT and not table.is_binned
    if not (is_small and is_explaining()):
        return with_effects(selection, table, leads)
    table, places = table[:, kept], dict(zip(kept.tolist(), count()))
    leads = replace(
        leads,
        insides=leads.insides and leads.insides.moved_to(table, kept),
        partners=leads.partners
        and {places[a]: places[b] for a, b in leads.partners.items() if a in places},
    )
    told = np.searchsorted(kept, columns), _kinds(selection)[kept], selection.given
    return replace(selection, effects=DeferredEffects(partial(_find_effects, table, leads, *told)))


def _as_leads(known: Target | Leads) -> Leads:
    return known if isinstance(known, Leads) else Leads(known.parts)


def _kinds(selection: Selection) -> np.ndarray:
    return selection.evidence.get("evidence", np.full(len(selection.names), ""))


def _told(selection: Selection) -> np.ndarray:
    return selection.order[(selection.selected & (selection.decisions != "given"))[selection.order]]


def _find_effects(
    table: Table, leads: Leads, columns: np.ndarray, kinds: np.ndarray, given: list[str]
) -> Effects:
    stories = _Account(table, leads).tell(columns, kinds) if len(columns) else []
    by_strength = np.argsort(-np.round([story.strength for story in stories], 9), kind="stable")
    places = np.argsort(by_strength)
    heads, are_loose = (own[places] for own in find_families(table, columns[by_strength]))
    named = given if len(given) <= _MOST_GIVEN_NAMED else ["the given columns"]
    opening = f"allowing for {join_words(named, 'and')}, " if given else ""
    families = zip([table.names[at] for at in heads.tolist()], are_loose.tolist(), strict=True)
    told = [
        (own.name, own.direction, own.strength, own.sentence(opening), own.partner, *kin, own.drift)
        for own, kin in zip(stories, families, strict=True)
    ]
    ranges = [record for story in stories for record in story.ranges()]
    return {"columns": as_arrays(COLUMN_FIELDS, told), "ranges": as_arrays(RANGE_FIELDS, ranges)}


class _Account:
    def __init__(self, table: Table, leads: Leads) -> None:
        self._table, self._leads = table, leads
        self._insides = leads.insides or Insides(table)
        self._adjustments = {
            name: _adjustment(part, leads.baselines.get(name)) for name, part in leads.parts.items()
        }
        self._gauges = self._make_gauges(None)

    def tell(self, columns: np.ndarray, kinds: np.ndarray) -> list[Story]:
        """`kinds` is the evidence by which each column of the table was selected."""
        partners = self._choose_partners(columns, kinds)
        profiles = self._profile(columns, partners)
        _settle_drift(profiles, columns)
        pairings = self._pair(profiles, partners, kinds)
        return [
            Story(self._table.names[at], profiles[at], pairings.get(at), kinds[at] == "spread")
            for at in columns.tolist()
        ]

    def _choose_partners(self, columns: np.ndarray, kinds: np.ndarray) -> dict[int, int]:
        tested, wanted = self._leads.partners, set(columns.tolist())
        targets = self._leads.parts.values()
        # The rule's test cannot tell that a third column explains a pair. A fit to numbers can.
        looks = tested is None or all(isinstance(own, Quantity) for own in targets)
        partners: dict[int, int] = {}
        for target in targets if looks else ():
            partners = find_partners(self._table, target, columns) | partners
        for column, partner in (tested or {}).items():
            if not looks or kinds[column] == "pair":
                partners[column] = partner
            elif partner not in wanted:  # a given column, above all
                partners.setdefault(column, partner)
        own = [column for column in partners if column in wanted]
        chosen = [*own[:_MOST_PAIRS], *(at for at in own[_MOST_PAIRS:] if kinds[at] == "pair")]
        return {column: partners[column] for column in chosen}

    def _profile(self, columns: np.ndarray, partners: dict[int, int]) -> dict[int, list[Profile]]:
        """For each column, its parts, the leading one first."""
        paired, found = {*partners, *partners.values()}, defaultdict(list)
        wanted = np.union1d(columns, [*paired]).astype(np.intp)
        is_series = any(part.rows.periods is not None for part in self._leads.parts.values())
        traced = paired.union(columns[: _MOST_STEADY * is_series].tolist())
        for grid in make_grids(self._insides, wanted):
            limits.release_memory(self._table.n_rows * self._table.n_columns)
            for profile in make_profiles(grid, self._gauges, traced):
                found[profile.column].append(profile)
        for column in np.intersect1d(self._insides.candidates(), columns).tolist():
            if self._insides.is_text(column) and (words := self._profile_words(column)):
                found[column].append(words)
        return {column: by_merit(own) for column, own in found.items()}

    def _pair(
        self, profiles: dict[int, list[Profile]], partners: dict[int, int], kinds: np.ndarray
    ) -> dict[int, Pairing]:
        """For each column whose partner is worth naming."""

        def whole(column: int) -> Profile:
            return next(own for own in profiles[column] if own.is_whole)

        pairs = [(whole(column), whole(partner)) for column, partner in partners.items()]
        is_sure = [kinds[column] == "pair" for column in partners]
        least = np.where(
            is_sure, -np.inf, [_MATERIAL * profiles[at][0].strength for at in partners]
        )
        found: dict[int, Interaction] = {}
        for span in spans(len(pairs), _PAIR_CELLS // self._table.n_rows):
            some = find_interactions(pairs[span], least[span], self._gauges)
            found |= {span.start + at: own for at, own in some}
        return {
            own.column: Pairing(self._table.names[other.column], own.part, found.get(at))
            for at, (own, other) in enumerate(pairs)
            if is_sure[at] or at in found
        }

    def _make_gauges(self, rows: np.ndarray | None) -> list[Gauge | ClassGauges]:
        gauges: list[Gauge | ClassGauges] = []
        for name, target in self._leads.parts.items():
            adjustment = self._adjustments[name]
            if rows is not None:
                target, adjustment = target.take(rows), adjustment and adjustment.take(rows)
            if (sample := RowSample.of(target)) is not None:
                gauges += make_gauges(target, sample, adjustment)
        return gauges

    def _profile_words(self, column: int) -> Profile | None:
        words = self._insides.words(column)
        if not (len(words.names) and (gauges := self._make_gauges(words.rows))):
            return None
        levels = level_slots(in_detail(self._table, column).column(0, words.rows))
        return profile_words(column, words, levels, gauges)


def _settle_drift(profiles: dict[int, list[Profile]], columns: np.ndarray) -> None:
    """Clear the columns whose change a steady model of the leading ones explains."""
    traced = [own for column in columns.tolist() for own in profiles[column] if own.source]
    suspects = [own for own in traced if own.drift in CHANGES]
    for gauge in dict.fromkeys(own.gauge for own in suspects):
        patterns = [own.source.pattern() for own in traced[: 2 * _MOST_STEADY] if own.source]
        rests = leave_out(gauge, patterns)
        for own in suspects:
            if own.gauge is gauge and own.source:
                own.drift *= is_real_change(gauge, rests, own.source.pattern(), len(columns))


def _adjustment(target: Target, baseline: Baseline | None) -> Adjustment | None:
    if target.given is None:
        return None
    if baseline is None:
        rows = Rows(target.rows.groups, sources=target.rows.sources)
        baseline = Outcome.versions_of(replace(target, rows=rows))[0].baseline
    assert baseline is not None
    return Adjustment.of(baseline)
