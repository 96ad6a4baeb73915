import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from shadowsift import GreedyBoruta, MutualInfoFilter, VarianceFilter, compare
from shadowsift.datasets import make_drivers

QUICK = {"estimator": LogisticRegression(), "cv": 3}


def spy_on(fits):
    class Spy(VarianceFilter):
        """Records the rows, which the first column numbers, and the groups of each fit."""

        def fit(self, X, y, groups=None):
            fits.append((X[:, 0].astype(int), groups))
            return super().fit(X, y)

    return Spy()


def test_the_default_methods_on_an_untidy_table(penguins_csv):
    X = pd.read_csv(penguins_csv)
    y = X.pop("sex")
    result = compare(X[y.notna()], y.dropna(), cv=2)
    assert list(result.scores.index) == ["all columns", *result.selections.columns]
    assert list(result.selections.index) == list(X.columns)
    assert (result.scoring, result.task) == ("roc_auc", "classification")
    assert result.scores["score"].min() > 0.75 > result.chance
    assert not result.selections.loc["year", "calibrated"]
    assert result.selections.loc["body_mass_g", "minimal"]
    assert "all columns" in repr(result)


def test_scores_equal_those_of_a_scikit_learn_pipeline():
    X, y, _ = make_drivers()
    model = make_pipeline(StandardScaler(), LogisticRegression())
    cv = StratifiedKFold(4, shuffle=True, random_state=1)
    options = {"cv": cv, "scoring": "roc_auc"}
    result = compare(X, y, {"best 2": SelectKBest(k=2)}, estimator=model, **options)
    selected = cross_val_score(make_pipeline(SelectKBest(k=2), model), X, y, **options)
    everything = cross_val_score(model, X, y, **options)
    np.testing.assert_allclose(result.fold_scores, [everything, selected])
    np.testing.assert_allclose(
        result.scores.loc["best 2", ["score", "score_std", "gain"]],
        [selected.mean(), selected.std(ddof=1), selected.mean() - everything.mean()],
    )


@pytest.mark.slow
@pytest.mark.parametrize("selector", [SelectKBest(k=20), MutualInfoFilter(n_features_to_select=20)])
def test_noise_scores_near_chance_because_selection_is_refitted_in_each_fold(selector):
    y, fair, leaky = np.arange(60) % 2, [], []
    for seed in range(4):
        X = np.random.default_rng(seed).normal(size=(60, 2000))
        scores = compare(X, y, selector, **QUICK).scores.iloc[1]
        assert scores["stability"] < 0.3
        fair.append(scores["score"])
        leaky.append(cross_val_score(LogisticRegression(), clone(selector).fit_transform(X, y), y))
    assert np.mean(fair) == pytest.approx(0.5, abs=0.12)
    assert np.mean(leaky) > 0.8


def test_agreement_recall_and_specificity():
    X, y, _ = make_drivers()
    methods = [MutualInfoFilter(n_features_to_select=count) for count in (2, 8)]
    wide = MutualInfoFilter(n_features_to_select=8).fit(X, y).get_feature_names_out()
    result = compare(X, y, methods, relevant=list(wide), **QUICK)
    assert list(result.agreement.columns) == ["mutual-info", "mutual-info (2)"]
    assert result.agreement.to_numpy().tolist() == [[1, 0.25], [0.25, 1]]
    assert result.scores["n_features"].tolist() == [20, 2, 8]
    assert result.scores["recall"].tolist() == [1, 0.25, 1]
    assert result.scores["specificity"].tolist() == [0, 1, 1]
    np.testing.assert_allclose(result.frequencies.sum(), [2, 8])
    assert not hasattr(methods[0], "support_")


def test_an_empty_selection_scores_as_a_guess_without_a_warning():
    X, y, _ = make_drivers(task="regression")
    filters = list(warnings.filters)
    with warnings.catch_warnings(action="error"):
        nothing = make_pipeline(VarianceFilter(threshold=1e9), MutualInfoFilter())
        result = compare(X, y, [nothing, "mrmr"], estimator=Ridge())
    assert result.scores["score"]["variance,mutual-info"] == pytest.approx(result.chance)
    assert result.chance <= 0
    assert result.best != "variance,mutual-info"
    assert warnings.filters == filters


