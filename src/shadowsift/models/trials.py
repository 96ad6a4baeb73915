"""Boosted fits on any set of columns, with the settings that suit a table's size."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shadowsift.models.boosting import with_unit_weights
from shadowsift.runtime.executor import Tick
from shadowsift.stats.folds import Split, make_splits
from shadowsift.table import BinnedTable, Classes, Target
from shadowsift.table.dependence import merge_copies
from shadowsift.trees.booster import Boosted, Booster
from shadowsift.trees.kernels.boost_layout import LANES, Pace

MAX_ROWS = 2**16
_MAX_SCORES = 2**20  # rows times classes
_LEAST_PER_CLASS = 10
_ENOUGH_CHECKED = 2**12
QUICK, CAREFUL = 0.5, 0.15
_LENGTH = 20
_PATIENCE = 2
_N_LEAVES = 16
_ALL_TRIED, _SHARE_TRIED, _MOST_TRIED = 32, 0.3, 128
_PENALTY = 2.0
_DRAWN = 12


class Attempt(NamedTuple):
    loss: float  # on held-out rows
    credits: np.ndarray  # see `Boosted.credits`
    length: float  # the trees that were best, times their rate


class Trials:
    """On one dense table. Each fit trains on a split's first rows, and is checked on its others."""

    def __init__(
        self, binned: BinnedTable, target: Target, splits: list[Split], seed: int, tick: Tick
    ) -> None:
        self.binned, self.target, self._tick = binned, target, tick
        self._booster = Booster(binned, target, seed)
        self._courses = [self._booster.course(*split) for split in splits]
        self._whole = self._booster.course(np.arange(binned.n_rows), np.empty(0, np.intp))
        checked = np.cumsum([len(test) for _, test in splits]) * max(target.n_strata // 4, 1)
        self.n_enough = min(int(np.searchsorted(checked, _ENOUGH_CHECKED)) + 1, len(splits))

    def run(self, columns: np.ndarray, n_fits: int, draw: int = 0, rate: float = 0) -> Attempt:
        """The mean of some fits, fewer where the rows are many. Each `draw` takes other splits."""
        rate = rate or QUICK
        pace, n_fits = self._pace(len(columns), rate), min(n_fits, self.n_enough)
        fits = [
            self._booster.fit(self._courses[number % len(self._courses)], columns, pace, number)
            for number in range(draw * n_fits, (draw + 1) * n_fits)
        ]
        self._tick()
        return Attempt(
            sum(fit.loss for fit in fits) / n_fits,
            np.mean([fit.credits(self.binned.n_columns) for fit in fits], axis=0),
            sum(fit.n_trees for fit in fits) / n_fits * rate,
        )

    def model(self, columns: np.ndarray, length: float, is_quick: bool = False) -> Boosted:
        """Fitted on all rows, and as far as a `Attempt` found best."""
        rate = QUICK if is_quick else CAREFUL
        pace = self._pace(len(columns), rate)._replace(n_rounds=int(np.ceil(length / rate)))
        return self._booster.fit(self._whole, columns, pace)

    def _pace(self, n_columns: int, rate: float) -> Pace:
        n_rows = self.binned.n_rows
        n_tried = np.clip(_SHARE_TRIED * n_columns // LANES * LANES, _ALL_TRIED, _MOST_TRIED)
        least_rows = min(5, n_rows / 10)
        return Pace(
            rate,
            n_rounds=int(_LENGTH / rate),
            patience=int(_PATIENCE / rate + 0.5),
            n_leaves=_N_LEAVES,
            n_drawn=max(_DRAWN * n_rows**0.5, 256.0),
            n_tried=int(n_tried),
            penalty=_PENALTY,
            # A row of a class has a curvature of a quarter at most.
            least_curvature=least_rows / (5 if isinstance(self.target, Classes) else 1),
        )


def training_sample(
    target: Target, rows: np.ndarray, seed: int, most: int = MAX_ROWS
) -> tuple[np.ndarray, Target]:
    """The distinct `rows` and their target, in which copies have become weight.

    Of too many rows, the common classes are thinned, and weigh that much more.
    """
    target = merge_copies(target)
    rows = np.flatnonzero(target.counted & (np.bincount(rows, minlength=len(target.values)) > 0))
    target = with_unit_weights(target.take(rows))
    most = max(min(most, _MAX_SCORES // target.n_strata), _LEAST_PER_CLASS * target.n_strata)
    if len(rows) <= most:
        return rows, target
    counts = np.bincount(target.strata)
    rising = np.sort(counts)
    ceiling = ((most - rising.cumsum() + rising) / np.arange(len(rising), 0, -1)).max()
    chances = np.minimum(ceiling / counts[target.strata], 1)
    drawn = np.flatnonzero(np.random.default_rng(seed).random(len(rows)) < chances)
    weights = (1 if target.weights is None else target.weights) * chances.max() / chances
    return rows[drawn], replace(target, weights=weights).take(drawn)


def inner_splits(target: Target, seed: int) -> list[Split]:
    """The latest first. Rows that are too few to divide stand on both sides."""
    try:
        return make_splits(5, target, seed)[::-1]
    except ValueError:
        return [(np.arange(len(target.values)),) * 2]
