"""How a column's effect differs between two sides of its partner."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from shadowsift.effects.estimates import Counts, estimate
from shadowsift.effects.gauges import ClassGauges, Gauge, Tally
from shadowsift.effects.kernels.ranges import MAX_RANGES
from shadowsift.effects.profiles import Profile, bounds_of
from shadowsift.effects.sample import LEAST_ROWS
from shadowsift.effects.scales import MISSING, OTHER_LEVELS, PRESENT, NumberScale, Span
from shadowsift.effects.sentences import Point
from shadowsift.effects.strength import TINY, choose_gauges, explain_gauge
from shadowsift.table import BinnedTable

_SIDE = MAX_RANGES + 2  # a gap, the ranges or the commonest levels, and the rest; 14² fit a byte
_SWEEPS = 8  # of alternating means, for the additive fit
_LEAST_CELL = 3  # rows; one rare event alone would outweigh the rest
_ERRORS = 4  # by which a share must pass; a sum of a few squares has a long tail
_PLACES = np.arange(_SIDE)
_ALONE = np.eye(_SIDE, dtype=bool)
_UP_TO = (_PLACES[:, None] >= _PLACES) & (_PLACES > 0)
# (kinds, ways, sides, places): the ways to part a number in two, and a category.
_HALVES = np.array(
    [
        np.stack([np.where(_PLACES[:, None], _UP_TO, _ALONE), _PLACES[:, None] < _PLACES], axis=1),
        np.stack([_ALONE, ~_ALONE], axis=1),
    ],
    float,
)


class Interaction(NamedTuple):
    gauge: Gauge
    share: float  # that the pair explains beyond the sum of its two effects
    corners: list[Point]  # two sides of the column, on one side of the partner and on the other
    sides: list[Span]  # of the partner
    points: list[list[Point]]  # on each of those, the column's ranges


class _Axis:
    """A profile's ranges as `_SIDE` places."""

    def __init__(self, profile: Profile) -> None:
        assert profile.source is not None
        grid, at, slots, _ = profile.source
        self._scale, self._slots = grid.scales[at], slots
        self.is_category = not isinstance(self._scale, NumberScale)
        kept = [slot for slot, own in profile.points.items() if slot and own.span != OTHER_LEVELS]
        kept = sorted(sorted(kept, key=lambda slot: -profile.points[slot].rows)[:MAX_RANGES])
        places = np.full(int(slots.max()) + 1, _SIDE - 1, np.uint8)
        places[[0, *kept]] = np.arange(1 + len(kept))
        self.codes = places.take(profile.source.pattern().slots)
        self.spans = [MISSING, *(profile.points[slot].span for slot in kept)]
        self.spans += [OTHER_LEVELS] * (_SIDE - len(self.spans))

    def halves(self, way: int) -> list[Span]:
        if not way:
            return [MISSING, PRESENT]
        if isinstance(self._scale, NumberScale):
            lasts = bounds_of(self._slots[None])[0].tolist()
            return [self._scale.span(1, lasts[way]), self._scale.span(lasts[way] + 1, lasts[-1])]
        others = np.setdiff1d(np.flatnonzero(np.bincount(self.codes)), way)
        if len(others) == 1:
            return [self.spans[way], self.spans[others[0]]]
        return [self.spans[way], Span(f"(not {self.spans[way].label})", "anything else")]


