"""Null samplers: each draws a round's shadows, which are its columns as chance would have them."""

import math
from collections.abc import Callable

import numpy as np

from shadowsift.stats.shuffles import Shadows, Shuffler

# (round number, active columns, the round's generator) -> whole copies of those columns
type NullSampler = Callable[[int, np.ndarray, np.random.Generator], Shadows | None]

MIN_SHADOWS = 5  # as published; the best of fewer is too easy to beat
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


class ShuffledApart:
    """Each shadow has a shuffle of its own, as in the published rules."""

    def __init__(self, shuffler: Shuffler) -> None:
        self._shuffler = shuffler

    def __call__(self, number: int, active: np.ndarray, rng: np.random.Generator) -> Shadows:
        return self._shuffler.apart(_enough_copies(active), rng)


class ShuffledTogether:
    """A round's shadows share one shuffle, which keeps their correlations."""

    def __init__(self, shuffler: Shuffler, seed: int) -> None:
        self._shuffler = shuffler
        self._first_phase = np.random.default_rng([seed, 0]).random()

    def __call__(self, number: int, active: np.ndarray, rng: np.random.Generator) -> Shadows:
        # Steps of the golden ratio cover 0 to 1 evenly, whatever the number of rounds.
        phase = (self._first_phase + number * _GOLDEN_RATIO) % 1
        shadows = self._shuffler.together(active, phase, rng)
        extra = _enough_copies(active)[len(active) :]
        return shadows.join(self._shuffler.apart(extra, rng)) if len(extra) else shadows


def no_shadows(number: int, active: np.ndarray, rng: np.random.Generator) -> None:
    """For importances of the real columns alone."""


def _enough_copies(active: np.ndarray) -> np.ndarray:
    return np.tile(active, math.ceil(MIN_SHADOWS / len(active)))
