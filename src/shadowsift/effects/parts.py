"""Which parts of a column are worth a word."""

from collections.abc import Iterator

import numpy as np

from shadowsift.effects.drift import leave_out
from shadowsift.effects.profiles import Profile
from shadowsift.effects.strength import TINY

_WORTH_A_WORD = 0.05  # of the leading part's strength
_CLEARLY = 4  # standard errors of a chi-square


def by_merit(profiles: list[Profile]) -> list[Profile]:
    """A part shares the column's gaps, so it leads only if it tells clearly more than the whole."""
    return sorted(profiles, key=lambda own: -own.strength * (1 + _WORTH_A_WORD * own.is_whole))


def telling_parts(profiles: list[Profile]) -> Iterator[tuple[Profile, float]]:
    """The parts after the first that tell something beyond those before, and the share they add.

    A trend alone makes the months differ, and a step the weekdays.
    """
    first, *rest = profiles
    told, least = [first], _WORTH_A_WORD * first.strength
    for own in rest:
        if not (own.part and own.finding.direction and own.strength > least):
            continue
        if own.source is None:  # words, which tell nothing that the levels lack
            yield own, 0.0
        elif (share := _added_share(own, told)) > least:
            told.append(own)
            yield own, share * (own.gauge is first.gauge)


def _added_share(own: Profile, told: list[Profile]) -> float:
    assert own.source is not None
    gauge, slots = own.gauge, own.source.pattern().slots
    rests = leave_out(gauge, [one.source.pattern() for one in told if one.source])
    weights, noise = np.bincount(slots, gauge.exposed), rests @ rests / gauge.exposed.sum()
    degrees = np.count_nonzero(weights) - 1
    alone, beside = (
        (np.bincount(slots, amounts) ** 2 / (weights + TINY)).sum() - noise * degrees
        for amounts in (gauge.sample.weights * gauge.residuals, rests)
    )
    is_clear = beside > _CLEARLY * noise * (2 * degrees) ** 0.5
    return own.strength * beside / max(alone, beside) if is_clear else 0.0
