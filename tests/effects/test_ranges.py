"""Cells, ranges and shapes against slow twins, and what may be stored of them."""

import copy
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import isotonic_regression

import shadowsift as ss
from shadowsift.effects.grids import make_grids, roundest
from shadowsift.effects.kernels.ranges import cut_ranges, rising_losses
from shadowsift.report import render_report
from shadowsift.selection.file import selection_document
from shadowsift.table import as_table
from shadowsift.table.inside import Insides

seeds = st.integers(0, 10**6)
quick = settings(max_examples=40, deadline=None, derandomize=True)


@quick
@given(seeds, st.sampled_from([5, 60, 3000]), st.sampled_from([0, 1, 9]), st.booleans())
def test_cells_are_those_of_their_cuts_and_a_common_value_stands_alone(seed, n, digits, is_sparse):
    rng = np.random.default_rng(seed)
    x = (rng.standard_t(2, n) * 10.0 ** rng.integers(4)).round(digits) * (rng.random(n) < 0.6)
    x = x.astype(rng.choice([np.float32, np.float64]))
    x[rng.random(n) < 0.1] = np.nan
    table = as_table(sparse.csc_array(x[:, None]) if is_sparse else x[:, None])
    (grid,) = make_grids(Insides(table), np.array([0]))
    codes, (scale,) = grid.binned.dense_codes(slice(None))[0], grid.scales
    cuts = np.array(scale.cuts, x.dtype)
    np.testing.assert_array_equal(
        codes, np.where(np.isnan(x), 0, np.searchsorted(cuts, x, "right"))
    )
    for code in np.unique(codes[codes > 0]):
        assert scale.ends[code - 1].tolist() == [x[codes == code].min(), x[codes == code].max()]
    if n > 1000:
        assert (x[codes == codes[x == 0][0]] == 0).all()
        assert np.bincount(codes[(x != 0) & (codes > 0)]).max() < n / 3


def test_cuts_are_round():
    pairs = np.array([[3, 4], [241.3, 258], [0.61, 0.7], [-0.03, 0.02], [999.2, 1000.4], [1, 1.04]])
    assert roundest(*pairs.T, np.dtype(float)).tolist() == [4, 250, 0.7, 0, 1000, 1.04]
    widened = np.float32([[-0.4], [-0.3]]).astype(float)
    assert roundest(*widened, np.dtype(float)).tolist() == [-0.35]


@quick
@given(seeds)
def test_the_first_cut_is_the_best_and_no_range_is_small(seed):
    rng = np.random.default_rng(seed)
    rows = np.append(0, rng.integers(1, 30, size=40)).astype(float)
    sums = rows * (np.arange(41) > rng.integers(41)) + rows**0.5 * rng.normal(size=41)
    slots = np.zeros((1, 41), np.uint8)
    cut_ranges(rows[None], rows[None], sums[None], 9.5, np.array([40], np.int32), slots)
    assert np.bincount(slots[0], rows)[1:].min() >= 10
    assert set(np.diff(slots[0])) == {0, 1}
    gains = {
        cut: sum(sums[side].sum() ** 2 / rows[side].sum() for side in (np.s_[:cut], np.s_[cut:]))
        for cut in range(2, 41)
        if 10 <= rows[:cut].sum() <= rows.sum() - 10
    }
    best = max(gains, key=gains.get)
    if gains[best] - sums.sum() ** 2 / rows.sum() > 12:
        assert slots[0, best] > slots[0, best - 1]


@quick
@given(seeds)
def test_rising_losses_are_those_of_isotonic_regression(seed):
    rng = np.random.default_rng(seed)
    means, weights, losses = rng.normal(size=9), rng.uniform(0.1, 5, 9), np.zeros((1, 10))
    rising_losses(means[None], weights[None], np.empty((9, 2)), losses)
    for k in range(1, 10):
        fitted = isotonic_regression(means[:k], weights=weights[:k]).x
        assert losses[0, k] == pytest.approx(weights[:k] @ (means[:k] - fitted) ** 2, abs=1e-9)


@pytest.mark.parametrize("kind", [ss.CalibratedBoruta, ss.GreedyBoruta, ss.L1Selection])
def test_nothing_of_under_ten_rows_is_stored_or_shown(kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"pay": rng.lognormal(10, 1, 400), "town": rng.choice(["Ayr", "Ely"], 400)})
    X.loc[:8, "town"], X.loc[9:17, "pay"] = "Hamlet", np.nan
    X["note"] = [f"seen on day {at} of the trial" + " by Ann" * (at < 9) for at in range(400)]
    y = np.log(X["pay"]).fillna(30) + X["town"].map({"Ayr": 0, "Ely": 2, "Hamlet": 20})
    selector = kind(keep=[*X], random_state=0).fit(X, y)
    assert selector.effects()["rows"].min() >= 10
    assert "(missing)" not in selector.effects()["range"].tolist()
    stored = pickle.dumps(selector)
    shown = render_report(selector) + selection_document(selector.selection_, {})
    for secret in ("Hamlet", "ann", "day 17"):
        assert secret.encode() not in stored.replace(b"cannot", b"")
        assert secret not in shown.replace("cannot", "")
    assert not [value for value in X["pay"].dropna() if np.float64(value).tobytes() in stored]


def test_a_quick_method_works_its_effects_out_when_asked_and_then_holds_no_rows():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(500, 4))
    y = X[:, 0] + rng.normal(size=500)
    first, second, third = (ss.GreedyBoruta(random_state=0).fit(X, y) for _ in range(3))
    expected = first.effects()
    X[:], y[:] = 0, 0
    pending = weakref.ref(second.selection_.effects._found)
    pd.testing.assert_frame_equal(second.effects(), expected)
    assert pending() is None
    assert type(copy.deepcopy(third).selection_.effects) is dict
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(third)).effects(), expected)


def test_sparse_and_dense_tables_tell_the_same():
    rng = np.random.default_rng(2)
    X = rng.poisson(0.3, (1000, 6)) * 1.0
    y = X[:, :3] @ [1, -1, 2] + rng.normal(size=1000)
    dense, thin = (ss.L1Selection().fit(own, y) for own in (X, sparse.csr_array(X)))
    pd.testing.assert_frame_equal(dense.effects(), thin.effects())


def test_a_filter_says_where_effects_are_to_be_had():
    X = np.random.default_rng(3).normal(size=(100, 2))
    with pytest.raises(ValueError, match=r"holds no effects.*CalibratedBoruta"):
        ss.ChiSquareFilter().fit(X, X[:, 0] > 0).effects()
