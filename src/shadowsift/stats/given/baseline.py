"""The model of a target from the given columns alone, against whose residuals others are tested.

A column can borrow a tie to the target only through a function of the given columns that is left
in the residuals. So the model gains each curve, step or product that the residuals show.
"""

from dataclasses import dataclass, replace

import numpy as np

from shadowsift.stats.given.likelihoods import Cox, Estimate, Likelihood, Linear, maximise
from shadowsift.stats.given.projection import Design, Projection, standardised
from shadowsift.stats.given.sets import TermSets
from shadowsift.stats.given.terms import (
    BAR,
    PLAIN_BAR,
    Market,
    offer_curves,
    offer_products,
    offer_steps,
    offer_values,
)
from shadowsift.stats.kernels.shapes import NORMAL_KURTOSIS, NORMAL_SKEW
from shadowsift.table.cells import sample_counted
from shadowsift.table.given import Given

_MAX_ROUNDS, _MAX_CHOSEN = 5, 64  # a round offers products with the terms of those before
_ROWS_PER_CHOSEN, _ROWS_PER_FOLLOWED, _ROWS_PER_CURVE = 8, 20, 16
_PER_ROUND = 20  # leaves room for the curves of the sum, which show only once the sum is right
_CURVES_OF_SUM = 8
_SAMPLE_ROWS = 2**11  # these only tell how the offered terms overlap
_ROWS_FOR_SETS, _CHANCE_OF_A_SET = 2**15, 0.02
_LEAST_SPREAD = 0.3  # of the mean one; a straight line would give some rows none
_LEAST_VARIANCE = 1e-3  # of the mean one, so that every range of a column has some


