"""The three selectors on our forest, as users call them."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.datasets import load_iris, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline

from shadowsift import (
    Boruta,
    BorutaPy,
    CalibratedBoruta,
    Forest,
    GreedyBoruta,
    SelectionWarning,
    datasets,
)
from shadowsift.runtime import progress

pytestmark = pytest.mark.filterwarnings("ignore::shadowsift.SelectionWarning")
every_rule = pytest.mark.parametrize("rule", [CalibratedBoruta, GreedyBoruta, Boruta])


def borderline(seed=0):
    return datasets.make_linear(300, 40, n_relevant=15, effect=0.2, random_state=seed)[:2]


@every_rule
def test_iris_is_confirmed_whole(rule):
    summary = rule(random_state=0).fit(*load_iris(return_X_y=True, as_frame=True)).summary()
    assert summary["decision"].tolist() == ["confirmed"] * 4
    assert summary["rank"].tolist() == [1] * 4
    assert set(summary["feature"][:2]) == {"petal length (cm)", "petal width (cm)"}


def test_tentative_columns_are_not_promoted_when_none_was_rejected():
    selector = Boruta(max_iter=3, random_state=0).fit(*load_iris(return_X_y=True))
    assert selector.summary()["decision"].tolist() == ["tentative"] * 4
    assert not selector.support_.any()


def test_every_column_is_counted_at_the_round_limit():
    selector = Boruta(max_iter=15, random_state=0).fit(*borderline())
    counts = selector.summary()["decision"].value_counts()
    assert set(counts.index) == {"confirmed", "tentative", "rejected"}
    assert counts.sum() == 40
    assert selector.importance_history_.shape == (15, 40)
    assert selector.shadow_history_.shape == (15, 3)
    np.testing.assert_array_equal(selector.ranking_ == 1, selector.support_)
    np.testing.assert_array_equal(selector.ranking_ == 2, selector.support_weak_)
    beaten = selector.importance_history_ > selector.shadow_history_[:, 2:]
    np.testing.assert_array_equal(beaten.sum(axis=0), selector.hits_)


@every_rule
def test_redundant_columns_are_relevant(rule):
    x1, x3, *noise = np.random.default_rng(0).normal(size=(4, 1000))
    x2 = x1 + noise[0]
    selector = rule(random_state=0).fit(np.column_stack([x1, x2, x3]), x2 + noise[1])
    assert selector.support_[:2].all()
    assert selector.ranking_.argmax() == 2 or selector.support_[2]


@every_rule
def test_one_seed_gives_one_result_whatever_the_threads_and_container(rule, as_frame):
    X, y = borderline()
    one = rule(random_state=3, n_jobs=1).fit(X, y)
    other = rule(random_state=3, n_jobs=3).fit(as_frame(pd.DataFrame(X).add_prefix("x")), y)
    np.testing.assert_array_equal(one.importance_history_, other.importance_history_)
    pd.testing.assert_frame_equal(one.summary(), other.summary())


@pytest.mark.parametrize("seed", range(8))
def test_greedy_keeps_what_boruta_confirms(seed):
    X, y = borderline(seed)
    classic = Boruta(two_step=False, random_state=seed).fit(X, y)
    greedy = GreedyBoruta(correction="features", random_state=seed).fit(X, y)
    assert classic.n_iter_ > greedy.n_iter_
    assert classic.support_.any()
    assert greedy.support_[classic.support_].all()


@every_rule
def test_the_example_table_with_text_and_gaps(rule, penguins_csv, as_frame):
    X = pd.read_csv(penguins_csv)
    y = X.pop("species")
    selector = rule(random_state=0).fit(as_frame(X), y)
    assert {"island", "bill_length_mm", "body_mass_g"} <= set(selector.get_feature_names_out())
    assert selector.summary()["feature"].tolist()[-2:] in (["sex", "year"], ["year", "sex"])


@every_rule
def test_copied_rows_do_not_make_noise_look_relevant(rule):
    X, y, relevant = datasets.make_linear(200, 30, n_relevant=3, effect=1)
    rows = np.concatenate([np.arange(200), np.flatnonzero(y).repeat(3)])  # an oversampled class
    support = rule(random_state=0).fit(X[rows], y[rows]).support_
    assert support[relevant].all()
    assert support[~relevant].sum() <= (2 if rule is CalibratedBoruta else 8)


@every_rule
def test_one_wild_target_value_hides_nothing(rule):
    X, y, relevant = datasets.make_linear(300, 12, n_relevant=3, effect=1, task="regression")
    y[0] = 9999
    assert rule(random_state=0).fit(X, y).support_[relevant].all()


@every_rule
def test_a_rare_word_in_a_sparse_matrix(rule):
    rng = np.random.default_rng(0)
    X = sparse.random_array((6000, 300), density=0.005, format="csr", rng=rng)
    y = rng.random(6000) < np.where(X[:, [17]].toarray().ravel() > 0, 0.95, 0.2)
    selector = rule(random_state=0).fit(X, y)
    assert selector.support_[17]
    assert sparse.issparse(selector.transform(X))


def test_a_borutapy_script(capsys):
    X, y = make_classification(200, 8, n_informative=3, shuffle=False, random_state=0)
    forest = RandomForestClassifier(n_jobs=1, class_weight="balanced", max_depth=5, random_state=7)
    selector = BorutaPy(
        forest, n_estimators=10, verbose=2, random_state=1, max_iter=12, early_stopping=True
    )
    assert selector.fit_transform(X, y).shape == (200, selector.support_.sum())
    assert selector.n_features_ >= 3
    with_weak = selector.support_ | selector.support_weak_
    np.testing.assert_array_equal(selector.transform(X, weak=True), X[:, with_weak])
    assert isinstance(selector.transform(X, return_df=True), pd.DataFrame)
    assert re.search(r"Round 1 of 12: 0 confirmed, 8 tentative", capsys.readouterr().err)
    assert (forest.random_state, forest.n_estimators) == (7, 100)
    assert not hasattr(forest, "estimators_")


def test_an_empty_selection_warns_once_and_min_features_is_marked():
    X, y = np.tile([[0.0, 1], [1, 0]], (40, 1)), np.arange(80) // 2 % 2
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert CalibratedBoruta(random_state=0).fit_transform(X, y).shape == (80, 0)
    assert [warning.category for warning in caught] == [SelectionWarning]
    pipeline = make_pipeline(CalibratedBoruta(min_features=1), LogisticRegression())
    search = GridSearchCV(pipeline, {"calibratedboruta__fdr": [0.05, 0.1]}, cv=2).fit(X, y)
    assert search.best_estimator_[0].summary()["decision"][0] == "forced"
    assert search.best_estimator_[0].n_features_ == 1


def test_groups_reach_a_selector_inside_a_search():
    X, y, _, groups = datasets.make_grouped(200, 20, n_groups=20, n_relevant=0, subject_share=1)
    with sklearn.config_context(enable_metadata_routing=True):
        selector = CalibratedBoruta(min_features=1, random_state=0).set_fit_request(groups=True)
        pipeline = make_pipeline(selector, LogisticRegression())
        search = GridSearchCV(pipeline, {"logisticregression__tol": [1e-3]}, cv=GroupKFold(2))
        routed = search.fit(X, y, groups=groups).best_estimator_[0].p_values_
    np.testing.assert_array_equal(routed, selector.fit(X, y, groups=groups).p_values_)
    assert np.median(routed) > 10 * np.median(selector.fit(X, y).p_values_)


def test_too_few_rounds_are_refused():
    with pytest.raises(ValueError, match="at least 20 rounds"):
        CalibratedBoruta(n_rounds=19).fit(*borderline())


def test_a_long_fit_shows_its_running_counts(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    Boruta(random_state=0).fit(*load_iris(return_X_y=True))
    assert "4 confirmed, 0 tentative" in capsys.readouterr().err


def test_madelon(public_data):
    X = pd.read_parquet(public_data("madelon.parquet"))
    y = X.pop("label")
    relevant = [28, 48, 64, 105, 128, 153, 241, 281, 318, 336]
    relevant += [338, 378, 433, 442, 451, 453, 455, 472, 475, 493]
    support = CalibratedBoruta(random_state=0).fit(X, y).support_
    assert support[relevant].sum() >= 19
    assert support.sum() - support[relevant].sum() <= 1


def test_ozone_as_published(public_data):
    X = pd.read_csv(public_data("ozone.csv")).dropna()
    y = X.pop("V4")
    forest = Forest(splitter="best", max_depth=None, importance="zscore")
    selector = Boruta(forest, n_estimators=500, alpha=0.01, two_step=False, random_state=0)
    assert set(X) - set(selector.fit(X, y).get_feature_names_out()) == {"V2", "V3", "V6"}
