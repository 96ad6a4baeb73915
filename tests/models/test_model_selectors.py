"""What holds for every selector that fits a model."""

import pickle
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import shadowsift as ss
from shadowsift.datasets import make_drivers

WRAPPERS = [ss.RecursiveElimination, ss.ForwardSelection, ss.PermutationImportance]
WITH_FOLDS = [*WRAPPERS, ss.L1Selection]
SELECTORS = [*WITH_FOLDS, ss.StabilitySelection]


def mixed(task="classification"):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": rng.normal(size=200),
            "colour": rng.choice(["red", "green", "blue"], 200),
            "shop": pd.Categorical(rng.choice(list("abcd"), 200)),
            "id": [f"row {row}" for row in range(200)],
            "count": rng.integers(9, size=200),
            "constant": 1,
            "empty": np.nan,
        }
    )
    y = X["size"] + 2 * (X["colour"] == "green") + 0.3 * rng.normal(size=200)
    X.loc[3, "size"], X.loc[5:9, "colour"] = np.nan, None
    return X, y if task == "regression" else np.where(y > 0.7, "yes", "no")


def numbers():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 5))
    return X, 2 * X[:, 0] - X[:, 1] + 0.3 * rng.normal(size=150)


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("kind", [*SELECTORS, ss.TreeImportance])
def test_the_drivers_are_kept_whatever_their_units(kind, task):
    """`benchmarks/wrappers.py drivers` runs twenty seeds."""
    noise = []
    for seed in range(2):
        X, y, relevant = make_drivers(seed, task)
        support = kind(random_state=seed).fit(X, y).support_
        assert (X.corr().abs().to_numpy()[:3, support] > 0.5).any(axis=1).all()
        noise.append(support[~relevant].sum())
    assert np.mean(noise) <= 2
    X[["x1", "noise_1"]] *= 1e6
    assert kind(random_state=seed).fit(X, y).support_.tolist() == support.tolist()


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("kind", SELECTORS)
@pytest.mark.usefixtures("quick_defaults")
def test_mixed_columns_get_one_answer_in_every_container(kind, task):
    polars = pytest.importorskip("polars")
    X, y = mixed(task)
    expected = kind().fit(X, y)
    assert expected.support_[[0, 1, 3, 5, 6]].tolist() == [True, True, False, False, False]
    assert expected.transform(X).equals(X.loc[:, expected.support_])
    for other in (polars.from_pandas(X), X.to_numpy()):
        found = kind().fit(other, y)
        assert found.scores_ == pytest.approx(expected.scores_)
        assert type(found.transform(other)) is type(other)


@pytest.mark.parametrize("kind", SELECTORS)
@pytest.mark.usefixtures("quick_defaults")
def test_sparse_stays_sparse(kind):
    X, y = numbers()
    reduced = kind().fit_transform(sparse.csr_array(X), y)
    assert reduced.toarray()[:, :2].tolist() == X[:, :2].tolist()


@pytest.mark.parametrize("kind", SELECTORS)
def test_weights_decide_which_rows_count(kind):
    X = np.random.default_rng(0).normal(size=(300, 2))
    first = np.arange(300) < 150
    y = np.where(first, X[:, 0], X[:, 1])
    assert kind().fit(X, y, first * 1e-3).support_.tolist() == [True, False]
    assert kind().fit(X, y, ~first * 1e3).support_.tolist() == [False, True]


@pytest.mark.parametrize("kind", WITH_FOLDS)
@pytest.mark.usefixtures("quick_defaults")
def test_a_generator_of_splits_serves_every_candidate(kind):
    X, y = numbers()
    expected = kind(cv=KFold(3)).fit(X, y).scores_
    assert kind(cv=KFold(3).split(X)).fit(X, y).scores_.tolist() == expected.tolist()


@pytest.mark.filterwarnings("ignore::shadowsift.SelectionWarning")
def test_groups_keep_a_model_from_recognising_subjects():
    groups = np.repeat(np.arange(20), 10)
    kept = np.zeros((2, 2))
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(20, 4))[groups] + 0.01 * rng.normal(size=(200, 4))
        blind = {"time_ordered": False}  # or the runs of subjects would be found without groups
        selectors = (
            ss.PermutationImportance(KNeighborsClassifier(1), scoring="accuracy", **blind),
            ss.L1Selection(**blind),
        )
        for at, selector in enumerate(selectors):
            kept[at] += [selector.fit(X, groups % 2, None, g).n_features_ for g in (None, groups)]
    assert (kept[:, 1] <= kept[:, 0] / 2).all()


