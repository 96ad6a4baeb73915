"""The options that say how rows belong together."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import shadowsift as library
from shadowsift.cli import select

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*No column was selected"),
    pytest.mark.usefixtures("quick_defaults"),
]

IN_TIME = "The rows are in time order."


@pytest.fixture
def series(shadowsift):
    """sorted.csv and, with the same rows, shuffled.csv. Its dates do not sort as text."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(lfilter([1], [1, -0.8], rng.normal(size=(200, 6)), axis=0).round(3))
    frame = frame.set_axis([*"abcdey"], axis=1).assign(y=lambda f: (f["y"] + 2 * f["a"]).round(3))
    frame["day"] = pd.date_range("2024-01-01", periods=200).strftime("%d.%m.%Y")
    frame.to_csv("sorted.csv", index=False)
    frame.sample(frac=1, random_state=0).to_csv("shuffled.csv", index=False)
    return frame


def test_time_puts_the_rows_in_order_and_is_no_candidate(shadowsift, series):
    named = shadowsift("select shuffled.csv -t y --time day -m forward --json").json
    ordered = shadowsift(
        "select sorted.csv -t y --time-ordered --ignore day -m forward --json"
    ).json
    assert named["dependence"] == ordered["dependence"] == IN_TIME
    pd.testing.assert_frame_equal(*(pd.DataFrame(one["features"]) for one in (named, ordered)))


@pytest.mark.parametrize("command", ["select", "compare --cv 2"])
def test_the_output_says_what_was_allowed_for(shadowsift, series, command):
    line = f"{command} sorted.csv -t y -m l1"
    assert "Neighbouring rows are alike" in shadowsift(f"{line} --ignore day").out
    assert "Neighbouring" not in shadowsift(f"{line} --ignore day --independent-rows").out
    assert IN_TIME in shadowsift(f"{line} --time day --report page.html").out
    page = Path("page.html").read_text(encoding="utf-8")
    assert IN_TIME in page
    assert "--time day" in page


@pytest.mark.parametrize("option", ["--time day", "--time-ordered", "--groups day"])
def test_methods_with_no_use_for_the_rows_say_so(shadowsift, series, option):
    result = shadowsift(f"select sorted.csv -t y -m variance,correlation {option}")
    assert result.err.count("variance,correlation does not use") == 1
    assert "time order" not in result.out
    assert "groups" not in result.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--time day --independent-rows", "but --time says"),
        ("--time-ordered --independent-rows", "but --time-ordered says"),
        ("--independent-rows --set time_ordered=true", "contradicts"),
        ("--time day --set calibrated.time_ordered=false", "contradicts"),
        ("--time y", "both the target and the time"),
        ("--time day --groups day", "both the groups and the time"),
        ("--time day --keep day", "because it is the time"),
    ],
)
def test_contradictions_are_refused(shadowsift, series, options, message):
    assert message in shadowsift(f"select sorted.csv -t y {options}").error


def test_every_row_needs_a_time(shadowsift, series):
    series.assign(day=series["day"].mask(series.index == 3)).to_csv("gap.csv", index=False)
    assert (
        "first on line 5. Give every row a time"
        in shadowsift("select gap.csv -t y --time day").error
    )


@pytest.mark.parametrize(
    ("option", "python"), [("--time day", "time=time"), ("--independent-rows", "ordered=False")]
)
def test_a_recommendation_repeats_the_options(shadowsift, series, option, python):
    advice = shadowsift(f"recommend sorted.csv -t y {option} --json").json
    assert option in advice["command"]
    assert python in advice["python"]


def test_an_ordered_target_in_parquet_stays_ordered(shadowsift, series, monkeypatch):
    levels, seen = ["low", "middle", "high"], []
    staged = series.assign(y=pd.qcut(series["y"], 3, levels)).sort_values("y", ascending=False)
    staged.to_parquet("stages.parquet", index=False, row_group_size=50)
    fit = select.chains.fit_selector
    monkeypatch.setattr(select.chains, "fit_selector", lambda *a: (seen.append(a[2]), fit(*a)))
    for options in ("", "--na none"):
        assert shadowsift(f"select stages.parquet -t y -m chi2 {options}").code == 0
        assert seen[-1].dtype == pd.CategoricalDtype(levels, ordered=True)


def test_the_categories_of_the_forest_can_be_set(shadowsift):
    X = pd.read_csv("penguins.csv")
    y = X.pop("species")
    setting = "--set estimator__categorical_features=year"
    found = shadowsift(f"select penguins.csv -t species -m tree {setting} --json").json
    expected = library.TreeImportance(categorical_features=["year"], random_state=0).fit(X, y)
    assert [row["score"] for row in found["features"]] == list(expected.summary()["score"])
