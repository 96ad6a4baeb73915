"""Outside models as people configure them: labels, samplers, early stopping, searches, threads."""

import re
import time

import numpy as np
import pandas as pd
import pytest
import threadpoolctl
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn import ensemble
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import shadowsift as ss
from shadowsift.estimator.cloning import unfitted
from shadowsift.models import Adapter
from shadowsift.models.encoding import tree_values
from shadowsift.models.settings import limit_threads
from shadowsift.runtime.threads import count_threads
from shadowsift.table import as_table, as_target

pytestmark = pytest.mark.filterwarnings("ignore::shadowsift.SelectionWarning")
LIBRARIES = {"xgboost": "XGB", "lightgbm": "LGBM", "catboost": "CatBoost"}


def kind_of(library, task="Regressor"):
    return getattr(pytest.importorskip(library), LIBRARIES[library] + task)


def two_of_four(n_rows=300):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 4))
    return X, 2 * X[:, 1] - X[:, 3] + 0.2 * rng.normal(size=n_rows)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("library", ["sklearn", *LIBRARIES])
def test_one_vast_value_does_not_hide_a_column(library, container):
    X, y = two_of_four()
    X[0, 1] = -1e98
    if library == "sklearn":
        model = ensemble.RandomForestRegressor(10)
    else:
        model = kind_of(library)(n_estimators=10, max_depth=3)
    assert ss.TreeImportance(model, random_state=0).fit(container(X), y).scores_.argmax() == 1


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.floats(allow_infinity=False), min_size=1, max_size=12), st.booleans())
def test_a_tree_can_tell_apart_all_values_in_their_order(values, is_sparse):
    column = np.array([*values, 0.0])[:, None]
    seen = tree_values(as_table(sparse.csr_array(column) if is_sparse else column), False)
    seen = (seen.toarray() if is_sparse else seen).astype(np.float32).ravel()
    expected = stats.rankdata(np.where(np.isnan(column), -np.inf, column))
    assert stats.rankdata(seen).tolist() == expected.tolist()
    assert (np.diff(np.unique(seen)) > 1e-7).all()


def test_ordinary_numbers_reach_a_tree_as_they_are():
    X = np.random.default_rng(0).lognormal(size=(20_000, 3)) * [1, 1e9, 1e3]
    assert tree_values(as_table(X), True) is X


def test_xgboosts_code_for_a_gap_stays_one_among_ranks():
    X, y = two_of_four()
    X[0, 1], X[1:9, 1] = 1e98, -999
    adapter = Adapter.of(kind_of("xgboost")(missing=-999), as_table(X), as_target(y, len(y)), 0)
    assert np.flatnonzero(np.isnan(adapter.X[:, 1])).tolist() == [*range(1, 9)]


@pytest.mark.parametrize(
    ("library", "name"),
    [("catboost", "num_trees"), ("catboost", "num_boost_round"), ("lightgbm", "num_iterations")],
)
def test_the_number_of_trees_is_set_under_any_of_its_names(library, name):
    def count_trees(model):
        counts.append(model.tree_count_ if library == "catboost" else model.booster_.num_trees())
        return model.feature_importances_

    counts, model = [], kind_of(library)(**{name: 5})
    for n_estimators in (None, 3):
        ss.Boruta(model, n_estimators, max_iter=1, importance_getter=count_trees).fit(
            *two_of_four()
        )
    assert counts == [5, 3]


def test_catboost_is_not_asked_to_learn_from_a_constant():
    X, y = two_of_four()
    X[:, 0] = 1
    forward = ss.ForwardSelection(kind_of("catboost")(iterations=5), n_features_to_select=1, cv=2)
    assert forward.fit(X, y).get_support(indices=True).tolist() == [1]


def test_xgboost_learns_from_early_rows_that_lack_a_class():
    X, y = two_of_four()
    y = np.where(y > 0, "b", "c")
    y[-20:] = "a"
    model = kind_of("xgboost", "Classifier")(n_estimators=5)
    assert ss.PermutationImportance(model).fit(X, y, time=np.arange(len(y))).scores_.argmax() == 1


def rare_class():
    X, y = two_of_four()
    return X, np.where(y > 2, "yes", "no")


