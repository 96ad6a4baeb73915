import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine

from shadowsift.evaluation import find_notes
from shadowsift.evaluation.leaks import explained_share
from shadowsift.table import as_table
from shadowsift.table.repeats import find_copied_columns


def noted(kind, X, y, selected=None):
    selected = np.ones(X.shape[1], bool) if selected is None else selected
    return [set(note.columns) for note in find_notes(X, y, selected) if note.kind == kind]


def noise(n_rows=500, n_columns=4, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("n"), rng


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(8, 50), (20, 3000), (60, 2000), (500, 20), (5000, 5)])
def test_noise_gets_no_note(shape):
    for seed in range(3):
        X, rng = noise(*shape, seed)
        for y in (np.arange(len(X)) % 2, np.arange(len(X)) < 2, rng.normal(size=len(X))):
            assert find_notes(X, y, np.ones(shape[1], bool)) == []


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer, load_diabetes])
def test_strong_honest_columns_are_not_leaks(load):
    X, y = load(return_X_y=True, as_frame=True)
    assert {note.kind for note in find_notes(X, y, X.columns)} <= {"redundant"}


def test_leaks_of_a_class_in_every_guise(as_frame):
    X, rng = noise(1000)
    score = rng.normal(size=1000)
    y = score > 0.5
    X["score"] = score
    X["word"] = np.where(y, "left", "stayed")
    X["only_if_left"] = np.where(y, rng.normal(size=1000), np.nan)
    X["code"] = [f"c{number}" for number in 2 * rng.integers(60, size=1000) + y]
    X["typos"] = y ^ (np.arange(1000) < 5)
    X["honest"] = score + 0.3 * rng.normal(size=1000)
    leaks = {"score", "word", "only_if_left", "code", "typos"}
    assert noted("leak", as_frame(X), y) == [leaks]
    assert noted("leak", X, y, selected=[]) == [leaks]


def test_leaks_of_a_quantity_in_any_shape():
    X, rng = noise()
    X["log"] = 3 * rng.normal(size=500)
    X["signed"] = np.exp(X["log"]) * rng.choice([-1, 1], 500)
    X["honest"] = X["log"] + rng.normal(size=500)
    assert noted("leak", X, np.exp(X["log"])) == [{"log", "signed"}]


def test_a_rare_class_in_a_tall_table():
    X, _ = noise(100_000, 2)
    y = np.arange(len(X)) % 2500 == 0
    X["refund"], X["zeros"] = y * 1.0, 0.0
    assert noted("leak", X, y) == [{"refund"}]


@pytest.mark.parametrize("n_classes", [0, 2, 25])
def test_a_leak_among_thousands_of_selected_columns(n_classes):
    X, _ = noise(400, 3000)
    y = (X["n2900"].rank() - 1) * n_classes // 400 if n_classes else X["n2900"] ** 2
    assert noted("leak", X, y) == [{"n2900"}]


def test_the_explained_share_estimates_r_squared():
    rng = np.random.default_rng(0)
    x = rng.normal(size=20_000)
    y = x**2 + rng.normal(size=len(x))  # variances 2 and 1
    block = np.array([x, rng.normal(size=len(x)), np.round(x, 1)])
    np.testing.assert_allclose(explained_share(block, y, False), [2 / 3, 0, 2 / 3], atol=0.03)


