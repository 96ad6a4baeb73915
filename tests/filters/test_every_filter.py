"""What holds for all five filters."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.pipeline import make_pipeline

from shadowsift import (
    MRMR,
    ChiSquareFilter,
    CorrelationFilter,
    MutualInfoFilter,
    SelectionWarning,
    VarianceFilter,
)
from shadowsift.datasets import make_drivers

SUPERVISED = [MutualInfoFilter, ChiSquareFilter, MRMR]
FILTERS = [VarianceFilter, CorrelationFilter, *SUPERVISED]
PROXIES = [{"x1", "copy_x1", "mix_1"}, {"x2", "copy_x2", "mix_2"}, {"x3", "mix_3"}]
TASKS = ["classification", "regression"]


def mixed_table(task, n_rows=1500):
    rng = np.random.default_rng(0)
    number, noise = rng.normal(size=(2, n_rows))
    town = rng.choice(["Oslo", "Łódź", "Lima"], n_rows)
    grade = rng.choice(["a", "b"], n_rows)
    unasked = rng.random(n_rows) < 0.3
    frame = pd.DataFrame(
        {
            "number": np.where(rng.random(n_rows) < 0.1, np.nan, number),
            "town": np.where(rng.random(n_rows) < 0.1, None, town),
            "grade": pd.Categorical(grade),
            "answer": np.where(unasked, np.nan, rng.normal(size=n_rows)),
            "id": [f"row {row}" for row in range(n_rows)],
            "constant": "same",
            "empty": np.nan,
        }
    )
    score = number + 2 * (town == "Oslo") - 1.5 * (grade == "a") + 2 * unasked + 0.5 * noise
    return frame, score if task == "regression" else np.where(score > 0.5, "yes", "no")


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("Filter", FILTERS)
def test_drivers_are_kept_and_scale_changes_nothing(Filter, task):
    n_noise = []
    for seed in range(20):
        X, y, relevant = make_drivers(seed, task)
        fitted = Filter().fit(X, y)
        kept = set(fitted.get_feature_names_out())
        assert all(kept & proxies for proxies in PROXIES), seed
        n_noise.append(fitted.support_[~relevant].sum())
        X[X.columns[seed]] *= 1e6
        assert_array_equal(Filter().fit(X, y).support_, fitted.support_)
    assert Filter not in SUPERVISED or np.mean(n_noise) <= 0.6


@pytest.mark.slow
@pytest.mark.parametrize("Filter", SUPERVISED)
def test_pure_noise_seldom_gives_anything(Filter):
    rng = np.random.default_rng(0)
    n_runs_with_picks = 0
    for run in range(90):
        X = np.hstack([rng.normal(size=(200, 50)), rng.poisson(0.1, (200, 50))])
        y = [np.arange(200) % 2, np.arange(200) < 10, rng.normal(size=200)][run % 3]
        fitted = Filter(min_features=1).fit(X, y)
        n_runs_with_picks += "kept" in set(fitted.summary()["decision"])
    assert n_runs_with_picks <= 10  # 5% of the runs, and 2.7 standard errors


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("Filter", FILTERS)
def test_mixed_table_through_every_container(Filter, task, as_frame):
    X, y = mixed_table(task)
    frame = as_frame(X)
    fitted, from_array = Filter().fit(frame, y), Filter().fit(X.to_numpy(), y)
    n_kept = {VarianceFilter: 5, CorrelationFilter: 7}.get(Filter, 4)
    assert list(fitted.get_feature_names_out()) == list(X.columns[:n_kept])
    assert_array_equal(from_array.support_, fitted.support_)
    assert_allclose(from_array.scores_, fitted.scores_)
    reduced = fitted.transform(frame)
    assert type(reduced) is type(frame)
    assert list(reduced.dtypes) == list(frame.dtypes)[:n_kept]


@pytest.mark.parametrize("Filter", FILTERS)
def test_layout_storage_row_order_and_threads_change_nothing(Filter):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 300)).astype(np.float32).round(1).astype(float)
    X[:, 1:] *= rng.random((3000, 299)) < 0.3
    X[:, 2], X[::7, 3], X[:, 4] = -2 * X[:, 1], np.nan, 0
    y = X[:, 0] + X[:, 1] + rng.normal(size=3000) > 0
    before, rows = X.copy(), rng.permutation(3000)
    expected = Filter(n_jobs=1).fit(X, y)
    assert_array_equal(X, before)
    for data, labels in [
        (np.asfortranarray(X), y),
        (X.astype(np.float32), y),
        (np.repeat(X, 2, axis=1)[:, ::2], y),
        (sparse.csr_matrix(X), y),
        (X[rows], y[rows]),
    ]:
        fitted = Filter(n_jobs=3).fit(data, labels)
        assert_array_equal(fitted.support_, expected.support_)
        assert_allclose(fitted.scores_, expected.scores_, rtol=1e-9)


@pytest.mark.parametrize("Filter", FILTERS)
def test_sparse_stays_sparse_and_a_rare_word_is_found(Filter):
    rng = np.random.default_rng(0)
    n_rows, n_columns = 50_000, 1_100
    word = rng.random(n_rows) < 0.005
    others = sparse.random_array((n_rows, n_columns - 1), density=0.002, rng=rng)
    X = sparse.hstack([sparse.csr_array((word * rng.random(n_rows))[:, None]), others], "csr")
    y = rng.random(n_rows) < np.where(word, 0.8, 0.3)
    Filter(min_features=1).fit(X[:2000, :5], y[:2000])  # loading the kernels takes memory too
    tracemalloc.start()
    fitted = Filter().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n_rows * n_columns  # a byte a cell
    assert fitted.support_[0]
    assert Filter not in SUPERVISED or (fitted.ranking_[0] == 1 and fitted.n_features_ <= 3)
    assert sparse.issparse(fitted.transform(X))


@pytest.mark.parametrize(("wanted", "count"), [(3, 3), (0.25, 5), (0.01, 1)])
@pytest.mark.parametrize("Filter", FILTERS)
def test_a_count_or_a_share_takes_the_best_ranks(Filter, wanted, count):
    X, y, _ = make_drivers()
    fitted = Filter(n_features_to_select=wanted).fit(X, y)
    assert_array_equal(fitted.support_, fitted.ranking_ <= count)


@pytest.mark.parametrize("Filter", FILTERS)
def test_a_shortfall_says_why(Filter):
    x = np.arange(100.0)
    with pytest.warns(SelectionWarning, match="5 columns were asked for.*only 1.*X has no more"):
        Filter(n_features_to_select=5).fit(x[:, None], x > 50)
    other, cause = (2 * x, "correlated") if Filter is CorrelationFilter else (0 * x, "constant")
    with pytest.warns(SelectionWarning, match=f"only 1 can be selected.*{cause}"):
        Filter(n_features_to_select=2).fit(np.column_stack([x, other]), x > 50)


@pytest.mark.parametrize("Filter", [VarianceFilter, *SUPERVISED])
def test_an_empty_selection_warns_once_and_can_be_overridden(Filter):
    X, y = np.ones((40, 3)), np.arange(40) % 2
    with pytest.warns(SelectionWarning, match="No column was selected") as caught:
        assert Filter().fit_transform(X, y).shape == (40, 0)
    assert len(caught) == 1
    summary = Filter(keep=[2], min_features=2).fit(X, y).summary().set_index("feature")
    assert summary["decision"].to_dict() == {"x0": "forced", "x1": "dropped", "x2": "forced"}


@pytest.mark.parametrize("Filter", [CorrelationFilter, *SUPERVISED])
def test_rows_are_matched_by_position(Filter):
    X, y, _ = make_drivers()
    reindexed = pd.Series(y, index=np.arange(len(y))[::-1] * 2)
    assert_array_equal(Filter().fit(X, reindexed).scores_, Filter().fit(X, y).scores_)


def test_a_pipeline_keeps_names_and_types():
    X, y = mixed_table("classification")
    X["number again"] = 3 * X["number"]
    steps = make_pipeline(VarianceFilter(), MutualInfoFilter(), CorrelationFilter(), MRMR())
    pd.testing.assert_frame_equal(steps.fit_transform(X, y), X.iloc[:, :4])


@pytest.mark.parametrize("Filter", SUPERVISED)
def test_a_category_with_hundreds_of_levels_and_26_classes(Filter):
    rng = np.random.default_rng(0)
    levels = rng.integers(600, size=(20_000, 2))
    y = np.where(rng.random(20_000) < 0.5, levels[:, 0], rng.integers(26, size=20_000)) % 26
    fitted = Filter(categorical_features=[0, 1]).fit(levels, y)
    assert fitted.support_.tolist() == [True, False]


AWKWARD = [0.0, -0.0, 1.0, np.nextafter(1, 2), -3.0, 5e-324, 1e-200, 1e300, -1.7e308, np.nan]


@pytest.mark.filterwarnings("ignore::shadowsift.SelectionWarning", "error::RuntimeWarning")
@pytest.mark.parametrize(
    "selector",
    [
        *(Filter() for Filter in FILTERS),
        VarianceFilter(near_constant=0.6),
        CorrelationFilter(method="spearman"),
        MutualInfoFilter(method="knn", random_state=0),
        MRMR(n_features_to_select=3),
    ],
    ids=repr,
)
@given(
    X=arrays(
        float,
        st.tuples(st.sampled_from([2, 3, 7, 63, 64, 65]), st.integers(1, 4)),
        elements=st.sampled_from(AWKWARD) | st.floats(-10, 10),
    ),
    target=st.sampled_from(["one positive", "three classes", "quantity"]),
    is_sparse=st.booleans(),
    categories=st.sampled_from(["auto", [0]]),
)
def test_any_small_table_gets_a_whole_verdict(selector, X, target, is_sparse, categories):
    rows = np.arange(len(X))
    y = {"one positive": rows == 0, "three classes": rows % 3, "quantity": np.sqrt(rows)}[target]
    selector.set_params(categorical_features=categories)
    summary = selector.fit(sparse.csr_array(X) if is_sparse else X, y).summary()
    assert summary["rank"].tolist() == list(range(1, X.shape[1] + 1))
    assert summary["selected"].is_monotonic_decreasing
    assert (summary["score"] >= 0).all()
    assert all(summary["reason"])
    if "p_value" in summary:
        assert summary["p_value"].between(0, 1).all()
        assert summary["q_value"].between(0, 1).all()
