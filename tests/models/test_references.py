"""A model's settings that refer to columns follow them into subsets, and beside their shadows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler

import shadowsift as ss
from shadowsift.models import Adapter
from shadowsift.models.shadows import beside_shadows
from shadowsift.stats.shuffles import Shuffler
from shadowsift.table import as_table, as_target

pytestmark = pytest.mark.filterwarnings("ignore::shadowsift.SelectionWarning")
NAMES = ["noise", "up", "shop", "down"]


def shops(n_rows=300):
    """The target rises with "up", falls with "down", and is higher in shops with an odd code."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=NAMES)
    X["shop"] = rng.integers(8, size=n_rows)
    return X, (X["up"] - X["down"] + 2 * (X["shop"] % 2) + 0.1 * rng.normal(size=n_rows)).to_numpy()


def booster(library, **settings):
    if library == "sklearn":
        return ensemble.HistGradientBoostingRegressor(max_iter=10, learning_rate=0.3, **settings)
    module = pytest.importorskip(library)
    if library == "catboost":
        return module.CatBoostRegressor(num_trees=15, depth=3, learning_rate=0.5, **settings)
    settings = {"n_estimators": 10, "learning_rate": 0.3, "max_depth": 3, **settings}
    if library == "xgboost":
        return module.XGBRegressor(importance_type="total_gain", **settings)
    return module.LGBMRegressor(importance_type="gain", min_data_per_group=5, **settings)


def with_shadows(model, X, y, active=(0, 1, 2, 3), n_copies=2):
    """A model fitted beside shadows, its input, and the name of the column behind each input."""
    target, active, rng = as_target(y, len(y)), np.array(active), np.random.default_rng(1)
    shadows = Shuffler(target).apart(np.tile(active, n_copies), rng)
    joined, _ = beside_shadows(Adapter.of(model, as_table(X), target, 0), active, shadows, rng)
    return joined.fit(), joined.X, np.array(NAMES)[joined.origins]


def told_categories(fitted, library):
    if library == "sklearn":
        return np.flatnonzero(fitted.is_categorical_)
    if library == "catboost":
        return fitted.get_cat_feature_indices()
    if library == "xgboost":
        return np.flatnonzero(np.array(fitted.get_booster().feature_types) == "c")
    infos = fitted.booster_.dump_model()["feature_infos"]  # of those that it can split
    return [fitted.feature_name_.index(name) for name, info in infos.items() if info["values"]]


@pytest.mark.parametrize(
    ("library", "settings", "container"),
    [
        ("sklearn", {"categorical_features": [2]}, np.asarray),
        ("sklearn", {"categorical_features": ["shop"]}, pd.DataFrame),
        ("sklearn", {"categorical_features": [False, False, True, False]}, pd.DataFrame),
        ("catboost", {"cat_features": [2]}, np.asarray),
        ("catboost", {"cat_features": ["shop"]}, pd.DataFrame),
        ("catboost", {"cat_features": [2]}, sparse.csr_array),
        ("lightgbm", {"categorical_feature": [2]}, np.asarray),
        ("lightgbm", {"categorical_feature": "name:shop"}, pd.DataFrame),
        ("lightgbm", {"cat_column": "2"}, sparse.csr_array),
        ("xgboost", {"feature_types": ["q", "q", "c", "q"]}, np.asarray),
        ("xgboost", {"feature_types": ["q", "q", "c", "q"]}, sparse.csr_array),
    ],
)
def test_a_declared_category_and_its_shadows_are_categories(library, settings, container, capfd):
    X, y = shops()
    X, model = container(X), booster(library, **settings)
    fitted, _, names = with_shadows(model, X, y, active=[1, 2, 3])
    assert list(told_categories(fitted, library)) == np.flatnonzero(names == "shop").tolist()
    for selector in (ss.TreeImportance(model), ss.RecursiveElimination(model, cv=2)):
        assert selector.set_params(random_state=0).fit(X, y).support_[1:].all()
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("library", "settings"),
    [
        ("sklearn", {"monotonic_cst": [0, -1, 0, -1]}),
        ("sklearn", {"monotonic_cst": {"up": -1, "down": -1}}),
        ("xgboost", {"monotone_constraints": "(0,-1,0,-1)"}),
        ("xgboost", {"monotone_constraints": {"up": -1, "down": -1}}),
        ("lightgbm", {"monotone_constraints": [0, -1, 0, -1]}),
        ("lightgbm", {"mc": "0,-1,0,-1"}),
        ("catboost", {"monotone_constraints": "up:-1,3:-1"}),
        ("catboost", {"monotone_constraints": [0, -1, 0, -1]}),
    ],
)
def test_a_constraint_holds_for_its_column_and_shadows(library, settings):
    X, y = shops()
    fitted, inputs, names = with_shadows(booster(library, **settings), X, y)
    for at in np.flatnonzero(np.isin(names, ["up", "down"])):
        raised = inputs.assign(**{inputs.columns[at]: inputs.iloc[:, at] + 1})
        assert (fitted.predict(raised) <= fitted.predict(inputs) + 1e-6).all()
    # "up" may only fall, so it is of no use.
    forward = ss.ForwardSelection(booster(library, **settings), n_features_to_select=2, cv=2)
    assert forward.fit(X, y).get_feature_names_out().tolist() == ["shop", "down"]


