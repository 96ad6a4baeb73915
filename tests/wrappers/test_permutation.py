import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import LeaveOneOut
from sklearn.tree import DecisionTreeRegressor

from shadowsift import Forest, PermutationImportance


def frame(n_rows=300):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 4)), columns=list("abcd"))
    return X, 2 * X["a"] + X["b"]


@pytest.mark.parametrize(
    ("model", "scoring"),
    [(RandomForestClassifier(8, random_state=0), "f1_macro"), (LogisticRegression(), None)],
)
def test_a_frozen_model_gets_scikit_learns_importances(model, scoring):
    X, y = frame(600)
    y = np.where(y > 0, "yes", "no")
    model.fit(X[:300], y[:300])
    options = {"n_repeats": 15, "scoring": scoring, "random_state": 0}
    ours = PermutationImportance(FrozenEstimator(model), **options).fit(X[300:], y[300:])
    theirs = permutation_importance(model, X[300:], y[300:], **options)
    errors = theirs.importances_std * np.sqrt(2 / 15)
    assert (np.abs(ours.scores_ - theirs.importances_mean) <= 4 * errors + 1e-3).all()
    assert ours.summary()["spread"][0] == pytest.approx(theirs.importances_std[0], rel=0.6)
    assert ours.get_feature_names_out().tolist() == ["a", "b"]


def test_a_least_squares_fall_is_twice_the_explained_share():
    X, y = frame(3000)
    scores = PermutationImportance(LinearRegression()).fit(X, y).scores_
    assert scores == pytest.approx([2 * 4 / 5, 2 * 1 / 5, 0, 0], abs=0.06)


def test_what_a_model_memorised_does_not_count():
    X, _ = frame()
    y = np.random.default_rng(1).normal(size=300)
    selector = PermutationImportance(DecisionTreeRegressor(), min_features=1).fit(X, y)
    assert set(selector.summary()["decision"]) == {"forced", "dropped"}
    assert np.abs(selector.scores_).max() < 0.4  # on its training rows, about 1


@pytest.mark.parametrize("as_text", [False, True])
def test_the_only_informative_column_duplicated(as_text):
    X, _ = frame()
    y = X["a"] > 0
    X["a"] = X["a"].round(1).astype("category") if as_text else X["a"]
    summary = PermutationImportance().fit(X.assign(copy=X["a"]), y).summary()
    assert summary["feature"][summary["selected"]].tolist() == ["a", "copy"]
    assert summary["group"][:2].tolist() == ["a", "a"]


@pytest.mark.slow
@pytest.mark.parametrize(("n_rows", "n_levels"), [(60, 6), (300, 40)])
def test_a_category_with_few_rows_in_each_level_is_found(n_rows, n_levels):
    X, _ = frame(n_rows)
    levels = np.random.default_rng(1).integers(n_levels, size=n_rows)
    selector = PermutationImportance().fit(X.assign(town=levels.astype(str)), levels % 2)
    assert selector.get_feature_names_out().tolist() == ["town"]


def test_levels_too_rare_to_learn_from_tell_together():
    X, _ = frame(200)
    is_rare = np.random.default_rng(1).random(200) < 0.5
    towns = np.where(is_rare, np.cumsum(is_rare) // 2, -1 - np.arange(200) % 5)
    selector = PermutationImportance().fit(X.assign(town=towns.astype(str)), is_rare)
    assert selector.scores_[-1] > 0.9  # the Brier score of a perfect model, shuffled, falls by 1


@pytest.mark.slow
def test_noise_is_seldom_kept():
    kept = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(120, 5))
        y = rng.integers(3, size=120) if seed % 2 else rng.normal(size=120)
        selector = PermutationImportance(min_features=1, n_jobs=1).fit(X, y)
        kept += "kept" in set(selector.summary()["decision"])
    assert kept <= 5  # at a rate of 5%, more come once in seventy


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (None, "a b c d"),
        ("correlated", "a b a d"),
        (0.75, "a b a d"),
        ([["b", 3]], "a b c b"),
        ({"pair": ["c", "d"]}, "a b pair pair"),
    ],
)
def test_feature_groups(given, expected):
    X, y = frame()
    X["c"] = 0.8 * X["a"] + 0.55 * X["c"]
    summary = PermutationImportance(LinearRegression(), feature_groups=given).fit(X, y).summary()
    assert " ".join(summary.sort_values("feature")["group"]) == expected
    assert (summary.groupby("group")["score"].nunique() == 1).all()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["a", "b"], "list of lists"),
        ([["a", "b"], ["b"]], "'b' in two groups"),
        ([["aa"]], "Did you mean 'a'"),
    ],
)
def test_bad_groups_are_explained(given, message):
    with pytest.raises(ValueError, match=message):
        PermutationImportance(feature_groups=given).fit(*frame())


@pytest.mark.parametrize(
    ("options", "message"),
    [({"cv": LeaveOneOut()}, "one row cannot be shuffled"), ({"estimator": Forest()}, "no predic")],
)
def test_what_cannot_be_measured_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        PermutationImportance(**options).fit(*frame(30))


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_the_unit_of_the_target_does_not_matter(unit):
    X, y = frame(100)
    assert PermutationImportance().fit(X, y * unit).support_[:2].all()


def test_a_scorer_of_the_callers_own():
    def fit_of_first_rows(model, X, y):
        return -np.abs(model.predict(X) - y)[:50].mean()

    selector = PermutationImportance(LinearRegression(), scoring=fit_of_first_rows, n_repeats=3)
    assert selector.fit(*frame()).ranking_[:2].tolist() == [1, 2]
