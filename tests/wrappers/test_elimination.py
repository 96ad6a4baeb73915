import numpy as np
import pytest
from sklearn.datasets import load_diabetes, make_classification
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_selection import RFE, RFECV
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from shadowsift import RecursiveElimination, SelectionWarning


def classes(n_classes=2):
    X, y = make_classification(
        200, 14, n_informative=6, n_redundant=0, n_classes=n_classes, random_state=0
    )
    return scale(X), y


@pytest.mark.parametrize("step", [1, 3, 0.3])
@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (LinearRegression(), 2),
        (Ridge(30), 2),
        (LogisticRegression(tol=1e-8), 2),
        (LogisticRegression(tol=1e-8, max_iter=500), 4),
        (LinearSVC(), 2),
        (DecisionTreeClassifier(random_state=0), 2),
    ],
)
def test_the_ranking_is_scikit_learns(model, n_classes, step):
    options = {"n_features_to_select": 3, "step": step}
    ours = RecursiveElimination(model, **options).fit(*classes(n_classes))
    theirs = RFE(model, **options).fit(*classes(n_classes))
    assert ours.ranking_.tolist() == theirs.ranking_.tolist()
    assert ours.support_.tolist() == theirs.support_.tolist()


def test_the_count_is_the_least_within_a_standard_error_of_rfecvs_best():
    X, y = load_diabetes(return_X_y=True)
    ours = RecursiveElimination(LinearRegression(), cv=KFold(5)).fit(X, y)
    found = RFECV(LinearRegression(), cv=KFold(5)).fit(X, y).cv_results_
    means, errors = found["mean_test_score"], found["std_test_score"] / np.sqrt(5 - 1)
    assert ours.curve_["n_features"].tolist() == list(range(11))
    assert ours.curve_["mean_score"][1:] == pytest.approx(means)
    assert ours.curve_["standard_error"][1:] == pytest.approx(errors)
    near_best = means >= (means - errors)[means.argmax()]
    assert ours.n_features_ == found["n_features"][near_best].min() < means.argmax() + 1


def test_step_fraction_is_of_the_remaining_columns():
    selector = RecursiveElimination(step_fraction=0.5).fit(*classes())
    assert selector.curve_["n_features"].tolist() == [0, 1, 2, 4, 7, 14]


def test_a_model_without_importances_is_measured_on_held_out_rows():
    X = np.random.default_rng(0).normal(size=(300, 5))
    model = HistGradientBoostingRegressor(max_iter=10)
    selector = RecursiveElimination(model, n_features_to_select=2).fit(X, X[:, 1] ** 2 + X[:, 3])
    assert selector.get_support(indices=True).tolist() == [1, 3]


def test_kept_columns_stay_in_the_model_and_count():
    X = np.random.default_rng(0).normal(size=(100, 5))
    selector = RecursiveElimination(n_features_to_select=3, keep=[4]).fit(X, X @ [3, 2, 1, 0, 0])
    decisions = selector.summary().set_index("feature")["decision"].sort_index()
    assert decisions.tolist() == ["kept", "kept", "dropped", "dropped", "forced"]


@pytest.mark.parametrize("unit", [1, 1e6, 1e-6])
def test_which_of_two_copies_stays_does_not_depend_on_units(unit):
    x, noise = np.random.default_rng(0).normal(size=(2, 100))
    for y in (x, x > 0):
        selector = RecursiveElimination(n_features_to_select=1)
        assert selector.fit(np.column_stack([noise, x, unit * x]), y).support_[2]


def test_the_curve_of_wide_noise_stays_at_chance():
    X = np.random.default_rng(0).normal(size=(60, 2000))
    selector = RecursiveElimination(step_fraction=0.5, scoring="accuracy")
    with pytest.warns(SelectionWarning, match="No column was selected"):
        selector.set_params(cv=KFold(5)).fit(X, np.arange(60) % 2)
    assert selector.curve_["mean_score"].max() < 0.65