@pytest.mark.parametrize(
    "selector", [ss.TreeImportance, ss.RecursiveElimination, ss.PermutationImportance]
)
@pytest.mark.parametrize("last", ["linear", "xgboost"])
def test_a_pipeline_may_balance_the_classes_by_their_names(selector, last):
    over = pytest.importorskip("imblearn.over_sampling")
    pipeline = pytest.importorskip("imblearn.pipeline").make_pipeline
    X, y = rare_class()
    X = pd.DataFrame(X).assign(colour=np.resize(["red", "blue", None], len(X))).rename(columns=str)
    model = (
        LogisticRegression() if last == "linear" else kind_of(last, "Classifier")(n_estimators=9)
    )
    for sampler in (over.SMOTE, over.RandomOverSampler):
        steps = pipeline(sampler(sampling_strategy={"yes": 250}), model)
        assert selector(steps, random_state=0).fit(X, y).scores_.argmax() == 1
    with pytest.raises(ValueError, match="RandomOverSampler draws new rows"):
        selector(steps).fit(X, y, np.ones(len(y)))
    with pytest.raises(ValueError, match="sampling_strategy names 'Yes', which is not a class"):
        selector(pipeline(over.SMOTE(sampling_strategy={"Yes": 250}), model)).fit(X, y)


def test_smote_for_categories_is_told_of_their_shadows():
    over = pytest.importorskip("imblearn.over_sampling")
    pipeline = pytest.importorskip("imblearn.pipeline").make_pipeline

    class Watchful(LogisticRegression):
        def fit(self, X, y):
            n_whole.append(int((X % 1 == 0).all(axis=0).sum()))
            return super().fit(X, y)

    (X, y), n_whole = rare_class(), []
    X[:, 2] = np.arange(len(X)) % 5
    model = pipeline(over.SMOTENC([2]), StandardScaler(with_mean=False, with_std=False), Watchful())
    assert ss.Boruta(model, max_iter=10, random_state=0).fit(X, y).support_[1]
    assert n_whole[0] == 3  # with four columns, each has two shadows


@pytest.mark.parametrize("labels", [("no", "yes"), (7, 3), (0.5, 1.5)])
def test_class_weights_by_label_reach_their_class_in_any_library_and_grid(labels):
    X, y = rare_class()
    y, by_label = np.where(y == "yes", *labels[::-1]), {labels[1]: 1e4, labels[0]: 1}
    blind = np.column_stack([X[:, 0], X[:, 2]])
    for model in (
        GridSearchCV(LogisticRegression(), {"class_weight": [by_label]}, cv=2),
        kind_of("lightgbm", "Classifier")(n_estimators=2, class_weight=by_label),
        kind_of("catboost", "Classifier")(iterations=5, class_weights=by_label),
    ):
        adapter = Adapter.of(model, as_table(blind), as_target(y, len(y)), 0)
        heavy = adapter.y[y == labels[1]][0]
        assert (adapter.fit().predict(adapter.X) == heavy).mean() > 0.9


def watched(library, seen):
    """A model that stops early, and notes the first column of its two sets of rows."""
    kind = ensemble.HistGradientBoostingRegressor if library == "sklearn" else kind_of(library)

    def fit(self, X, y, sample_weight=None, X_val=None, **options):
        if library == "catboost":
            held = options["eval_set"][0].get_features()
        elif library == "xgboost":
            held = options["eval_set"][0][0]
        else:
            held = X_val if library == "sklearn" else options["eval_X"][0]
        seen.append((X[:, 0], held[:, 0]))
        options |= {"X_val": X_val} if library == "sklearn" else {}
        return kind.fit(self, X, y, sample_weight=sample_weight, **options)

    own = type(kind.__name__, (kind,), {"fit": fit})
    if library == "sklearn":
        return own(early_stopping=True, n_iter_no_change=2)
    return own(n_estimators=500, learning_rate=0.5, max_depth=3, early_stopping_rounds=2)


@pytest.mark.parametrize("library", ["sklearn", *LIBRARIES])
def test_early_stopping_is_judged_on_other_groups_or_later_rows(library):
    (X, y), seen = two_of_four(), []
    X[:, 0] = places = np.arange(len(X)) // 10
    selector = ss.TreeImportance(watched(library, seen), n_features_to_select=2, random_state=0)
    assert selector.fit(X, y, groups=places).support_.tolist() == [False, True, False, True]
    assert not any(np.isin(held, train).any() for train, held in seen)
    seen.clear()
    selector.fit(X, y, np.linspace(1, 2, len(y)), time=places)
    assert [held.min() > train.max() for train, held in seen] == [True]


