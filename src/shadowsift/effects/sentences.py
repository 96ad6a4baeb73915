"""Sentences for effects. Their verbs say what goes together, never what causes what."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from shadowsift.effects.scales import OTHER_LEVELS, PRESENT, Span
from shadowsift.selection.effects import ALL_LEVELS_DRAWN, extreme_levels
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


_GOES_BACK = 0.15  # of the whole rise
_FROM_TO = "from {0} where {name} is {p[0]}, to {1} where it is {p[1]}"
_BOTH = "is {0} where {name} is {p[0]}, and {1} where it is {p[1]}"
_NO_CHANGE = "shows no clear change: it "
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
        return Finding("", _NO_CHANGE + _BOTH, ends)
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
    finding = Finding(direction, f"{direction} {_FROM_TO}", ends)
    for end, named in ((points[0], ends[0]), (points[-1], ends[1])):
        is_apart = end.lower > named.upper or end.upper < named.lower
        if is_apart and 2 * abs(end.mean - named.mean) > abs(ends[1].mean - ends[0].mean):
            finding = with_point(finding, end, "but")
    return finding


def of_step(before: Point, after: Point) -> Finding:
    direction, verb = ("rises", "jumps") if after.mean > before.mean else ("falls", "drops")
    return Finding(direction, f"{verb} {_FROM_TO}", (before, after))


def of_levels(by_slot: dict[int, Point], is_clear: bool) -> Finding:
    points = [point for point in by_slot.values() if point.span is not OTHER_LEVELS]
    if len(points) > 1:
        return _of_extremes(points, "differs" * is_clear)
    if len(by_slot) > 1:  # the pooled levels come last
        return Finding(
            "differs" * is_clear, ("" if is_clear else _NO_CHANGE) + _BOTH, [*by_slot.values()]
        )
    form = "differs between levels of {name}, each of too few rows to be shown"
    return Finding("differs", form, ()) if is_clear else TOO_FEW


def _of_extremes(points: Sequence[Point], direction: str) -> Finding:
    """The first and the last of their picture."""
    drawn = points
    if len(points) > ALL_LEVELS_DRAWN:
        places = extreme_levels([own.lower for own in points], [own.upper for own in points])
        drawn = [points[at] for at in places]
    low, *_, high = sorted(drawn, key=attrgetter("mean"))
    if not direction:
        return Finding("", _NO_CHANGE + _BOTH, (low, high))
    return Finding(direction, _BOTH if len(points) == 2 else "goes " + _FROM_TO, (low, high))


def of_gap(gap: Point, ranges: Sequence[Point], direction: str) -> Finding:
    rest = f"; along the values it {direction}" if direction else ""
    return Finding("differs", _BOTH + rest, (gap, pool(PRESENT, ranges)))


def with_point(finding: Finding, point: Point, conjunction: str) -> Finding:
    at = len(finding.points)
    form = f"{finding.form}, {conjunction} is {{{at}}} where it is {{p[{at}]}}"
    return Finding(finding.direction, form, [*finding.points, point])


def of_spread(ranges: Sequence[Point]) -> Finding:
    if len(ranges) < 2:
        return TOO_FEW
    by_spread = sorted(range(len(ranges)), key=lambda at: ranges[at].deviation)
    ends = [ranges[at]._replace(mean=ranges[at].deviation) for at in (by_spread[0], by_spread[-1])]
    return Finding("", "shows no clear change, but the standard deviation goes " + _FROM_TO, ends)


def of_words(first: Point, second: Point | None, overall: float) -> Finding:
    form = "is {0} where {name} has the word {p[0]}, "
    if second is None:
        return Finding(
            "differs", form + "against {1} overall", (first, first._replace(mean=overall))
        )
    return Finding("differs", form + "and {1} where it has {p[1]}", (first, second))


def of_pair(corners: Sequence[Point], sides: Sequence[Span], direction: str) -> Finding:
    """Two ranges of the column on one side of its {partner}, and the same on the other."""
    form = (
        "is {0} where {name} is {p[0]} and {1} where it is {p[1]}, if {partner} is {p[4]}; "
        "but {2} and {3} if {partner} is {p[5]}"
    )
    return Finding(direction, form, corners, sides)
