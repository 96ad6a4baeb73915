"""The scan for interactions, against a slow, obvious twin."""

import numpy as np
import pytest
from scipy import stats

from shadowsift.runtime.executor import Executor
from shadowsift.stats.outcome import Outcome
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
