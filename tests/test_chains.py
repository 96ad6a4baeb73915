import json
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import RFECV, SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import Pipeline, make_pipeline

import shadowsift
from shadowsift import CorrelationFilter, SelectionWarning, VarianceFilter
from shadowsift.chains import (
    build_selector,
    fit_selector,
    pass_time_order,
    summarize,
)
from shadowsift.methods import METHODS
from shadowsift.selection.file import parameters_of
from shadowsift.selection.steps import method_name, selection_of

CHAIN = "variance,mutual-info,correlation"


@pytest.fixture
def table():
    """One column for each step of CHAIN to drop, and two to keep."""
    rng = np.random.default_rng(0)
    n = 400
    X = pd.DataFrame({"flat": np.ones(n), "noise": rng.normal(size=n), "a": rng.normal(size=n)})
    X["copy"] = X["a"] + 0.3 * rng.normal(size=n)
    X["shop"] = rng.choice(["north", "south"], n)
    return X, X["a"] + 2 * (X["shop"] == "north")


@pytest.mark.parametrize("method", METHODS)
def test_every_method_is_built_with_the_shared_options_and_described_as_json(method):
    selector = build_selector(method, task="regression", seed=7, keep=["a"], time_ordered=True)
    assert type(selector) is getattr(shadowsift, METHODS[method].class_name)
    name, parameters = method_name(selector), parameters_of(selector)
    assert name == method
    assert json.loads(json.dumps(parameters, allow_nan=False)) == parameters
    expected = {"task": "regression", "random_state": 7, "keep": ["a"], "time_ordered": True}
    assert all(parameters.get(key, value) == value for key, value in expected.items())
    assert "cv" not in parameters or "time_ordered" in parameters or "Time" in parameters["cv"]


def test_a_selector_with_only_cv_gets_time_series_folds():
    step = RFECV(Ridge(), cv=3)
    pass_time_order(step, True)
    assert isinstance(step.cv, TimeSeriesSplit)
    assert step.cv.n_splits == 3


def test_settings_reach_their_steps():
    settings = {
        "rfe.n_jobs": 2,
        "n_jobs": 1,
        "rfe.step": 3,
        "rfe-2.cv": 4,
        "estimator__max_depth": 2,
    }
    chain = build_selector(" Greedy, rfe,rfe", settings)
    assert [step.n_jobs for step in chain] == [1, 2, 1]
    assert (chain["rfe"].step, chain["rfe-2"].step, chain["rfe-2"].cv) == (3, "auto", 4)
    assert chain["greedy"].estimator.max_depth == 2
    method, parameters = method_name(chain), parameters_of(chain)
    assert method == "greedy,rfe,rfe"
    assert parameters["greedy"]["estimator"] == "Forest(max_depth=2)"


def test_a_given_estimator_is_not_changed_by_settings_for_its_parts():
    model = Ridge()
    selector = build_selector("rfe", {"estimator__alpha": 9.0, "estimator": model})
    assert (selector.estimator.alpha, model.alpha) == (9.0, 1.0)


@pytest.mark.parametrize(
    ("methods", "settings", "message"),
    [
        ("gredy", {}, "Did you mean 'greedy'"),
        ("rfe,", {}, "no method ''. The methods are calibrated"),
        ("rfe", {"stepp": 2}, "no setting 'stepp' for rfe. Did you mean 'step'"),
        ("rfe", {"l1.alpha": 1}, "not among the methods to run: rfe"),
        ("rfe", {"estimator__max_depth": 2}, "whole estimator"),
        ("greedy", {"estimator__max_dept": 2}, "Did you mean 'estimator__max_depth'"),
        ("variance,correlation", {"threshold": 0.5}, "variance.threshold or correlation.threshold"),
        ("chi2", {"alpha": "small"}, "'alpha' parameter"),
        ("variance,chi2", {"keep": [3]}, "give keep by name"),
    ],
)
def test_mistakes_are_named_before_any_data_is_read(methods, settings, message):
    with pytest.raises(ValueError, match=message):
        build_selector(methods, settings)


