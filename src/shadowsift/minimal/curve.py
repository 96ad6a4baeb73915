"""The held-out score against the number of columns, and the number that is enough."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import stdtrit

from shadowsift.estimator.explaining import is_explaining
from shadowsift.models.judges import Judge
from shadowsift.models.scoring import mean_and_error
from shadowsift.runtime.executor import Executor, Tick
from shadowsift.stats.folds import Split

# Every count up to ten, then steps of a fifth, and from forty, where a column adds little, longer.
_EVERY_COUNT_TO, _FINE_TO, _FINE_STEP, _COARSE_STEP = 10, 40, 1.2, 1.6
_WELL_PAST = 2  # times as many columns; more than one step of the grid
_FIRST_PROBES = [0, 4, 13]  # places in the grid: 0, 4 and 16 columns
_BEYOND_DOUBT = 0.995  # strict, since folds share rows and the best count was picked


@dataclass
class FoldScores:
    """Each fold scores the first columns of its own order, in which its test rows had no say."""

    judge: Judge
    splits: list[Split]
    orders: list[np.ndarray]
    least: int  # the columns that are in from the start
    n_given: int  # of those, the first; a gain is what goes beyond them
    tolerance: float
    workers: Executor
    by_count: dict[int, np.ndarray] = field(default_factory=dict)

    def measure(self, counts: Iterable[int]) -> None:
        if new := sorted({0, self.n_given, *counts} - self.by_count.keys()):
            tasks = [
                (split, [order[:count] for count in new])
                for split, order in zip(self.splits, self.orders, strict=True)
            ]
            scores = np.array(self.workers.fit_each(_score, self.judge, tasks))
            self.by_count |= zip(new, scores.T, strict=True)

    def trace(self, near: int, far: int, most: int) -> None:
        """The counts up to `near`, and `far`. Then further, until well past one that is enough."""
        grid, far = count_grid(self.least, most), min(far, most)
        if not is_explaining():
            grid = self._skip_short(grid, near, far)
        self.measure([*(count for count in grid if count <= near), far])
        for count in grid:
            if count <= _WELL_PAST * self.enough():
                self.measure([count])

    def _skip_short(self, grid: list[int], near: int, far: int) -> list[int]:
        """The counts beyond those that are too few without doubt, which only a picture needs."""
        while probes := [count for count in grid if count <= near and count < far]:
            self.measure([self.least, probes[-1], far])
            most = self.by_count[far]
            wanted = most - self.tolerance * (most - self.by_count[self.n_given])
            if not self._is_beaten(self.by_count[probes[-1]][:, None], wanted)[0]:
                break
            grid, near = grid[len(probes) :], _WELL_PAST * probes[-1]
        return grid

    def bisect(self, most: int) -> None:
        """Only the counts that it takes to tell which is enough."""
        grid = count_grid(self.least, most)
        self.measure([most, *(grid[at] for at in _FIRST_PROBES if at < len(grid))])
        while True:
            enough = self.enough()
            too_few = max((count for count in self.by_count if count < enough), default=0)
            if not (between := [count for count in grid if too_few < count < enough]):
                return
            self.measure([between[len(between) // 2]])

    def table(self, least: int) -> tuple[np.ndarray, np.ndarray]:
        """The measured counts from `least` on, and their scores as (folds, counts)."""
        counts = np.array(sorted(count for count in self.by_count if count >= least))
        return counts, np.column_stack([self.by_count[count] for count in counts])

    def enough(self) -> int:
        """The least count that loses at most `tolerance` of the best one's gain.

        The highest of many noisy scores is partly luck, which would buy columns. So the best score
        is what each fold gets at the count that is best in the other folds.
        """
        counts, scores = self.table(self.least)
        means = scores.mean(axis=0)
        others = scores.sum(axis=0) - scores if len(scores) > 1 else scores
        best = min(scores[np.arange(len(scores)), others.argmax(axis=1)].mean(), means.max())
        slack = self.tolerance * max(best - self.by_count[self.n_given].mean(), 0)
        return int(counts[np.argmax(means >= best - slack)])

    def beyond_doubt(self, backed: int, count: int) -> int:
        """The least count from `backed` on that `count` does not beat."""
        self.measure([backed])
        counts, scores = self.table(backed)
        least = int(counts[self._is_beaten(scores, self.by_count[count]).argmin()])
        helps = self.by_count[least].mean() > self.by_count[self.least].mean()
        return least if helps else self.least

    def _is_beaten(self, scores: np.ndarray, rival: np.ndarray) -> np.ndarray:
        """For each count in `scores`, (folds, counts), by a t-test on the folds.

        Folds differ in how much there is to gain, so a gain counts as a share of that.
        """
        rooms = np.vectorize(self.judge.scorer.headroom)(np.minimum(scores, rival[:, None]))
        gains, errors = mean_and_error((rival[:, None] - scores) / np.where(rooms > 0, rooms, 1))
        return gains > errors * stdtrit(len(scores) - 1, _BEYOND_DOUBT)

    def totals(self, n_columns: int, fill_in: bool) -> np.ndarray:
        """The mean score at each count from 0. Between measured ones it is NaN, or straight."""
        (counts, scores), every = self.table(0), np.arange(n_columns + 1)
        totals = np.interp(every, counts, scores.mean(axis=0))
        return np.where(fill_in | np.isin(every, counts), totals, np.nan)


def _score(judge: Judge, task: tuple[Split, list[np.ndarray]], tick: Tick) -> list[float]:
    return judge.scores(*task, tick)


def count_grid(first: int, last: int) -> list[int]:
    """From `first` to `last`: every count at the start, and then ever fewer."""
    added = [0]
    while first + added[-1] < last:
        step = _FINE_STEP if added[-1] < _FINE_TO else _COARSE_STEP
        added.append(added[-1] + 1 if added[-1] < _EVERY_COUNT_TO else int(added[-1] * step))
    return [min(first + count, last) for count in added]
