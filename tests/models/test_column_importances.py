import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from shadowsift.models import Adapter, ImportanceReader
from shadowsift.models.settings import seeded
from shadowsift.table import Table, as_table, as_target


def column_importances(model, table, target, seed, getter="auto"):
    return ImportanceReader(model, getter).measure(Adapter.of(model, table, target, seed))


def outside(package, name, **settings):
    return lambda: getattr(pytest.importorskip(package), name)(**settings)


MODELS = {
    "forest": lambda: ensemble.RandomForestClassifier(20, min_samples_leaf=10),
    "no gaps": lambda: ensemble.GradientBoostingClassifier(n_estimators=10),
    "histogram": lambda: ensemble.HistGradientBoostingClassifier(max_iter=15),
    "logistic": LogisticRegression,
    "neighbours": KNeighborsClassifier,
    "positive only": MultinomialNB,
    "scaled": lambda: make_pipeline(StandardScaler(), LogisticRegression()),
    "search": lambda: GridSearchCV(DecisionTreeClassifier(), {"max_depth": [3]}, cv=2),
    "xgboost": outside("xgboost", "XGBClassifier", n_estimators=5, n_jobs=1),
    "lightgbm": outside(
        "lightgbm", "LGBMClassifier", n_estimators=5, n_jobs=1, importance_type="gain"
    ),
    "catboost": outside("catboost", "CatBoostClassifier", iterations=10, thread_count=1),
}


def mixed(n_rows=400):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size [cm]": rng.normal(size=n_rows),
            "colour": rng.choice(["red", "green", "blue"], n_rows),
            "noise": rng.normal(size=n_rows) * 1e9,
            "id": [f"row {row}" for row in range(n_rows)],
            "day": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(99, size=n_rows), "D"),
            "empty": np.nan,
        }
    )
    y = np.where(X["size [cm]"] + 2 * (X["colour"] == "green") > 0.6, "yes", "no")
    X.loc[:9, "size [cm]"] = np.nan
    X.loc[10:14, "colour"] = None
    return X, y


@pytest.mark.parametrize("with_frame", [True, False])
@pytest.mark.parametrize("name", MODELS)
def test_every_kind_of_model_finds_the_signal(name, with_frame, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    X, y = mixed()
    table = as_table(X)
    if not with_frame:
        table = Table(table.values, table.names, table.n_levels, table.has_gaps)
    before = table.values.copy()
    weights = None if name == "neighbours" else np.linspace(1, 2, len(y))
    found = column_importances(MODELS[name](), table, as_target(y, len(y), "auto", weights), 3)
    assert set(np.argsort(-found)[:2]) == {0, 1}
    assert found[[3, 5]] == pytest.approx(0, abs=1e-12)
    np.testing.assert_array_equal(table.values, before)
    assert capfd.readouterr().out == ""
    assert not list(tmp_path.iterdir())


def test_a_pipeline_gets_the_callers_frame(as_frame):
    X, y = mixed()
    X = as_frame(X[15:].drop(columns=["day", "empty"]))
    dense = OneHotEncoder(sparse_output=False)  # scikit-learn 1.6 cannot join sparse and Polars
    encode = make_column_transformer((dense, ["colour"]), ("passthrough", ["size [cm]"]))
    model = make_pipeline(encode, LogisticRegression())
    assert Adapter.of(model, as_table(X), as_target(y[15:], len(X)), 0).X is X
    found = column_importances(model, as_table(X), as_target(y[15:], len(X)), 0)
    assert (found > 0.05).tolist() == [True, True, False, False]


def test_the_callers_estimator_is_left_alone():
    X, y = mixed()
    forest = ensemble.RandomForestClassifier(3, random_state=7)
    column_importances(forest, as_table(X), as_target(y, len(y)), 0)
    assert forest.random_state == 7
    assert not hasattr(forest, "estimators_")


@pytest.mark.parametrize("name", ["forest", "xgboost", "lightgbm", "catboost"])
def test_nested_seeds_become_integers(name):
    inner = MODELS[name]()
    settings = seeded(make_pipeline(StandardScaler(), inner), 5)[-1].get_params()
    assert type(settings["random_seed" if name == "catboost" else "random_state"]) is int
    inner.set_params(random_state=7)
    assert seeded(inner, 5).get_params()["random_state"] == 5
    assert seeded(inner, 5, keep_seeds=True).get_params()["random_state"] == 7


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_a_coefficient_is_the_spread_of_its_term(kind):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=300) * 1e6, rng.integers(4, size=300), np.ones(300)])
    terms = [-3e-6 * X[:, 0], np.array([0, 5, -1, 2])[X[:, 1].astype(int)], np.zeros(300)]
    table, target = as_table(kind(X), [1]), as_target(sum(terms), 300)
    found = column_importances(LinearRegression(), table, target, 0)
    assert found == pytest.approx(np.std(terms, axis=1), abs=1e-4)


SIGNED = np.array([[1.0, -3.0], [0.0, 0.0], [4.0, 4.0]])


@pytest.mark.parametrize(
    "getter",
    [
        lambda model: SIGNED,
        lambda model: SIGNED.T,
        lambda model, X: np.tile(SIGNED, (len(X), 1, 1)),
        lambda model, X, y: [np.tile(part, (len(y), 1)) for part in SIGNED.T],
    ],
)
def test_class_and_row_axes_are_reduced_to_the_mean_absolute_value(getter):
    X = np.random.default_rng(0).normal(size=(30, 3))
    table, target = as_table(X), as_target(X[:, 0] > 0, 30)
    assert column_importances(LogisticRegression(), table, target, 0, getter).tolist() == [2, 0, 4]


def test_bad_getters_and_inputs_are_explained():
    X = np.random.default_rng(0).normal(size=(30, 3))
    table, target = as_table(X), as_target(X[:, 0] < 0, 30)
    assert column_importances(LogisticRegression(), table, target, 0, "coef_").argmax() == 0
    with pytest.raises(ValueError, match="'weights_' is not in the fitted"):
        column_importances(LogisticRegression(), table, target, 0, "weights_")
    with pytest.raises(ValueError, match=r"shape \(2,\), but the model was given 3"):
        column_importances(LogisticRegression(), table, target, 0, lambda model: [1, 2])
    with pytest.raises(ValueError, match="KNeighborsClassifier cannot be fitted with weights"):
        column_importances(KNeighborsClassifier(), table, as_target(X[:, 0] < 0, 30, "auto", 2), 0)
    with pytest.raises(TypeError, match="takes dense data only"):
        column_importances(MODELS["histogram"](), as_table(sparse.csr_array(X)), target, 0)


def test_held_out_importance_ignores_memorised_rows_and_groups():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 5)
    X = rng.normal(size=(40, 3))[groups] + 0.01 * rng.normal(size=(200, 3))

    def mean_importance(**given):
        target = as_target(groups % 2, 200, **given)
        runs = [
            column_importances(KNeighborsClassifier(1), as_table(X), target, s) for s in range(6)
        ]
        assert not np.array_equal(runs[0], runs[1])
        return np.mean(runs)

    assert mean_importance() > 0.5
    assert mean_importance(groups=groups) < 0.25


def test_class_weights_refer_to_the_callers_labels():
    X, y = mixed()
    model = LogisticRegression(class_weight={"yes": 5, "no": 1})
    found = column_importances(model, as_table(X), as_target(y, len(y)), 0)
    weighted = as_target(y, len(y), sample_weight=np.where(y == "yes", 5, 1))
    assert found == pytest.approx(
        column_importances(LogisticRegression(), as_table(X), weighted, 0)
    )