def find_interactions(
    pairs: Sequence[tuple[Profile, Profile]],
    least: np.ndarray,
    gauges: Sequence[Gauge | ClassGauges],
) -> Iterator[tuple[int, Interaction]]:
    """Those that explain the `least` share and have ten rows in each corner, with their places."""
    by_column = {profile.column: _Axis(profile) for pair in pairs for profile in pair}
    axes = [(by_column[own.column], by_column[other.column]) for own, other in pairs]
    codes = np.array([own.codes * np.uint8(_SIDE) + other.codes for own, other in axes])
    yes = np.ones(len(pairs), bool)
    crossed = BinnedTable(codes, np.full(len(pairs), _SIDE**2 - 1, np.int32), yes, yes)
    for gauge, chosen, of_classes in choose_gauges(gauges, crossed):
        counts = Counts.of(gauge, crossed.take(chosen))
        explained = explain_gauge(gauge, counts.tally, counts.binned)
        cells = Tally(*(own.reshape(-1, _SIDE, _SIDE) for own in counts.tally))
        shares, errors = np.array(_beyond_sum(cells, gauge.kind == "ratio")) / explained.total
        of_all = np.fmin(of_classes / (explained.share + TINY), 1)  # the variance of all classes
        shares, errors = shares * of_all, errors * of_all
        if not (is_material := shares - _ERRORS * errors > least[chosen]).any():
            continue
        kinds = np.array([[axis.is_category for axis in axes[at]] for at in chosen], np.intp)
        ways, is_found = _best_halves(cells, _HALVES[kinds[:, 0]], _HALVES[kinds[:, 1]])
        rows, sides = (_sides(_HALVES[kinds[:, at], ways[at]]) for at in (0, 1))
        corners = _estimate(counts, rows, sides, 2, explained.noise)
        ranges = _estimate(counts, np.tile(_PLACES, (len(rows), 1)), sides, _SIDE, explained.noise)
        for at in np.flatnonzero(is_found & is_material).tolist():
            own, other = axes[chosen[at]]
            yield (
                int(chosen[at]),
                Interaction(
                    gauge,
                    max(float(shares[at]), 0),
                    [*_points(corners[at], 2 * own.halves(ways[0][at]))],
                    other.halves(ways[1][at]),
                    [[*_points(side, own.spans)] for side in np.split(ranges[at], 2)],
                ),
            )


def _beyond_sum(cells: Tally, is_ratio: bool) -> tuple[np.ndarray, np.ndarray]:
    """The sum of squares between the cells that an additive fit leaves, less chance; its error.

    Each cell has its own noise, since the open end of a skewed column holds most of it.
    """
    weights, rests = cells.weights + TINY, cells.sums.copy()
    for axis in (2, 1) * _SWEEPS:
        rests -= weights * (rests.sum(axis, keepdims=True) / weights.sum(axis, keepdims=True))
    is_filled = cells.rows > _LEAST_CELL - 0.5
    by_chance = is_filled * cells.masses / weights
    if not is_ratio:
        within = (cells.squares - is_filled * cells.sums**2 / weights) / weights
        by_chance *= within * cells.rows / np.maximum(cells.rows - 1, 1)
    for axis in (2, 1):  # what the fit takes up
        by_chance *= 1 - weights / weights.sum(axis, keepdims=True)
    excess = (is_filled * rests**2 / weights - by_chance).sum(axis=(1, 2))
    return excess, np.sqrt(2 * np.square(by_chance).sum(axis=(1, 2)))


def _best_halves(cells: Tally, own: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ways to part both columns that give the clearest difference of differences."""
    left, right = (
        own.reshape(len(own), -1, _SIDE),
        other.reshape(len(own), -1, _SIDE).swapaxes(1, 2),
    )
    rows, weights, sums = (
        (left @ amounts @ right).reshape(-1, _SIDE, 2, _SIDE, 2).transpose(2, 4, 0, 1, 3)
        for amounts in (cells.originals, cells.weights, cells.sums)
    )
    inverses = 1 / np.maximum(weights, 1e-9)
    means = sums * inverses
    contrasts = (means[0, 0] - means[0, 1] - means[1, 0] + means[1, 1]) ** 2
    is_possible = ((rows > LEAST_ROWS - 0.5) & (weights > 1e-9)).all(axis=(0, 1))
    merits = np.where(is_possible, contrasts / inverses.sum(axis=(0, 1)), -1).reshape(len(own), -1)
    return np.array(np.divmod(merits.round(9).argmax(axis=1), _SIDE)), merits.max(axis=1) >= 0


def _sides(halves: np.ndarray) -> np.ndarray:
    """(pairs, places): 0 or 1, or a number past all slots for a place on neither side."""
    return np.where(halves.any(axis=1), halves[:, 1], 2 * _SIDE).astype(np.intp)


def _estimate(
    counts: Counts, places: np.ndarray, sides: np.ndarray, n_places: int, noise: np.ndarray
) -> np.ndarray:
    """(pairs, slots, the numbers of a `Point`), side by side of the partner."""
    slots = (places[:, :, None] + n_places * sides[:, None]).reshape(len(places), -1)
    return estimate(counts, np.minimum(slots, 2 * n_places), 2 * n_places, noise).of_points


def _points(numbers: np.ndarray, spans: Sequence[Span]) -> Iterator[Point]:
    return (Point(span, *own) for span, own in zip(spans, numbers.tolist(), strict=True) if own[0])
