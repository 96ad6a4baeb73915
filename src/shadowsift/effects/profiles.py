"""The target along each column: its ranges or levels, their direction, and the sentence for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from shadowsift.effects import sentences
from shadowsift.effects.drift import CHANGES, Pattern, find_drift
from shadowsift.effects.estimates import Counts, Estimates, estimate
from shadowsift.effects.gauges import ClassGauges, Gauge, Tally
from shadowsift.effects.grids import CellGrid
from shadowsift.effects.kernels.ranges import cut_ranges
from shadowsift.effects.sample import LEAST_ROWS
from shadowsift.effects.scales import MISSING, OTHER_LEVELS, LevelScale, NumberScale, Span
from shadowsift.effects.sentences import Finding, Point
from shadowsift.effects.shapes import find_shapes
from shadowsift.effects.strength import TINY, choose_gauges, explain_gauge

MAX_LEVELS_SHOWN = 60  # the states of a country; of more, those that stand out most
_CLEAR = 0.02  # lenient, since the column is selected already
_STANDS_OUT = 9  # in chi-square, beyond the largest that chance gives among the levels
_MINOR_GAP = 0.1  # of the chi-square of the values


class Origin(NamedTuple):
    """Where a profile came from, for interactions and drift."""

    grid: CellGrid
    at: int
    slots: np.ndarray  # of each code: 0 for a gap, and then its range or level
    shifts: np.ndarray  # of each slot

    def pattern(self) -> Pattern:
        codes = self.grid.binned.dense_codes(slice(self.at, self.at + 1))[0]
        return Pattern(self.slots.take(codes), self.shifts)


@dataclass
class Profile:
    column: int
    part: str  # empty for a whole column
    gauge: Gauge
    strength: float
    points: dict[int, Point]  # by slot
    finding: Finding
    drift: str = ""
    source: Origin | None = field(default=None, repr=False)

    @property
    def is_whole(self) -> bool:
        return self.part in ("", "date")


def make_profiles(
    grid: CellGrid, gauges: Sequence[Gauge | ClassGauges], traced: set[int]
) -> Iterator[Profile]:
    """Only dates, the `traced` columns and those that seem to change keep their source."""
    for gauge, chosen, of_classes in choose_gauges(gauges, grid.binned):
        own = grid.take(chosen)
        counts, is_category = Counts.of(gauge, own.binned), bool(own.binned.is_category[0])
        explained = explain_gauge(gauge, counts.tally, own.binned)
        choose = _choose_levels if is_category else _choose_ranges
        slots = choose(counts.tally, explained.noise, own)
        n_slots = int(slots.max()) + 1
        found = estimate(counts, slots, n_slots, explained.noise)
        strengths = np.where(np.isnan(of_classes), explained.share * found.hidden, of_classes)
        points = _points(own, slots, found)
        if is_category:
            n_levels = own.binned.n_bins
            is_clear = (explained.p_value < _CLEAR) | _has_outlier(found, n_levels)
            findings = [*map(sentences.of_levels, points, is_clear.tolist(), strict=True)]
        else:
            findings = _of_numbers(own, slots, found, points, explained.p_value < _CLEAR)
        drifts = find_drift(counts, slots, n_slots)
        each = zip(own.columns.tolist(), own.parts, strengths.clip(0, 1).tolist(), strict=True)
        for at, (column, part, strength) in enumerate(each):
            is_traced = part or column in traced or drifts[at] in CHANGES
            source = Origin(own, at, slots[at], found.shifts[at]) if is_traced else None
            yield Profile(
                column, part, gauge, strength, points[at], findings[at], drifts[at], source
            )


def _choose_ranges(tally: Tally, noise: np.ndarray, grid: CellGrid) -> np.ndarray:
    slots = np.zeros(tally.rows.shape, np.uint8)
    noise = noise * tally.masses.sum(axis=1) / (tally.weights.sum(axis=1) + TINY)
    sums = tally.sums / np.sqrt(noise + TINY)[:, None]
    cells = map(np.ascontiguousarray, (tally.originals, tally.weights, sums))
    cut_ranges(*cells, LEAST_ROWS - 0.5, grid.binned.n_bins, slots)
    return slots


def _choose_levels(tally: Tally, noise: np.ndarray, grid: CellGrid) -> np.ndarray:
    """Slots from 1 for the levels that are shown, and then one for all others."""
    merits = tally.sums**2 / (tally.weights + TINY)
    merits[tally.originals < LEAST_ROWS - 0.5] = merits[:, 0] = -1
    for own, scale in zip(merits, grid.scales, strict=True):
        if isinstance(scale, LevelScale) and scale.names[-1] is None:
            own[len(scale.names)] = -1
    places = np.argsort(np.argsort(-merits.round(9), axis=1, kind="stable"), axis=1)
    is_shown = (merits >= 0) & (places < MAX_LEVELS_SHOWN)
    slots = np.where(is_shown, is_shown.cumsum(axis=1), is_shown.sum(axis=1, keepdims=True) + 1)
    slots[:, 0] = 0
    return slots.astype(np.uint8)


def bounds_of(slots: np.ndarray) -> np.ndarray:
    """(columns, slots): the last code of each range."""
    codes = np.arange(slots.shape[1])
    lasts = np.zeros((len(slots), int(slots.max()) + 1), np.intp)
    lasts[np.arange(len(slots))[:, None], slots] = codes
    lasts[:, 0] = 0
    return lasts


def _points(grid: CellGrid, slots: np.ndarray, found: Estimates) -> list[dict[int, Point]]:
    points: list[dict[int, Point]] = [{} for _ in slots]
    shown, lasts = np.nonzero(found.rows), bounds_of(slots).tolist()
    numbers = found.of_points[shown].tolist()
    others = slots.max(axis=1).tolist()  # a category's last slot may pool levels
    for at, slot, own in zip(*(side.tolist() for side in shown), numbers, strict=True):
        scale = grid.scales[at]
        if slot == 0:
            span = MISSING
        elif isinstance(scale, NumberScale):
            span = scale.span(lasts[at][slot - 1] + 1, lasts[at][slot])
        else:
            n_codes = 1 if slot < others[at] else int(np.count_nonzero(slots[at] == slot))
            span = _level(scale, lasts[at][slot], n_codes)
        points[at][slot] = Point(span, *own)
    return points


def _level(scale: LevelScale, code: int, n_codes: int) -> Span:
    """`code` is the last of those in a slot."""
    is_one = n_codes == 1 and code <= len(scale.names) and scale.names[code - 1] is not None
    return scale.span(code) if is_one else OTHER_LEVELS


def _has_outlier(found: Estimates, n_levels: np.ndarray) -> np.ndarray:
    weights = found.weights + TINY
    rests = found.shifts - np.average(found.shifts, 1, weights, keepdims=True)
    return (rests**2 * found.precisions).max(axis=1) > 2 * np.log(n_levels) + _STANDS_OUT


def _of_numbers(
    grid: CellGrid,
    slots: np.ndarray,
    found: Estimates,
    points: list[dict[int, Point]],
    is_clear: np.ndarray,
) -> list[Finding]:
    means, precisions = found.shifts[:, 1:], found.precisions[:, 1:]
    shapes, n_ranges = find_shapes(means, precisions), np.count_nonzero(precisions, axis=1)
    present = precisions.sum(axis=1) + TINY
    apart = found.shifts[:, 0] - (means * precisions).sum(axis=1) / present
    of_gap = apart**2 * found.precisions[:, 0] * present / (present + found.precisions[:, 0])
    has_gap = chdtrc(1, of_gap) < _CLEAR / 4
    # The fine cells may hide a tail that has its own range; but those cuts were searched for.
    is_curve = chdtrc(np.maximum(n_ranges - 1, 1), shapes.sizes) < np.where(
        has_gap, _CLEAR, _CLEAR / 10
    )
    is_curve = (is_curve | (is_clear & ~has_gap)) & (n_ranges > 1)
    gap_leads = has_gap & (n_ranges > 0) & (~is_curve | (of_gap > shapes.sizes))
    has_gap &= of_gap > _MINOR_GAP * shapes.sizes
    findings, lasts = [], bounds_of(slots)
    for at, own in enumerate(points):
        scale, direction = grid.scales[at], shapes.directions[at] if is_curve[at] else ""
        assert isinstance(scale, NumberScale)
        ranges = [point for slot, point in own.items() if slot]
        if gap_leads[at]:
            findings.append(sentences.of_gap(own[0], ranges, direction))
            continue
        if direction and (step := int(shapes.steps[at])):
            cut, last = int(lasts[at, step]), int(grid.binned.n_bins[at])
            sides = (scale.span(1, cut), ranges[:step]), (scale.span(cut + 1, last), ranges[step:])
            finding = sentences.of_step(*(sentences.pool(*side) for side in sides))
        else:
            finding = sentences.of_ranges(ranges, direction)
        findings.append(sentences.with_point(finding, own[0], "and") if has_gap[at] else finding)
    return findings