def test_identifiers(as_frame):
    X, rng = noise(300)
    X["row"] = rng.permutation(300) + 1000
    X["ticket"] = np.cumsum(rng.integers(1, 50, 300))
    X["customerId"] = rng.choice(10**9, 300, replace=False)
    X["email"] = [None if i % 3 == 0 else f"{i}@example.org" for i in range(300)]
    X["paid"] = rng.choice(10**6, 300, replace=False)
    X["store_id"] = rng.integers(30, size=300)
    X["city"] = X["store_id"].astype(str)
    notes = [n for n in find_notes(as_frame(X), X["n0"] + X["n1"], ["row"]) if n.kind == "id"]
    assert [note.columns for note in notes] == [("row",), ("ticket", "customerId", "email")]
    assert ["order of the rows" in note.text for note in notes] == [True, False]


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_duplicates_match_in_every_row(container):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((5000, 8)) < 0.1, rng.normal(size=(5000, 8)), 0)
    X[7, 0] = np.nan
    X[:, 1] = X[:, 2] = X[:, 0]
    X[4321, 2] += 1e-9
    X[:, 3], X[:, 4], X[:, 5] = 1, 1, -X[:, 6]
    assert [list(group) for group in find_copied_columns(as_table(container(X)))] == [[0, 1]]


@given(
    st.lists(
        st.lists(st.sampled_from([0.0, -0.0, 1.0, np.nan]), min_size=3, max_size=3), min_size=1
    )
)
def test_duplicates_are_those_of_pandas(columns):
    X = pd.DataFrame(np.repeat(np.array(columns).T, 20, axis=0))
    varying = X.loc[:, X.nunique(dropna=False) > 1]
    expected = varying.columns[varying.T.duplicated(keep=False).to_numpy(bool)]
    assert sorted(c for group in find_copied_columns(as_table(X)) for c in group) == list(expected)


@pytest.mark.parametrize("n_rows", [400, 80_000])
def test_repeated_rows_are_counted_despite_an_id(n_rows):
    X, _ = noise(n_rows)
    X = pd.concat([X, X[: n_rows // 4]], ignore_index=True).reset_index()
    (note,) = [n for n in find_notes(X, X["n0"] + X["n1"], []) if n.kind == "duplicate-rows"]
    assert int(note.text.split()[1].rstrip("%")) == pytest.approx(20, abs=1)


def test_interpolated_rows_count_as_repeats():
    X, rng = noise(400)
    between = X[:50].to_numpy() + rng.random((2, 50, 1)) * (
        X[50:100].to_numpy() - X[:50].to_numpy()
    )
    X = np.vstack([X, *between])
    y = np.r_[np.arange(400) < 100, np.ones(100, bool)]
    (note,) = [n for n in find_notes(X, y, []) if n.kind == "duplicate-rows"]
    assert int(note.text.split()[1].rstrip("%")) == pytest.approx(20, abs=3)


def test_rows_of_few_values_may_repeat():
    X = np.random.default_rng(0).integers(4, size=(2000, 4))
    assert find_notes(X, X.sum(axis=1) > 6, []) == []


def test_selected_columns_that_say_the_same_thing():
    X, rng = noise()
    X["cubed"] = -(X["n0"] ** 3)
    X["with_gaps"] = X["n0"].mask(rng.random(500) < 0.5)
    X["unselected"] = 2 * X["n1"]
    X["same"] = X["n2"]
    X["grade_number"] = rng.integers(5, size=500)
    X["grade"] = np.array(list("caebd"))[X["grade_number"]]
    selected = X.columns.drop("unselected")
    y = rng.normal(size=500)
    assert noted("redundant", X, y, selected) == [
        {"n0", "cubed", "with_gaps"},
        {"grade", "grade_number"},
    ]
    assert noted("duplicate", X, y, selected) == [{"n2", "same"}]


def test_notes_stay_short_and_on_one_line():
    X, rng = noise(100, 40)
    X = pd.concat(
        [X, X.add_suffix("\nagain"), *(X[["n0"]].add_suffix(i) for i in "abcdefgh")], axis=1
    )
    notes = find_notes(X, rng.normal(size=100), [])
    assert len(notes) == 6
    assert sum(len(note.columns) for note in notes) == X.shape[1]
    assert all(len(note.text) < 160 and "\n" not in note.text for note in notes)


def test_select_and_its_notes_load_no_model_and_no_picture_library():
    code = (
        "import sys, shadowsift.cli.select; "
        "print({'matplotlib', 'shadowsift.models', 'sklearn.ensemble'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
