"""Boosted fits on any set of columns, with the settings that suit a table's size."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shadowsift.runtime.executor import Tick
from shadowsift.stats.folds import Split, make_splits
from shadowsift.table import BinnedTable, Target
from shadowsift.table.dependence import merge_copies
from shadowsift.trees.booster import Boosted, Booster
from shadowsift.trees.kernels.boost_layout import LANES, Pace

_MAX_LENGTH, _PATIENCE = 20, 2  # in trees times their rate; LightGBM's default has a length of 10
_FURTHER = 1.4  # with more rows and a slower rate, a fit goes on gaining for longer
_N_LEAVES = 16  # enough for the five-way interaction of Madelon
_PENALTY, _LEAST_LEAF = 2.0, 5  # in rows of a quantity
_LEAST_TRIED, _LEAST_DRAWN = 32, 256  # a tree sees all of a few columns, and so meets interactions
# More rows place a score no better than to a few thousandths. A fit keeps a score for each class.
_MAX_ROWS, _MAX_SCORES, _LEAST_PER_CLASS = 2**16, 2**20, 10


class Effort(NamedTuple):
    rate: float  # of learning
    drawn_per_root: int = 12  # rows for each tree, by the root of all rows
    share_tried: float = 0.3  # of the columns, for each tree
    most_tried: int = 128


QUICK = Effort(0.5)  # more effort ranks sets of a few columns no better


class Checks(NamedTuple):
    """How well a set of columns is checked: in so many fits, or fewer if they reach `n_rows`."""

    n_fits: int = 2
    n_rows: int = 2**12  # a row counts once for every four classes, since it costs that much


class Attempt(NamedTuple):
    """Some fits on one set of columns, each checked on other rows. Figures are their means."""

    fits: list[Boosted]
    rate: float
    n_columns: int  # of the table

    @property
    def loss(self) -> float:
        return sum(fit.loss for fit in self.fits) / len(self.fits)

    @property
    def gain(self) -> float:
        return sum(fit.unfitted_loss - fit.loss for fit in self.fits) / len(self.fits)

    @property
    def length(self) -> float:
        return sum(fit.n_trees for fit in self.fits) / len(self.fits) * self.rate

    def credits(self) -> np.ndarray:
        return np.mean([fit.credits(self.n_columns) for fit in self.fits], axis=0)


class Trials:
    """On one dense table. Each fit trains on a split's first rows, and is checked on its others."""

    def __init__(
        self,
        binned: BinnedTable,
        target: Target,
        splits: list[Split],
        checks: Checks,
        seed: int,
        tick: Tick,
    ) -> None:
        self._n_columns, self._n_rows = binned.n_columns, binned.n_rows
        self._tick = tick
        self._booster = Booster(binned, target, seed)
        self._courses = [self._booster.course(*split) for split in splits]
        checked = np.cumsum([len(test) for _, test in splits]) * max(target.n_strata // 4, 1)
        n_enough = int(np.searchsorted(checked, checks.n_rows)) + 1
        self._n_fits = min(n_enough, checks.n_fits, len(splits))

    def run(self, columns: np.ndarray, draw: int = 0, effort: Effort = QUICK) -> Attempt:
        """Each `draw` takes the next splits."""
        pace, n_fits = self._pace(len(columns), effort), self._n_fits
        fits = [
            self._booster.fit(self._courses[number % len(self._courses)], columns, pace, number)
            for number in range(draw * n_fits, (draw + 1) * n_fits)
        ]
        self._tick()
        return Attempt(fits, effort.rate, self._n_columns)

    def model(self, columns: np.ndarray, tried: Attempt, effort: Effort) -> Boosted:
        """Fitted on all rows, for as long as was best when they were `tried`."""
        n_rounds = int(np.ceil(_FURTHER * tried.length / effort.rate))
        pace = self._pace(len(columns), effort)._replace(n_rounds=n_rounds)
        return self._booster.fit_all_rows(columns, pace)

    def responses(self, model: Boosted) -> np.ndarray:
        """To the rows that it was fitted on."""
        return model.respond(self._booster.codes)[: self._n_rows]

    def _pace(self, n_columns: int, effort: Effort) -> Pace:
        n_rows, rate = self._n_rows, effort.rate
        n_tried = -int(-effort.share_tried * n_columns // LANES) * LANES
        return Pace(
            rate,
            n_rounds=round(_MAX_LENGTH / rate),
            patience=round(_PATIENCE / rate),
            n_leaves=_N_LEAVES,
            n_drawn=float(max(effort.drawn_per_root * n_rows**0.5, _LEAST_DRAWN)),
            n_tried=min(max(n_tried, _LEAST_TRIED), effort.most_tried),
            penalty=_PENALTY,
            least_curvature=self._booster.row_curvature * min(_LEAST_LEAF, n_rows / 10),
        )


def training_sample(
    target: Target, rows: np.ndarray, seed: int, most: int = _MAX_ROWS
) -> tuple[np.ndarray, Target]:
    """As `thin`, with each row once and its copies as its weight."""
    target, is_given = merge_copies(target), np.zeros(len(target.values), bool)
    is_given[rows] = True
    return thin(target, np.flatnonzero(is_given & target.counted), seed, most)


def thin(
    target: Target, rows: np.ndarray, seed: int, most: int = _MAX_ROWS
) -> tuple[np.ndarray, Target]:
    """The rows and their target. Of too many, the common classes are thinned, and weigh more."""
    n_classes = target.n_strata
    most = max(min(most, _MAX_ROWS, _MAX_SCORES // n_classes), _LEAST_PER_CLASS * n_classes)
    if len(rows) <= most:
        return rows, target.take(rows).with_unit_weights()
    strata = target.strata[rows]
    counts = np.bincount(strata).clip(1)
    rising = np.sort(counts)
    # The classes that are smaller than the ceiling stay whole, and the others share what is left.
    ceiling = ((most - rising.cumsum() + rising) / np.arange(len(rising), 0, -1)).max()
    chances = np.minimum(ceiling / counts, 1).astype(np.float32)
    rows = rows[np.random.default_rng(seed).random(len(rows), np.float32) < chances[strata]]
    target = target.take(rows).with_unit_weights()
    factors = (chances.max() / chances.astype(np.float64))[target.strata]
    weights = factors if target.weights is None else factors * target.weights
    return rows, replace(target, weights=weights)


def inner_splits(target: Target, seed: int) -> list[Split]:
    """The latest first. Rows that are too few to divide stand on both sides."""
    try:
        return make_splits(5, target, seed)[::-1]
    except ValueError:
        return [(np.arange(len(target.values)),) * 2]
