"""What is measured in each range of a column: a mean, a class's share, or a relative event rate."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from shadowsift.effects.sample import RowSample
from shadowsift.effects.scales import spell_level
from shadowsift.stats.columns import Totals
from shadowsift.stats.given.baseline import Baseline
from shadowsift.stats.given.likelihoods import Logit
from shadowsift.stats.given.projection import Design, Projection, standardised
from shadowsift.table import BinnedTable, Classes, Quantity, Survival, Target
from shadowsift.table.cells import sample_counted

_WILD = 10  # times the variance of the rest; a mean then tells only of the outliers
_TALL_ROWS = 2**20
_ADJUSTED_CLASSES = 8  # each costs a projection
_ROWS_PER_TERM, _ROWS_FOR_OVERLAP = 16, 2**12  # these give a range's overlap to a few percent


class Tally(NamedTuple):
    """Sums over the rows of each cell, (columns, codes)."""

    rows: np.ndarray
    originals: np.ndarray  # the rows that are no copies
    weights: np.ndarray  # times the exposures
    masses: np.ndarray  # the variance of `sums`, over that of a row
    sums: np.ndarray  # of the residuals
    squares: np.ndarray


@dataclass(frozen=True, eq=False)
class Gauge:
    """The measure of some rows is `centre + scale * Σ weight × residual / Σ weight × exposure`."""

    subject: str  # such as "mean price"
    kind: str  # "mean", "share" or "ratio"
    centre: float
    scale: float
    residuals: np.ndarray
    exposed: np.ndarray  # each row's weight, times its expected events in a ratio
    sample: RowSample
    design: Design | None  # of the given columns, which the residuals are free of

    @classmethod
    def of(
        cls,
        subject: str,
        kind: str,
        values: np.ndarray,
        sample: RowSample,
        given: Projection | None,
    ) -> Gauge:
        weights = sample.weights
        scale = float(np.ldexp(1.0, np.frexp(np.abs(values[weights > 0]).max())[1] - 1))
        values = np.where(weights > 0, values, 0) / scale
        centre = np.average(values, weights=weights)
        residuals = values - centre if given is None else given.residuals(values)
        design = None if given is None else given.design
        return cls(subject, kind, centre * scale, scale, residuals, weights, sample, design)

    def tally(self, binned: BinnedTable) -> Tally:
        totals, places = self._totals
        return Tally(*np.moveaxis(totals.of(binned)[:, :, 0], 2, 0)[places])

    def by_block(self, binned: BinnedTable) -> dict[str, np.ndarray]:
        """For each of the sample's kinds of block: (columns, codes, blocks, weights and sums)."""
        return {kind: totals.of(binned) for kind, totals in self._block_totals.items()}

    @cached_property
    def overlap(self) -> tuple[np.ndarray, Projection] | None:
        """Some rows on which to see how far the given columns foretell a range."""
        if self.design is None:
            return None
        n_terms = len(self.design.terms) + int(self.design.levels.max())
        rows = sample_counted(self.sample.weights, _ROWS_FOR_OVERLAP + _ROWS_PER_TERM * n_terms)
        return rows, Projection(self.design.take(rows), self.exposed[rows])

    @cached_property
    def _totals(self) -> tuple[Totals, list[int]]:
        sample, sums = self.sample, self.sample.weights * self.residuals
        masses = self.exposed if sample.clout is None else self.exposed * sample.clout
        amounts = sample.rows, sample.originals, self.exposed, masses, sums, sums * self.residuals
        distinct = {id(amount): amount for amount in amounts}  # often the first four are one
        totals = Totals(np.zeros(len(sums), np.uint16), _stacked([*distinct.values()]))
        return totals, [[*distinct].index(id(amount)) for amount in amounts]

    @cached_property
    def _block_totals(self) -> dict[str, Totals]:
        amounts = _stacked([self.exposed, self.sample.weights * self.residuals])
        return {kind: Totals(blocks, amounts) for kind, blocks in self.sample.blocks.items()}


