"""Keep a column that only changes who is censored from passing for one that changes the hazard.

If censoring depends on it and also on a risk factor, those who stay in the study differ in that
factor from one value of the column to another, and so do their hazards. One Cox model of all such
columns has no such bias. What it predicts is then compared over all rows, before anyone has left,
so a column that merely repeats a risk factor keeps its tie.

Rounded times do similar harm, since a row that left early in a period counts for all of it.
"""

from dataclasses import replace

import numpy as np

from shadowsift.runtime.executor import Executor
from shadowsift.runtime.threads import spans
from shadowsift.stats.columns import examine_columns
from shadowsift.stats.given.likelihoods import Cox, Estimate, maximise
from shadowsift.stats.given.projection import Projection, standardised
from shadowsift.stats.kernels.shapes import TREND
from shadowsift.stats.outcome import Outcome, straight_scores
from shadowsift.table import BinnedTable, Rows, Survival
from shadowsift.table.survival import RiskSets

_LOG_P_OF_A_TIE = np.log(0.01)  # a weaker tie to censoring biases no test visibly
_LOG_P_OF_HOPE = np.log(0.05)  # no usual rate confirms a column beyond it
_MAX_FITTED, _EVENTS_PER_FITTED = 48, 4
_BLOCK_CELLS = 2**20


def censoring_discounts(
    binned: BinnedTable, target: Survival, outcome: Outcome, log_p: np.ndarray, threads: Executor
) -> np.ndarray:
    """For each column, the chi-square that its trend owes to censoring.

    `log_p` is its evidence so far, or NaN.
    """
    discounts, baseline, weights = np.zeros(binned.n_columns), outcome.baseline, outcome.weights
    assert baseline is not None
    is_hopeful = log_p < _LOG_P_OF_HOPE
    if not is_hopeful.any() or target.events[weights > 0].all():
        return discounts
    (leaving,) = Outcome.versions_of(replace(target, events=~target.events), binned)
    ties = examine_columns(binned, replace(leaving, rows=Rows()), threads).log_p[:, TREND]
    causes = np.flatnonzero((ties < _LOG_P_OF_A_TIE) & ~np.isnan(log_p))
    causes = causes[np.argsort(log_p[causes], kind="stable")]
    if not len(suspects := causes[is_hopeful[causes]]):
        return discounts

    def scores_of(columns: np.ndarray) -> np.ndarray:
        return standardised(
            np.array([_trend(binned.take(slice(at, at + 1)), outcome) for at in columns])
        )

    room = int(np.clip(weights @ target.events // _EVENTS_PER_FITTED, 1, _MAX_FITTED))
    given, start = baseline.projection.design, baseline.predictor
    design, of_all_rows = given.plus(scores_of(causes[:room])), Projection(given, weights)
    models = [Cox(RiskSets(target.times, target.events))]
    if len(np.intersect1d(target.times[target.events], target.times[~target.events])):
        models.append(Cox(RiskSets(target.times, target.events, in_tie=0.5)))
    joint = [maximise(model, design, weights, start) for model in models]
    for span in spans(len(suspects), _BLOCK_CELLS // binned.n_rows):
        scores = scores_of(suspects[span])
        rests = weights * baseline.projection.residuals(scores)
        alone = (rests @ baseline.residuals) ** 2 / (rests**2 @ baseline.variances + 1e-30)
        rests = of_all_rows.residuals(scores)
        fair = np.min([_chi_square(rests, own, of_all_rows) for own in joint], axis=0)
        discounts[suspects[span]] = np.maximum(alone - fair, 0)
    return discounts


def _trend(column: BinnedTable, outcome: Outcome) -> np.ndarray:
    """A score for each row. That of a level is how far its hazard lies from the common one."""
    codes, (totals, scores) = (
        column.dense_codes(slice(None))[0],
        straight_scores(column, outcome.weights),
    )
    if column.is_category[0]:
        scores = np.bincount(codes, outcome.weights * outcome.values, len(totals)) / (totals + 1)
    return scores[codes]


def _chi_square(scores: np.ndarray, joint: Estimate, of_all_rows: Projection) -> np.ndarray:
    """For the slope of the predicted log hazard on each of `scores`, with what the fit lacks."""
    weights, (residuals, curvatures) = of_all_rows.weights, joint.pulls
    predicted, weighted = of_all_rows.residuals(joint.predictor), weights * scores
    unfitted = (
        weights * joint.projection.residuals(scores) / np.average(curvatures, weights=weights)
    )
    ties = weighted @ predicted
    # The errors of the model's slopes, of the part that it lacks, and of the other columns' ties.
    variances = (joint.projection.coordinates(weighted) ** 2).sum(axis=1) + unfitted**2 @ curvatures
    slopes = ties / (np.einsum("cr,cr->c", weighted, scores) + 1e-30)
    variances += ((weighted * (predicted - slopes[:, None] * scores)) ** 2).sum(axis=1)
    return (ties + unfitted @ residuals) ** 2 / (variances + 1e-30)
