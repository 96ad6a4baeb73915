import numpy as np
import pandas as pd
import pytest

from shadowsift.evaluation import find_notes
from shadowsift.evaluation.notes import drift_notes
from shadowsift.report import render_report

N_ROWS = 3000
TIME = np.arange(N_ROWS)


def test_columns_that_do_not_carry_over_are_named_whatever_the_order_of_the_file(fit):
    rng, is_late = np.random.default_rng(0), TIME > 2000
    X = pd.DataFrame(rng.normal(size=(N_ROWS, 4)), columns=["steady", "gone", "turned", "growing"])
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(TIME, "D")
    X["version"] = (TIME // 100).astype(str)
    y = X["steady"] + X["gone"] * ~is_late + X["turned"] * (1 - 1.8 * is_late)
    y += X["growing"] * TIME / 1500 + TIME / 500 + rng.normal(size=N_ROWS)
    order = rng.permutation(N_ROWS)
    X, y = X.iloc[order], y[order]
    selector = fit(X, y, keep=[*X], time=order)
    notes = [note for note in find_notes(X, y, selector) if note.kind == "drift"]
    assert [set(note.columns) for note in notes] == [{"day", "version"}, {"turned"}, {"gone"}]
    for note, words in zip(notes, ["are new", "reversed", "less than half"], strict=True):
        assert words in note.text
    assert "may not carry over" in render_report(selector)
    assert not drift_notes(fit(X, y, keep=[*X]).selection_)


@pytest.mark.parametrize("columns", ["independent", "seasons"])
def test_steady_tables_are_seldom_noted(columns, fit):
    """Seasons of nearly one length fall in and out of step, and so seem to change."""
    rng, n_noted = np.random.default_rng(1), 0
    for _ in range(12):
        X = rng.normal(size=(N_ROWS, 8))
        if columns == "seasons":
            X += 2 * np.sin(TIME[:, None] / rng.uniform(20, 30, 8))
        y = X @ rng.uniform(0.2, 1, 8) + rng.normal(size=N_ROWS)
        n_noted += bool(drift_notes(fit(X, y, keep=[*range(8)], time=TIME).selection_))
    assert n_noted <= 1
