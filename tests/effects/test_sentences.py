"""Sentences, frames and pictures against a plain group-by."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

from shadowsift.report import render_report
from shadowsift.wording import spell_measures

N_ROWS = 4000
# The direction, a word of the sentence, and the effect of a column x.
SHAPES = {
    "rising": ("rises", "rises from", lambda x: x / 50),
    "falling": ("falls", "falls from", lambda x: -np.log(x)),
    "peaked": ("peaks", "peaks at", lambda x: -np.abs(x - 50) / 20),
    "dipping": ("dips", "dips to", lambda x: ((x - 50) / 30) ** 2),
    "stepped": ("rises", "jumps from", lambda x: 2.0 * (x >= 4)),
    "wavy": ("differs", "goes from", lambda x: np.sin(x / 5)),
    "levels": ("differs", "goes from", lambda x: x.map({"north": 1, "east": 0, "south": -1})),
    "gaps": ("differs", "is missing", lambda x: 2.0 * x.isna()),
}
CLAIM = re.compile(r"(-?\d[\d,.]*%?) where (?:x|it) is (.+?)(?=, | and |\.$)")


def make(shape, task):
    rng = np.random.default_rng(1)
    x = pd.Series(rng.uniform(1, 100, N_ROWS), name="x")
    if shape == "stepped":
        x[:] = rng.poisson(2, N_ROWS)
    elif shape == "levels":
        x = pd.Series(rng.choice(["north", "east", "south"], N_ROWS), name="x")
    elif shape == "gaps":
        x = x.mask(rng.random(N_ROWS) < 0.2)
    score = SHAPES[shape][2](x) + rng.normal(size=N_ROWS)
    y = 1000 * score + 50_000 if task == "regression" else (score > score.median()).astype(int)
    return x.to_frame().assign(noise=rng.normal(size=N_ROWS)), y.rename("y")


def agrees(said, value):
    """To the last digit that is written."""
    number = said.replace(",", "").removesuffix("%")
    whole, _, decimals = number.partition(".")
    zeros = 0 if "%" in said or decimals else len(whole) - len(whole.rstrip("0"))
    value *= 100 if "%" in said else 1
    return abs(float(number) - value) <= 0.5001 * 10.0 ** (zeros - len(decimals))


@pytest.mark.parametrize("task", ["regression", "classification"])
@pytest.mark.parametrize("shape", SHAPES)
def test_all_agrees_with_a_group_by(shape, task, fit, rows_of):
    (X, y), (direction, words, _) = make(shape, task), SHAPES[shape]
    selector = fit(X, y)
    told = selector.summary().set_index("feature").loc["x"]
    assert told["direction"] == direction
    assert words in told["effect"]
    claims = CLAIM.findall(told["effect"])
    assert len(claims) == 2 + (direction in ("peaks", "dips"))
    assert all(agrees(said, y[rows_of(X["x"], phrase)].mean()) for said, phrase in claims)

    ranges = selector.effects().query("feature == 'x'").set_index("range")
    assert ranges["rows"].sum() == N_ROWS
    for label, own in ranges.iterrows():
        values = y[rows_of(X["x"], label)]
        if task == "regression":
            interval = stats.ttest_1samp(values, 0).confidence_interval()
        else:
            interval = stats.binomtest(values.sum(), len(values)).proportion_ci(method="wilson")
        expected = [len(values), values.mean(), *interval]
        np.testing.assert_allclose(own[["rows", "mean", "lower", "upper"]].tolist(), expected)

    ax = selector.plot(Figure(), "effects", "x")
    drawn = [label.get_text() for label in ax.get_yticklabels()]
    shown = ranges.loc[[label.rpartition(" (")[0] for label in drawn]]
    assert drawn == [f"{label} ({n_rows:,})" for label, n_rows in shown["rows"].items()]
    np.testing.assert_allclose(ax.lines[0].get_xydata(), np.c_[shown["mean"], range(len(ranges))])


@pytest.mark.parametrize("shape", ["peaked", "levels", "gaps"])
def test_the_page_agrees_with_a_group_by(shape, fit, rows_of):
    X, y = make(shape, "classification")
    selector = fit(X, y)
    page = render_report(selector).partition("</article>")[0]
    assert selector.summary()["effect"][0] in html.unescape(page)
    bar = r'"rowheader">(.*?)<.*?--at: (.*?)%.*?<b role="cell">(.*?)<.*?"cell">(.*?)<'
    bars, scales = re.findall(bar, page), []
    assert len(bars) == len(selector.effects().query("feature == 'x'"))
    for label, place, said, n_rows in bars:
        values = y[rows_of(X["x"], label)]
        assert agrees(said, values.mean())
        assert n_rows == f"{len(values):,}"
        scales.append(float(place) / values.mean())
    np.testing.assert_allclose(scales, scales[0], rtol=0.02)


def test_a_step_is_placed_where_it_is(fit):
    assert re.fullmatch(
        r"The share with y = 1 jumps from \d\d% where x is under 4, "
        r"to \d\d% where it is 4 or more\.",
        fit(*make("stepped", "classification")).summary()["effect"][0],
    )


def test_noise_that_is_kept_has_no_direction_and_a_rejected_column_no_effect(fit):
    rng = np.random.default_rng(2)
    X = pd.DataFrame(rng.normal(size=(500, 41))).add_prefix("c")
    summary = fit(X, rng.normal(size=500), keep=[*X][:40]).summary()
    kept, last = summary[:40], summary.iloc[40]
    assert (kept["direction"] == "").mean() > 0.8
    assert kept["effect"][kept["direction"] == ""].str.contains("no clear change").all()
    assert kept["strength"].mean() < 0.003
    assert last[["direction", "effect", "partner", "family"]].tolist() == ["", "", "", "c40"]
    assert np.isnan(last["strength"])


def test_a_change_of_spread_is_told_as_one(fit):
    rng = np.random.default_rng(3)
    x = np.repeat([1.0, 2, 3], 500)
    noise = rng.normal(size=750)
    y = x * np.column_stack([noise, -noise]).ravel()
    order = rng.permutation(1500)
    effect = fit(x[order, None], y[order]).summary()["effect"][0]
    assert "no clear change, but the standard deviation goes from" in effect
    said = re.findall(r"([\d.]+) where", effect)
    assert all(map(agrees, said, [y[:500].std(ddof=1), y[1000:].std(ddof=1)], strict=True))


def test_infinity_and_times_are_spelled_as_such(fit):
    rng = np.random.default_rng(4)
    is_high = rng.random(900) < 0.3
    X = pd.DataFrame(
        {
            "ratio": np.where(is_high, np.inf, rng.random(900)),
            "wait": pd.to_timedelta(90 * is_high + rng.integers(60, size=900), "D"),
            "day": pd.Timestamp("2024-03-01") + pd.to_timedelta(2 * is_high, "D"),
        }
    )
    last = fit(X, is_high + 0.1 * rng.normal(size=900)).effects().groupby("feature")["range"].last()
    assert (last["ratio"], last["day"]) == ("infinity", "2024-03-03")
    assert re.fullmatch(r"1\d\d days or more", last["wait"])


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        ([0.112, 0.504], "share", ["11%", "50%"]),
        ([0.004, 0.9], "share", ["0.4%", "90%"]),
        ([0.0012, 0.0031], "share", ["0.12%", "0.31%"]),
        ([105_312.0, 340_499.0], "mean", ["105,000", "340,000"]),
        ([1000.12, 1000.31], "mean", ["1,000.12", "1,000.31"]),
        ([-0.001, 2.0], "mean", ["0.0", "2.0"]),
        ([0.456, 3.1], "ratio", ["0.46", "3.10"]),
        ([1e-200, 3e-200], "mean", ["1.0e-200", "3.0e-200"]),
    ],
)
def test_numbers_have_the_digits_that_tell_them_apart(values, kind, expected):
    assert spell_measures(values, kind) == expected


def test_long_integers_times_of_day_and_ordered_levels_keep_their_own_values(fit):
    rng = np.random.default_rng(5)
    grade = rng.integers(3, size=3000)
    X = pd.DataFrame(
        {
            "serial": 10**18 + 777 + rng.integers(2000, size=3000),
            "clock": pd.to_datetime(rng.integers(86_400, size=3000), unit="s").time,
            "grade": pd.Categorical.from_codes(grade, ["low", "mid", "high"], ordered=True),
        }
    )
    y = 3 * (X["serial"] >= 10**18 + 2000) + 3 * (X["clock"].astype(str) >= "18") + grade
    selector = fit(X, y + 0.1 * rng.normal(size=3000))
    told = selector.summary().set_index("feature")["effect"]
    assert "serial is under 1,000,000,000,000,002,000," in told["serial"]
    assert "clock is before 18:00," in told["clock"]
    assert re.search(r"rises from .* grade is low, .* it is high", told["grade"])
    levels = selector.effects().query("feature == 'grade'")["range"]
    assert levels.tolist() == ["low", "mid", "high"]


def test_a_small_end_that_goes_far_back_is_named(fit):
    rng = np.random.default_rng(6)
    x = np.append(np.zeros(25), rng.integers(1, 9, size=10_000))
    y = np.where(x > 0, x, 9 + 4 * rng.normal(size=len(x))) + rng.normal(size=len(x))
    order = rng.permutation(len(x))
    effect = fit(x[order, None], y[order]).summary()["effect"][0]
    assert re.search(r"rises from 1\.0 .*, but is \d+\.\d where it is 0\.$", effect)
