"""Keep a column that only changes who is censored from passing for one that changes the hazard.

If censoring depends on it and also on a risk factor, those who stay in the study differ in that
factor from one value of the column to another, and so do their hazards. One Cox model of all such
columns has no such bias. What it predicts is then compared over all rows, before anyone has left,
so a column that merely repeats a risk factor keeps its tie.

Rounded times do similar harm, since a row that left early in a period counts for all of it. The
truth lies between counting it fully and not at all.
"""

from dataclasses import replace

import numpy as np

from shadowsift.runtime.executor import Executor
from shadowsift.runtime.threads import spans
from shadowsift.stats.columns import examine_columns
from shadowsift.stats.given.baseline import Baseline
from shadowsift.stats.given.likelihoods import Cox, Estimate, maximise
from shadowsift.stats.given.projection import Projection, standardised
from shadowsift.stats.kernels.shapes import TREND
from shadowsift.stats.outcome import Outcome, straight_scores
from shadowsift.table import BinnedTable, Quantity, Rows, Survival, Target
from shadowsift.table.survival import RiskSets

_LOG_P_OF_A_TIE = np.log(0.01)  # a weaker tie to censoring biases no test visibly
_LOG_P_OF_A_CAUSE = np.log(0.1)  # lenient, since each cause that the model lacks leaves some bias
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
    if not (is_hopeful := log_p < _LOG_P_OF_HOPE).any():
        return discounts
    ties = _ties_to_censoring(binned, target, outcome, threads)
    if not len(suspects := np.flatnonzero((ties < _LOG_P_OF_A_TIE) & is_hopeful)):
        return discounts
    is_cause = (ties < _LOG_P_OF_A_CAUSE) & ~np.isnan(log_p)
    has_ties = len(np.intersect1d(target.times[target.events], target.times[~target.events])) > 0
    joint = [
        _fit_jointly(binned, target, outcome, is_cause, log_p, in_tie)
        for in_tie in ([1, 0] if has_ties else [1])
    ]
    of_all_rows = Projection(baseline.projection.design, weights)
    for span in spans(len(suspects), _BLOCK_CELLS // binned.n_rows):
        scores = _trends(binned, suspects[span], outcome)
        rests = weights * baseline.projection.residuals(scores)
        alone = (rests @ baseline.residuals) ** 2 / (rests**2 @ baseline.variances + 1e-30)
        rests = of_all_rows.residuals(scores)
        bounds = [_z_scores(rests, own, of_all_rows) for own in joint]
        fair = np.clip(0, np.min(bounds, axis=0), np.max(bounds, axis=0))
        discounts[suspects[span]] = np.maximum(alone - fair**2, 0)
    return discounts


def as_if_uncensored(binned: BinnedTable, target: Survival, threads: Executor) -> Target:
    """For a forest: log hazards and their errors, if a clear risk factor drives censoring too."""
    (outcome,) = Outcome.versions_of(replace(target, rows=Rows()), binned)
    log_p = examine_columns(binned, outcome, threads).log_p[:, TREND]
    clearly = _LOG_P_OF_A_TIE - np.log(binned.n_columns)
    if not (is_clear := log_p < clearly).any():
        return target
    ties = _ties_to_censoring(binned, target, outcome, threads)
    if not (ties[is_clear] < clearly).any():
        return target
    joint = _fit_jointly(binned, target, outcome, is_clear, log_p, 1)
    residuals, curvatures = joint.pulls
    values = joint.predictor + residuals / np.average(curvatures, weights=outcome.weights)
    return Quantity(values=values, weights=target.weights, rows=target.rows).without_outliers()


def _ties_to_censoring(
    binned: BinnedTable, target: Survival, outcome: Outcome, threads: Executor
) -> np.ndarray:
    """Beyond the outcome's terms, which hold the curves that any candidate clearly follows."""
    assert outcome.baseline is not None
    if target.events[target.counted].all():
        return np.zeros(binned.n_columns)
    model, weights = Cox(RiskSets(target.times, ~target.events)), outcome.weights.astype(float)
    estimate = maximise(model, outcome.baseline.projection.design, weights)
    leaving = outcome.with_baseline(Baseline.of(model, estimate, weights))
    return examine_columns(binned, replace(leaving, rows=Rows()), threads).log_p[:, TREND]


def _fit_jointly(
    binned: BinnedTable,
    target: Survival,
    outcome: Outcome,
    chosen: np.ndarray,
    log_p: np.ndarray,
    in_tie: float,
) -> Estimate:
    """Any given columns, and as many of the `chosen` as the events allow, the strongest first."""
    assert outcome.baseline is not None
    room = int(np.clip(outcome.weights @ target.events // _EVENTS_PER_FITTED, 1, _MAX_FITTED))
    columns = np.flatnonzero(chosen)[np.argsort(log_p[chosen], kind="stable")][:room]
    design = outcome.baseline.projection.design.plus(_trends(binned, columns, outcome))
    model = Cox(RiskSets(target.times, target.events, in_tie))
    return maximise(model, design, outcome.weights, outcome.baseline.predictor)


def _trends(binned: BinnedTable, columns: np.ndarray, outcome: Outcome) -> np.ndarray:
    """(columns, rows). The score of a level is how far its hazard lies from the common one."""
    trends = np.empty((len(columns), binned.n_rows))
    for trend, at in zip(trends, columns, strict=True):
        codes = (column := binned.take_dense(slice(at, at + 1))).codes[0]
        totals, scores = straight_scores(column, outcome.weights)
        if column.is_category[0]:
            sums = np.bincount(codes, outcome.weights * outcome.values, len(totals))
            scores = sums / (totals + 1)
        trend[:] = scores[codes]
    return standardised(trends)


def _z_scores(scores: np.ndarray, joint: Estimate, of_all_rows: Projection) -> np.ndarray:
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
    return (ties + unfitted @ residuals) / np.sqrt(variances + 1e-30)