@pytest.mark.parametrize("library", LIBRARIES)
def test_early_stopping_works_inside_pipelines_and_searches(library, capfd):
    def count_trees(model):
        last = getattr(model, "regressor_", model)
        last = getattr(last, "best_estimator_", last)[-1]
        stops.append(last.best_iteration if library == "xgboost" else last.best_iteration_)
        return last.feature_importances_

    X, y = two_of_four()
    model = kind_of(library)(n_estimators=500, learning_rate=0.5, early_stopping_rounds=2)
    pipeline, stops = make_pipeline(StandardScaler(), model), []
    for model in (
        pipeline,
        GridSearchCV(pipeline, {"standardscaler__with_std": [True]}, cv=2),
        TransformedTargetRegressor(pipeline, transformer=StandardScaler()),
    ):
        selector = ss.TreeImportance(model, importance_getter=count_trees, random_state=0)
        assert selector.fit(1000 + X, 1000 + y).support_[1]
    # Rows that were not scaled like the others would stop it at once.
    assert 3 <= min(stops) <= max(stops) < 100
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("cv", [GroupKFold(2), 2])
@pytest.mark.parametrize(
    "selector",
    [
        lambda model: ss.TreeImportance(model, n_features_to_select=1),
        lambda model: ss.RecursiveElimination(model, cv=2),
        lambda model: ss.PermutationImportance(model, n_repeats=1),
    ],
)
def test_an_inner_search_keeps_groups_whole(selector, cv):
    class Watchful(Ridge):
        def fit(self, X, y):
            self.seen_ = set(y)
            return super().fit(X, y)

    def overlap(model, X, y):
        overlaps.append(len(model.seen_ & set(y)))
        return 0

    X, y = two_of_four(20)
    overlaps, groups = [], np.tile(np.arange(20), 5)
    X = X[groups] + 0.01 * np.random.default_rng(0).normal(size=(100, 4))
    search = GridSearchCV(Watchful(), {"alpha": [1.0]}, cv=cv, scoring=overlap)
    selector = selector(search)
    if "scoring" in selector.get_params():
        selector.set_params(scoring="r2")
    selector.fit(X, y[groups], groups=groups)
    assert set(overlaps) == {0}


def test_other_models_with_folds_of_groups_get_them_or_ask_for_them():
    (X, y), groups = two_of_four(), np.arange(300) % 30
    for selector in (
        ss.GreedyBoruta(make_pipeline(StandardScaler(), RidgeCV(cv=GroupKFold(2))), alpha=0.3),
        ss.StabilitySelection(RFECV(Ridge(), cv=GroupKFold(2)), n_resamples=2),
    ):
        assert selector.fit(X, y, groups=groups).support_[[1, 3]].all()
        with pytest.raises(ValueError, match="is GroupKFold, which needs groups"):
            selector.fit(X, y)


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_booster_takes_one_thread_in_a_fold_and_n_jobs_alone(library):
    name = "thread_count" if library == "catboost" else "n_jobs"

    def threads(model, *_):
        seen.append(model.get_params()[name])
        return 0.0 if _ else model.feature_importances_

    X, y = two_of_four()
    model, seen = kind_of(library)(n_estimators=2, **{name: 64}), []
    ss.PermutationImportance(model, scoring=threads, n_repeats=1, n_jobs=2).fit(X, y)
    assert set(seen) == {1} or (library == "catboost" and max(seen) == 2)  # its fits take turns
    seen.clear()
    ss.TreeImportance(model, importance_getter=threads, n_jobs=3).fit(X, y)
    assert seen == [3]
    by_default = unfitted(kind_of(library)())
    limit_threads(by_default, 1)
    assert by_default.get_params().get(name) == 1 or count_threads(-1) == 1


def test_catboost_predicts_on_its_own_threads():
    class Watchful(kind_of("catboost")):
        def predict(self, X, thread_count=-1):
            seen.add(thread_count)
            return super().predict(X, thread_count=thread_count)

    seen = set()
    ss.PermutationImportance(Watchful(iterations=2, thread_count=8), n_repeats=1, n_jobs=1).fit(
        *two_of_four()
    )
    assert seen == {1}


