"""A target in the form in which columns are tested against it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from shadowsift.runtime.executor import Executor
from shadowsift.stats.kernels.shapes import score_codes
from shadowsift.stats.layers import Layer, layer_of_runs, split_target
from shadowsift.table import BinnedTable, Classes, Rows, Target, as_table, bin_table

NORMAL_QUANTILES = ndtri((np.arange(2**14) + 0.5) / 2**14)
_MAX_OUTPUTS = 8  # the tests of pairs and of blocks take a pass for each


@dataclass(frozen=True, eq=False)
class Outcome:
    """A number for each row or, for more than two classes without an order, a class."""

    values: np.ndarray
    by_class: bool
    weights: np.ndarray  # their sum, and that of their squares, is the effective number of rows
    rows: Rows
    of_runs: Layer | None  # the one layer of a series that is arranged by class

    @classmethod
    def versions_of(cls, target: Target, binned: BinnedTable) -> list[Outcome]:
        """The target as numbers and as classes, as far as it can be either."""
        weights = _evidence_weights(target)
        shared = weights, target.rows, layer_of_runs(binned, target, weights)
        if not isinstance(target, Classes):
            return [cls(target_scores(target.values, weights), False, *shared)]
        if target.n_classes == 2:
            return [cls(target.values, False, *shared)]
        versions = [cls(target.values, True, *shared)]
        if target.ranks is not None:
            in_order = target_scores(target.ranks[target.values], weights)
            versions.insert(0, cls(in_order, False, *shared))
        return versions

    @cached_property
    def n_rows(self) -> float:
        return float(self.weights.sum(dtype=np.float64))

    @cached_property
    def outputs(self) -> np.ndarray:
        """(rows, outputs), standardised. Beyond eight classes, the rarer ones share outputs."""
        if not self.by_class:
            values = self.values[:, None].astype(np.float32)
            values -= np.float32(
                np.einsum("r,r", values[:, 0], self.weights, dtype=float) / self.n_rows
            )
            # A few heavy rows may lie close to the mean by chance, so all rows have a say too.
            squares = values[:, 0] ** 2
            variance = max(
                np.einsum("r,r,r", self.weights, self.weights, squares, dtype=float) / self.n_rows,
                np.mean(squares, where=self.weights > 0, dtype=np.float64),
            )
            values /= np.float32(np.sqrt(variance) or 1)
            return values
        shares = np.bincount(self.merged_classes, self.weights) / self.n_rows
        table = (np.eye(len(shares)) - shares) / np.sqrt(shares)
        return table.astype(np.float32)[self.merged_classes]

    @cached_property
    def merged_classes(self) -> np.ndarray:
        totals = np.bincount(self.values, self.weights)
        places = np.argsort(np.argsort(-totals, kind="stable"))
        return np.where(totals > 0, places % _MAX_OUTPUTS, 0).astype(np.uint8)[self.values]

    @cached_property
    def layers(self) -> list[Layer]:
        if self.of_runs is not None:
            return [self.of_runs]
        return split_target(self.outputs, self.weights, self.rows)

    def with_values(self, values: np.ndarray) -> Outcome:
        return replace(self, values=values, by_class=False, of_runs=None)

    def take(self, rows: np.ndarray) -> Outcome:
        if len(rows) == len(self.values):
            return self
        weights = _as_effective_rows(self.weights[rows])
        return Outcome(self.values[rows], self.by_class, weights, self.rows.take(rows), None)


def straight_scores(
    column: BinnedTable, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """For each code of one column: its weight, and the score along which a trend is straight."""
    codes = column.dense_codes(slice(None))[0]
    totals = np.bincount(codes, weights, column.n_bins[0] + 1).astype(np.float64)
    scores = np.zeros(len(totals))
    score_codes(totals, column.get_places()[0], NORMAL_QUANTILES, scores)
    return totals, scores


def target_scores(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """A numeric target scored as a column is, so that no outlier has any pull."""
    column = bin_table(as_table(values[:, None]), Executor(), with_places=True)
    scores = straight_scores(column, weights)[1].clip(-10, 10)  # a row of no weight may be far out
    return scores.astype(np.float32)[column.codes[0]]


def _evidence_weights(target: Target) -> np.ndarray:
    """Copies count for nothing, and weighing a class as a whole adds no evidence either."""
    weights = np.ones(len(target.values), np.float32)
    if target.weights is not None:
        weights[:] = target.weights / target.weights.max()
    if (originals := target.rows.originals) is not None:
        weights[~originals] = 0
    if isinstance(target, Classes) and target.weights is not None:
        counts = np.bincount(target.values, weights > 0)
        weights *= (counts / np.maximum(np.bincount(target.values, weights), 1e-30))[target.values]
    return _as_effective_rows(weights)


def _as_effective_rows(weights: np.ndarray) -> np.ndarray:
    return weights * np.float32(weights.sum(dtype=float) / np.sum(weights**2, dtype=float))
