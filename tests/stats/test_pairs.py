"""The scan for interactions, against a slow, obvious twin."""

import numpy as np
import pytest
from scipy import stats

from shadowsift import CalibratedBoruta
from shadowsift.runtime.executor import Executor
from shadowsift.stats.kernels.pairs import PARTNER_BITS
from shadowsift.stats.outcome import Outcome
from shadowsift.stats.pair_search import N_SHORTLISTED, _as_signs, _search
from shadowsift.stats.pairs import examine_pairs
from shadowsift.table import as_table, as_target
from shadowsift.table.binning import bin_table


def examine(X, y):
    binned = bin_table(as_table(X), Executor())
    outcome = Outcome.versions_of(as_target(y, len(y)), binned)[-1]
    return examine_pairs(binned, outcome, *np.zeros((2, X.shape[1]), bool), Executor())


def test_each_column_gets_its_best_partner_and_pays_for_the_search():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(240, 6))
    y = X[:, 1] * X[:, 4] + 2 * rng.normal(size=240) > 0
    ranks = np.empty_like(X)
    for label in (False, True):
        ranks[y == label] = stats.zscore(stats.rankdata(X[y == label], axis=0))
    products = ranks[:, :, None] * ranks[:, None, :]
    products -= products.mean(axis=0)
    terms = products * stats.zscore(y * 1.0)[:, None, None]
    partners = (abs(terms.sum(axis=0)) * (1 - np.eye(6))).argmax(axis=1)
    variances = np.maximum((terms**2).sum(axis=0), (products**2).sum(axis=0)).clip(240)
    p_values = stats.chi2.sf(terms.sum(axis=0) ** 2 / variances, 1)[np.arange(6), partners]

    found = examine(X, y)
    assert found.partners.tolist() == partners.tolist()
    assert partners[[1, 4]].tolist() == [4, 1]
    np.testing.assert_allclose(found.log_p, np.log(np.minimum(5 * p_values, 1)), atol=1e-3)


@pytest.mark.parametrize("share_shifted", [0.5, 0.1])
def test_a_column_that_cancels_skewed_noise_is_no_partner(share_shifted):
    rng = np.random.default_rng(0)
    y, noise = rng.random(20_000) < share_shifted, rng.lognormal(size=20_000)
    X = np.column_stack([noise + 2 * y, noise + rng.normal(size=20_000)])
    assert examine(X, y).log_p.min() > np.log(0.001)


def test_effects_that_add_up_are_no_interaction():
    X = np.random.default_rng(0).normal(size=(20_000, 3))
    assert examine(X[:, :2], X.sum(axis=1)).log_p.min() > np.log(0.001)


@pytest.mark.parametrize("n_classes", [1, 3])
def test_the_search_keeps_the_partners_whose_signs_agree_best(n_classes):
    rng = np.random.default_rng(0)
    scores, bands = rng.normal(0.4, size=(45, 301)).astype(np.float32), rng.integers(3, size=301)
    head_starts, shares = 2 * rng.random(45), np.bincount(bands) / 301
    amounts = ((np.eye(3) - shares) / np.sqrt(shares))[bands]
    amounts = amounts if n_classes > 1 else stats.zscore(bands * 1.0)[:, None]
    signs = np.empty(scores.shape)
    for band in range(3):
        signs[:, bands == band] = stats.zscore(1.0 * (scores[:, bands == band] > 0), axis=1)
    strengths = (np.einsum("ar,br,ro->abo", signs, signs, amounts) ** 2).sum(axis=2) / 301
    strengths = strengths + head_starts - np.diag(np.full(45, np.inf))

    job = 45, [slice(20, 45), slice(0, 3), slice(3, 20)]
    keys = _search(_as_signs(scores, bands, amounts, head_starts), job, Executor())
    found = np.take_along_axis(strengths, keys % 2**PARTNER_BITS, axis=1)
    np.testing.assert_allclose(found, np.sort(strengths)[:, -N_SHORTLISTED:], atol=2e-3)


def test_a_pair_of_genotypes_is_found_among_thousands_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    X = rng.binomial(2, rng.uniform(0.1, 0.5, 3000), (400, 3000)).astype(np.float32)
    X[:, [7, 2990]] = rng.binomial(2, 0.3, (400, 2))
    y = (X[:, 7] > 0) ^ (X[:, 2990] > 0) ^ (rng.random(400) < 0.15)
    one, two = (CalibratedBoruta(n_jobs=n, random_state=0).fit(X, y) for n in (1, 3))
    assert one.summary().set_index("feature")["partner"][["x7", "x2990"]].tolist() == [
        "x2990",
        "x7",
    ]
    np.testing.assert_array_equal(one.p_values_, two.p_values_)


def test_a_column_that_hardly_varies_is_not_tested_and_costs_the_others_nothing():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    rare, y = np.arange(200) % 70 == 0, X[:, 0] * X[:, 1] > 0
    found = examine(np.column_stack([rare, X]), y)
    assert np.isnan(found.log_p[0])
    np.testing.assert_array_equal(found.log_p[1:], examine(X, y).log_p)
