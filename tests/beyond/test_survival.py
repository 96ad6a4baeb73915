from importlib import import_module
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shadowsift import (
    Boruta,
    ChiSquareFilter,
    GreedyBoruta,
    L1Selection,
    MinimalSet,
    TreeImportance,
    compare,
)
from shadowsift.evaluation import find_notes
from shadowsift.models.concordance import concordance
from shadowsift.table import as_target

TIMES, EVENTS = [3.0, 0.0, 2.0, 2.0, 5.0], [1, 0, 1, 0, 1]


def records(**fields):
    return np.rec.fromarrays(list(fields.values()), names=[*fields])


@pytest.fixture
def study(target):
    """x0 and x1 change the hazard. x2 to x5 change who is censored, and so does x0."""
    rng = np.random.default_rng(0)
    X, drift = rng.normal(size=(1200, 10)), rng.normal(size=1200)
    X[:, 2:6] = drift[:, None] + X[:, 2:6] / 2
    return X, target("survival", X[:, 0] + X[:, 1] / 2, rng, leaving=X[:, 0] + 1.5 * drift)


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (records(event=np.array(EVENTS, bool), time=TIMES), "auto"),
        (records(days=TIMES, died=np.array(EVENTS, bool)), "auto"),
        (records(event=EVENTS, time=TIMES), "survival"),
        (np.column_stack([TIMES, EVENTS]), "survival"),
        (
            pd.DataFrame(
                {"t": pd.to_timedelta(TIMES, "s"), "e": ["Yes", "no", "yes", "NO", "yes"]}
            ),
            "survival",
        ),
    ],
)
def test_every_spelling_is_one_target(y, task):
    assert as_target(y, 5, task).labels().tolist() == list(
        zip(map(bool, EVENTS), TIMES, strict=True)
    )


@pytest.mark.parametrize(
    ("times", "events", "message"),
    [
        (TIMES, [1, 2, 1, 2, 2], "'status' has the codes 1, 2, and it is unclear"),
        (TIMES, ["dead", "alive"] * 2 + ["dead"], "alive, dead.*status == CODE"),
        ([0, 1] * 3, np.arange(6) / 2, "the time comes first"),
        ([1, -2, 3, 4, 5], EVENTS, "'days' is negative in 1 of 5 rows"),
        (TIMES, [0] * 5, "'status' shows no event"),
        ([2] * 5, [1] * 5, "at one 'days'"),
        (pd.date_range("2020", periods=5), EVENTS, "'days' holds dates"),
        (TIMES, [1, None, 0, 1, 1], "status is missing"),
    ],
)
def test_bad_survival_is_explained(times, events, message):
    with pytest.raises(ValueError, match=message):
        as_target(pd.DataFrame({"days": times, "status": events}), len(times), "survival")


def test_a_target_or_a_method_of_another_kind_is_refused(study):
    X, y = study
    with pytest.raises(ValueError, match="a time and an event, but y has 1 column"):
        Boruta(task="survival").fit(X, y["time"])
    with pytest.raises(ValueError, match="structured array"):
        Boruta(task="regression").fit(X, y)
    with pytest.raises(ValueError, match="'r2' does not suit a survival target"):
        compare(X, y, scoring="r2")
    for kind in (ChiSquareFilter, L1Selection):
        with pytest.raises(ValueError, match=f"{kind.__name__} cannot take a survival target"):
            kind().fit(X, y)


def test_censoring_makes_no_column_relevant(study, calibrated):
    X, y = study
    assert calibrated(X, y["time"])[1] >= {"x2", "x3", "x4", "x5"}
    copy = X[:, :1] + np.random.default_rng(1).normal(size=(len(X), 1))
    assert calibrated(np.hstack([X, copy]), y)[1] == {"x0", "x1", "x10"}


def test_rounded_times_make_no_column_relevant(target, calibrated):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(4000, 4))
    y = target("survival", X[:, 0] / 3, rng, leaving=X[:, 1])
    y["time"] = np.ceil(4 * y["time"])
    assert calibrated(X, y)[1] == {"x0"}


