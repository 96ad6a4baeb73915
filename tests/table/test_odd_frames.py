"""Labels that are not text, and cells of mixed types."""

import datetime
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import DataConversionWarning
from sklearn.linear_model import Ridge

from shadowsift import ForwardSelection, VarianceFilter
from shadowsift.table import as_table

NUMBERS = np.random.default_rng(0).normal(size=(60, 3))


def read(cells):
    return as_table(pd.DataFrame({"a": pd.Series(cells, dtype=object)}))


@pytest.mark.parametrize("labels", [[2019, 2020, 2021], [("a", 1), ("a", 2), ("b", 1)]])
def test_labels_that_are_not_text_name_their_columns(labels):
    X = pd.DataFrame(NUMBERS, columns=pd.Index(labels))
    selector = VarianceFilter(threshold=9, keep=[labels[1]]).fit(X)
    assert selector.transform(X).columns.tolist() == [labels[1]]
    assert as_table(X, [labels[2]]).is_category.tolist() == [False, False, True]
    with pytest.raises(ValueError, match="same columns in the same order"):
        selector.transform(X.iloc[:, ::-1])


def test_a_number_that_is_a_label_and_another_columns_position_is_refused():
    X = pd.DataFrame(NUMBERS, columns=[1, 2, 3])
    with pytest.raises(ValueError, match=r"name of one column and the position of another.*'2'"):
        VarianceFilter(keep=[2]).fit(X)
    assert VarianceFilter(threshold=9, keep=["2"]).fit(X).support_.tolist() == [False, True, False]


@pytest.mark.parametrize(
    "cells",
    [
        [Decimal(1), 2.5, None, 10],
        [True, 2, pd.NaT, 10.5],
        [pd.Period("2020-01"), pd.Period("2020-02"), None, pd.Period("2021-01")],
        [datetime.time(hour, tzinfo=datetime.UTC) if hour else None for hour in (1, 2, 0, 10)],
    ],
)
def test_quantities_among_objects_keep_their_order(cells):
    table = read(cells)
    assert not table.is_category[0]
    assert np.argsort(table.values[:, 0]).tolist() == [0, 1, 3, 2]


def test_bytes_are_levels():
    assert read([b"\xff", b"a", b"\xff"]).values[:, 0].tolist() == [1, 0, 1]


def test_measurements_stored_as_text_are_pointed_out():
    cells = ["?", *NUMBERS[:, 0].astype(str)]
    with pytest.warns(DataConversionWarning, match="column 'a' are stored as text.*to_numeric"):
        read(cells)
    with warnings.catch_warnings(action="error"):
        assert as_table(pd.DataFrame({"a": pd.Categorical(cells)})).is_category[0]
        assert read([f"{code:05}" for code in range(60)]).is_category[0]


@pytest.mark.filterwarnings("ignore:.*No column was selected")
def test_inverse_transform_takes_whatever_transform_returned():
    X = pd.DataFrame({"a": [1.0, np.nan, 3], "b": 7.0})
    for threshold, first in ((0, X["a"]), (9, [0, 0, 0])):
        selector = VarianceFilter(threshold=threshold).fit(X)
        restored = selector.inverse_transform(selector.transform(X))
        np.testing.assert_array_equal(restored, np.column_stack([first, [0, 0, 0]]))


def test_common_slips_are_given_their_remedy():
    X, y = pd.DataFrame(NUMBERS, columns=["a", "b", "c"]), NUMBERS[:, 0]
    with pytest.raises(ValueError, match=r"groups must hold.*X.pop\('a'\)"):
        ForwardSelection().fit(X, y, groups="a")
    with pytest.raises(TypeError, match=r"Write Ridge\(\)"):
        ForwardSelection(Ridge).fit(X, y)
    with pytest.raises(TypeError, match=r"pandas.DataFrame\(X\)"):
        ForwardSelection().fit(X.to_dict("list"), y)


def test_an_unsigned_min_features_does_not_wrap_round():
    selector = VarianceFilter(min_features=np.uint8(1)).fit(NUMBERS * [1, 1, 0])
    assert selector.n_features_ == 2
