"""The calendar of a date, the words of a text and thousands of levels."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from shadowsift.evaluation import find_notes
from shadowsift.stats.many_levels import examine_changes, examine_levels
from shadowsift.stats.outcome import Outcome
from shadowsift.table import Quantity, Rows, detail, inside

N_ROWS = 2000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def moments(rng):
    seconds = pd.to_timedelta(rng.integers(4 * 365 * 86_400, size=N_ROWS), "s")
    return pd.Series(pd.Timestamp("2020-01-01", tz="UTC") + seconds).dt.tz_convert("America/Denver")


def texts(rng):
    words = np.array([f"word{number}" for number in range(300)])
    return pd.Series([" ".join(own) for own in words[rng.zipf(1.3, (N_ROWS, 12)) % 300]])


@pytest.mark.parametrize(
    ("part", "marks", "words"),
    [
        ("hour", lambda when: when.hour.isin([17, 18]), "the hour of when is 1"),
        ("weekday", lambda when: when.day_of_week == 6, "'Sunday'"),
        ("month", lambda when: when.month == 12, "'December'"),
    ],
)
@pytest.mark.parametrize("form", ["pandas", "polars", "text"])
def test_a_date_is_confirmed_by_its_local_calendar(part, marks, words, form, fit, rng):
    when = moments(rng).mask(rng.random(N_ROWS) < 0.05)
    y = marks(when.dt) + rng.normal(size=N_ROWS)
    X = pd.DataFrame({"when": when, "other": moments(rng)})
    X = {"pandas": X, "polars": pl.from_pandas(X), "text": X.astype("str")}[form]
    selector = fit(X, y)
    told = selector.summary().iloc[0]
    assert selector.support_.tolist() == [True, False]
    assert told["evidence"] == part
    assert words in told["effect"]
    own = selector.effects().query("part == @part").set_index("range")
    if part != "hour":
        names = when.dt.day_name() if part == "weekday" else when.dt.month_name()
        expected = y.groupby(names.fillna("(missing)")).mean()
        np.testing.assert_allclose(own["mean"], expected[own.index])
    assert not [note for note in find_notes(X, y, selector) if "when" in note.columns]


def test_free_text_is_confirmed_by_its_words_and_is_no_id(fit, rng):
    y = pd.Series(rng.random(N_ROWS) < 0.5, name="happy")
    verdicts = np.where(rng.random(N_ROWS) < 0.3, np.where(y, " Superb!", ", awful."), "")
    X = pd.DataFrame({"review": texts(rng) + verdicts, "other": texts(rng), "id": texts(rng).index})
    X["id"] = "ID-" + X["id"].astype(str)
    selector = fit(X, y)
    told = selector.summary().iloc[0]
    assert selector.support_.tolist() == [True, False, False]
    assert told["effect"] == (
        "The share with happy = 1 is 100% where review has the word 'superb', and 0% where it has "
        "'awful'."
    )
    assert told["strength"] == pytest.approx(0.3, abs=0.07)
    for own in selector.effects().itertuples():
        rows = X["review"].str.contains(rf"(?i)\b{own.range}\b")
        assert (own.rows, own.mean) == (rows.sum(), pytest.approx(y[rows].mean()))
    assert [note.columns for note in find_notes(X, y, selector)] == [("id",)]


def test_a_long_text_is_read_in_a_sample_and_says_so(fit, rng, monkeypatch):
    monkeypatch.setattr(inside, "_ROWS_READ", (100, 900))
    monkeypatch.setattr(detail, "MAX_LEVELS", 1500)
    y = rng.normal(size=N_ROWS)
    told = fit((texts(rng) + np.where(y > 1, " great", "")).to_frame("review"), y).summary()
    assert "'great'" in told["effect"][0]
    assert told["effect"][0].endswith("in a sample of 900 rows.")


def test_levels_of_two_rows_each_are_found_where_bins_lose_them(fit, rng):
    pairs = rng.permutation(np.arange(6000) // 2)
    y = 0.45 * rng.normal(size=3000)[pairs] + rng.normal(size=6000)
    selector = fit(np.column_stack([pairs, rng.permutation(pairs)]).astype(str), y)
    told = selector.summary().iloc[0]
    assert selector.support_.tolist() == [True, False]
    assert told["evidence"] == "levels"
    assert "levels of x0, each of too few rows to be shown" in told["effect"]


def outcome_of(y, **rows):
    return Outcome.versions_of(Quantity(values=y, rows=Rows(**rows)))[0]


def test_the_test_of_levels_is_the_analysis_of_variance(rng):
    levels = rng.permutation(np.arange(4000) // 5) + 1
    for size in (0, 0.15, 0.25):
        y = size * rng.normal(size=801)[levels] + rng.normal(size=4000)
        expected = stats.f_oneway(*y[np.argsort(levels)].reshape(-1, 5)).pvalue
        ours = np.exp(examine_levels(levels, outcome_of(y)))
        assert stats.norm.isf(ours) == pytest.approx(stats.norm.isf(expected), abs=0.3)


@pytest.mark.parametrize("rows", ["independent", "groups", "series", "runs"])
def test_levels_of_noise_keep_their_rate(rows, rng):
    """The levels follow the same subjects or stretches as the target's noise."""
    subjects, found = np.arange(N_ROWS) // 10, []
    for _ in range(200):
        levels = 1 + (subjects + rng.integers(3, size=N_ROWS) * 200)
        if rows == "independent":
            outcome = outcome_of(1.0 * (rng.random(N_ROWS) < 0.02))
        elif rows == "groups":
            outcome = outcome_of(
                rng.normal(size=200)[subjects] + rng.normal(size=N_ROWS), groups=subjects
            )
            levels = 1 + rng.integers(300, size=(200, 3))[subjects, rng.integers(3, size=N_ROWS)]
        else:
            outcome = outcome_of(rng.normal(size=N_ROWS).cumsum(), periods=np.arange(N_ROWS))
            levels = 1 + rng.integers(300, size=200)[subjects]
        found.append(
            examine_changes(subjects + 1, outcome)
            if rows == "runs"
            else examine_levels(levels, outcome)
        )
    assert not np.isnan(found).any()
    assert np.mean(np.exp(found) < 0.05) < 0.09


