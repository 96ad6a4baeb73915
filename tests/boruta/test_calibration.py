"""A quick, seeded part of benchmarks/truth.py. It fails if the rate of false picks breaks."""

import numpy as np
import pytest

from shadowsift import CalibratedBoruta, GreedyBoruta, datasets

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::shadowsift.SelectionWarning"),
]


def outcomes(make, n_seeds, fit_options=lambda X: {}, **settings):
    """The recall and the share of false picks of each run."""
    rows = []
    for seed in range(n_seeds):
        X, y, relevant, *groups = make(random_state=seed)
        options = {"groups": groups[0]} if groups else fit_options(X)
        selector = CalibratedBoruta(random_state=seed, n_jobs=1, **settings)
        picked = selector.fit(X, y, **options).support_
        found, false = picked[relevant].sum(), picked[~relevant].sum()
        rows.append((found / max(relevant.sum(), 1), false / max(found + false, 1)))
    return np.array(rows).T


def sized(generator, *sizes, **settings):
    return lambda random_state: generator(*sizes, random_state=random_state, **settings)


def random_walks(random_state):
    walks = np.random.default_rng(random_state).normal(size=(300, 21)).cumsum(axis=0)
    return walks[:, 1:], walks[:, 0], np.zeros(20, bool)


def plateaus(random_state):
    X, y, relevant = datasets.make_noise(30, 20, task="regression", random_state=random_state)
    return X.repeat(10, axis=0), y.repeat(10), relevant


NOISE = {
    "random walks": (random_walks, {"time_ordered": True}),
    "plateaus": (plateaus, {"time_ordered": True}),
    "plain": (sized(datasets.make_noise, 100, 30), {}),
    "blocks": (sized(datasets.make_blocks, 100, 30, task="regression"), {}),
    "subjects": (
        sized(datasets.make_grouped, 200, 20, n_groups=20, n_relevant=0, subject_share=1),
        {},
    ),
    "series": (sized(datasets.make_autocorrelated, 300, 20, n_relevant=0), {"time_ordered": True}),
    "weights tied to a column": (
        sized(datasets.make_noise, 300, 10),
        {"fit_options": lambda X: {"sample_weight": np.exp(X[:, 0])}},
    ),
}


@pytest.mark.parametrize("name", NOISE)
def test_noise_is_seldom_confirmed(name):
    make, settings = NOISE[name]
    if settings.get("time_ordered"):
        # The forest has no say on a series, so the least of one serves. This holds it to that.
        X, y, _ = make(random_state=0)
        default = CalibratedBoruta(random_state=0, **settings).fit(X, y)
        settings = {**settings, "n_rounds": 20, "n_estimators": 1}
        least = CalibratedBoruta(random_state=0, **settings).fit(X, y)
        np.testing.assert_array_equal(least.p_values_, default.p_values_)
    _, false = outcomes(make, 50, **settings)
    assert false.sum() <= 7  # at a rate of 0.05, 8 or more has a chance of 0.003


@pytest.mark.parametrize(
    ("make", "least_recall"),
    [
        (datasets.make_mixed, 0.7),
        (datasets.make_quadratic, 0.7),
        (datasets.make_periodic, 0.5),
        (datasets.make_tails, 0.4),
        (datasets.make_dominant, 0.85),
        (datasets.make_many_classes, 0.85),
        (sized(datasets.make_missing, effect=0.3), 0.8),
        (datasets.make_xor, 0.9),
    ],
)
def test_signals_are_found_with_few_false_picks(make, least_recall):
    recall, false = outcomes(make, 10)
    assert recall.mean() >= least_recall
    assert false.mean() <= 0.05 + 3 * false.std(ddof=1) / np.sqrt(len(false))


def test_greedy_knows_how_many_picks_chance_gives():
    fits = [
        GreedyBoruta(random_state=seed).fit(*datasets.make_noise(random_state=seed)[:2])
        for seed in range(30)
    ]
    picked, expected = np.mean([(fit.n_features_, fit.n_chance_picks_) for fit in fits], axis=0)
    assert expected == pytest.approx(picked, rel=0.3)
