import doctest
import inspect
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.datasets import make_classification

from shadowsift import datasets
from shadowsift.datasets import examples
from shadowsift.table import infer_task

TASKS = ("classification", "regression")
FIXED_TASKS = {
    "make_article": "classification",
    "make_heavy_tailed": "regression",
    "make_many_classes": "classification",
    "make_rare_positives": "classification",
}
EVERY_TASK = [
    (name, task)
    for name in datasets.__all__
    for task in TASKS
    if FIXED_TASKS.get(name, task) == task
]
NARROW = {
    "make_article": {"n_features": 12, "n_redundant": 3},
    "make_blocks": {"n_features": 11, "block_size": 3, "n_relevant_blocks": 2},
    "make_drivers": {},
    "make_linear": {"n_features": 24},
    "make_mixed": {"n_binary": 2, "n_continuous": 2, "n_categorical": 2},
}


def make(name, task, **settings):
    """A table with few columns."""
    settings = NARROW.get(name, {"n_features": 14}) | settings
    return getattr(datasets, name)(**settings, **({} if name in FIXED_TASKS else {"task": task}))


def taking(parameter):
    return [
        name
        for name in datasets.__all__
        if parameter in inspect.signature(getattr(datasets, name)).parameters
    ]


def in_bins(values, edges=(0.01, 0.2, 0.4, 0.6, 0.8, 0.99)):
    """Whole numbers from 0, with gaps and tails apart."""
    values = pd.Series(values)
    if not pd.api.types.is_numeric_dtype(values):
        values = pd.Series(pd.factorize(values, sort=True)[0])
    if values.nunique() <= 50:
        return pd.factorize(values)[0]
    return np.where(values.isna(), len(edges) + 1, np.searchsorted(values.quantile(edges), values))


def independence(first, second):
    """SciPy's p-value for two binned columns."""
    return stats.chi2_contingency(stats.contingency.crosstab(first, second).count).pvalue


def p_values(X, y):
    target = in_bins(y, edges=(0.25, 0.5, 0.75))
    return np.array([independence(in_bins(x), target) for _, x in pd.DataFrame(X).items()])


@pytest.mark.parametrize(("name", "task"), EVERY_TASK)
def test_a_seed_gives_one_table_of_the_stated_task(name, task):
    X, y, relevant, *_ = first = make(name, task, random_state=3)
    assert X.shape == (len(y), len(relevant))
    assert relevant.dtype == bool
    assert infer_task(y) == task
    for part, again in zip(first, make(name, task, random_state=3), strict=True):
        assert pd.DataFrame(part).equals(pd.DataFrame(again))
    for other in (4, np.random.default_rng(4), None):
        assert not np.array_equal(y, make(name, task, random_state=other)[1])


# Rows that depend on each other would fool the test, so those generators are set to have none.
INDEPENDENT_ROWS = {"make_autocorrelated": {"coefficient": 0}, "make_grouped": {"n_groups": 40_000}}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "task"), [case for case in EVERY_TASK if case[0] != "make_xor"])
def test_the_mask_is_what_an_independence_test_finds_in_many_rows(name, task):
    X, y, relevant, *_ = make(name, task, n_samples=40_000, **INDEPENDENT_ROWS.get(name, {}))
    if name == "make_article":  # its classes differ in covariance, which a single column can hide
        products = X[:, :, None] * X[:, None, :5]
        differences = stats.ttest_ind(products[y == 0], products[y == 1], equal_var=False)
        assert_array_equal(differences.pvalue.min(axis=1) < 1e-5, relevant)
    else:
        assert_array_equal(p_values(X, y) < 1e-5, relevant)


@pytest.mark.parametrize("task", TASKS)
def test_xor_columns_matter_only_together(task):
    X, y, relevant = datasets.make_xor(20_000, 6, task=task)
    assert relevant.tolist() == [True, True, False, False, False, False]
    assert p_values(X, y).min() > 1e-4
    assert_allclose(np.std(y - (X[:, 0] * X[:, 1] < 0)), 0.25 * (task == "regression"), atol=0.01)


@pytest.mark.parametrize("generator", [datasets.make_quadratic, datasets.make_periodic])
def test_curved_effects_leave_no_correlation(generator):
    X, y, _ = generator(40_000, 6, task="regression")
    assert np.abs(np.corrcoef(X.T, y)[-1, :-1]).max() < 0.025


def test_tail_effects_vanish_with_the_tails():
    X, y, _ = datasets.make_tails(40_000, 6, task="regression")
    inside = (np.abs(X) < 2.5).all(axis=1)
    assert p_values(X[inside], y[inside]).min() > 1e-4
    assert_allclose([y[X[:, 0] > 2.5].mean(), y[X[:, 1] < -2.5].mean()], 1.5, atol=0.3)


def test_only_the_gaps_carry_signal():
    X, y, _ = datasets.make_missing(40_000, 8)
    assert_allclose(np.isnan(X).mean(axis=0), 0.2, atol=0.01)
    for x in X.T:
        present = ~np.isnan(x)
        assert independence(in_bins(x[present]), y[present]) > 1e-4


