"""Gradient boosting on bins, made for hundreds of small fits on one table."""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from shadowsift.stats.kernels.softmax import as_probabilities
from shadowsift.table import BinnedTable, Classes, Quantity, Survival, Target
from shadowsift.trees.kernels.boost_layout import (
    COPIES,
    LANES,
    LARGEST_SCORE,
    N_CODES,
    ROW_BLOCK,
    STEPS,
    Course,
    Ensemble,
    Fitting,
    Growth,
    Pace,
)
from shadowsift.trees.kernels.boost_rounds import add_trees, boost
from shadowsift.trees.kernels.boost_trees import N_FIELDS

_MAX_LEAVES = 64


class Boosted(NamedTuple):
    """A fitted model. It names columns by their positions in its booster's table."""

    trees: Ensemble
    n_trees: int
    loss: float  # the mean squared error, Brier score or deviance of the rows that were checked
    unfitted_loss: float
    start: np.ndarray
    n_classes: int
    scale: tuple[float, float]  # the mean and the deviation of a quantity

    def credits(self, n_columns: int) -> np.ndarray:
        """By how much the splits on each column lowered the loss of the checked rows.

        Unlike the gain in training, this is about 0 for noise, however many values it has.
        """
        trees = self.trees
        made = np.arange(trees.splits.shape[1]) < trees.n_splits[:, None]
        return np.bincount(trees.splits[made, 1], trees.credits[made], n_columns)

    def respond(self, codes: np.ndarray) -> np.ndarray:
        """(rows, outputs): the probability of each class, the one value, or the log hazard."""
        filled = fill_up(codes)
        scores = np.tile(self.start, (filled.shape[1], 1))
        add_trees(filled, self.trees, self.n_trees, np.empty(filled.shape[1], np.uint8), scores)
        return self.link(scores[: codes.shape[1], : self.n_outputs].astype(np.float64))

    @property
    def n_outputs(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    def link(self, scores: np.ndarray) -> np.ndarray:
        """Responses from scores, (..., outputs), which it may overwrite."""
        if self.n_classes == 2:
            return expit(scores * [-1, 1])
        if self.n_classes:
            return as_probabilities(scores)
        return self.scale[0] + self.scale[1] * scores


class Booster:
    """Fits on any columns of one dense table. Each thread needs its own."""

    def __init__(self, binned: BinnedTable, target: Target, seed: int) -> None:
        self._seed = seed
        self.codes, self._n_bins = fill_up(binned.codes), binned.n_bins.astype(np.intp)
        self._has_levels = binned.is_category & (binned.n_bins + binned.has_gaps > 2)
        self._weights = np.ones(binned.n_rows) if target.weights is None else target.weights
        self.n_classes = target.n_classes if isinstance(target, Classes) else 0
        self.row_curvature = 1.0 if isinstance(target, Quantity) else 0.2  # of an ordinary row
        truth, self._scale = target.values, (0.0, 1.0)
        self._offsets = np.empty(0, np.float32)
        if isinstance(target, Survival):  # the baseline hazard stays that of no columns
            truth, expected = target.events, np.maximum(target.expected, np.exp(-LARGEST_SCORE))
            self._offsets = fill_up(np.log(expected).astype(np.float32))
        elif not self.n_classes:
            unit = np.abs(truth).max() or 1.0  # so that no square overflows
            self._scale = (truth / unit).mean() * unit, (truth / unit).std() * unit or 1.0
            truth = truth / self._scale[1] - self._scale[0] / self._scale[1]
        self._truth = fill_up(truth.astype(np.float32))
        self._n_outputs = _whole_vectors(self.n_classes) if self.n_classes > 2 else 1
        self._fitting = _fitting(len(self._truth), self._n_outputs, seed)
        self._growth = lru_cache(maxsize=2)(partial(_growth, len(self._truth)))

    def course(self, train: np.ndarray, checked: np.ndarray) -> Course:
        """For fits on some rows, which stop once other rows no longer gain."""
        weights, checks = (
            np.bincount(rows, self._weights[rows], len(self._truth)) for rows in (train, checked)
        )
        checks = checks / (checks.sum() or 1)
        if self.n_classes:  # half a row of each, since the training rows may lack one
            logs = np.log(np.bincount(self._truth.astype(np.intp), weights, self.n_classes) + 0.5)
            unused = np.full(-self.n_classes % LANES, -LARGEST_SCORE)
            start = np.diff(logs) if self.n_classes == 2 else np.append(logs - logs.mean(), unused)
        elif len(self._offsets):
            start = np.zeros(1)
        else:
            start = np.array([np.average(self._truth, weights=weights)])
        table = self.codes, self._n_bins, self._has_levels, np.empty(0, np.intp), self._truth
        weights, checks, start = (values.astype(np.float32) for values in (weights, checks, start))
        return Course(*table, self._offsets, weights, checks, start, self.n_classes)

    def fit(self, course: Course, columns: np.ndarray, pace: Pace, draw: int = 0) -> Boosted:
        """Fits with one `draw` share their luck, so they differ by little but their columns."""
        shape = pace.n_rounds, pace.n_leaves - 1
        trees = Ensemble(
            np.zeros(pace.n_rounds, np.intp),
            np.empty((*shape, 3), np.int32),
            np.empty((*shape, N_CODES), np.uint8),
            np.empty(shape, np.float32),
            np.empty((pace.n_rounds, pace.n_leaves, _whole_vectors(self._n_outputs)), np.float32),
        )
        course = course._replace(columns=np.array(columns, np.intp))
        work = self._growth(min(pace.n_tried, len(columns)), pace.n_leaves)
        seed = (self._seed * 1_000_003 + draw) * 0x9E3779B1 % 2**63
        n_trees, loss, unfitted = boost(course, pace, self._fitting, work, trees, seed)
        return Boosted(trees, n_trees, loss, unfitted, course.start, self.n_classes, self._scale)

    def fit_all_rows(self, columns: np.ndarray, pace: Pace) -> Boosted:
        """With no row to check it, the fit plays all its rounds."""
        course = self.course(np.arange(len(self._weights)), np.empty(0, np.intp))
        return self.fit(course, columns, pace)


def fill_up(values: np.ndarray) -> np.ndarray:
    """With zeros after the last row, up to a whole block."""
    n_rows = values.shape[-1]
    if n_rows % ROW_BLOCK == 0 and values.flags.c_contiguous and values.flags.writeable:
        return values
    filled = np.zeros((*values.shape[:-1], n_rows + -n_rows % ROW_BLOCK), values.dtype)
    filled[..., :n_rows] = values
    return filled


def _whole_vectors(count: int) -> int:
    return count + -count % LANES


def _fitting(n_rows: int, n_outputs: int, seed: int) -> Fitting:
    floats = partial(np.empty, dtype=np.float32)
    return Fitting(
        floats((n_rows, n_outputs)),
        floats(n_rows),
        floats((_MAX_LEAVES, n_outputs)),
        floats(n_outputs),
        floats(n_rows),
        floats((n_rows, 4)),
        floats((2, n_rows)),
        np.random.default_rng(seed).random(2 * n_rows, np.float32),
        np.empty(n_rows, np.uint8),
        floats((_MAX_LEAVES, COPIES, 4)),
        floats((_MAX_LEAVES, 3, _whole_vectors(n_outputs))),
    )


def _growth(n_rows: int, n_tried: int, n_leaves: int) -> Growth:
    n_slots = _whole_vectors(n_tried)
    return Growth(
        np.empty(n_rows, np.uint32),
        np.empty(n_rows, np.uint64),
        np.empty(n_rows, np.uint32),
        np.empty(n_rows, np.uint32),
        np.empty((n_slots, N_CODES), np.uint8),
        np.empty(LANES, np.uint64),
        np.empty(n_slots // LANES * n_rows, np.uint64),
        np.empty((N_CODES, 4)),
        np.empty(n_slots, np.float32),
        np.empty(n_leaves * n_slots * STEPS, np.uint64),
        np.empty((n_leaves, N_FIELDS), np.intp),
        np.empty(n_leaves, np.float32),
        np.empty(LANES, np.float32),
    )
