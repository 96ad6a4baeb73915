"""Small generated stand-ins for the real tables of benchmarks/truth.py.

Each is run so often that a true rate of 10% would lie two standard errors above its bound.
"""

import numpy as np
import pytest

from shadowsift import datasets
from shadowsift.boruta.evidence import gather_evidence
from shadowsift.runtime.executor import Executor
from shadowsift.stats.outcome import Outcome
from shadowsift.table import as_table, as_target
from shadowsift.table.binning import bin_table
from shadowsift.table.dependence import examine_rows

BOUND = 0.07


def confirmed(X, y, **vectors):
    """The default rule without its forest, which would take most of the time and add little."""
    table = as_table(X)
    target = examine_rows(table, as_target(y, len(y), **vectors), "auto")
    binned = bin_table(table, Executor(), with_places=True)
    outcomes = Outcome.versions_of(target, binned)
    return gather_evidence(binned, target, outcomes, Executor()).combined.q_values <= 0.05


def genes(rng, n_rows, n_columns):
    """Skewed columns that share three hidden factors."""
    factors = rng.normal(size=(n_rows, 3)) @ rng.normal(size=(3, n_columns))
    values = np.exp(0.3 * (factors + rng.normal(size=(n_rows, n_columns))))
    return (values - values.mean(axis=0)) / values.std(axis=0)


def permuted(rng):
    X = np.column_stack([genes(rng, 60, 10), rng.poisson(0.1, (60, 10))])
    return X, rng.permutation(60) < 12, 0, {}


def spiked(rng, n_rows=60):
    X, y = genes(rng, n_rows, 60), np.arange(n_rows) % 2
    X[:, :8] += 1.5 * y[:, None]
    return X, y, 8, {}


def spiked_tall(rng):
    return spiked(rng, 600)


def planted(rng):
    X = genes(rng, 170, 40)
    y = X[:, :8] @ rng.choice([-1, 1], 8) + rng.normal(size=170)
    X[:, 8:] = rng.permutation(X[:, 8:])
    return X, y, 8, {}


def slid(rng):
    X, y, _ = datasets.make_autocorrelated(
        120, 8, n_relevant=3, task="regression", random_state=rng
    )
    return np.roll(X[::-1], 50, axis=0) + rng.normal(size=(120, 8)).cumsum(axis=0) / 4, y, 0, {}


def runs(rng):
    subjects = np.arange(30).repeat(rng.integers(3, 10, 30))
    X = rng.normal(size=(30, 8))[subjects] + rng.normal(size=(len(subjects), 8)) * np.arange(8) / 8
    return X, (rng.permutation(30) % 2)[subjects], 0, {}


def panel(rng):
    groups, periods = np.divmod(np.arange(8 * 20), 20)
    shared = rng.normal(size=(20, 5)).cumsum(axis=0)[periods]
    fixed = rng.normal(size=(8, 5))[groups]
    y = shared[:, 0] + fixed[:, 0] + rng.normal(size=160)
    return np.hstack([shared[:, 1:], fixed[:, 1:]]), y, 0, {"groups": groups, "time": periods}


def uneven_weights(rng):
    weights = rng.lognormal(0, 1.5, 200)
    return rng.normal(size=(200, 10)), rng.normal(size=200), 0, {"sample_weight": weights}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "n_runs"),
    [
        *((make, 400) for make in (permuted, slid, runs, panel, uneven_weights)),
        *((make, 120) for make in (spiked, spiked_tall, planted)),
    ],
)
def test_the_share_of_false_picks_holds(make, n_runs):
    shares, recalls = np.zeros((2, n_runs))
    for seed in range(n_runs):
        X, y, n_relevant, vectors = make(np.random.default_rng(seed))
        picked = confirmed(X, y, **vectors)
        shares[seed] = picked[n_relevant:].sum() / max(picked.sum(), 1)
        recalls[seed] = picked[:n_relevant].mean() if n_relevant else 1
    assert shares.mean() <= BOUND
    assert 2 * shares.std() / np.sqrt(n_runs) <= 0.10 - BOUND
    assert recalls.mean() >= 0.6