def test_the_subject_of_a_file_that_is_sorted_by_it_is_confirmed(fit, rng):
    user = np.repeat(np.arange(300), rng.integers(10, 40, size=300))
    y = 0.7 * rng.normal(size=300)[user] + rng.normal(size=len(user))
    X = pd.DataFrame({"user": user, "page": np.arange(len(user)) // 23}).astype(str)
    selector = fit(X.assign(trait=rng.normal(size=300)[user]), y)
    assert "Neighbouring rows are alike" in selector.dependence_
    assert selector.support_.tolist() == [True, False, False]


@pytest.mark.slow
@pytest.mark.parametrize("rows", ["independent", "groups", "time"])
def test_parts_of_noise_are_seldom_confirmed(rows, fit, rng):
    X = pd.DataFrame({"when": moments(rng).sort_values().to_numpy(), "text": texts(rng)})
    X["level"], subjects, n_picks = rng.integers(600, size=N_ROWS).astype(str), X.index // 20, 0
    told = {"independent": {}, "groups": {"groups": subjects}, "time": {"time": X.index}}[rows]
    for _ in range(25):
        y = rng.normal(size=N_ROWS) + bool(told) * rng.normal(size=100)[subjects]
        n_picks += (fit(X, y > 1, keep="when", **told).q_values_ <= 0.05).any()
    assert n_picks <= 4


@pytest.mark.parametrize("cause", ["gaps", "trend", "step"])
def test_a_calendar_that_only_mirrors_the_date_is_not_named(cause, fit, rng):
    days = rng.uniform(0, 20 if cause == "step" else 540, N_ROWS)
    when = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"))
    y = {"gaps": 2 * (rng.random(N_ROWS) < 0.2), "trend": days / 100, "step": 2 * (days > 9)}[cause]
    X = when.mask((y > 1) & (cause == "gaps")).to_frame("when")
    assert set(fit(X, y + rng.normal(size=N_ROWS)).effects()["part"]) == {"date"}


def test_the_parts_of_a_date_add_up(fit, rng):
    when = moments(rng)
    parts = 2.0 * (when.dt.day_of_week > 4) + 1.5 * (when.dt.month > 9)
    told = fit(when.to_frame("when"), parts + rng.normal(size=N_ROWS)).summary().iloc[0]
    assert told["effect"].endswith("; it also differs with the month.")
    assert told["strength"] == pytest.approx(parts.var() / (parts.var() + 1), abs=0.05)


@pytest.mark.parametrize("rows", [{}, {"groups": np.arange(N_ROWS) // 4}])
def test_a_few_repeats_that_lack_a_rare_class_are_no_evidence(rows, rng):
    levels = 1 + rng.permutation(N_ROWS) % (N_ROWS - 60)
    targets = 1.0 * (rng.random((100, N_ROWS)) < 0.01)
    found = [examine_levels(levels, outcome_of(y, **rows)) for y in targets]
    assert np.mean(np.exp(found) < 0.05) < 0.08
