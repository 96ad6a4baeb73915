"""Infinity is a value at the end of its column."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import sparse
from scipy.stats import rankdata

from shadowsift import (
    CalibratedBoruta,
    CorrelationFilter,
    Forest,
    L1Selection,
    PermutationImportance,
    VarianceFilter,
    chains,
    compare,
    recommend,
)
from shadowsift.evaluation import find_notes
from shadowsift.methods import METHODS
from shadowsift.report import write_report
from shadowsift.table import as_table
from shadowsift.table.outliers import clip_columns

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

INF, LARGEST = np.inf, np.finfo(np.float64).max


def columns_of(dtype):
    limits = np.finfo(dtype)
    special = st.sampled_from([INF, -INF, np.nan, 0, limits.max, limits.min])
    cells = st.floats(width=limits.bits, allow_subnormal=False) | special
    return st.lists(cells, min_size=1, max_size=8).map(lambda found: np.array(found, dtype))


@given(columns_of(np.float32) | columns_of(np.float64))
@example(np.array([INF, -INF, np.nan]))
@example(np.array([INF, INF]))
@example(np.array([INF, 0, -INF]))
@example(np.array([INF, 1e300, -INF]))
@example(np.array([INF, -9, -1]))  # the stand-in is zero
@example(np.array([INF, 5e-324, 0, -INF]))
@example(np.array([INF, 2.0**53, 2.0**53 + 2, -INF]))
@example(np.array([INF, LARGEST, -INF]))
@example(np.array([INF, LARGEST, np.nextafter(LARGEST, 0), -LARGEST, -INF]))
@example(np.array([INF, np.finfo(np.float32).max, np.finfo(np.float32).min, -INF], np.float32))
def test_a_table_is_finite_and_keeps_the_order_and_the_gaps(column):
    X = column[:, None]
    X.flags.writeable = False
    table = as_table(X)
    values = table.values[:, 0]
    assert not np.isinf(values).any()
    ranks = [rankdata(cells, nan_policy="omit") for cells in (values, column)]
    np.testing.assert_array_equal(*ranks)
    assert table.has_gaps[0] == np.isnan(column).any()
    np.testing.assert_array_equal(as_table(sparse.csc_array(X)).values.toarray(), table.values)


def test_finite_values_stay_and_the_stand_ins_are_near_them_in_any_unit():
    column = np.array([-INF, 0, 3, 8, INF])
    X = np.column_stack([column, 1000 - column / 4, np.arange(5)])
    expected = [[-1, 0, 3, 8, 9], [1000.25, 1000, 999.25, 998, 997.75], range(5)]
    np.testing.assert_array_equal(as_table(X).values.T, expected)


@pytest.mark.parametrize("categories", ["auto", [1]])
def test_every_container_gives_one_table_and_gets_its_infinities_back(as_frame, categories):
    X = np.array([[0, 0.5, INF, np.nan, -INF, 0.1], [INF, 2, 0, INF, 2, 7]], np.float32).T
    expected = as_table(X.astype(np.float64), categories)
    frame = pd.DataFrame(X, columns=["x0", "x1"])
    # Before version 3, pandas warns as it tries whether infinity is a whole number.
    with np.errstate(invalid="ignore"):
        frames = [as_frame(frame), as_frame(frame.astype({"x0": float})), frame.astype(object)]
    others = [
        X,
        X.tolist(),
        pa.table(frame),
        sparse.csr_array(X),
        sparse.csc_matrix(X, dtype=float),
    ]
    for container in frames + others:
        table = as_table(container, categories)
        values = table.values.toarray() if table.is_sparse else table.values
        np.testing.assert_array_equal(values, expected.values)
        np.testing.assert_array_equal(table.n_levels, expected.n_levels)
        back = VarianceFilter(categorical_features=categories).fit_transform(container)
        back = back.toarray() if table.is_sparse else np.asarray(back)
        np.testing.assert_array_equal(pd.DataFrame(back).apply(pd.to_numeric).astype(float), X)


@pytest.fixture(scope="module")
def endless():
    """`y` shows only where three columns are infinite. The other columns are awkward noise."""
    rng, n = np.random.default_rng(0), 400
    marks = rng.random((3, n)) < 0.2
    X = pd.DataFrame(
        {
            "above": np.where(marks[0], INF, rng.lognormal(size=n)),
            "below": np.where(marks[1], -INF, rng.normal(size=n)),
            "no gap": np.where(marks[2], INF, rng.choice([5.0, np.nan], n)),
            "both": rng.choice([INF, -INF], n),
            "same": INF,
            "or gap": rng.choice([INF, np.nan], n),
            "double": rng.choice([INF, LARGEST, 0, -LARGEST, -INF], n),
            "single": rng.choice([INF, np.finfo(np.float32).max, 1, -INF], n).astype(np.float32),
            "wide": np.where(rng.random(n) < 0.1, INF, LARGEST * rng.uniform(-1, 1, n)),
        }
    )
    return X, marks.sum(axis=0) + rng.normal(0, 0.2, n)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["frame", "sparse"])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_a_signal_that_lies_only_in_being_infinite(method, form, endless):
    X, y = endless
    if form == "sparse":
        X, y = sparse.csr_array(X.to_numpy()), y > 0.5
    settings = {"stability": {"n_resamples": 10}, "permutation": {"cv": 2, "n_repeats": 3}}
    selector = chains.build_selector(method).set_params(**settings.get(method, {})).fit(X, y)
    assert selector.support_[:3].all()
    if method == "variance":
        assert np.flatnonzero(~selector.support_).tolist() == [4]
    else:
        assert selector.scores_[:3].min() > selector.scores_[3:].max()
    if form == "frame":
        pd.testing.assert_frame_equal(selector.transform(X), X.loc[:, selector.support_])
        assert selector.plot(Figure().subplots()).has_data()


@pytest.mark.usefixtures("quick_defaults")
def test_the_forest_chains_advice_and_the_report(endless, tmp_path):
    X, y = endless
    assert {*np.argsort(Forest().fit(X, y).feature_importances_)[-3:]} == {0, 1, 2}
    assert recommend(X, y).method == "calibrated"
    X = X.assign(copy=X["above"])
    notes = [(note.kind, note.columns) for note in find_notes(X, np.isinf(X["below"]), [*X])]
    assert notes == [("leak", ("below",)), ("duplicate", ("above", "copy"))]
    result = compare(X, y, ["variance,correlation,mutual-info"], cv=2, relevant=[1, 2])
    assert result.scores["recall"].min() == 1
    assert result.scores["score"].min() > 0.8
    write_report(tmp_path / "report.html", result, X, y)
    assert "are duplicates" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("method", ["rfe", "forward", "l1", "stability"])
def test_a_linear_model_finds_rare_infinities_of_both_signs(method):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1000, 4)), rng.normal(size=1000)
    rows = rng.choice(1000, 20, replace=False)
    X[rows, 0], y[rows] = [INF, -INF] * 10, y[rows] + 4
    for table in (X, sparse.csr_array(X)):
        selector = chains.build_selector(method).fit(table, y)
        assert selector.support_[0]
        assert selector.scores_.argmax() == 0


def test_ratios_with_one_denominator_are_shuffled_apart():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((600, 1)) < 0.2, INF, rng.lognormal(0, 2, (600, 2)))
    fitted = PermutationImportance(cv=2, n_repeats=2).fit(X, X[:, 0] > 1)
    assert fitted.scores_[0] > 10 * fitted.scores_[1]


def test_a_few_infinities_hide_no_linear_effect():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 5))
    y = X[:, 0] + rng.normal(size=1000)
    X = np.column_stack([X, X[:, 1]])
    X[:5, :2] = [[INF], [-INF], [INF], [INF], [-INF]]
    assert L1Selection(random_state=0).fit(X, y).support_[0]
    np.testing.assert_allclose(VarianceFilter().fit(X).variances_, 1, atol=0.2)
    assert {*CorrelationFilter().fit(X).partners_} in ({-1, 1}, {-1, 5})


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_where_outliers_are_clipped_infinity_follows_and_stays_the_end(container):
    column = np.append(np.random.default_rng(0).normal(size=200), [1e9, INF, INF, -INF])
    table = clip_columns(as_table(container(column[:, None])))
    values = (table.values.toarray() if table.is_sparse else table.values)[:, 0]
    np.testing.assert_array_equal(rankdata(values), rankdata(column))
    assert table.stand_ins == {0: (values[-1], values[-2], 1)}
    assert np.abs(values).max() < 10


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("share", [0.02, 0.2, 0.8])
def test_ratios_with_one_denominator_are_no_copies_for_sharing_its_zeros(share, container):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((2000, 1)) < share, INF, rng.lognormal(0, 2, (2000, 2)))
    X = np.column_stack([X, -100 * X[:, 0]])
    selector = CorrelationFilter(keep=[0]).fit(container(X))
    assert selector.partners_.tolist() == [-1, -1, 0]
    assert selector.summary()["partner_correlation"].min() == pytest.approx(-1)


def test_real_ratios(public_data):
    table = pd.read_parquet(public_data("credit_default.parquet"))[:10_000]
    X = table[["BILL_AMT2", "LIMIT_BAL", "PAY_AMT2", "PAY_AMT3"]].div(table["PAY_AMT1"], axis=0)
    assert (np.isinf(X).mean() > 0.05).all()
    assert CorrelationFilter().fit(X).support_.all()
    X = X.join(X.sample(frac=1, random_state=0, ignore_index=True).add_suffix(" shuffled"))
    selector = CalibratedBoruta(fdr=0.01, random_state=0).fit(X, table["default"])
    assert selector.support_.tolist() == [True] * 4 + [False] * 4
