import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.linear_model import Lasso, LassoCV, LassoLars, LogisticRegression
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler, scale

from shadowsift import L1Selection, SelectionWarning
from shadowsift.embedded import lasso
from shadowsift.embedded.alpha import alpha_grid
from shadowsift.estimator.explaining import without_explaining
from shadowsift.table import as_target


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n_columns", "alpha"), [(20, 0.2), (400, 0.3), (400, 0.02)])
def test_the_coefficients_are_those_of_lasso(n_columns, alpha, kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, n_columns)).clip(0) * rng.uniform(1, 100, n_columns)
    y, weights = scale(X)[:, :4] @ [2, -1, 1, 0.5] + rng.normal(size=300), rng.uniform(1, 3, 300)
    ours = L1Selection(alpha=alpha).fit(kind(X), y, weights)
    theirs = Lasso(alpha, tol=1e-8, max_iter=10**4).fit(scale(X), y, weights).coef_
    assert ours.coef_path_[-1] == pytest.approx(theirs, abs=3e-3)
    assert (ours.support_ == (theirs != 0))[np.abs(theirs) + ours.scores_ > 3e-3].all()


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_the_coefficients_are_those_of_logistic_regression(load):
    X, y = load(return_X_y=True)
    X, alpha = StandardScaler().fit_transform(X[:, 4:13]), 0.03
    model = LogisticRegression(l1_ratio=1, solver="saga", tol=1e-6, max_iter=5000, random_state=0)
    if getattr(model, "penalty", None) == "l2":  # before scikit-learn 1.8, it overrides l1_ratio
        model.set_params(penalty="elasticnet")
    strength = alpha * len(y)
    model.set_params(**{"alpha": strength} if hasattr(model, "alpha") else {"C": 1 / strength})
    coef = np.array([model.fit(X, y == label).coef_[0] for label in np.unique(y)])
    ours = L1Selection(alpha=alpha).fit(X, y)
    assert ours.scores_ == pytest.approx(np.sqrt((coef**2).mean(axis=0)), abs=5e-3)
    assert ours.support_.tolist() == coef.any(axis=0).tolist()


def test_alpha_is_the_largest_within_a_standard_error_of_lassocvs_best():
    X, y = load_diabetes(return_X_y=True)
    ours = L1Selection(cv=KFold(5)).fit(X, y)
    theirs = LassoCV(alphas=ours.alphas_, cv=KFold(5), tol=1e-8, max_iter=10**5).fit(scale(X), y)
    means, errors = theirs.mse_path_.mean(axis=1), theirs.mse_path_.std(axis=1) / np.sqrt(5 - 1)
    assert ours.alpha_ == theirs.alphas_[means <= (means + errors)[means.argmin()]].max()
    assert ours.alpha_ > theirs.alpha_
    assert ours.support_.tolist() == (Lasso(ours.alpha_).fit(scale(X), y).coef_ != 0).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("many", ["levels", "classes"])
def test_many_coefficients_do_not_let_noise_in(many):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 22))
    y = X[:, 0] - X[:, 1] + 0.4 * rng.normal(size=800)
    if many == "levels":
        X, y = pd.DataFrame(np.floor(2 * X)).astype(str), y > 0
    else:
        y = pd.qcut(y, 12, labels=False)
    selector = L1Selection().fit(X, y)
    assert selector.support_[:2].all()
    assert selector.support_[2:].sum() < np.count_nonzero(selector.scores_[2:]) / 2


def test_a_count_takes_the_first_to_enter_or_says_why_it_cannot():
    X = np.random.default_rng(0).normal(size=(200, 5))
    y = X @ [1, 0, 3, 0, 2]
    assert L1Selection(n_features_to_select=2).fit(X, y).get_support(True).tolist() == [2, 4]
    with pytest.warns(SelectionWarning, match="only 3 can be selected.*coefficient of 0"):
        L1Selection(n_features_to_select=4, alpha=0.3).fit(X, y)


def test_a_scorer_that_needs_a_model_is_refused():
    with pytest.raises(ValueError, match="name of a score"):
        L1Selection(scoring=lambda model, X, y: 0).fit(*load_diabetes(return_X_y=True))


@pytest.mark.parametrize("kind", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_sweeps_reach_the_minimum_of_newton_steps_on_the_gram_matrix(task, kind, monkeypatch):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(110, 130)) + rng.normal(size=(110, 1))).clip(0)
    y = X[:, :3] @ [2, -2, 1] + rng.normal(size=110)
    y, X[:, 5] = np.digitize(y, [0, 1]) if task == "classification" else y, 0
    problem = lasso.LassoProblem.of(kind(X), as_target(y, 110, task, rng.uniform(size=110)))
    alphas, start = alpha_grid(problem)[:16:3], problem.empty_model()
    start[:, 1 + 5] = 1  # as when a subsample lacks a level
    with monkeypatch.context() as patch:
        patch.delattr(lasso.LassoProblem, "_descend")
        found = problem.path(alphas, start)
    monkeypatch.setattr(lasso, "_QUICK_CELLS", 0)
    assert found[1:] == pytest.approx(problem.path(alphas, start)[1:], abs=0.01)
    assert not found[1:, :, 1 + 5].any()


def test_near_copies_and_sums_get_the_coefficients_of_lars():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 1)) + 0.02 * rng.normal(size=(200, 30)).cumsum(axis=1)
    X[:, 0] = X[:, 9] + X[:, 20]
    X, y = scale(X), 10 * (X[:, 9] - X[:, 15]) + X[:, 20] + 0.1 * rng.normal(size=200)
    ours = L1Selection(alpha=1e-3).fit(X, y)
    assert ours.coef_path_[-1] == pytest.approx(LassoLars(1e-3).fit(X, y).coef_, abs=1e-6)


@pytest.mark.parametrize("blur", [0, 1e-3])
def test_copies_do_not_share_a_coefficient(blur):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 4))
    y = X[:, 0] + X[:, 1] + rng.normal(size=500) > 0
    X[:, 2:] = -3 * X[:, :2] + blur * X[:, 2:]
    support = L1Selection().fit(X, y).support_
    assert (support[:2] != support[2:]).all()


@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_a_fit_that_explains_nothing_reaches_the_same_model(n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 150)) + rng.normal(size=(300, 1))
    y = X[:, :5].sum(axis=1) + rng.normal(size=300)
    y = np.argsort(np.argsort(y)) * n_classes // 300 if n_classes else y
    plain = L1Selection(random_state=0).fit(X, y)
    with without_explaining():
        quick = L1Selection(random_state=0).fit(X, y)
    assert quick.alpha_ == plain.alpha_
    assert quick.scores_ == pytest.approx(plain.scores_, abs=0.005)