def test_a_forests_constraint_holds_beside_gaps_and_after_a_scaler():
    X, y = shops()
    X.loc[:5, "noise"] = np.nan
    forest = ensemble.RandomForestRegressor(10, max_depth=4, monotonic_cst=[0, -1, 0, -1])
    for model in (forest, make_pipeline(StandardScaler(), forest)):
        scores = ss.GreedyBoruta(model, n_estimators=None, random_state=0).fit(X, y).scores_
        assert scores[1] < scores[3] / 10


@pytest.mark.parametrize(
    ("library", "settings"),
    [
        ("sklearn", {"interaction_cst": [{0, 1}, {2, 3}]}),
        ("xgboost", {"interaction_constraints": [["noise", "up"], ["shop", "down"]]}),
        ("xgboost", {"interaction_constraints": "[[0, 1], [2, 3]]"}),
        ("lightgbm", {"interaction_constraints": [[0, 1], [2, 3]]}),
    ],
)
def test_columns_that_may_not_interact_do_not(library, settings):
    X, y = shops()
    fitted, inputs, names = with_shadows(booster(library, **settings), X, y * (X["up"] > 0))
    first = np.isin(names, ["noise", "up"])
    rolled = pd.DataFrame(np.roll(inputs, 1, axis=0), columns=inputs.columns)
    mixed, opposite = (rolled.where(np.tile(m, (len(X), 1)), inputs) for m in (first, ~first))
    together = fitted.predict(inputs) + fitted.predict(rolled)
    assert fitted.predict(mixed) + fitted.predict(opposite) == pytest.approx(together, abs=1e-4)


@pytest.mark.parametrize(
    ("library", "settings"),
    [
        ("catboost", {"ignored_features": ["up"]}),
        ("catboost", {"feature_weights": {"up": 0.0}}),
        ("lightgbm", {"feature_contri": [1, 0, 1, 1]}),
    ],
)
def test_a_column_that_the_model_is_to_ignore_is_ignored(library, settings):
    X, y = shops()
    selector = ss.GreedyBoruta(booster(library, **settings), n_estimators=None, alpha=0.3)
    scores = selector.set_params(random_state=0).fit(X, y).scores_
    assert scores[1] == 0 < scores[3]


def test_catboost_reads_the_words_of_a_text_column():
    X, y = shops()
    words = np.random.default_rng(1).choice(["red", "old", "big", "wet"], (len(X), 6))
    X["shop"] = [
        " ".join([*row, "good" if shop % 2 else "poor", str(at)])
        for at, (row, shop) in enumerate(zip(words, X["shop"], strict=True))
    ]
    X.loc[3, "shop"] = None
    model = booster("catboost", text_features=["shop"])
    for getter in ("auto", "shap"):
        selector = ss.TreeImportance(model, importance_getter=getter, random_state=0)
        assert selector.fit(X, y).support_[2]
    with pytest.raises(TypeError, match="text_features, so pass X as a data frame"):
        ss.TreeImportance(booster("catboost", text_features=[2])).fit(X.to_numpy(), y)