def test_hazards_that_cross_are_found(calibrated):
    rng = np.random.default_rng(3)
    X = rng.integers(2, size=(800, 5))
    times = np.where(X[:, 0], 0.95 * rng.weibull(0.7, 800), 1.3 * rng.weibull(2, 800))
    summary, found = calibrated(X, records(event=np.ones(800, bool), time=times))
    assert (found, summary["evidence"]["x0"]) == ({"x0"}, "timing")


@pytest.mark.parametrize("key", ["time", "event"])
def test_a_sorted_file_is_no_series(key, study, calibrated):
    X, y = study
    order = np.argsort(y[key], kind="stable")
    found, expected = (calibrated(X[rows], y[rows])[0]["q_value"] for rows in (order, slice(None)))
    assert found["x1"] == pytest.approx(expected["x1"], rel=0.5, abs=0)


@pytest.mark.parametrize("kind", [Boruta, GreedyBoruta, TreeImportance, MinimalSet])
def test_trees_rank_the_hazard_above_the_censoring(kind, study):
    selector = kind(random_state=0).fit(*study)
    assert selector.task_ == "survival"
    assert selector.support_[:2].all()
    assert selector.scores_[2:].max() < selector.scores_[1] / 2
    if kind is not MinimalSet:
        assert selector.scores_[2:6].mean() < 2 * selector.scores_[6:].mean()


def test_compare_scores_by_concordance(study):
    X, y = study
    result = compare(X, y, ["tree"], cv=3)
    assert (result.scoring, result.chance) == ("concordance", 0.5)
    best = concordance(X[:, 0] + X[:, 1] / 2, y, None)
    assert result.scores["score"]["tree"] == pytest.approx(best, abs=0.03)


def test_a_column_that_repeats_the_time_or_the_event_is_a_leak(study):
    X, y = study
    (note,) = find_notes(np.column_stack([X, y["event"], y["time"]]), y, [0])
    assert (note.kind, {*note.columns}) == ("leak", {"x10", "x11"})


@given(st.lists(st.tuples(st.booleans(), *[st.integers(0, 3)] * 3), min_size=1, max_size=12))
def test_concordance_counts_the_pairs(rows):
    pairs = [
        (one[3] * other[3], np.sign(one[2] - other[2]) / 2 + 0.5)
        for one, other in permutations(rows, 2)
        if one[0] and (one[1], False) < (other[1], not other[0])
    ]
    total = sum(weight for weight, _ in pairs)
    expected = sum(weight * share for weight, share in pairs) / total if total else 0.5
    events, times, risks, weights = map(np.array, zip(*rows, strict=True))
    assert concordance(risks, records(event=events, time=times), weights) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("module", "name", "settings"),
    [
        ("ensemble", "RandomSurvivalForest", {"n_estimators": 5, "max_depth": 3}),
        ("ensemble", "ComponentwiseGradientBoostingSurvivalAnalysis", {"n_estimators": 20}),
        ("linear_model", "CoxPHSurvivalAnalysis", {"alpha": 0.1}),
        ("svm", "FastSurvivalSVM", {"rank_ratio": 0, "fit_intercept": True}),
    ],
)
def test_models_of_scikit_survival(module, name, settings, study):
    metrics = pytest.importorskip("sksurv.metrics")
    model = getattr(import_module(f"sksurv.{module}"), name)(**settings)
    X, y = study[0][:300, [0, 6, 7]], study[1][:300]
    two_columns = np.column_stack([y["time"], y["event"]])
    selector = GreedyBoruta(model, n_estimators=None, random_state=0).fit(X, two_columns)
    assert (selector.task_, selector.scores_.argmax()) == ("survival", 0)
    assert compare(X, y, ["tree"], estimator=model, cv=2).scores["score"].min() > 0.55
    expected = metrics.concordance_index_censored(y["event"], y["time"].round(1), X[:, 0].round())
    y["time"] = y["time"].round(1)
    assert concordance(X[:, 0].round(), y, None) == pytest.approx(expected[0])
