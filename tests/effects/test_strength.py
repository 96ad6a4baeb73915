"""Strength, partners and families."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

from shadowsift import CalibratedBoruta, CorrelationFilter, GreedyBoruta, MinimalSet, VarianceFilter
from shadowsift.chains import build_selector, fit_selector, summarize
from shadowsift.evaluation import find_notes
from shadowsift.report import render_report, write_report


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_strength_is_what_a_column_explains_of_new_rows_whatever_its_levels(fit, rng):
    n_rows = 20_000
    user, film = rng.integers(400, size=n_rows), rng.integers(5000, size=n_rows)
    year = rng.integers(1950, 2020, size=n_rows)
    y = 0.5 * rng.normal(size=400)[user] + 0.5 * rng.normal(size=5000)[film] + year / 100
    y += rng.normal(size=n_rows)
    X = pd.DataFrame({"year": year, "film": film, "user": user, "id": np.arange(n_rows)})
    X = X.astype(dict.fromkeys(["film", "user", "id"], str))
    strengths = fit(X, y, keep="id").summary().set_index("feature")["strength"]
    assert strengths.index.tolist() == ["user", "film", "year", "id"]
    model = make_pipeline(TargetEncoder(smooth=5), LinearRegression())
    held_out = [cross_val_score(model, X[[name]], y, cv=10).mean() for name in strengths.index]
    np.testing.assert_allclose(strengths, held_out, atol=0.015)


@pytest.mark.parametrize("kind", ["calibrated", GreedyBoruta, MinimalSet])
def test_an_interaction_names_its_partner_and_is_drawn(kind, fit, rng, rows_of):
    X = pd.DataFrame(rng.normal(size=(3000, 3)), columns=["x", "alone", "noise"])
    X["plan"] = rng.choice(["free", "paid"], 3000)
    y = X["x"] * np.where(X["plan"] == "paid", 1, -1) + X["alone"] + rng.normal(size=3000)
    selector = fit(X, y) if kind == "calibrated" else kind(random_state=0).fit(X, y)
    told = selector.summary().set_index("feature")
    assert told["partner"][["x", "plan", "alone"]].tolist() == ["plan", "x", ""]
    assert told["direction"]["x"] == ""
    assert "if plan is 'free'; but" in told["effect"]["x"]
    assert told["strength"]["x"] == pytest.approx(1 / 3, abs=0.06)

    split = selector.effects(by_partner=True).query("feature == 'x'")
    for own in split.itertuples():
        values = y[rows_of(X["x"], own.range) & (X["plan"] == own.partner_range)]
        assert (own.rows, own.mean) == (len(values), pytest.approx(values.mean()))
    ax = selector.plot(Figure(), "interactions", "x")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["plan: free", "plan: paid"]
    np.testing.assert_allclose(
        np.concatenate([line.get_xdata() for line in ax.lines[:2]]), split["mean"]
    )
    with pytest.raises(ValueError, match="no interaction to draw for 'alone'"):
        selector.plot(Figure(), "interactions", "alone")


@pytest.fixture
def relatives(rng):
    n_rows = 6000
    has_plan, town = rng.random(n_rows) < 0.27, rng.integers(1500, size=n_rows)
    X = pd.DataFrame(
        {
            "region": (town % 5).astype(str),
            "climate": (town // 5 % 3).astype(str),
            "height": rng.normal(size=1500)[town],
            "town": town.astype(str),
            "messages": has_plan * rng.poisson(30, n_rows),
            "plan": np.where(has_plan, "yes", "no"),
            "age": rng.uniform(20, 80, n_rows),
            "alone": rng.normal(size=n_rows),
        }
    )
    X["decade"] = (X["age"] // 10).astype(str)
    effects = town % 5 + town // 5 % 3 + X["height"] + 2 * has_plan + X["age"] / 8 + X["alone"]
    return X, effects + rng.normal(size=n_rows)


def test_families_join_a_category_with_what_it_determines(relatives, fit):
    X, y = relatives
    selector = fit(X, y)
    families = selector.summary().groupby("family")["feature"].agg(set).to_dict()
    assert families.pop("town") == {"town", "region", "climate", "height"}
    assert families.pop("age") == {"age", "decade"}  # the stronger stands for the other
    assert sorted(map(sorted, families.values())) == [["alone"], ["messages", "plan"]]

    # The notes and the filter have the same measure.
    for selected in (selector, selector.support_):
        groups = [set(note.columns) for note in find_notes(X, y, selected)]
        assert groups == [
            {"town", "region", "climate", "height"},
            {"messages", "plan"},
            {"age", "decade"},
        ]
    filtered = CorrelationFilter(method="spearman", keep="town").fit(X, y).summary()
    assert set(filtered["feature"][filtered["partner"] == "town"]) == {
        "region",
        "climate",
        "height",
    }


def test_a_chain_keeps_the_effects_of_what_is_left(relatives):
    X, y = relatives
    X = X[["age", "alone"]].assign(months=12 * X["age"], cubed=X["age"] ** 9)
    chain = build_selector(
        "calibrated,correlation", {"n_estimators": 1, "correlation.keep": ["months"]}
    )
    told = summarize(fit_selector(chain, X, y)).set_index("feature")
    assert told.loc["age", ["selected", "effect", "partner"]].tolist() == [False, "", "months"]
    assert (
        told.loc["months", "effect"] == chain[0].summary().set_index("feature")["effect"]["months"]
    )
    assert told["family"]["months"] == told["family"]["cubed"] in ("months", "cubed")


@pytest.mark.parametrize("tie", [0, 1])
def test_effects_that_add_up_have_no_partner_beside_a_skewed_column(tie, fit, rng):
    for _ in range(4):
        kind = rng.integers(8, size=10_000)
        x = rng.lognormal(0, 1.5, 10_000) * (1 + tie * kind / 8)
        X, y = (
            pd.DataFrame({"x": x, "kind": kind.astype(str)}),
            x + kind / 2 + rng.normal(size=10_000),
        )
        assert fit(X, y).summary()["partner"].tolist() == ["", ""]


def test_what_a_category_determines_is_not_called_alike(relatives, fit):
    selector = fit(*relatives)
    assert {"town", "region", "climate", "height", "age"} <= {*selector.selection_.leading}
    assert "decade" not in selector.selection_.leading
    assert "'town' largely determines 'region', " in find_notes(*relatives, selector)[0].text
    assert "Largely determined by town." in render_report(selector)


def test_a_pipeline_that_renumbers_its_columns_gives_no_column_anothers_effect(rng, tmp_path):
    X = np.column_stack([np.ones(400), rng.normal(size=(400, 3))])
    y = X[:, 1] - 2 * X[:, 2]
    pipeline = make_pipeline(VarianceFilter(), GreedyBoruta(random_state=0)).fit(X, y)
    assert "effect" not in summarize(pipeline)
    write_report(tmp_path / "r.html", pipeline, X, y, minimal=None)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert re.search(r"<h3>x2</h3>.*\s*<p>The target&#39;s mean falls .* where x2 is", page)


@pytest.mark.parametrize("method", [CalibratedBoruta, GreedyBoruta])
@pytest.mark.parametrize("slopes", [(-1, 1), (0, 1)])
def test_an_interaction_is_named_beside_a_strong_effect_of_the_partner(method, slopes, rng):
    X = pd.DataFrame({"dose": rng.uniform(0, 10, 500), "arm": rng.choice(["a", "b"], 500)})
    y = X["dose"] * np.where(X["arm"] == "a", *slopes) + 0.3 * rng.normal(size=500)
    told = method(random_state=0).fit(X, y).summary().set_index("feature")
    assert told["partner"]["dose"] == "arm"


def test_two_columns_that_only_add_up_to_a_third_are_no_partners(fit, rng):
    X = pd.DataFrame(rng.normal(size=(2000, 2)), columns=["rent", "bills"])
    X["costs"] = X["rent"] + X["bills"]
    told = fit(X, X["costs"] ** 2 + 2 * rng.normal(size=2000)).summary()
    assert told["selected"].all()
    assert told["partner"].tolist() == ["", "", ""]