@dataclass(frozen=True, eq=False)
class Baseline:
    likelihood: Likelihood
    predictor: np.ndarray
    projection: Projection
    residuals: np.ndarray  # their weighted sum with every term, and in every level, is 0
    curvatures: np.ndarray
    variances: np.ndarray  # of each row's residual
    is_normal: bool  # else the variances allow for skewness

    @classmethod
    def of(cls, likelihood: Likelihood, estimate: Estimate, weights: np.ndarray) -> Baseline:
        residuals, curvatures = estimate.pulls
        projection, is_normal = estimate.projection, False
        expected, observed = curvatures, residuals**2
        if isinstance(likelihood, Cox):
            residuals, expected, observed = likelihood.bounded(curvatures)
        residuals = _orthogonal(residuals, projection, weights)
        if isinstance(likelihood, Linear):
            expected = _spreads(residuals, projection) ** 2
            is_normal = _looks_normal(residuals / np.sqrt(expected), weights)
        variances = expected if is_normal else _blend(expected, observed)
        return cls(
            likelihood, estimate.predictor, projection, residuals, curvatures, variances, is_normal
        )

    def slopes_beside(self, terms: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Of further `terms`. They and the `weights` are for some `rows`."""
        design, start = self.projection.design.take(rows), self.predictor[rows]
        estimate = maximise(self.likelihood.take(rows), design.plus(terms), weights, start)
        return estimate.slopes[len(design.terms) :]

    def beside(self, effects: np.ndarray, weights: np.ndarray) -> Baseline:
        """With the same terms, and these effects of other columns."""
        start = self.predictor + effects - np.average(effects, weights=weights)
        estimate = maximise(
            self.likelihood, self.projection.design, weights, start, self.projection
        )
        return Baseline.of(self.likelihood, estimate, weights)

    def of_values(self, values: np.ndarray, weights: np.ndarray) -> Baseline:
        """For other numbers, with the same terms."""
        likelihood = Linear(standardised(values[None])[0])
        return Baseline.of(
            likelihood,
            maximise(likelihood, self.projection.design, weights, None, self.projection),
            weights,
        )

    def of_timing(self, weights: np.ndarray) -> Baseline:
        """For effects on a survival target that change over time."""
        assert isinstance(self.likelihood, Cox)
        pulls, observed = self.likelihood.timing(self.predictor, weights)
        projection = Projection(self.projection.design, weights * pulls.curvatures)
        return replace(
            self,
            projection=projection,
            residuals=_orthogonal(pulls.residuals, projection, weights),
            curvatures=pulls.curvatures,
            variances=_blend(pulls.curvatures, observed),
        )

    def take(self, rows: np.ndarray, weights: np.ndarray) -> Baseline:
        """`weights` are those of these rows."""
        projection = Projection(self.projection.design.take(rows), self.projection.weights[rows])
        return Baseline(
            self.likelihood.take(rows),
            self.predictor[rows],
            projection,
            _orthogonal(self.residuals[rows], projection, weights),
            self.curvatures[rows],
            self.variances[rows],
            self.is_normal,
        )


def fit_baseline(
    likelihood: Likelihood,
    given: Given,
    weights: np.ndarray,
    subjects: np.ndarray | None,
    n_telling: float,
) -> Baseline:
    """`n_telling` is the number of rows, or less if events are rare. It bounds the terms."""
    n_terms = given.n_plain + int(n_telling // _ROWS_PER_FOLLOWED)
    design = Design(given.levels, given.terms[:n_terms])
    room = min(int(n_telling // _ROWS_PER_CHOSEN), _MAX_CHOSEN)
    curves = offer_curves(given.ranks, max(int(n_telling // _ROWS_PER_CURVE), 4))
    rows = sample_counted(weights, _SAMPLE_ROWS + 4 * (int(given.levels.max()) + len(design.terms)))
    estimate = maximise(likelihood, design, weights)
    if len(design.terms):
        (residuals, *_), variances = _responses(likelihood, estimate, weights)
        tried = sample_counted(weights, _ROWS_FOR_SETS)
        sets = TermSets(given, tried, variances[tried], subjects)
        if terms := sets.terms(sets.are_shown(residuals[None, tried], _CHANCE_OF_A_SET)):
            design = design.plus(*terms)
            estimate = maximise(likelihood, design, weights, estimate.predictor)
    for _ in range(_MAX_ROUNDS if len(design.terms) else 0):
        responses, variances = _responses(likelihood, estimate, weights)
        predictor = standardised(estimate.predictor[None])
        # A target that is clipped, ranked or on another scale is a curve of the sum of the effects.
        of_sum = 1 + np.unique(predictor, return_inverse=True)[1].astype(np.int32)
        offers = [
            *curves,
            *offer_curves(of_sum, _CURVES_OF_SUM),
            offer_steps(
                np.vstack([given.ranks, of_sum]), slice(None), responses[0][None], variances
            ),
            offer_products(design, given.n_plain),
            offer_values(np.vstack([predictor**2, predictor**3]), PLAIN_BAR),
        ]
        market = Market(offers, Projection(design.take(rows), variances[rows]), rows, subjects)
        ties = np.column_stack([market.sums(response) for response in responses])
        inflations = market.inflations(np.array([response[rows] for response in responses]))
        n_left = max(weights.sum() * estimate.projection.share_left, 1)
        by_chance = (1 + inflations * np.count_nonzero(weights) / len(rows)) / n_left
        # Where straight lines will do, terms that pass by chance would only cost power.
        is_straight = len(design.terms) == given.n_plain
        if is_straight and not market.is_wanted(ties**2 / market.sizes[:, None] / by_chance):
            break
        bars = np.maximum(market.bars[:, None], [PLAIN_BAR, BAR][: len(responses)])
        chosen = market.choose(ties, bars * by_chance, min(room, _PER_ROUND))
        if not len(chosen):
            break
        design, room = design.plus(*chosen), room - len(chosen)
        estimate = maximise(likelihood, design, weights, estimate.predictor)
    return Baseline.of(likelihood, estimate, weights)


def _responses(
    likelihood: Likelihood, estimate: Estimate, weights: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """What terms may explain, as `Market.choose` scales it, and the weights for their variances."""
    residuals, curvatures = estimate.pulls
    vectors = [_orthogonal(residuals, estimate.projection, weights)]
    if isinstance(likelihood, Linear):  # a term may also tell where the target varies most
        vectors.append(estimate.projection.residuals(np.abs(residuals)))
    else:
        curvatures = _blend(curvatures, residuals**2)
    weighted = [weights * vector for vector in vectors]
    n_rows = weights.sum()
    return [
        own / np.sqrt(n_rows * (own @ own) + 1e-300) for own in weighted
    ], weights**2 * curvatures


def _orthogonal(residuals: np.ndarray, projection: Projection, weights: np.ndarray) -> np.ndarray:
    """Take out exactly what the ridge and the last Newton step have left."""
    curvatures = np.divide(
        projection.weights, weights, out=np.ones(len(weights)), where=weights > 0
    )
    return curvatures * projection.residuals(residuals / curvatures)


def _blend(expected: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Dividing a sum by its expected variance skews it one way, and by its observed one twice as
    much the other way. In this mixture the two cancel, in any set of rows.
    """
    variances = (2 * expected + observed) / 3
    return np.maximum(variances, _LEAST_VARIANCE * variances.mean())


def _spreads(residuals: np.ndarray, projection: Projection) -> np.ndarray:
    """Each row's standard deviation, drawn to the common one as far as chance explains it."""
    weights, left = projection.weights, 1 - projection.leverages
    sizes = np.abs(residuals) / np.sqrt(np.maximum(left, 1e-6))
    mean = np.average(sizes, weights=weights * left + 1e-300)
    sizes = np.where(left > 1e-6, sizes, mean)
    rest = projection.residuals(sizes)
    departures = sizes - rest - mean
    by_chance = (weights @ rest**2) * (1 / max(projection.share_left, 1e-6) - 1)
    trust = max(1 - by_chance / (weights @ departures**2 + 1e-300), 0)
    spreads = np.maximum(mean + trust * departures, _LEAST_SPREAD * mean) + 1e-150
    return spreads * np.sqrt((weights @ residuals**2 + 1e-300) / (weights @ spreads**2))


def _looks_normal(residuals: np.ndarray, weights: np.ndarray) -> bool:
    second, third, fourth = (np.average(residuals**power, weights=weights) for power in (2, 3, 4))
    return bool(
        third**2 < NORMAL_SKEW**2 * second**3 and fourth < (3 + NORMAL_KURTOSIS) * second**2
    )