@pytest.mark.parametrize(
    ("generator", "expected"),
    [
        (partial(datasets.make_linear, n_features=4, n_relevant=3, effect=0.5), [0.5, -0.5, 0.5]),
        (partial(datasets.make_dominant, n_features=4, n_relevant=3), [3, 0.4, -0.4]),
        (datasets.make_drivers, [2, -1.5, 1]),
    ],
)
def test_least_squares_recovers_the_effects(generator, expected):
    X, y, _ = generator(n_samples=40_000, task="regression")
    assert_allclose(np.linalg.lstsq(np.asarray(X)[:, :3], y)[0], expected, atol=0.03)


def test_drivers():
    X, y, _ = datasets.make_drivers()
    assert X.shape == (500, 20)
    assert list(X.columns[10:]) == [f"noise_{number}" for number in range(1, 11)]
    assert_allclose(np.std(X["copy_x2"] - X["x2"]), 0.1, atol=0.015)
    assert_array_equal(y, datasets.make_drivers(task="regression")[1] > 0)


def test_the_article_is_scikit_learns_table_with_its_rows_shuffled():
    X, y, relevant = datasets.make_article()
    settings = {"n_clusters_per_class": 1, "flip_y": 0.3, "class_sep": 0.0001, "shuffle": False}
    expected = make_classification(
        1000, 500, n_informative=5, n_redundant=50, random_state=42, **settings
    )
    ours, theirs = np.column_stack([X, y]), np.column_stack(expected)
    assert_array_equal(ours[ours[:, 0].argsort()], theirs[theirs[:, 0].argsort()])
    assert abs(np.corrcoef(y, np.arange(1000))[0, 1]) < 0.15
    assert relevant.sum() == 55
    assert np.linalg.matrix_rank(X[:, relevant]) == 5


def test_blocks_are_correlated_within_and_not_between():
    X, _, relevant = datasets.make_blocks(20_000, 7, block_size=3)
    block = np.arange(7) // 3
    assert_allclose(np.cov(X.T), 0.9 * (block == block[:, None]) + 0.1 * np.eye(7), atol=0.04)
    assert not relevant.any()


def test_mixed_columns_have_their_types():
    X, _, relevant = datasets.make_mixed()
    assert list(X.columns[relevant]) == [f"signal_{number}" for number in range(1, 7)]
    assert set(X["signal_1"]) == {0, 1}
    assert X.select_dtypes("category").nunique().tolist() == [50] * 20
    assert X["row_id"].is_unique
    assert X["text_id"].is_unique
    assert pd.api.types.is_string_dtype(X["text_id"])


def test_awkward_targets():
    assert datasets.make_rare_positives()[1].sum() == 50
    assert np.bincount(datasets.make_many_classes()[1]).tolist() == [50] * 20
    with_outliers = datasets.make_heavy_tailed(2000, n_relevant=0)[1]
    without = datasets.make_heavy_tailed(2000, n_relevant=0, outlier_share=0)[1]
    assert stats.kstest(without, stats.t(2).cdf).pvalue > 1e-3
    assert (np.abs(with_outliers - without) >= 20).sum() == 20


def test_subjects_have_unequal_counts_and_the_stated_share_of_variance():
    X, y, _, groups = datasets.make_grouped(
        20_000, 4, n_groups=2000, n_relevant=0, task="regression"
    )
    counts = np.bincount(groups)
    assert (len(counts), counts.min()) == (2000, 1)
    assert counts.max() > 30
    assert (np.diff(groups) < 0).any()
    within = pd.DataFrame(np.column_stack([X, y])).groupby(groups).var().mean()
    assert_allclose(within, [0, 0.1, 0.5, 1, 0.2], rtol=0.1, atol=1e-12)


def test_a_subject_can_have_a_single_label():
    _, y, _, groups = datasets.make_grouped(n_relevant=0, subject_share=1)
    assert pd.Series(y).groupby(groups).nunique().max() == 1


def test_series_have_the_stated_autocorrelation():
    X, y, _ = datasets.make_autocorrelated(40_000, 3, n_relevant=0, task="regression")
    series = np.column_stack([X, y])
    assert_allclose([np.corrcoef(x[1:], x[:-1])[0, 1] for x in series.T], 0.9, atol=0.01)
    assert_allclose(np.cov(series.T), np.eye(4), atol=0.1)
    first_rows = datasets.make_autocorrelated(3, 20_000)[0]
    assert_allclose(first_rows.var(axis=1), 1, atol=0.05)


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [
        (name, parameter, value)
        for parameter, value in [
            ("task", "ranking"),
            ("n_samples", 1),
            ("n_features", 2.5),
            ("n_relevant", -1),
            ("effect", 0),
            ("effect", np.nan),
            ("correlation", 1),
            ("coefficient", 1),
            ("missing_share", 0),
            ("n_groups", 1),
        ]
        for name in taking(parameter)
    ],
)
def test_a_bad_setting_is_named(name, parameter, value):
    with pytest.raises(ValueError, match=f"^{parameter} must be"):
        getattr(datasets, name)(**{parameter: value})


def test_impossible_sizes_are_refused():
    with pytest.raises(ValueError, match="20 relevant columns do not fit in n_features=10"):
        datasets.make_linear(n_features=10)
    with pytest.raises(MemoryError, match="fewer rows or columns"):
        datasets.make_noise(10**9, 10**6)


@pytest.mark.parametrize("module", [datasets, examples])
def test_docstring_examples(module):
    result = doctest.testmod(module)
    assert result.attempted
    assert not result.failed