def _stacked(amounts: list[np.ndarray]) -> np.ndarray:
    """A tall table trades the eighth digit of its means for memory."""
    return np.stack(amounts, axis=1, dtype=np.float32 if len(amounts[0]) > _TALL_ROWS else float)


class ClassGauges:
    """The shares of more than two classes, which are judged together."""

    def __init__(self, target: Classes, sample: RowSample) -> None:
        self.target, self.sample, self._made = target, sample, dict[int, Gauge]()

    def of_class(self, number: int) -> Gauge:
        if number not in self._made:
            self._made[number] = _share(self.target, number, self.sample, None)
        return self._made[number]


class Adjustment(NamedTuple):
    """What effects need of a target's model of the given columns."""

    design: Design
    expected: np.ndarray  # events, of a survival target

    @classmethod
    def of(cls, baseline: Baseline) -> Adjustment:
        design = baseline.projection.design
        if isinstance(baseline.likelihood, Logit):  # a straight sum would miss its prediction
            design = design.plus(standardised(expit(baseline.predictor)[None]))
        return cls(design, baseline.curvatures)

    def take(self, rows: np.ndarray) -> Adjustment:
        return Adjustment(self.design.take(rows), self.expected[rows])


def make_gauges(
    target: Target, sample: RowSample, adjustment: Adjustment | None
) -> Iterator[Gauge | ClassGauges]:
    """The ways to read one target."""
    design = None if adjustment is None else adjustment.design
    if isinstance(target, Survival):
        expected = target.expected if adjustment is None else adjustment.expected
        yield _event_rate(target.events, np.maximum(expected, 1e-9), sample, design)
        return
    given, name = None if design is None else Projection(design, sample.weights), target.name
    if isinstance(target, Quantity):
        yield _mean(target, sample, given)
        return
    assert isinstance(target, Classes)
    if target.n_classes == 2:
        yield _share(target, 1, sample, given)
        return
    if target.classes.dtype.kind == "f":
        numbers = Quantity(values=target.classes[target.values], weights=sample.weights, name=name)
        yield _mean(numbers, sample, given)
    elif target.ranks is not None:
        places = target.ranks[target.values]
        middle = max(np.quantile(places[sample.weights > 0], 0.5, method="higher"), 1)
        label = spell_level(target.classes[target.ranks == middle][0])
        subject = f"the share with {name or 'the target'} at {label} or above"
        yield Gauge.of(subject, "share", (places >= middle) * 1.0, sample, given)
    if given is None:
        yield ClassGauges(target, sample)
        return
    commonest = np.argsort(-np.bincount(target.values, sample.weights), kind="stable")
    for number in commonest[:_ADJUSTED_CLASSES].tolist():
        yield _share(target, number, sample, given)


def _mean(target: Quantity, sample: RowSample, given: Projection | None) -> Gauge:
    subject = f"mean {target.name}" if target.name else "the target's mean"
    values, tamed = target.values, target.without_outliers().values
    unit, counted = np.abs(values).max(), sample.weights > 0
    if np.var(values / unit, where=counted) > _WILD * np.var(tamed / unit, where=counted):
        subject, values = f"{subject}, with far outliers pulled in,", tamed
    return Gauge.of(subject, "mean", values, sample, given)


def _share(target: Classes, number: int, sample: RowSample, given: Projection | None) -> Gauge:
    label = spell_level(target.classes[number])
    subject = f"with {target.name} = {label}" if target.name else f"of class {label}"
    return Gauge.of(f"the share {subject}", "share", (target.values == number) * 1.0, sample, given)


def _event_rate(
    events: np.ndarray, expected: np.ndarray, sample: RowSample, design: Design | None
) -> Gauge:
    """Events over those expected, which does not depend on how long the rows were followed."""
    residuals, exposed = events - expected, sample.weights * expected
    if design is not None:
        residuals = expected * Projection(design, exposed).residuals(residuals / expected)
    return Gauge("the relative event rate", "ratio", 1, 1, residuals, exposed, sample, design)