@pytest.mark.parametrize("kind", WRAPPERS)
def test_no_subject_is_on_both_sides(kind):
    class Watchful(LogisticRegression):
        def fit(self, X, y):
            self.seen_ = set(X[:, 0])
            return super().fit(X, y)

        def predict(self, X):
            overlaps.append(len(self.seen_ & set(X[:, 0])))
            return super().predict(X)

    overlaps, groups = [], np.repeat(np.arange(20), 5)
    X = np.random.default_rng(0).normal(size=(20, 2))[groups]
    kind(Watchful(), cv=2, min_features=1).fit(X, X[:, 0] > 0, groups=groups)
    assert set(overlaps) == {0}


@pytest.mark.parametrize("kind", WRAPPERS)
def test_a_model_that_takes_types_gets_them(kind):
    class Boosting(HistGradientBoostingClassifier):
        def fit(self, X, y):
            seen.update(X.dtypes.astype(str).items())
            return super().fit(X, y)

    X, y = mixed()
    X, seen = X.iloc[10:, :3], set()
    encode = OneHotEncoder(), make_column_selector(dtype_exclude="number")
    pipeline = make_pipeline(
        make_column_transformer(encode, remainder="passthrough"), LogisticRegression()
    )
    for model in (Boosting(max_iter=4, learning_rate=0.5), pipeline):
        selector = kind(model, n_features_to_select=2, cv=2, scoring="roc_auc").fit(X, y[10:])
        assert selector.get_feature_names_out().tolist() == ["size", "colour"]
    assert seen == {("size", "float64"), ("colour", "category"), ("shop", "category")}


@pytest.mark.parametrize("kind", WRAPPERS)
def test_the_callers_model_is_left_alone(kind):
    X, y = numbers()
    forest = RandomForestClassifier(2, random_state=7)
    before = pickle.dumps(forest)
    kind(forest, n_features_to_select=1, cv=2).fit(X, y > 0)
    assert pickle.dumps(forest) == before


@pytest.mark.parametrize("kind", SELECTORS)
@pytest.mark.usefixtures("quick_defaults")
def test_unrelated_columns_give_one_warning_or_forced_columns(kind):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 4)), rng.normal(size=60)
    X, y = np.vstack([X, X]), np.append(y, -y)  # so that not even chance relates them
    with pytest.warns(ss.SelectionWarning, match="No column was selected") as caught:
        assert kind().fit_transform(X, y).shape == (120, 0)
    assert len(caught) == 1
    summary = kind(min_features=2).fit(X, y).summary()
    assert summary["decision"].tolist() == ["forced", "forced", "dropped", "dropped"]


@pytest.mark.parametrize("kind", SELECTORS)
@pytest.mark.usefixtures("quick_defaults")
def test_asking_for_too_many_says_why(kind):
    with pytest.warns(ss.SelectionWarning, match="9 columns were asked for, but"):
        kind(n_features_to_select=9).fit(*numbers())


@pytest.mark.parametrize("kind", SELECTORS)
@pytest.mark.usefixtures("quick_defaults")
def test_threads_change_neither_the_result_nor_the_warning_filters(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 8) if kind is ss.PermutationImportance else (4000, 30))
    y, filters = X[:, 0] + rng.normal(size=len(X)), list(warnings.filters)
    alone = kind(n_jobs=1).fit(X, y).scores_
    with joblib.parallel_config("threading"):
        assert kind(n_jobs=3).fit(X, y).scores_.tolist() == alone.tolist()
    assert warnings.filters == filters


@pytest.mark.skipif(
    not hasattr(RandomForestClassifier(), "categorical_features"), reason="needs scikit-learn 1.10"
)
@pytest.mark.parametrize("kind", WRAPPERS)
def test_a_forests_list_of_categories_follows_its_columns(kind):
    X, _ = numbers()
    X[:, 3] = np.arange(len(X)) % 8
    forest = RandomForestClassifier(5, categorical_features=[3])
    selector = kind(forest, n_features_to_select=1, cv=2).fit(X, X[:, 3] % 2)
    assert selector.get_support(indices=True).tolist() == [3]