def test_a_plain_pipeline_keeps_names_and_types(table, as_frame):
    X, y = as_frame(table[0]), table[1]
    chain = build_selector(CHAIN).fit(X, y)
    assert type(chain) is Pipeline
    assert list(chain.get_feature_names_out()) == ["a", "shop"]
    assert chain.transform(X).equals(X[["a", "shop"]])


def test_the_summary_says_which_step_dropped_each_column(table, as_frame):
    X, y = as_frame(table[0]), table[1]
    chain = fit_selector(build_selector(CHAIN), X, y)
    summary = summarize(chain)
    assert set(summary["feature"][:2]) == {"a", "shop"}
    assert summary["selected"].tolist() == [True, True, False, False, False]
    assert summary["rank"].tolist() == [1, 2, 3, 4, 5]
    assert summary[["feature", "step"]][2:].to_numpy().tolist() == [
        ["copy", "correlation"],
        ["noise", "mutual-info"],
        ["flat", "variance"],
    ]
    assert selection_of(chain).selected.tolist() == [False, False, True, False, True]
    assert pickle.loads(pickle.dumps(chain)).transform(X).equals(X[["a", "shop"]])
    pd.testing.assert_frame_equal(summary, summarize(build_selector(CHAIN).fit(X, y)))


def test_the_columns_of_an_array_keep_their_first_names(table):
    X = table[0].drop(columns="shop").to_numpy()
    chain = fit_selector(build_selector(CHAIN, keep=["x1"]), X, X[:, 2])
    summary = summarize(chain).set_index("feature")
    assert summary["decision"].to_dict() == {
        "x2": "kept",
        "x1": "forced",
        "x3": "dropped",
        "x0": "dropped",
    }
    assert "x2" in summary["reason"]["x3"]
    np.testing.assert_array_equal(chain.transform(X), X[:, [1, 2]])
    plain = summarize(build_selector(CHAIN).fit(X, X[:, 2]))
    assert plain["feature"].tolist() == ["x2", "x3", "x1", "x0"]


def test_a_declared_category_may_be_dropped_on_the_way(table):
    X, y = table
    X["shop"] = (X["shop"] == "north").astype(int)
    chain = build_selector(CHAIN, {"categorical_features": ["flat", "shop"]})
    assert list(fit_selector(chain, X, y).get_feature_names_out()) == ["a", "shop"]


def test_a_step_that_keeps_nothing_ends_the_chain(table, as_frame):
    X, y = as_frame(table[0]), table[1]
    chain = fit_selector(build_selector("variance,mutual-info,rfe"), X, y)
    chain.set_params(variance__threshold=1e9)
    with pytest.warns(SelectionWarning, match="No column") as caught:
        fit_selector(chain, X, y)
    assert len(caught) == 1
    summary = summarize(chain)
    assert len(summary) == 5
    assert not summary["selected"].any()
    assert set(summary["step"]) == {"variance"}
    assert chain.transform(X).shape[1] == len(chain.get_feature_names_out()) == 0
    assert method_name(chain) == "variance,mutual-info,rfe"
    assert selection_of(
        fit_selector(chain.set_params(variance__threshold=0.0), X, y)
    ).selected.any()


def test_groups_go_to_the_steps_that_take_them(table):
    class Spy(CorrelationFilter):
        def fit(self, X, y, groups=None):
            self.groups_ = groups
            return super().fit(X, y)

    groups = np.arange(400) // 10
    with warnings.catch_warnings(action="error"):
        chain = fit_selector(make_pipeline(VarianceFilter(), Spy()), *table, groups)
    assert chain[-1].groups_ is groups
    with pytest.warns(SelectionWarning, match="variance does not use groups"):
        fit_selector(VarianceFilter(), *table, groups)


def test_outside_selectors_can_be_steps_and_models_cannot(table):
    X = table[0].drop(columns="shop")
    chain = fit_selector(make_pipeline(VarianceFilter(), SelectKBest(k=1)), X, X["a"] > 0)
    assert list(X.columns[selection_of(chain).selected]) == ["a"]
    with pytest.raises(TypeError, match="SelectKBest has no summary"):
        summarize(chain)
    with pytest.raises(TypeError, match=r"pipeline\[:-1\]"):
        selection_of(make_pipeline(VarianceFilter(), LogisticRegression()))
