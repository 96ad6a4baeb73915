"""A target in the form in which columns are tested against it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from shadowsift.runtime.executor import Executor
from shadowsift.stats.given.baseline import Baseline, fit_baseline
from shadowsift.stats.given.likelihoods import Cox, Likelihood, Linear, Logit
from shadowsift.stats.given.projection import Projection, standardised
from shadowsift.stats.kernels.shapes import score_codes
from shadowsift.stats.layers import Layer, layer_of_runs, split_target
from shadowsift.table import (
    BinnedTable,
    Classes,
    Quantity,
    Rows,
    Survival,
    Target,
    as_table,
    bin_table,
)
from shadowsift.table.binned import MAX_BINS
from shadowsift.table.given import Given
from shadowsift.table.survival import RiskSets

NORMAL_QUANTILES = ndtri((np.arange(2**14) + 0.5) / 2**14)
_AS_NUMBERS = 0.75  # of the rate, where classes may have an order
_LEAST_OF_EXPECTED = 0.5  # of the variance; residuals that are mere noise have more
_ROUNDING = 1e-12  # a share of variance
_MAX_OUTPUTS = 8  # the tests of pairs and of blocks take a pass for each


@dataclass(frozen=True, eq=False)
class Outcome:
    """A number for each row or, for more than two classes without an order, a class."""

    values: np.ndarray
    by_class: bool
    weights: np.ndarray  # their sum, and that of their squares, is the effective number of rows
    rows: Rows
    of_runs: Layer | None  # the one layer of a series that is arranged by class
    baseline: Baseline | None = None  # with given columns or survival; it leaves the values
    share: float = 1  # of the error rate, among the versions of one target
    is_whole: bool = True  # else it is one class against the rest

    @classmethod
    def versions_of(cls, target: Target, binned: BinnedTable | None = None) -> list[Outcome]:
        """The target as numbers and as classes, as far as it can be either.

        Only a series needs the columns, `binned`.
        """
        weights = _evidence_weights(target)
        of_runs = None if binned is None else layer_of_runs(binned, target, weights)
        shared = weights, target.rows, of_runs
        plain = cls(target.values, False, *shared)
        if isinstance(target, Survival):
            model = Cox(RiskSets(target.times, target.events))
            return [plain._beyond(target, model, target.events)]
        if not isinstance(target, Classes):
            return [plain._of_numbers(target, target.values)]
        if target.n_classes == 2:
            return [plain._of_class(target, target.values == 1) if target.given else plain]
        versions = [cls(target.values, True, *shared)]
        if target.given:
            classes = versions[0].merged_classes
            found = [plain._of_class(target, classes == at) for at in range(classes.max() + 1)]
            versions = [replace(own, share=1 / len(found), is_whole=False) for own in found]
        if target.ranks is None:
            return versions
        in_order = plain._of_numbers(target, target.ranks[target.values])
        versions = [replace(own, share=own.share * (1 - _AS_NUMBERS)) for own in versions]
        return [replace(in_order, share=_AS_NUMBERS), *versions]

    def _of_numbers(self, target: Target, values: np.ndarray) -> Outcome:
        """Beyond given columns, it is the residuals that must look normal."""
        if not target.given:
            return replace(self, values=target_scores(values, self.weights))
        tamed = Quantity(values=values * 1.0, weights=self.weights).without_outliers().values
        outcome = self._beyond(target, Linear(standardised(tamed[None])[0]))
        if np.average(outcome.values**2, weights=self.weights) < _ROUNDING:
            raise ValueError(
                "The given columns determine the target exactly, so no other column can add "
                "anything. Leave out of given any column that the target is computed from."
            )
        if outcome.baseline is not None and outcome.baseline.is_normal:
            return outcome
        places = np.unique(values, return_inverse=True)[1]
        totals = np.bincount(places, self.weights)
        scores = ndtri((totals.cumsum() - totals / 2 + 0.5) / (totals.sum() + 1))
        return self._beyond(target, Linear(standardised(scores[None, places])[0]))

    def _of_class(self, target: Target, is_member: np.ndarray) -> Outcome:
        is_rare = self.weights @ is_member < self.n_rows / 2
        return self._beyond(target, Logit(is_member), is_member == is_rare)

    def _beyond(
        self, target: Target, model: Likelihood, events: np.ndarray | None = None
    ) -> Outcome:
        given, weights = target.given or Given.nothing(len(self.weights)), self.weights
        n_telling = self.n_rows if events is None else min(self.n_rows, 4 * float(weights @ events))
        baseline = fit_baseline(model, given, weights.astype(float), self.rows.subjects, n_telling)
        return replace(self, values=baseline.residuals, baseline=baseline)

    @property
    def given_projection(self) -> Projection | None:
        if self.baseline is None or self.baseline.projection.design.is_bare:
            return None
        return self.baseline.projection

    @cached_property
    def n_rows(self) -> float:
        return float(self.weights.sum(dtype=np.float64))

    @property
    def outputs(self) -> np.ndarray:
        """(rows, outputs), standardised. Beyond eight classes, the rarer ones share outputs."""
        if not self.by_class:
            values = self.values[:, None].astype(np.float32)
            values -= np.float32(
                np.einsum("r,r", values[:, 0], self.weights, dtype=float) / self.n_rows
            )
            # A few heavy rows may lie close to the mean by chance, so all rows have a say too.
            own, weights = values[:, 0], self.weights
            variance = max(
                np.einsum("r,r,r,r", weights, weights, own, own, dtype=float) / self.n_rows,
                np.einsum("r,r,r", weights > 0, own, own, dtype=float) / np.count_nonzero(weights),
            )
            if self.baseline is not None:  # of classes that it parts cleanly, only dust is left
                expected = np.average(self.baseline.variances, weights=self.weights)
                variance = max(variance, _LEAST_OF_EXPECTED * expected)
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
        given = self.given_projection
        share_left = (lambda units: 1.0) if given is None else given.share_left_of
        return split_target(self.outputs, self.weights, self.rows, share_left)

    def with_values(self, values: np.ndarray) -> Outcome:
        """Other numbers, of which the same given columns are taken out."""
        if self.baseline is not None and self.given_projection is not None:
            return self.with_baseline(self.baseline.of_values(values, self.weights))
        return replace(self, values=values, by_class=False, of_runs=None, baseline=None)

    def with_baseline(self, baseline: Baseline) -> Outcome:
        return replace(self, values=baseline.residuals, of_runs=None, baseline=baseline)

    def take(self, rows: np.ndarray) -> Outcome:
        if len(rows) == len(self.values):
            return self
        weights = _as_effective_rows(self.weights[rows])
        part = Outcome(self.values[rows], self.by_class, weights, self.rows.take(rows), None)
        if self.baseline is None:
            return part
        return part.with_baseline(self.baseline.take(rows, self.weights[rows]))


def straight_scores(
    column: BinnedTable, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """For each code of a dense column: its weight, and the score of a straight trend."""
    codes = column.codes[0]
    totals, top = np.bincount(codes, weights, MAX_BINS + 1).astype(np.float64), column.n_bins[0] + 1
    present, scores = np.append(0.0, totals[1:]), np.zeros(len(totals))
    score_codes(present, totals[0], column.get_places()[0, :top], NORMAL_QUANTILES, scores)
    return totals[:top], scores[:top]


def target_scores(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """A numeric target scored as a column is, so that no outlier has any pull."""
    column = bin_table(as_table(values[:, None]), Executor(), with_places=True)
    scores = straight_scores(column, weights)[1].clip(-10, 10)  # a row of no weight may be far out
    return scores.astype(np.float32)[column.codes[0]]


def _evidence_weights(target: Target) -> np.ndarray:
    """Copies and rows that cannot be adjusted count for nothing, as does weighing a class."""
    weights = np.ones(len(target.values), np.float32)
    if target.weights is not None:
        weights[:] = target.weights / target.weights.max()
    if (originals := target.rows.originals) is not None:
        weights[~originals] = 0
    if target.given is not None:
        weights[~target.given.is_tested] = 0
    if isinstance(target, Classes) and target.weights is not None:
        counts = np.bincount(target.values, weights > 0)
        weights *= (counts / np.maximum(np.bincount(target.values, weights), 1e-30))[target.values]
    return _as_effective_rows(weights)


def _as_effective_rows(weights: np.ndarray) -> np.ndarray:
    return weights * np.float32(weights.sum(dtype=float) / np.sum(weights**2, dtype=float))
