"""Effects for every kind of target, with weights, dependent rows and given columns."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from shadowsift import MinimalSet


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def ranges_of(selector, X, name="x", by_partner=False):
    """The effects of one numeric column, and a mask of rows for each."""
    own = selector.effects(by_partner).query("feature == @name")
    return own, [X[name].between(*ends, "left") for ends in own[["low", "high"]].to_numpy()]


def test_each_column_tells_of_the_class_that_it_marks(fit, rng):
    y = pd.Series(rng.choice(["cat", "dog", "eel"], 1500), name="pet")
    X = pd.DataFrame(
        {
            "x": rng.normal(size=1500) + 3 * (y == "eel"),
            "z": rng.normal(size=1500) - 2 * (y == "dog"),
        }
    )
    selector = fit(X, y)
    assert selector.summary()["direction"].tolist() == ["rises", "falls"]
    for name, label in (("x", "eel"), ("z", "dog")):
        own, masks = ranges_of(selector, X, name)
        assert set(own["measure"]) == {f"the share with pet = {label}"}
        np.testing.assert_allclose(
            own["mean"], [(y[at] == label).mean() for at in masks], atol=1e-9
        )
    # One class of three, marked perfectly, is half of the Gini impurity.
    marked = fit((y == "eel").to_frame("x"), y).summary()
    assert marked["strength"][0] == pytest.approx(0.5, abs=0.02)


def test_stages_are_read_in_their_order(fit, rng):
    X = pd.DataFrame({"x": rng.normal(size=2000)})
    stages = (X["x"] + rng.normal(size=2000) + 2).round().clip(0, 4).astype(int).rename("stage")
    assert fit(X, stages).summary()["effect"][0].startswith("Mean stage rises from")
    words = pd.Categorical.from_codes(stages, ["none", "mild", "fair", "bad", "dire"], ordered=True)
    own, masks = ranges_of(fit(X, pd.Series(words, name="stage")), X)
    assert set(own["measure"]) == {"the share with stage at fair or above"}
    np.testing.assert_allclose(own["mean"], [(stages[at] >= 2).mean() for at in masks], atol=1e-9)


def test_survival_gives_the_ratios_of_the_log_rank_test(fit, rng):
    X = pd.DataFrame({"x": rng.integers(2, size=600)})
    times, ends = rng.exponential(size=600) / (1 + 2 * X["x"]), rng.exponential(size=600)
    events, times = (times < ends).to_numpy(), np.minimum(times, ends).to_numpy()
    at_risk = times >= times[events, None]
    expected = (at_risk / at_risk.sum(axis=1, keepdims=True)).sum(axis=0)
    selector = fit(X, np.rec.fromarrays([events, times], names="event,time"))
    own, masks = ranges_of(selector, X)
    np.testing.assert_allclose(own["mean"], [events[at].sum() / expected[at].sum() for at in masks])
    exact = stats.chi2.ppf([0.025, 0.975], 2 * events[masks[1]].sum() + np.array([0, 2])) / 2
    np.testing.assert_allclose(
        own[["lower", "upper"]].iloc[1], exact / expected[masks[1]].sum(), 0.01
    )
    assert selector.summary()["effect"][0].startswith("The relative event rate rises from")


def test_of_several_targets_each_column_tells_of_its_own(fit, rng):
    X = pd.DataFrame(rng.normal(size=(1000, 2)), columns=["x", "z"])
    y = pd.DataFrame(
        {"cost": X["x"] + rng.normal(size=1000), "late": X["z"] + rng.normal(size=1000) < 0}
    )
    y["cost"] = y["cost"].mask(rng.random(1000) < 0.3)
    selector = fit(X, y)
    own, masks = ranges_of(selector, X)
    assert own["rows"].tolist() == [y["cost"][at].count() for at in masks]
    np.testing.assert_allclose(own["mean"], [y["cost"][at].mean() for at in masks])
    effects = selector.summary().set_index("feature")["effect"]
    assert effects["z"].startswith("The share with late = 1 falls")


def test_means_are_weighted(fit, rng):
    X, weights = pd.DataFrame({"x": rng.normal(size=800)}), rng.choice([0, 1, 7], 800)
    y = X["x"] + rng.normal(size=800)
    own, masks = ranges_of(fit(X, y, sample_weight=weights), X)
    np.testing.assert_allclose(
        own["mean"], [np.average(y[at], weights=weights[at]) for at in masks]
    )
    assert own["rows"].sum() == np.count_nonzero(weights)


def test_one_wild_value_of_the_target_is_pulled_in_and_the_sentence_says_so(fit, rng):
    x = rng.normal(size=500)
    told = fit(x[:, None], np.append(1e9, x[1:])).summary().iloc[0]
    assert told["effect"].startswith("The target's mean, with far outliers pulled in, rises")
    assert told["strength"] > 0.8


@pytest.mark.parametrize("kind", ["groups", "time", "copies"])
def test_rows_that_repeat_others_do_not_narrow_an_interval(kind, fit, rng):
    X = pd.DataFrame(
        {"x": rng.integers(3, size=300), "other": rng.normal(size=300), "more": rng.random(300)}
    )
    y, rows = X["x"] + rng.normal(size=300), np.repeat(np.arange(300), 9)
    told = {"groups": {"groups": rows}, "time": {"time": np.arange(2700)}, "copies": {}}[kind]
    repeated = X.iloc[rows] if kind == "copies" else X.iloc[rows].assign(other=rng.random(2700))
    once, often = (ranges_of(own, X)[0] for own in (fit(X, y), fit(repeated, y[rows], **told)))
    np.testing.assert_allclose(often["mean"], once["mean"])
    ratios = (often["upper"] - often["lower"]) / (once["upper"] - once["lower"])
    assert ratios.between(0.6, 1.5).all()  # independent rows would give a third


@pytest.mark.parametrize("is_minimal", [False, True])
def test_given_columns_adjust_the_means_as_a_regression_does(is_minimal, fit, rng):
    age, site = rng.uniform(20, 80, 1500), rng.integers(4, size=1500)
    dose = np.digitize(age / 10 + site / 2 + rng.normal(size=1500), [4, 6, 8])
    X = pd.DataFrame({"age": age, "site": site.astype(str), "x": dose})
    y = pd.Series(age / 5 + site - dose + rng.normal(size=1500), name="y")
    given = ["age", "site"]
    selector = MinimalSet(given=given).fit(X, y) if is_minimal else fit(X, y, given=given)
    told = selector.summary().set_index("feature")
    assert told["effect"]["x"].startswith("Allowing for age and site, mean y falls from")
    assert told["effect"]["age"] == ""
    assert y[dose == 3].mean() > y[dose == 0].mean()  # a plain group-by says the opposite

    known = np.column_stack([age, np.eye(4)[site]])
    slopes, (left,), *_ = np.linalg.lstsq(np.column_stack([known, np.eye(4)[dose][:, 1:]]), y)
    own, _ = ranges_of(selector, X)
    np.testing.assert_allclose(own["mean"][1:] - own["mean"].iloc[0], slopes[5:], atol=0.1)
    assert np.average(own["mean"], weights=own["rows"]) == pytest.approx(y.mean())
    assert told["strength"]["x"] == pytest.approx(
        1 - left / np.linalg.lstsq(known, y)[1][0], abs=0.04
    )


@pytest.mark.parametrize("task", ["classes", "survival"])
def test_given_columns_turn_a_confounded_direction_round(task, fit, rng):
    age = rng.normal(size=3000)
    X = pd.DataFrame({"age": age, "x": age + 0.7 * rng.normal(size=3000)})
    risk = 2 * age - 0.7 * X["x"].to_numpy()
    y = risk + rng.logistic(size=3000) > 0
    if task == "survival":
        times = rng.exponential(size=3000) / np.exp(risk)
        y = np.rec.fromarrays([times < 2, times.clip(0, 2)], names="event,time")
    plain, adjusted = (fit(X, y, given=own).summary().set_index("feature") for own in (None, "age"))
    assert (plain["direction"]["x"], adjusted["direction"]["x"]) == ("rises", "falls")