class Picks(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return np.column_stack([X["up"], np.asarray(X["shop"]) % 2])


PIPELINES = {
    "names": lambda: make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["shop"]), ("passthrough", ["up"])
    ),
    "positions": lambda: make_column_transformer(
        (OneHotEncoder(categories=[range(8)]), [2]), (StandardScaler(), slice(1, 2))
    ),
    "function": lambda: FunctionTransformer(Picks().transform),
    "own class": Picks,
}


@pytest.mark.parametrize("name", PIPELINES)
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_pipeline_picks_its_columns_and_their_shadows(name, library):
    as_frame = pytest.importorskip(library).DataFrame
    X, y = shops()
    X, model = (
        as_frame(X),
        make_pipeline(PIPELINES[name](), StandardScaler(with_mean=False), Ridge()),
    )
    for selector in (
        ss.Boruta(model, alpha=0.3, max_iter=6, random_state=0),
        ss.RecursiveElimination(model, n_features_to_select=2),
    ):
        assert selector.fit(X, y).get_feature_names_out().tolist() == ["up", "shop"]
        assert selector.scores_[3] == 0  # which the pipeline leaves out
    assert ss.TreeImportance(model, random_state=0).fit(X, y).threshold_ > 0  # shadows are read


def test_a_search_over_a_pipeline_with_a_pattern_and_a_vectoriser():
    X, y = shops()
    X["shop"] = [f"shop{shop} number{at}" for at, shop in enumerate(X["shop"])]
    encode = make_column_transformer(
        (CountVectorizer(), "shop"), ("passthrough", make_column_selector("^up$"))
    )
    grid = {"columntransformer__countvectorizer__min_df": [2, 3], "ridge__alpha": [1.0]}
    search = GridSearchCV(make_pipeline(encode, Ridge()), grid, cv=2)
    found = ss.TreeImportance(search, random_state=0).fit(X, y).get_feature_names_out()
    assert found.tolist() == ["up", "shop"]


def test_members_of_a_vote_keep_their_columns():
    X, y = shops()
    members = [
        ("boosting", booster("sklearn", monotonic_cst={"up": -1})),
        ("linear", make_pipeline(make_column_transformer(("passthrough", ["down"])), Ridge())),
    ]
    scores = ss.TreeImportance(ensemble.VotingRegressor(members), random_state=0).fit(X, y).scores_
    assert scores[1] < scores[3] / 10


def test_what_cannot_follow_the_shadows_is_refused_and_works_in_place():
    X, y = shops()
    encode = make_column_transformer((OrdinalEncoder(), ["shop"]), remainder="passthrough")
    after_encoding = make_pipeline(encode, booster("sklearn", categorical_features=[0]))
    searched = GridSearchCV(booster("sklearn"), {"monotonic_cst": [[0, 1, 0, -1]]}, cv=2)
    for model, words in ((after_encoding, "categorical_features of Hist"), (searched, "search")):
        with pytest.raises(ValueError, match=f"estimator's {words}.*RecursiveElimination"):
            ss.GreedyBoruta(model).fit(X, y)
        selector = ss.RecursiveElimination(model, n_features_to_select=3).fit(X, y)
        assert selector.support_.tolist() == [False, True, True, True]
    with pytest.raises(ValueError, match=r"monotonic_cst names 'upp'.*Did you mean 'up'"):
        ss.GreedyBoruta(booster("sklearn", monotonic_cst={"upp": 1})).fit(X, y)


def test_a_catboost_model_with_a_list_is_cloned_wherever_it_stands():
    X, y = shops()
    model = booster("catboost", cat_features=["shop"])
    before = model.get_params()
    tree = ss.TreeImportance(model, n_features_to_select=3)
    assert ss.compare(X, y, [tree], estimator=model, cv=2).selections.iloc[1:, 0].all()
    for inner in (tree, SelectFromModel(model, threshold="0.3*mean")):
        assert ss.StabilitySelection(inner, n_resamples=2).fit(X, y).support_[1:].all()
    search = GridSearchCV(model, {"depth": [2]}, cv=2)
    assert ss.TreeImportance(search, random_state=0).fit(X, y).support_[1:].all()
    stored = pickle.loads(pickle.dumps(clone(tree))).estimator
    assert (type(stored), stored.get_params()) == (type(model), before)
    assert model.get_params() == before
