import numpy as np
import pytest
from sklearn.base import is_classifier
from sklearn.datasets import load_diabetes, load_wine
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeRegressor

from shadowsift import ForwardSelection, SelectionWarning

FOLDS = KFold(3, shuffle=True, random_state=0)


@pytest.mark.parametrize(
    ("model", "load", "scoring"),
    [
        (LinearRegression(), load_diabetes, None),
        (LinearRegression(), load_diabetes, "neg_mean_absolute_error"),
        (LogisticRegression(tol=1e-8), load_wine, "neg_log_loss"),
        (DecisionTreeRegressor(max_depth=3, random_state=0), load_diabetes, None),
    ],
)
def test_columns_and_scores_are_scikit_learns(model, load, scoring):
    X, y = load(return_X_y=True)
    X = scale(X[:, :8])
    options = {"n_features_to_select": 3, "cv": FOLDS, "scoring": scoring}
    ours = ForwardSelection(model, **options).fit(X, y)
    theirs = SequentialFeatureSelector(model, **options).fit(X, y)
    assert ours.support_.tolist() == theirs.support_.tolist()
    scores = cross_val_score(model, X[:, ours.support_], y, cv=FOLDS, scoring=scoring)
    dummy = DummyClassifier() if is_classifier(model) else DummyRegressor()
    empty = cross_val_score(dummy, X, y, cv=FOLDS, scoring=scoring).mean()
    reached = empty + ours.scores_[ours.support_].sum()
    assert reached == pytest.approx(scores.mean(), rel=1e-4)


def test_it_starts_from_the_empty_model_and_may_stay_there():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 10)), rng.normal(size=200)
    with pytest.warns(SelectionWarning, match="No column was selected"):
        selector = ForwardSelection(LinearRegression(), cv=FOLDS).fit(X, y)
    empty = cross_val_score(DummyRegressor(), X, y, cv=FOLDS).mean()
    assert selector.curve_["mean_score"][0] == pytest.approx(empty)


def test_tol_stops_the_search_and_says_so():
    X = np.random.default_rng(0).normal(size=(200, 5))
    y = X @ [0, 3, 2, 0.2, 0]
    assert ForwardSelection().fit(X, y).ranking_[1:4].tolist() == [1, 2, 3]
    with pytest.warns(SelectionWarning, match="4 columns were asked for, but only 2.*tol=0.05"):
        selector = ForwardSelection(tol=0.05, n_features_to_select=4).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [1, 2]


def test_a_kept_column_makes_its_copy_useless():
    x, other = np.random.default_rng(0).normal(size=(2, 100))
    selector = ForwardSelection(LinearRegression(), keep=[1])
    selector.fit(np.column_stack([x, 2 * x, other]), x + other)
    assert selector.support_.tolist() == [False, True, True]


@pytest.mark.slow
def test_well_separated_classes_let_in_little_noise():
    false_picks = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(600, 40))
        y = X[:, 0] - X[:, 1] + 0.25 * rng.normal(size=600) > 0
        support = ForwardSelection().fit(X, y).support_
        assert support[:2].all()
        false_picks.append(support[2:].sum())
    assert np.mean(false_picks) <= 1


@pytest.mark.slow
def test_the_curve_of_wide_noise_stays_at_chance():
    X = np.random.default_rng(0).normal(size=(60, 2000))
    selector = ForwardSelection(min_features=3, scoring="accuracy")
    assert selector.fit(X, np.arange(60) % 2).curve_["mean_score"].max() < 0.65


@pytest.mark.parametrize("model", [LinearRegression(), DecisionTreeRegressor(max_depth=4)])
def test_the_curve_of_clear_effects_is_their_cross_validated_score(model):
    X = np.random.default_rng(0).normal(size=(300, 5))
    y = 2 * X[:, 3] + X[:, 1] + 0.1 * X[:, 0]
    curve = ForwardSelection(model, cv=FOLDS).fit(X, y).curve_
    expected = [cross_val_score(model, X[:, used], y, cv=FOLDS).mean() for used in ([3], [1, 3])]
    assert curve["mean_score"][1:3] == pytest.approx(expected, abs=0.01)


def test_few_groups_hide_no_column_that_varies_within_them():
    rng = np.random.default_rng(0)
    sites = np.arange(400) % 5
    X = np.column_stack([rng.normal(size=(400, 6)), rng.normal(size=(5, 10))[sites]])
    y = X[:, 0] - X[:, 1] + 0.3 * rng.normal(size=5)[sites] + rng.normal(size=400)
    assert ForwardSelection().fit(X, y, groups=sites).get_support(True).tolist() == [0, 1]