def test_catboost_calls_take_turns_and_use_the_cores_of_those_that_wait():
    class Watchful(kind_of("catboost")):
        def fit(self, X, y):
            inside.append(self)
            time.sleep(0.02)
            crowds.add(len(inside))
            cores.add(self.get_params()["thread_count"])
            super().fit(X, y)
            return inside.pop()

    def summary(n_jobs):
        forward = ss.ForwardSelection(Watchful(iterations=3), cv=3, n_jobs=n_jobs, random_state=0)
        return forward.set_params(n_features_to_select=2).fit(*two_of_four()).summary()

    inside, crowds, cores = [], set(), set()
    pd.testing.assert_frame_equal(summary(3), summary(1))
    assert crowds == {1}
    assert 1 < max(cores) <= 3


def test_a_search_and_its_models_share_the_threads():
    search = GridSearchCV(ensemble.RandomForestRegressor(n_jobs=8), {"max_depth": [1]}, n_jobs=2)
    limit_threads(search, 6)
    assert (search.n_jobs, search.estimator.n_jobs) == (2, 3)


def test_openmp_and_blas_keep_to_n_jobs():
    class Watchful(Ridge):
        def fit(self, X, y):
            for pool in threadpoolctl.threadpool_info():
                if re.search("scikit_learn|sklearn|numpy", pool["filepath"]):
                    seen.add(pool["num_threads"])
            return super().fit(X, y)

    seen = set()
    with threadpoolctl.threadpool_limits(2):
        ss.TreeImportance(Watchful(), n_jobs=1).fit(*two_of_four())
    assert seen == {1}


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("library", LIBRARIES)
def test_shap_is_the_mean_absolute_contribution(library, n_classes):
    """Stumps add up, so a column's contribution is its own term, less that term's mean."""

    def by_terms(model, X):
        raw = {
            "xgboost": {"output_margin": True},
            "lightgbm": {"raw_score": True},
            "catboost": {"prediction_type": "RawFormulaVal"},
        }[library]
        terms = np.array([model.predict(X * np.eye(4)[at], **raw) for at in range(4)])
        return np.abs(terms - terms.mean(axis=1, keepdims=True)).reshape(4, -1).mean(axis=1)

    X, y = two_of_four()
    y = pd.qcut(y, n_classes, labels=False) if n_classes else y
    model = kind_of(library, "Classifier" if n_classes else "Regressor")(
        n_estimators=20, max_depth=1
    )
    shap, expected = (
        ss.TreeImportance(model, n_features_to_select=2, importance_getter=getter, random_state=0)
        for getter in ("shap", by_terms)
    )
    # XGBoost takes that mean with the curvature of the loss as weights.
    slack = 0.1 if library == "xgboost" and n_classes else 1e-4
    assert shap.fit(X, y).scores_ == pytest.approx(expected.fit(X, y).scores_, slack, 1e-6)
    assert shap.fit(sparse.csr_array(X), y).scores_.argmax() == 1


@pytest.mark.parametrize("library", LIBRARIES)
def test_shap_serves_text_columns_and_every_selector_that_reads_importances(library):
    X, y = two_of_four()
    X = pd.DataFrame(X).rename(columns=str).assign(**{"3": np.where(X[:, 3] > 0, "high", "low")})
    model = kind_of(library)(n_estimators=10, max_depth=3, learning_rate=0.3)
    for selector in (
        ss.GreedyBoruta(model, n_estimators=None, alpha=0.3),
        ss.RecursiveElimination(model, n_features_to_select=2),
    ):
        selector.set_params(importance_getter="shap", random_state=0).fit(X, y)
        assert selector.support_[[1, 3]].all()
        assert selector.scores_[[1, 3]].min() > 10 * selector.scores_[[0, 2]].max()


def test_shap_names_what_it_cannot_explain():
    X, y = two_of_four()
    with pytest.raises(ValueError, match=r"needs a model of XGBoost, .* not Ridge"):
        ss.Boruta(Ridge(), importance_getter="shap").fit(X, y)
    mixing = make_pipeline(PCA(2), kind_of("lightgbm")(n_estimators=2))
    with pytest.raises(ValueError, match="back to the columns through PCA"):
        ss.Boruta(mixing, importance_getter="shap").fit(X, y)
