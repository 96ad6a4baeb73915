"""Linear, logistic and Cox models of a target, each fitted by the same Newton steps."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit

from shadowsift.stats.given.projection import Design, Projection
from shadowsift.table.survival import RiskSets

_RIDGE = 0.1  # keeps the slopes finite where the terms part the classes cleanly
_LARGEST_PREDICTOR = 20.0  # in log odds or log hazards
_MAX_STEPS, _SETTLED = 25, 0.02  # a further step would gain so much chi-square
_OUTLIVED = 1.5  # expected events, beyond which the weight falls
_LONGEST_STEP = 4.0  # of any row's predictor
_MAX_TRIES, _NEAR_TOP = 8, 0.1  # the share of its slope that the likelihood may keep after a step
_STALE = 0.25  # by so much may the curvatures differ from those of the projection
_LEAST_CURVATURE = 1e-9  # of a row that was censored before the first event


class Pulls(NamedTuple):
    """The slope and the curvature of each row's log likelihood in its predictor."""

    residuals: np.ndarray
    curvatures: np.ndarray


class Likelihood(Protocol):
    def pulls(self, predictor: np.ndarray, weights: np.ndarray) -> Pulls: ...

    def take(self, rows: np.ndarray) -> Likelihood: ...


@dataclass(frozen=True)
class Linear:
    values: np.ndarray  # standardised

    def pulls(self, predictor: np.ndarray, weights: np.ndarray) -> Pulls:
        return Pulls(self.values - predictor, np.ones(len(predictor)))

    def take(self, rows: np.ndarray) -> Linear:
        return Linear(self.values[rows])


@dataclass(frozen=True)
class Logit:
    is_positive: np.ndarray

    def pulls(self, predictor: np.ndarray, weights: np.ndarray) -> Pulls:
        chances = expit(predictor.clip(-_LARGEST_PREDICTOR, _LARGEST_PREDICTOR))
        return Pulls(self.is_positive - chances, chances * (1 - chances))

    def take(self, rows: np.ndarray) -> Logit:
        return Logit(self.is_positive[rows])


@dataclass(frozen=True)
class Cox:
    """With Breslow's baseline. The curvatures are a Poisson model's, which are a little larger."""

    sets: RiskSets

    def pulls(self, predictor: np.ndarray, weights: np.ndarray) -> Pulls:
        risks = _risks(predictor)
        expected = risks * self.sets.accumulate(self.sets.hazards(weights, risks))
        return Pulls(self.sets.events - expected, expected + _LEAST_CURVATURE)

    def bounded(self, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Residuals, and their expected and observed variances, with less weight on late hazard.

        Where other risk factors are unknown, a few rows outlive many expected events, and would
        drown the rest. The weight depends on the past alone, so the mean stays 0 under censoring.
        """
        late = np.minimum(_OUTLIVED / expected, 1)
        early, observed = np.minimum(expected, _OUTLIVED), self.sets.events * late
        return (
            observed - early + _OUTLIVED * np.log(late),
            early + _OUTLIVED * (1 - late),
            observed**2,
        )

    def timing(self, predictor: np.ndarray, weights: np.ndarray) -> tuple[Pulls, np.ndarray]:
        """For an effect that grows with the rank of the time; and each row's observed variance."""
        sets, risks = self.sets, _risks(predictor)
        hazards, counts = sets.hazards(weights, risks), sets.count_events(weights)
        lateness = (counts.cumsum() - counts / 2) / counts.sum() - 0.5
        observed = sets.events * lateness[sets.places]
        first, second = (risks * sets.accumulate(hazards * lateness**power) for power in (1, 2))
        return Pulls(observed - first, second + _LEAST_CURVATURE), observed**2

    def take(self, rows: np.ndarray) -> Cox:
        return Cox(RiskSets(self.sets.places[rows], self.sets.events[rows]))


def _risks(predictor: np.ndarray) -> np.ndarray:
    return np.exp(predictor.clip(-_LARGEST_PREDICTOR, _LARGEST_PREDICTOR))


class Estimate(NamedTuple):
    predictor: np.ndarray
    slopes: np.ndarray  # of the terms
    pulls: Pulls
    projection: Projection  # under the curvatures


def maximise(
    likelihood: Likelihood,
    design: Design,
    weights: np.ndarray,
    start: np.ndarray | None = None,
    projection: Projection | None = None,
) -> Estimate:
    """From a predictor at the `start`, which stays as an offset where the design lacks it.

    A `projection` on this design costs as much as many steps, so one that nearly fits is kept.
    """
    predictor = np.zeros(len(weights)) if start is None else start.astype(np.float64)
    slopes, pulls = np.zeros(len(design.terms)), likelihood.pulls(predictor, weights)
    for steps_left in reversed(range(_MAX_STEPS)):
        gradient, curvatures = weights * pulls.residuals, weights * pulls.curvatures
        if (
            projection is None
            or abs(curvatures - projection.weights).sum() > _STALE * curvatures.sum()
        ):
            projection = Projection(design, curvatures)
        roots = np.sqrt(projection.variances)
        along = roots * projection.coordinates(gradient) - _RIDGE * (slopes @ projection.axes)
        along /= projection.variances + _RIDGE
        by_level = np.bincount(design.levels, gradient) / (projection.totals + _RIDGE)
        step, turn = projection.combine(along * roots, by_level), projection.axes @ along
        before = gradient @ step - _RIDGE * slopes @ turn
        if not steps_left or before <= _SETTLED * (gradient @ pulls.residuals) / curvatures.sum():
            break
        # A secant along the step mends both an overshoot and the Cox model's large curvatures.
        # It is checked and held short, since one far row's hazard can grow without bound.
        longest = _LONGEST_STEP / np.abs(step[weights > 0]).max()
        proposed = min(1, longest)
        for tries in range(_MAX_TRIES):
            length = proposed
            pulls = likelihood.pulls(predictor + length * step, weights)
            ahead = (weights * pulls.residuals) @ step - _RIDGE * (slopes + length * turn) @ turn
            kept = ahead / before
            if kept > -_NEAR_TOP and (tries or kept < _NEAR_TOP):
                break
            proposed = min(length * np.clip(1 / max(1 - kept, 0.5), 0.2, 2), longest)
        predictor, slopes = predictor + length * step, slopes + length * turn
    assert projection is not None
    return Estimate(predictor, slopes, pulls, projection)
