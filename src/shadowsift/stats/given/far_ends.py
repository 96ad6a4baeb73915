"""The rows of a tall table that lie too far out in a given number to be adjusted.

A steep curve outruns the terms there. So many rows would show that, as a tie to the tail of any
column that follows the curve too.
"""

import numpy as np

from shadowsift.table import Target

_TALL_ROWS, _MANY_VALUES = 2**13, 32  # with fewer, a curve has a value for nearly each far one
_ONE_END, _ALL_ENDS = 0.002, 0.04  # shares of the rows
_MOST_LOST = 0.1  # of a class or of the events; beside a good score, most may lie at its far end


def find_far_ends(ranks: np.ndarray, target: Target) -> np.ndarray:
    """A mask, from `Given.ranks`. It is empty if a target cannot spare those rows."""
    n_rows = ranks.shape[1]
    is_far, continuous = np.zeros(n_rows, bool), [own for own in ranks if own.max() > _MANY_VALUES]
    if n_rows <= _TALL_ROWS:
        return is_far
    for own in continuous:
        most = n_rows * min(_ONE_END, _ALL_ENDS / 2 / len(continuous))
        counts = np.bincount(own)[1:]
        beyond = np.minimum(counts.cumsum(), counts[::-1].cumsum()[::-1])
        is_far |= np.append(False, beyond <= most)[own]
    return is_far & all(_can_spare(part, is_far) for part in target.parts.values())


def _can_spare(target: Target, is_far: np.ndarray) -> bool:
    """A quantity, such as a claim, may be 0 in most rows, and then the others are its events."""
    rows = target.counted
    if target.n_strata == 1:
        rows = rows & (target.values != np.median(target.values[rows]))
    strata = target.strata[rows]
    return bool((np.bincount(strata, is_far[rows]) <= _MOST_LOST * np.bincount(strata)).all())
