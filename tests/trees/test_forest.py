import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn.datasets import load_wine, make_friedman1

from shadowsift import Forest
from shadowsift.stats.shuffles import Shuffler
from shadowsift.table import as_target
from shadowsift.trees import engine, samples

GROWERS = {
    "bits": {},
    "rows": {"bootstrap": True},
    "best": {"splitter": "best", "max_depth": 3},
    "permutation": {"importance": "permutation", "max_depth": None},
}


def importances(X, y, weights=None, **settings):
    return Forest(random_state=0, **settings).fit(X, y, weights).feature_importances_


@pytest.mark.parametrize(
    "model",
    [
        ensemble.ExtraTreesClassifier(max_depth=5, class_weight={0: 4, 1: 1, 2: 1}),
        ensemble.RandomForestClassifier(criterion="entropy", max_samples=0.6),
        ensemble.ExtraTreesRegressor(max_depth=5, max_features="sqrt"),
        ensemble.RandomForestRegressor(max_features=0.4, min_samples_leaf=4),
    ],
    ids=lambda model: type(model).__name__,
)
def test_importances_agree_with_scikit_learn(model):
    classifies = hasattr(model, "predict_proba")
    X, y = load_wine(return_X_y=True) if classifies else make_friedman1(400, 8, random_state=0)
    model.set_params(n_estimators=300, random_state=0)
    ours = Forest.from_estimator(model).fit(X, y).feature_importances_
    np.testing.assert_allclose(ours, model.fit(X, y).feature_importances_, atol=0.045)


def test_from_estimator_refuses_what_it_cannot_copy():
    with pytest.raises(ValueError, match="max_leaf_nodes=8"):
        Forest.from_estimator(ensemble.RandomForestClassifier(max_leaf_nodes=8))
    with pytest.raises(TypeError, match="GradientBoostingClassifier"):
        Forest.from_estimator(ensemble.GradientBoostingClassifier())


def signal(kind, rng, n):
    """A column, and the rows in which it raises the target."""
    x = rng.normal(size=n)
    if kind == "gaps":
        return np.where(x > 0.8, np.nan, rng.normal(size=n)), x > 0.8
    if kind == "category":
        levels = rng.integers(12, size=n)
        return np.array(list("abcdefghijkl"))[levels], levels % 3 == 0
    if kind == "date":
        return pd.to_datetime(1.7e9 + 1e7 * x, unit="s"), x > 0
    return (
        (x, x > 2.3) if kind == "tail" else (np.where(x > 2.2, 7, rng.choice([5, 9], n)), x > 2.2)
    )


@pytest.mark.parametrize("grower", GROWERS)
@pytest.mark.parametrize("kind", ["gaps", "category", "date", "tail", "rare value"])
def test_every_kind_of_column_shows_its_signal(kind, grower):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(2000, 6)), columns=list("uvwxyz"))
    frame["signal"], raised = signal(kind, rng, 2000)
    y = rng.random(2000) < np.where(raised, 0.95, 0.05)
    found = importances(frame, y, n_estimators=60, **GROWERS[grower])
    assert frame.columns[found.argmax()] == "signal"


@pytest.mark.parametrize("grower", GROWERS)
def test_rows_without_weight_do_not_count(grower):
    X = np.random.default_rng(0).normal(size=(600, 4))
    first_half = np.arange(600) < 300
    y = np.where(first_half, X[:, 0], X[:, 1]) > 0
    found = importances(X, y, first_half, **GROWERS[grower])
    assert found[0] > 8 * found[1]


@pytest.mark.parametrize("grower", GROWERS)
def test_threads_change_nothing(grower, monkeypatch):
    monkeypatch.setattr(engine, "_BLOCK_CYCLES", 1e5)
    X, y = make_friedman1(300, 12, random_state=0)
    one, three = (importances(X, y, n_jobs=n_jobs, **GROWERS[grower]) for n_jobs in (1, 3))
    np.testing.assert_array_equal(one, three)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("grower", ["bits", "rows"])
def test_tiles_and_row_samples_measure_the_same(grower, container, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 60)) * (rng.random((6000, 60)) < 0.3)
    y = X[:, 5] + 0.5 * X[:, 41] + 0.3 * rng.normal(size=6000) > 0
    whole = importances(X, y, n_estimators=400, **GROWERS[grower])
    monkeypatch.setattr(engine, "TILE_BYTES", 2**15)
    monkeypatch.setattr(samples, "MAX_UNSAMPLED_ROWS", 2000)
    monkeypatch.setattr(samples, "SAMPLE_ROWS", 2000)
    tiled = importances(container(X), y, n_estimators=400, **GROWERS[grower])
    assert np.argsort(-tiled)[:2].tolist() == np.argsort(-whole)[:2].tolist() == [5, 41]


def test_row_samples_cover_every_row_and_share_a_rare_class(monkeypatch):
    monkeypatch.setattr(samples, "SAMPLE_ROWS", 1000)
    y = np.arange(10_000) < 12
    drawn = [*samples.draw_samples(as_target(y, len(y)), True, np.random.default_rng(0))]
    assert len(np.unique(np.concatenate([sample.rows for sample in drawn]))) == len(y)
    for sample in drawn:
        assert y[sample.rows].sum() == 12
        assert np.average(y[sample.rows], weights=sample.weights) == pytest.approx(y.mean(), 0.01)


def test_a_shadow_gives_each_subject_the_rows_of_one_other():
    rng = np.random.default_rng(0)
    groups = rng.integers(30, size=400)
    target = as_target(np.arange(400), 400, groups=groups)
    shadows = Shuffler(target).together(np.arange(2), 0.5, rng)
    donors = pd.Series(groups[shadows.orders[0]]).groupby(groups)
    assert (donors.nunique() == 1).all()
    assert sorted(donors.first()) == list(range(30))


@pytest.mark.parametrize("phase", [0, 0.13, 0.5, 0.77, 0.999])
def test_a_shadow_of_a_series_stays_smooth_and_changes_when_the_target_does(phase):
    weeks = np.arange(700) // 7
    shuffler = Shuffler(as_target(weeks, 700, time=np.arange(700)))
    shadows = shuffler.together(np.arange(2), phase, np.random.default_rng(0))
    order = shadows.orders[0].astype(int)
    assert abs(np.diff(order)).max() == 1
    assert abs(order - np.arange(700)).max() >= 35
    assert (np.ptp(weeks[order].reshape(100, 7), axis=1) == 0).all()