def test_no_group_is_on_both_sides():
    rng = np.random.default_rng(0)
    groups, fits = np.arange(200) // 10, []
    X = np.c_[np.arange(200), rng.normal(size=(20, 30))[groups] + rng.normal(0, 0.01, (200, 30))]
    y = groups % 2
    grouped = compare(X, y, [spy_on(fits)], groups=groups, **QUICK)
    assert len(fits) == 4
    for rows, given in fits:
        assert set(np.bincount(groups[rows])) <= {0, 10}
        np.testing.assert_array_equal(given, groups[rows])
    naive = compare(X, y, "variance", time_ordered=False, **QUICK)
    assert grouped.scores["score"].max() < 0.8 < naive.scores["score"].min()
    inferred = compare(X, y, "variance", **QUICK)
    assert inferred.scores["score"].max() < 0.8
    assert (naive.dependence, inferred.dependence[:17]) == ("", "Neighbouring rows")
    assert inferred.dependence in repr(inferred)


def test_time_order_reaches_the_folds_and_the_selectors():
    rng, fits = np.random.default_rng(0), []
    X = np.c_[np.arange(200), rng.normal(size=(200, 3))]
    methods = {"spy": spy_on(fits), "object": GreedyBoruta(), "name": "greedy"}
    result = compare(X, X[:, 1] > 0, methods, time_ordered=True, **QUICK)
    assert sorted(rows.tolist() for rows, _ in fits) == [
        list(range(n)) for n in (50, 100, 150, 200)
    ]
    assert result.selectors["object"].time_ordered
    assert result.selectors["name"].time_ordered
    assert not methods["object"].time_ordered


def test_a_generator_of_splits_serves_every_method():
    X, y, _ = make_drivers()
    options = {**QUICK, "cv": StratifiedKFold(3).split(X, y)}
    assert compare(X, y, ["chi2", "mrmr"], **options).fold_scores.shape == (3, 3)


def test_unequal_classes_get_a_balanced_score():
    X, _, _ = make_drivers()
    result = compare(X, np.digitize(X["x1"], [0, 1.2]), "chi2", **QUICK)
    assert (result.scoring, result.chance) == ("balanced_accuracy", pytest.approx(1 / 3))


def test_every_container_gives_the_same_comparison(as_frame):
    X, y, _ = make_drivers()
    expected = compare(X.to_numpy(), y, "variance,chi2", **QUICK).fold_scores
    pd.testing.assert_frame_equal(
        compare(as_frame(X), y, "variance,chi2", **QUICK).fold_scores, expected
    )


def test_sparse_input_with_the_default_model():
    X = sparse.random_array((200, 10), density=0.4, rng=np.random.default_rng(0), format="coo")
    result = compare(X, X.toarray()[:, 3] > 0, "chi2", cv=2)
    assert result.selections["chi2"]["x3"]
    assert result.scores["score"].min() > 0.95


def outcome(**options):
    X, y, _ = make_drivers()
    result = compare(X, y, ["greedy", "chi2,l1"], **QUICK, **options)
    return result.scores.drop(columns="seconds"), result.frequencies


@pytest.mark.usefixtures("quick_defaults")
def test_one_seed_gives_one_result_whatever_n_jobs():
    for first, second in zip(outcome(n_jobs=1), outcome(n_jobs=3), strict=True):
        pd.testing.assert_frame_equal(first, second, check_exact=True)


@pytest.mark.usefixtures("quick_defaults")
def test_folds_spread_over_a_dask_cluster_with_the_same_result():
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "n_workers": 1, "dashboard_address": None}
    options |= {"protocol": "tcp://", "host": "127.0.0.1"}
    with distributed.Client(**options) as client, joblib.parallel_config("dask"):
        remote = outcome()
        assert client.run(lambda dask_worker: dask_worker.state.executed_count).popitem()[1] >= 6
    for first, second in zip(remote, outcome(), strict=True):
        pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": []}, "methods is empty"),
        ({"methods": ["mrmrr"]}, "Did you mean 'mrmr'"),
        ({"methods": [Ridge()]}, "Ridge is not a feature selector"),
        ({"relevant": ["x_1"]}, "relevant names 'x_1'"),
        ({"scoring": "acuracy"}, "scoring"),
        ({"task": "ranking"}, "task='ranking'"),
        ({"cv": 1}, "too few folds"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        compare(*make_drivers()[:2], **options)
