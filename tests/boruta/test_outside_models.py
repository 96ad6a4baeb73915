"""Other libraries' models as the source of importance."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble, linear_model

from shadowsift import Boruta, CalibratedBoruta, GreedyBoruta, GreedyBorutaPy

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 4)) * [1e6, 1, 1, 1], columns=list("abcd"))
X["kind"] = RNG.choice(["red", "green", "blue"], 300)
Y = X["a"] / 1e6 + 2 * (X["kind"] == "green") + 0.3 * RNG.normal(size=300) > 0.7
X.loc[3, "b"] = np.nan


def outside(module, name, **settings):
    return lambda: getattr(pytest.importorskip(module), name)(**settings)


MODELS = {
    "forest": lambda: ensemble.RandomForestClassifier(15, max_depth=4),
    "boosting": lambda: ensemble.HistGradientBoostingClassifier(max_iter=8),
    "logistic": linear_model.LogisticRegression,
    "ridge": linear_model.Ridge,
    "xgboost": outside("xgboost", "XGBClassifier", n_estimators=8, n_jobs=1),
    "lightgbm": outside(
        "lightgbm", "LGBMClassifier", n_estimators=8, importance_type="gain", n_jobs=1, verbose=-1
    ),
    "catboost": outside("catboost", "CatBoostClassifier", iterations=8, thread_count=1),
}


@pytest.mark.parametrize("name", MODELS)
def test_any_model_finds_a_number_and_a_text_column(name):
    model = MODELS[name]()
    before = model.get_params()
    seed = np.random.RandomState(0)
    selector = GreedyBoruta(model, n_estimators=None, alpha=0.2, random_state=seed).fit(X, Y)
    assert set(selector.summary()["feature"][:2]) == {"a", "kind"}
    assert selector.support_[[0, 4]].all()
    assert repr(model.get_params()) == repr(before)


def test_calibrated_rule_on_a_linear_model_and_a_sparse_matrix():
    counts = RNG.poisson(0.3, (300, 12)).astype(float)
    y = counts[:, 2] - counts[:, 9] + 0.3 * RNG.normal(size=300)
    selector = CalibratedBoruta(linear_model.Ridge(), random_state=0)
    q_values = selector.fit(sparse.csr_array(counts), y).q_values_
    assert set(np.argsort(q_values)[:2]) == {2, 9}
    assert q_values[[2, 9]].max() <= 0.05


def test_a_callable_gets_the_model_and_its_rows():
    def mean_contribution(model, X):
        return np.asarray(X)[:, :, None].std(axis=0) * np.abs(model.coef_).T  # (columns, classes)

    numbers = RNG.normal(size=(300, 6))
    y = np.searchsorted([-0.5, 0.5], numbers[:, 4])
    selector = Boruta(
        linear_model.RidgeClassifier(), importance_getter=mean_contribution, random_state=0
    )
    assert selector.fit(numbers, y).scores_.argmax() == 4
    assert selector.support_[4]


def test_auto_is_borutapys_number_of_trees():
    counts = []

    def count_trees(model):
        counts.append(len(model.estimators_))
        return model.feature_importances_

    forest = ensemble.ExtraTreesClassifier(max_depth=20)
    Boruta(forest, max_iter=1, importance_getter=count_trees, keep=0).fit(X, Y)
    assert counts == [int(100 * np.sqrt(2 * 5) / 20)]


@pytest.mark.parametrize(
    ("settings", "n_rounds"),
    [
        ({"two_step": True}, 8),
        ({"two_step": False}, 9),
        # The counts that greedyboruta's manual gives for 20 columns.
        ({"bonferroni": True}, 9),
        ({"bonferroni": False}, 5),
    ],
)
def test_a_script_for_greedyboruta_runs(settings, n_rounds):
    numbers = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 20)))
    forest = ensemble.RandomForestClassifier(n_jobs=-1, class_weight="balanced", max_depth=3)
    selector = GreedyBorutaPy(
        forest, n_estimators=5, perc=100, alpha=0.05, n_jobs=-1, random_state=1, **settings
    )
    kept = selector.fit_transform(numbers, numbers[4] > 0, return_df=True)
    assert 4 in kept.columns
    assert (selector.max_iter, selector.support_weak_.any()) == (n_rounds, False)


def test_corrections_that_contradict_each_other_are_refused():
    with pytest.raises(ValueError, match="correction='none' and bonferroni=True ask for different"):
        GreedyBoruta(correction="none", bonferroni=True).fit(X, Y)
