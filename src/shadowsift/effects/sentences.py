"""Sentences for effects. Their verbs say what goes together, never what causes what."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from shadowsift.effects.scales import OTHER_LEVELS, PRESENT, Span
from shadowsift.selection.effects import ALL_LEVELS_DRAWN, LEVELS_AT_EACH_END
from shadowsift.wording import spell_measures


class Point(NamedTuple):
    """The target's measure in one range or level."""

    span: Span
    rows: float
    mean: float
    lower: float
    upper: float
    deviation: float
    weight: float


class Finding(NamedTuple):
    """A sentence without its subject.

    In `form`, {name} is the column, {0} the measure of the first point, and {p[0]} its phrase. No
    text of the user's is ever part of the form.
    """

    direction: str
    form: str
    points: Sequence[Point]
    sides: Sequence[Span] = ()  # of the partner; their phrases follow those of the points

    def spell(self, name: str, kind: str, partner: str) -> str:
        measures = spell_measures([point.mean for point in self.points], kind)
        phrases = [point.span.phrase for point in self.points] + [own.phrase for own in self.sides]
        return self.form.format(*measures, name=name, p=phrases, partner=partner)


_mean, _lower, _upper = attrgetter("mean"), attrgetter("lower"), attrgetter("upper")
_GOES_BACK = 0.15  # of the whole rise
_FROM_TO = "from {0} where {name} is {p[0]}, to {1} where it is {p[1]}"
_BOTH = "is {0} where {name} is {p[0]}, and {1} where it is {p[1]}"
_TURN = "{0} where {name} is {p[0]}, against {1} where it is {p[1]} and {2} where it is {p[2]}"
TOO_FEW = Finding("", "cannot be compared across {name}, for lack of ten rows on two sides", ())


def pool(span: Span, points: Sequence[Point]) -> Point:
    weight = sum(point.weight for point in points)
    mean = sum(point.mean * (point.weight / weight) for point in points)
    return Point(span, sum(point.rows for point in points), mean, mean, mean, 0, weight)


def of_ranges(points: Sequence[Point], direction: str) -> Finding:
    if len(points) < 2:
        return TOO_FEW
    if direction in ("peaks", "dips"):
        sign = 1 if direction == "peaks" else -1
        turn = max(range(1, len(points) - 1), key=lambda at: sign * points[at].mean)
        sides = (
            min(own, key=lambda one: sign * one.mean) for own in (points[:turn], points[turn + 1 :])
        )
        return Finding(
            direction, ("peaks at " if sign > 0 else "dips to ") + _TURN, [points[turn], *sides]
        )
    if direction == "differs":
        return _of_extremes(points, direction)
    ends = points[0], points[-1]
    if not direction:
        return Finding("", "shows no clear change: it " + _BOTH, ends)
    # The ends tell the story, unless one of them goes back much of the way.
    sign = 1 if direction == "rises" else -1
    means = [sign * point.mean for point in points]
    if means[0] > min(means) or means[-1] < max(means):
        pairs = ((one, other) for other in range(len(means)) for one in range(other))
        one, other = max(pairs, key=lambda pair: means[pair[1]] - means[pair[0]])
        slack = _GOES_BACK * (means[other] - means[one])
        ends = (
            points[0 if means[0] <= means[one] + slack else one],
            points[-1 if means[-1] >= means[other] - slack else other],
        )
    return Finding(direction, f"{direction} {_FROM_TO}", ends)


def of_step(before: Point, after: Point) -> Finding:
    direction, verb = ("rises", "jumps") if after.mean > before.mean else ("falls", "drops")
    return Finding(direction, f"{verb} {_FROM_TO}", (before, after))


def of_levels(by_slot: dict[int, Point], is_clear: bool) -> Finding:
    named = [point for point in by_slot.values() if point.span is not OTHER_LEVELS]
    points = named if len(named) > 1 else [*by_slot.values()]
    if len(points) > 1:
        return _of_extremes(points, "differs" if is_clear else "")
    return (
        Finding("differs", "differs between levels of {name} that each have under ten rows", ())
        if is_clear
        else TOO_FEW
    )


def _of_extremes(points: Sequence[Point], direction: str) -> Finding:
    """The first and the last of their picture."""
    drawn = points
    if len(points) > ALL_LEVELS_DRAWN:
        by_lower = sorted(points, key=_lower, reverse=True)
        lowest = sorted(by_lower[LEVELS_AT_EACH_END:], key=_upper)[:LEVELS_AT_EACH_END]
        drawn = by_lower[:LEVELS_AT_EACH_END] + lowest
    low, *_, high = sorted(drawn, key=_mean)
    if not direction:
        return Finding("", "shows no clear change: it " + _BOTH, (low, high))
    return Finding(direction, _BOTH if len(points) == 2 else "goes " + _FROM_TO, (low, high))


def of_gap(gap: Point, ranges: Sequence[Point], direction: str) -> Finding:
    rest = f", where it also {direction} along the values" if direction else ""
    return Finding("differs", _BOTH + rest, (gap, pool(PRESENT, ranges)))


def with_gap(finding: Finding, gap: Point) -> Finding:
    form = f"{finding.form}, and is {{{len(finding.points)}}} where it is missing"
    return Finding(finding.direction, form, [*finding.points, gap])


def of_spread(ranges: Sequence[Point]) -> Finding:
    if len(ranges) < 2:
        return TOO_FEW
    ends = [point._replace(mean=point.deviation) for point in (ranges[0], ranges[-1])]
    return Finding("", "shows no clear change, but the standard deviation goes " + _FROM_TO, ends)


def of_words(high: Point, low: Point) -> Finding:
    form = "is {0} where {name} has the word {p[0]}, and {1} where it has {p[1]}"
    return Finding("differs", form, (high, low))


def of_pair(corners: Sequence[Point], sides: Sequence[Span], direction: str) -> Finding:
    """Two ranges of the column on one side of its {partner}, and the same on the other."""
    form = (
        "is {0} where {name} is {p[0]} and {1} where it is {p[1]}, if {partner} is {p[4]}; "
        "but {2} and {3} if {partner} is {p[5]}"
    )
    return Finding(direction, form, corners, sides)
