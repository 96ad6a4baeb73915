"""Outliers, skew and copied rows, under default settings."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold

import shadowsift as ss
from shadowsift.table import as_table, as_target
from shadowsift.table.copies import find_sources
from shadowsift.table.outliers import clip_columns

WITH_FOLDS = [
    ss.RecursiveElimination,
    ss.ForwardSelection,
    ss.L1Selection,
    ss.PermutationImportance,
]
SELECTORS = [*WITH_FOLDS, ss.StabilitySelection, ss.TreeImportance, ss.MinimalSet]


def three_of_ten(n_rows=400, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 10))
    return X, X[:, :3].sum(axis=1) + rng.normal(size=n_rows)


@pytest.mark.parametrize("fault", ["code in X", "code in y", "skewed X"])
@pytest.mark.parametrize("kind", SELECTORS)
def test_far_values_hide_no_column(kind, fault):
    X, y = three_of_ten()
    if fault == "code in X":
        X[0, 0], X[:4, 1] = 1e6, -9999
    elif fault == "code in y":
        y[0] = 9999
    else:
        X = np.exp(2 * X)
    seeds = range(10 if kind is ss.TreeImportance else 1)  # its line is one forest's best copy
    support = np.mean([kind(random_state=seed).fit(X, y).support_ for seed in seeds], axis=0)
    assert (support[:3] == 1).all()
    assert support[3:].sum() <= 2


def test_a_column_may_span_all_floats():
    X, y = three_of_ten()
    X[:, 0] = np.tanh(X[:, 0]) * 1.7e308
    assert ss.RecursiveElimination(Ridge()).fit(X, y).support_[:3].all()


@pytest.mark.parametrize("kind", [ss.RecursiveElimination, ss.L1Selection])
def test_a_target_of_mostly_zeros_does_not_empty_the_selection(kind):
    found = []
    for seed in range(10):
        X, y = three_of_ten(seed=seed)
        amounts = np.random.default_rng([seed, 1]).lognormal(size=len(y))
        found.append(kind(min_features=1).fit(X, (y > 2) * amounts).support_[:3].sum())
    assert np.mean(found) > 1.3


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_only_far_values_are_clipped(kind):
    X = three_of_ten()[0]
    X[:, 1], X[:, 2], X[:, 3], X[:9, 4] = X[:, 1] > 2.3, np.nan, X[:, 3] * (X[:, 3] > 1), np.nan
    X[7, 0] = 1e6
    given = kind(X)
    clipped = clip_columns(as_table(given)).values
    clipped = clipped.toarray() if sparse.issparse(clipped) else clipped
    assert given[7, 0] == 1e6
    assert clipped[7, 0] == pytest.approx(5, abs=0.7)
    clipped[7, 0] = 1e6
    np.testing.assert_array_equal(clipped, X)


@pytest.mark.parametrize("kind", SELECTORS)
def test_copied_rows_do_not_make_noise_look_useful(kind):
    X, y = three_of_ten(150)
    support = kind(random_state=0).fit(np.tile(X, (3, 1)), np.tile(y, 3)).support_
    assert support[:3].all()
    assert support[3:].sum() <= 3


def test_compare_tests_no_row_on_its_own_copy():
    X = np.tile(three_of_ten(100)[0], (3, 1))
    with_id = np.column_stack([X, np.random.default_rng(0).permutation(300)])
    result = ss.compare(with_id, np.arange(300) % 2, ["variance"], cv=3)
    assert result.scores["score"].max() < 0.65


def test_rows_that_repeat_by_nature_are_not_grouped():
    X, y = three_of_ten()
    assert find_sources(as_table(X > 0), as_target(y > 0, 400)) is None
    X[:150] = y[:150] = 0
    assert find_sources(as_table(X), as_target(y, 400)) is None


@pytest.mark.parametrize("kind", WITH_FOLDS)
@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"scoring": "R2"}, "^scoring='R2' is not one of .* Did you mean 'r2'\\?$"),
        ({"scoring": "roc_auc"}, "'roc_auc' cannot score a regression.*Try 'r2'"),
        ({"cv": GroupKFold(3)}, "GroupKFold cannot split.*pass groups"),
    ],
)
def test_a_score_or_splitter_that_does_not_fit_is_named(kind, settings, words):
    with pytest.raises(ValueError, match=words):
        kind(**settings).fit(*three_of_ten(40))
