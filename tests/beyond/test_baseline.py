"""The model of the given columns, against other libraries and plain least squares."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import LogisticRegression

from shadowsift.runtime.executor import Executor
from shadowsift.stats.columns import examine_columns
from shadowsift.stats.given.likelihoods import Cox, Logit, maximise
from shadowsift.stats.given.preparation import with_given
from shadowsift.stats.given.projection import Design, Projection, standardised
from shadowsift.stats.outcome import Outcome
from shadowsift.stats.shuffles import Shuffler
from shadowsift.table import as_table, as_target, bin_table
from shadowsift.table.survival import RiskSets


@given(st.integers(0, 999), st.integers(0, 4), st.integers(1, 40), st.booleans())
def test_a_projection_is_weighted_least_squares(seed, n_terms, n_levels, collinear):
    rng = np.random.default_rng(seed)
    levels, terms = rng.integers(n_levels, size=90), rng.normal(size=(n_terms, 90))
    terms = np.vstack([terms, terms.sum(axis=0) + (levels == 0)]) if collinear else terms
    weights, vectors = rng.uniform(0.1, 2, 90), rng.normal(size=(50, 90))
    design = np.vstack([terms, np.eye(n_levels)[levels].T]).T * np.sqrt(weights)[:, None]
    hat = design @ np.linalg.pinv(design, 1e-9)
    expected = vectors - (vectors * np.sqrt(weights)) @ hat / np.sqrt(weights)
    projection = Projection(Design(levels, terms), weights)
    assert_allclose(projection.residuals(vectors), expected, atol=1e-8)
    assert_allclose(projection.residuals(vectors[0]), expected[0], atol=1e-8)
    assert_allclose(projection.residuals(vectors.astype(np.float32)), expected, atol=1e-4)
    assert_allclose(projection.leverages, np.diag(hat), atol=1e-8)
    assert_allclose(projection.share_left_of(np.arange(90)), (90 - np.trace(hat)) / 89, atol=1e-8)


def test_the_logistic_fit_is_that_of_scikit_learn(target):
    rng = np.random.default_rng(1)
    terms, weights = rng.normal(size=(3, 2000)), rng.uniform(0.5, 1.5, 2000)
    y = target("classification", terms[0] - terms[1] / 2, rng)
    found = maximise(Logit(y), Design(np.zeros(2000, int), terms), weights)
    assert_allclose(
        found.slopes, LogisticRegression(C=10).fit(terms.T, y, weights).coef_[0], atol=0.02
    )


def test_the_cox_fit_with_ties_is_that_of_scikit_survival(target):
    models = pytest.importorskip("sksurv.linear_model")
    rng = np.random.default_rng(1)
    terms = rng.normal(size=(3, 600))
    y = target("survival", terms[0] - terms[1] / 2, rng)
    y["time"] = y["time"].round(1)
    model, design = Cox(RiskSets(y["time"], y["event"])), Design(np.zeros(600, int), terms)
    expected = models.CoxPHSurvivalAnalysis(alpha=0.1).fit(terms.T, y).coef_
    assert_allclose(maximise(model, design, np.ones(600)).slopes, expected, atol=0.02)


def test_a_cox_fit_on_terms_with_far_tails_stays_finite(target):
    rng = np.random.default_rng(5)
    for _ in range(10):
        z = rng.lognormal(size=(3, 400))
        y = target("survival", np.log(z[0]) ** 2 / 2, rng)
        terms = standardised(np.vstack([z, z**2, z**3, z * z[::-1] ** 2]))
        model, design = Cox(RiskSets(y["time"], y["event"])), Design(np.zeros(400, int), terms)
        assert np.abs(maximise(model, design, np.ones(400)).pulls.residuals).max() < 15


def trend_log_p(X, y, n_given):
    table = as_table(X)
    target = with_given(as_target(y, len(y)), table, np.arange(n_given))
    binned = bin_table(table, Executor(), with_places=True)
    (outcome,) = Outcome.versions_of(target, binned)
    return examine_columns(binned, outcome, Executor()).log_p[n_given:, 0]


def test_a_trend_has_the_p_value_of_the_partial_correlation():
    rng = np.random.default_rng(2)
    Z, own = rng.uniform(size=(200, 3)), rng.uniform(size=(200, 40))
    X, y = (
        own + Z @ rng.normal(size=(3, 40)),
        3 * Z.sum(axis=1) + rng.uniform(size=200) + own[:, 0] / 3,
    )
    design, both = np.column_stack([Z, np.ones(200)]), np.column_stack([y, X])
    rests = both - design @ np.linalg.lstsq(design, both)[0]
    shares = np.corrcoef(rests.T)[0, 1:] ** 2
    expected = stats.f.logsf(shares / (1 - shares) * 195, 1, 195)
    assert_allclose(trend_log_p(np.hstack([Z, X]), y, 3), expected, rtol=0.15, atol=0.1)


def test_faint_curves_that_many_columns_share_become_terms():
    """Judged column by column, they would leave over 10% of the shared part."""
    rng, left = np.random.default_rng(6), []
    for _ in range(5):
        z = rng.normal(size=(9, 400))
        shared = standardised(np.vstack([np.abs(z[:3]), np.exp(z[3:6]), np.sin(2.5 * z[6:])]))
        X = rng.normal(size=(80, 400)) + (shared := shared.sum(axis=0) / 3)
        table = as_table(np.vstack([z, X]).T)
        known = with_given(as_target(rng.normal(size=400), 400), table, np.arange(9)).given
        projection = Projection(Design(known.levels, known.terms), np.ones(400))
        left.append(projection.residuals(shared).var())
    assert np.mean(left) < 0.05


def test_two_arms_have_about_the_p_value_of_the_log_rank_test(target):
    rng = np.random.default_rng(3)
    X = rng.integers(2, size=(600, 8))
    y = target("survival", 0.4 * X[:, 0], rng)
    arms = stats.CensoredData.right_censored
    expected = [
        stats.logrank(*(arms(y["time"][x == arm], ~y["event"][x == arm]) for arm in (0, 1))).pvalue
        for x in X.T
    ]
    assert_allclose(trend_log_p(X, y, 0), np.log(expected), rtol=0.25, atol=0.3)


def test_a_matched_shadow_takes_each_row_once_from_one_of_like_risk():
    rng = np.random.default_rng(4)
    risks = rng.permutation(400)
    shadows = Shuffler(as_target(risks, 400), risks).together(np.arange(1), 0, rng)
    (order,) = shadows.orders
    assert sorted(order) == list(range(400))
    assert np.abs(risks[order] - risks).max() < 10
    assert np.mean(order == np.arange(400)) < 0.25
