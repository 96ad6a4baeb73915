"""Any container becomes the same table, and bad input is refused with its cause."""

import numpy as np
import pandas as pd
import pytest

from shadowsift import Forest, GreedyBoruta, VarianceFilter
from shadowsift.table import as_table, as_target, infer_task

MIXED = pd.DataFrame(
    {
        "number": [1.5, None, -2.0, 4.0],
        "whole": [2**60 + 2, 2**60, 2**60 + 1, 2**60 + 3],
        "flag": [True, False, True, True],
        "text": ["b", None, "a", "b"],
        "level": pd.Categorical(["z", "y", None, "y"]),
        "day": pd.to_datetime(["1970-01-02", "1970-01-01", None, "1970-01-03"]),
    }
)
X = np.random.default_rng(0).normal(size=(40, 3))
Y = X[:, 0] > 0


def test_every_kind_of_frame_gives_the_same_numbers(as_frame):
    table = as_table(as_frame(MIXED))
    expected = [
        [1.5, np.nan, -2, 4],
        [2, 0, 1, 3],
        [1, 0, 1, 1],
        [1, np.nan, 0, 1],
        [1, 0, np.nan, 0],
        [86400, 0, np.nan, 172800],
    ]
    np.testing.assert_array_equal(table.values.T, expected)
    assert list(table.names) == list(MIXED)
    assert table.n_levels.tolist() == [0, 0, 0, 2, 2, 0]
    assert table.has_gaps.tolist() == [True, False, False, True, True, True]


def test_transform_keeps_the_frame_and_its_types(as_frame):
    frame = as_frame(MIXED)
    reduced = GreedyBoruta(keep=list(MIXED)).fit_transform(frame, [0, 1, 0, 1])
    assert type(reduced) is type(frame)
    assert reduced.equals(frame)


def test_the_names_of_every_kind_of_frame_are_kept_and_checked(as_frame, monkeypatch):
    # Older versions of scikit-learn find names through this, and Polars 2 no longer has it.
    monkeypatch.delattr(type(as_frame(MIXED)), "__dataframe__", raising=False)
    selector = VarianceFilter().fit(as_frame(MIXED))
    assert selector.get_feature_names_out().tolist() == list(MIXED)
    with pytest.raises(ValueError, match="same order"):
        selector.transform(as_frame(MIXED.iloc[:, ::-1]))


def test_a_float_array_is_not_copied():
    assert np.shares_memory(as_table(X).values, X)


def test_numbers_beside_text_in_a_list_stay_numbers():
    table = as_table([[10, "a"], [9, "b"]])
    assert table.values[:, 0].tolist() == [10, 9]
    assert table.is_category.tolist() == [False, True]


def test_categorical_features_leaves_the_callers_array_alone():
    given = np.array([[30.0, 1], [10, 2], [30, 3]])
    table = as_table(given, [0])
    assert table.values[:, 0].tolist() == [1, 0, 1]
    assert given[:, 0].tolist() == [30, 10, 30]


def test_rows_are_matched_by_position():
    shuffled_index = pd.Series(Y, index=np.arange(40)[::-1] * 3)
    np.testing.assert_array_equal(as_target(shuffled_index, 40).values, Y)


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["cat", "dog", "cat"], "classification"),
        ([True, False, True], "classification"),
        ([0.5, 2.5, 0.5], "classification"),
        (np.arange(260) % 26, "classification"),
        ([250_000, 310_000, 199_000, 250_000], "regression"),
        (np.arange(400) % 60 + 18, "regression"),
        ([0.1, 0.2, 0.3], "regression"),
    ],
)
def test_task(y, task):
    assert infer_task(y) == task


@pytest.mark.parametrize(
    ("table", "y", "options", "cause"),
    [
        (X[:0], Y[:0], {}, "no rows"),
        (X[:, :0], Y, {}, "no columns"),
        (X[:, 0], Y, {}, "rows and columns"),
        (X, None, {}, "requires y"),
        (X, np.ones(40), {}, "one class"),
        (X, Y[:-1], {}, "40 rows and 39 values"),
        (X, np.where(Y, np.nan, X[:, 1]), {}, "y is missing"),
        (X, np.where(Y, np.inf, X[:, 1]), {}, "y contains infinity"),
        (X, [f"id{row % 37}" for row in range(40)], {}, "class of its own"),
        (X, Y, {"sample_weight": np.where(Y, np.inf, 1)}, "sample_weight contains infinity"),
        (X, Y, {"time": np.where(Y, -np.inf, X[:, 1])}, "time contains infinity"),
        (pd.DataFrame(X, columns=["a", "b", "a"]), Y, {}, "duplicate column name, 'a'"),
        (pd.DataFrame({"tags": [[1]] * 40}), Y, {}, "nested values in column 'tags'"),
        (X, Y, {"sample_weight": -np.ones(40)}, "Negative"),
        (X, Y, {"sample_weight": 1.0 * Y}, "one class"),
        (X, Y, {"groups": np.zeros(40)}, "same value in every row"),
    ],
)
def test_bad_input_names_its_cause(table, y, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        GreedyBoruta().fit(table, y, **options)


@pytest.mark.parametrize(
    ("selector", "cause"),
    [
        (GreedyBoruta(alpha=2), "'alpha'"),
        (GreedyBoruta(keep=["x11"]), "Did you mean 'x1'"),
        (GreedyBoruta(n_jobs=0), "n_jobs=0"),
        (GreedyBoruta(Forest(max_depth=0)), "'max_depth'"),
        (GreedyBoruta(Forest(criterion="squared_error")), "does not suit a classification"),
        (GreedyBoruta(Forest(importance="zscore", bootstrap=False)), "out-of-bag"),
        (GreedyBoruta(Forest(class_weight={"yes": 2})), "class_weight names 'yes'"),
        (GreedyBoruta(importance_getter="coef_"), "outside estimator"),
    ],
)
def test_bad_parameter_names_its_cause(selector, cause):
    with pytest.raises(ValueError, match=cause):
        selector.fit(X, Y)
