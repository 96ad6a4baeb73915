"""The direction of a numeric column's effect, from the means of its ranges."""

from typing import NamedTuple

import numpy as np

from shadowsift.effects.kernels.ranges import rising_losses
from shadowsift.effects.strength import TINY

DIRECTIONS = np.array(["rises", "falls", "peaks", "dips", "differs"], object)
# A turn must gain this chi-square, and on a tall table this share of the whole.
_TURN, _TURN_SHARE = 7.0, 0.1
_STEP_SHARE, _STEP_OVER_LINE = 0.9, 10.0  # one cut explains at most 0.8 of a straight line


class Shapes(NamedTuple):
    """For each column."""

    directions: np.ndarray
    steps: np.ndarray  # the ranges before the one step that tells nearly all; 0 without one
    sizes: np.ndarray  # the chi-square between the ranges


def find_shapes(means: np.ndarray, weights: np.ndarray) -> Shapes:
    """The plainest shape that fits. Both are (columns, ranges), and the weights are precisions."""
    total = weights.sum(axis=1, keepdims=True) + TINY
    means = means - (weights * means).sum(axis=1, keepdims=True) / total
    sizes = (weights * means**2).sum(axis=1)
    curves = np.concatenate([means, -means, means[:, ::-1], -means[:, ::-1]])
    losses = np.zeros((len(curves), means.shape[1] + 1))
    both_ways = np.concatenate([weights, weights, weights[:, ::-1], weights[:, ::-1]])
    rising_losses(curves, both_ways, np.empty((means.shape[1], 2)), losses)
    up, down, back_up, back_down = np.split(losses, 4)
    turn, n_ranges = np.maximum(_TURN, _TURN_SHARE * sizes), np.count_nonzero(weights, axis=1)
    costs = [
        up[:, -1],
        down[:, -1],
        (up + back_up[:, ::-1]).min(axis=1) + turn,
        (down + back_down[:, ::-1]).min(axis=1) + turn,
        2 * turn + n_ranges,
    ]
    kinds = np.argmin(costs, axis=0)

    before, sums = weights.cumsum(axis=1), (weights * means).cumsum(axis=1)
    by_cut = sums**2 * total / np.maximum(before * (total - before), 1e-9 * total**2 + TINY)
    places = (before - weights / 2) / total - 0.5
    line = (weights * places * means).sum(axis=1) ** 2 / ((weights * places**2).sum(axis=1) + TINY)
    best = by_cut.max(axis=1)
    is_step = (kinds < 2) & (best > _STEP_SHARE * sizes) & (best > line + _STEP_OVER_LINE)
    return Shapes(DIRECTIONS[kinds], is_step * (by_cut.argmax(axis=1) + 1), sizes)
