import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import mutual_info_score

from shadowsift import MRMR
from shadowsift.table import dependence


def test_picks_in_the_order_of_the_textbook_rule():
    rng = np.random.default_rng(0)
    causes = rng.integers(3, size=(100_000, 3))
    X = causes[:, [0, 0, 0, 1, 1, 2, 2]]
    spoiled = rng.random(X.shape) < [0.2, 0.3, 0.45, 0.25, 0.4, 0.3, 0.5]
    X = np.where(spoiled, rng.integers(3, size=X.shape), X)
    y = causes @ [3, 2, 1.5] + rng.normal(size=len(X)) > 6
    relevance = [mutual_info_score(column, y) for column in X.T]
    picks, shared = [], np.zeros(7)
    for _ in range(6):
        merit = relevance - shared / max(len(picks), 1)
        merit[picks] = -np.inf
        picks.append(merit.argmax())
        shared += [mutual_info_score(column, X[:, picks[-1]]) for column in X.T]
    fitted = MRMR(n_features_to_select=6).fit(X, y)
    assert np.argsort(fitted.ranking_)[:6].tolist() == picks
    assert_allclose(fitted.scores_, relevance, atol=1e-4)
    assert fitted.summary()["reason"].iloc[-1] == "not among the first 6 picks"


@pytest.mark.parametrize("noise", [0.05, 0.3, 0.5])
@pytest.mark.parametrize("n_rows", [300, 20_000])
def test_one_link_of_a_chain_is_kept(noise, n_rows):
    n_kept = []
    for seed in range(10):
        x1, x3, first, second = np.random.default_rng(seed).normal(size=(4, n_rows))
        x2 = x1 + noise * first
        fitted = MRMR().fit(np.column_stack([x1, x2, x3]), x2 + noise * second)
        n_kept.append(fitted.support_[:2].sum())
    assert n_kept == [1] * 10


def test_copies_of_any_kind_name_their_partner():
    rng = np.random.default_rng(0)
    number, level, flag = rng.normal(size=3000), rng.integers(4, size=3000), rng.random(3000) < 0.03
    X = pd.DataFrame({"number": number, "level": level.astype(str), "flag": flag})
    X = X.assign(cube=number**3, letter=np.array([*"dcba"])[level], opposite=~flag)
    summary = MRMR().fit(X, number + level % 2 + 4 * flag).summary()
    dropped = summary[~summary["selected"]]
    assert {frozenset(pair) for pair in dropped[["feature", "partner"]].to_numpy()} == {
        frozenset(pair) for pair in [("number", "cube"), ("level", "letter"), ("flag", "opposite")]
    }
    assert (dropped["reason"] == "adds nothing to " + dropped["partner"]).all()


@pytest.mark.parametrize("n_rows", [40, 100, 1000, 5000, 30_000])
def test_exact_copies_go_however_strong_the_effect(n_rows, monkeypatch):
    # On rows that trace one curve, the search for interpolated ones would take most of the time.
    monkeypatch.setattr(dependence, "find_sources", lambda table, target: None)
    for seed in range(10):
        x = np.random.default_rng(seed).normal(size=n_rows)
        for y in (x, x > 0.3, x**2):
            assert MRMR().fit(np.column_stack([x, -x, np.exp(x)]), y).n_features_ == 1


def test_correlated_columns_that_each_add_something_both_stay():
    a, b = np.random.default_rng(0).normal(size=(2, 5000))
    b = 0.9 * a + 0.44 * b
    assert MRMR().fit(np.column_stack([a, b]), 2 * a - b).support_.all()


def test_keep_is_the_first_pick():
    a, b = np.random.default_rng(0).normal(size=(2, 1000))
    fitted = MRMR(keep=[1]).fit(np.column_stack([a, 2 * a, b]), a + 2 * b)
    assert fitted.support_.tolist() == [False, True, True]
    assert fitted.ranking_.tolist() == [3, 1, 2]
