"""Binning piece by piece, against binning in memory."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shadowsift import (
    Boruta,
    CalibratedBoruta,
    CorrelationFilter,
    Forest,
    GreedyBoruta,
    L1Selection,
    TreeImportance,
    chains,
)
from shadowsift.evaluation import find_notes
from shadowsift.files import delimited
from shadowsift.files.opening import open_source
from shadowsift.files.streaming import Request, bin_file
from shadowsift.runtime.executor import Executor
from shadowsift.stats.moments import column_moments
from shadowsift.table import as_table
from shadowsift.table.binning import bin_table
from shadowsift.table.streamed import pieces
from shadowsift.table.streamed.codes import Codes
from shadowsift.table.streamed.outline import Outline
from shadowsift.table.streamed.pieces import Group
from shadowsift.table.streamed.survey import Survey

LARGEST = np.finfo(float).max


def binned_file(path, categories=()):
    with open_source(path) as source:
        names = [name for name in source.names if name != "y"]
        labels = []
        return bin_file(Request(source, names, ["y"], categories), labels.append), labels[0]


def binned_frame(frame, folder):
    frame.to_parquet(folder / "table.parquet", row_group_size=len(frame) // 3, index=False)
    return binned_file(folder / "table.parquet")[0]


def survey_of(values, cuts, sample_rows):
    """One survey for each piece of a column, merged."""
    surveys = [
        Survey(Group(["x"], (), sample_rows)).read([([pa.array(values[rows])], rows + 1)])
        for rows in np.split(np.arange(len(values)), cuts)
    ]
    for other in surveys[1:]:
        surveys[0].merge(other)
    return surveys[0]


@pytest.mark.parametrize("form", ["parquet", "folder", "csv"])
def test_a_streamed_file_gets_the_bins_of_memory(form, mixed, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_LENGTH", 2**16)
    monkeypatch.setattr(pieces, "_MIN_GROUP_WIDTH", 4)
    monkeypatch.setattr(pieces, "_GROUP_CELLS", 1)
    X, y = mixed
    frame, path = X.assign(y=y.mask(X.index % 7 == 0)), tmp_path / f"table.{form}"
    if form == "csv":
        frame.to_csv(path, index=False)
    elif form == "parquet":
        frame.to_parquet(path, row_group_size=700)
    else:
        path.mkdir()
        for start in range(0, len(frame), 1000):
            frame[start : start + 1000].to_parquet(path / f"{start}.parquet", index=False)
    table, labels = binned_file(path, categories=["count"])

    whole = as_table(X[frame["y"].notna()], ["count"])
    found, expected = bin_table(table, Executor()), bin_table(whole, Executor())
    for field in ("codes", "n_bins", "has_gaps", "is_category"):
        np.testing.assert_array_equal(getattr(found, field), getattr(expected, field), field)
    np.testing.assert_array_equal(table.n_levels, whole.n_levels)
    np.testing.assert_allclose(table.values.moments[:, 4], np.nanvar(whole.values, 0), 1e-6, 1e-20)
    assert labels["y"].dropna().tolist() == frame["y"].dropna().tolist()


@given(
    st.lists(st.one_of(st.floats(-1e6, 1e6), st.sampled_from([0, 1, np.nan])), min_size=1),
    st.lists(st.integers(0, 40), max_size=4),
    st.sampled_from([1, 2.0**-700, 2.0**700]),
)
def test_merged_surveys_know_the_whole_column(values, cuts, unit):
    values = np.array(values, float).round(3)
    present = values[~np.isnan(values)]
    survey = survey_of(values * unit, sorted(cuts), sample_rows=4)
    count, _, _, mean, _, deviation = survey.moments()[0]
    assert count == len(present)
    assert set(np.unique(present * unit)) == set(survey.extremes()[np.isfinite(survey.extremes())])
    if len(present):
        assert mean / unit == pytest.approx(present.mean(), abs=1e-6)
        assert deviation / unit == pytest.approx(present.std(), abs=1e-6)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    st.lists(st.sampled_from([np.inf, -np.inf, np.nan, 0, 3, LARGEST, -LARGEST]), min_size=1),
    st.lists(st.integers(0, 8), max_size=4),
)
def test_merged_surveys_measure_infinity_as_memory_does(values, cuts):
    values = np.array(values, float)
    survey, table = survey_of(values, sorted(cuts), sample_rows=4), as_table(values[:, None])
    assert survey.stand_ins() == table.stand_ins
    found, expected = survey.moments()[0], np.ravel(column_moments(table, Executor()))
    np.testing.assert_array_equal(found[:3], expected[:3])
    rounding = 1e-9 * np.abs(expected[1:3]).max()
    np.testing.assert_allclose(found[[3, 5]], expected[[3, 5]], rtol=0, atol=rounding)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", ["table.parquet", "table.csv"])
def test_infinity_in_a_streamed_file_is_what_it_is_in_memory(
    name, ratios, tmp_path, monkeypatch, assert_same_verdicts
):
    monkeypatch.setattr(delimited, "BLOCK_LENGTH", 2**16)
    monkeypatch.setattr(pieces, "_MIN_GROUP_WIDTH", 3)
    monkeypatch.setattr(pieces, "_GROUP_CELLS", 1)
    X, y = ratios
    if name.endswith("csv"):
        X = X.astype(float)  # the text of a float32 is another float64
        X.assign(y=y).to_csv(tmp_path / name, index=False)
    else:
        X.assign(y=y).to_parquet(tmp_path / name, row_group_size=700)
    table, whole = binned_file(tmp_path / name, ["code"])[0], as_table(X, ["code"])
    whole = whole[:, np.arange(X.shape[1])]  # without its frame, as a streamed table is
    assert table.stand_ins == whole.stand_ins
    np.testing.assert_array_equal(table.values.codes, bin_table(whole, Executor()).codes)
    np.testing.assert_array_equal(table.values.exact[3], whole.values[:, 3])
    for methods in ("calibrated", "variance,mutual-info", "variance,correlation"):
        found, expected = (
            chains.summarize(chains.fit_selector(chains.build_selector(methods), given, y))
            for given in (table, whole)
        )
        assert {*found["feature"][found["selected"]]} >= {"ratio", "other"}
        closeness = {"atol": 0.02} if "correlation" in methods else {"rtol": 1e-9}
        assert_same_verdicts(found, expected, **closeness)


def test_the_sample_is_even_and_does_not_depend_on_the_pieces():
    values = np.arange(100_000.0)
    one, many = (survey_of(values, cuts, 2000) for cuts in ([], [5, 40_000, 40_001, 99_000]))
    np.testing.assert_array_equal(one.sample(slice(None)), many.sample(slice(None)))
    sample = one.sample(slice(None))[0, : one.n_sampled]
    assert 1000 <= len(sample) <= 2000
    assert np.ptp(np.histogram(sample, 20)[0]) <= 5
    assert np.ptp(np.bincount(sample.astype(int) % 8)) <= 10  # rows that alternate


def test_rare_values_and_tails_outside_the_sample_get_bins(tmp_path, stream_above):
    stream_above(200)
    rng, n = np.random.default_rng(1), 30_000
    rare = np.isin(np.arange(n), rng.choice(n, 12))
    X = pd.DataFrame(
        {
            "level": np.where(rare, 2.5, rng.integers(6, size=n)),
            "refund": np.where(rare, -rng.random(n), rng.exponential(size=n).round(3)),
            "tail": rng.normal(size=n) + 9 * rare,
            "above": np.where(rare, np.inf, rng.integers(6, size=n)),
            "below": np.where(rare, -np.inf, rng.normal(size=n)),
        }
    )
    for codes in binned_frame(X.assign(y=rare), tmp_path).values.codes:
        assert np.isin(codes, codes[rare]).sum() <= 4 * rare.sum()


@pytest.mark.parametrize(
    "selector",
    [CalibratedBoruta(), GreedyBoruta(), Boruta(max_iter=12), TreeImportance()],
    ids=lambda selector: type(selector).__name__,
)
def test_forest_methods_agree_with_memory(selector, mixed, tmp_path, assert_same_verdicts):
    X, y = mixed
    expected = selector.set_params(random_state=0).fit(X, y).summary()
    found = selector.fit(binned_frame(X.assign(y=y), tmp_path), y).summary()
    assert_same_verdicts(found, expected, check_exact=True)


@pytest.mark.parametrize(
    "methods", ["variance", "mutual-info", "chi2", "mrmr", "variance,mutual-info,greedy"]
)
def test_filters_and_chains_agree_with_memory(methods, mixed, tmp_path, assert_same_verdicts):
    X, y = mixed
    found, expected = (
        chains.summarize(chains.fit_selector(chains.build_selector(methods), table, y))
        for table in (binned_frame(X.assign(y=y), tmp_path), X)
    )
    assert_same_verdicts(found, expected, rtol=1e-9)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_correlations_of_bins_are_close_to_those_of_values(method, mixed, tmp_path, stream_above):
    stream_above(1000)
    X, y = mixed
    blur = np.random.default_rng(3).normal(size=len(X))
    X = X.assign(near=0.3 * blur - X["signal"], far=blur + X["holey"], copy=X["noise"])
    X = X.assign(skewed=X["noise"] * np.exp(0.1 * blur), shade=X["colour"].str.upper())
    found, expected = (
        CorrelationFilter(method=method).fit(table, y).summary().set_index("feature")
        for table in (binned_frame(X.assign(y=y), tmp_path), X)
    )
    assert found["selected"].sum() == expected["selected"].sum() == X.shape[1] - 4
    for column in ("partner_correlation", "target_correlation"):
        np.testing.assert_allclose(np.sort(found[column]), np.sort(expected[column]), atol=0.02)


def test_fewer_bins_are_merged_from_the_streamed_ones(mixed, tmp_path):
    X, y = mixed
    table = binned_frame(X.assign(y=y), tmp_path)
    assert bin_table(table, Executor(), 16).n_bins.max() <= 16
    selector = CalibratedBoruta(Forest(max_bins=16), fdr=0.02, random_state=0).fit(table, y)
    assert {*X.columns[selector.support_]} >= {"signal", "holey", "colour"}


def test_methods_that_need_values_refuse_bins(mixed, tmp_path):
    X, y = mixed
    with pytest.raises(TypeError, match=r"held as bins.*X\.compute"):
        L1Selection().fit(binned_frame(X[["signal", "noise"]].assign(y=y), tmp_path), y)


@pytest.mark.parametrize("repeated", [False, True])
def test_notes_agree_with_memory(repeated, tmp_path, stream_above):
    stream_above(2000)
    rng, n = np.random.default_rng(2), 8000
    # Slow series, whose neighbouring rows share all their bins.
    X = pd.DataFrame(np.sin(np.arange(n)[:, None] / 3000 + np.arange(6) / 9)).add_prefix("slow")
    X = X.assign(leak=np.cos(X["slow0"] * 5), copy=X["slow0"])
    X = pd.concat([X, X[: 2000 * repeated]], ignore_index=True)
    X = X.assign(number=rng.permutation(len(X)), key=[f"k{row}" for row in range(len(X))])
    y = X["leak"] > 0
    found, expected = (
        [(note.kind, sorted(note.columns)) for note in find_notes(table, y, ["slow1", "slow2"])]
        for table in (binned_frame(X.assign(y=y), tmp_path), X)
    )
    assert found == expected
    assert ("id", ["key", "number"]) in found
    assert (("duplicate-rows", []) in found) == repeated


def test_a_table_that_changes_between_the_passes_is_refused():
    values = np.arange(10.0)
    codes = Codes([Outline(survey_of(values, [], 100))], set(), len(values))
    for changed in (values[1:], np.append(values, 1)):
        with pytest.raises(ValueError, match="changed while"):
            codes.fill(0, [([pa.array(changed)], changed)])


def test_a_streamed_table_is_looked_into_and_its_effects_agree_with_a_group_by(mixed, tmp_path):
    rng, (X, _) = np.random.default_rng(2), mixed
    is_late = rng.random(len(X)) < 0.3
    notes = [f"call number {at} was {'late' if own else 'fine'}" for at, own in enumerate(is_late)]
    X = X[["signal", "day", "town", "colour"]].assign(note=notes)
    y = X["signal"] + (X["day"].dt.day_of_week == 5) + (X["town"] == "town 2") + is_late
    y = (y + (X["colour"] == "blå")).rename("y")
    tables = binned_frame(X.assign(y=y), tmp_path), X
    found, expected = (CalibratedBoruta(random_state=0).fit(own, y).effects() for own in tables)
    assert set(found["part"]) == {"", "weekday", "words"}
    others = (own.query("feature != 'signal'").reset_index(drop=True) for own in (found, expected))
    pd.testing.assert_frame_equal(*others)
    for own in found.query("feature == 'signal'").itertuples():
        values = y[X["signal"].between(own.low, own.high, "left")]
        assert own.rows == pytest.approx(len(values), abs=2)
        assert own.mean == pytest.approx(values.mean(), abs=0.02)
