"""Give a real table a known answer, and keep its correlations and the order of its rows."""

import numpy as np
import pandas as pd
from scipy import stats
from tables import load, matrix

UNKNOWN = -1  # in place of true or false, for a column that counts as neither


def some_of(name, n_rows, n_columns, rng):
    """Some rows and columns, in their own order; all of them for None."""
    values = matrix(name)
    for axis, count in enumerate((n_rows, n_columns)):
        if count is not None and count < values.shape[axis]:
            chosen = rng.choice(values.shape[axis], count, replace=False)
            values = values.take(np.sort(chosen), axis=axis)
    return values.copy()


def permuted(table, random_state=0):
    """The table with its own target in a random order: pure noise."""
    X, y = load(table)
    return X, np.random.default_rng(random_state).permutation(y), np.zeros(X.shape[1], bool)


def spiked(table, n_spikes=40, shift=1.5, n_rows=None, n_columns=None, random_state=0):
    """Random labels, and some columns shifted in one class. Every other column is false."""
    rng = np.random.default_rng(random_state)
    X = some_of(table, n_rows, n_columns, rng)
    y = rng.permutation(len(X)) % 2
    relevant = rng.permutation(X.shape[1]) < n_spikes
    X[:, relevant] += shift * y[:, None]
    return X, y, relevant


def planted(
    table, shape="additive", explained=0.8, kept=0.0, n_rows=170, n_columns=500, random_state=0
):
    """A target made of ten real columns, beside the others with their rows shuffled together.

    The effects are straight lines in the columns' normal scores or, if "curved", two bends, two
    waves, two steps at both ends and two products. They make up `explained` of the variance.
    A share `kept` of the others stays in place; they may follow the ten, so their truth is unknown.
    """
    rng = np.random.default_rng(random_state)
    X = some_of(table, n_rows, n_columns, rng)
    varied = np.flatnonzero((np.median(X, axis=0) != X).mean(axis=0) > 0.2)
    causes = rng.choice(varied, 10, replace=False)
    z = stats.norm.ppf(stats.rankdata(X[:, causes], axis=0) / (len(X) + 1)).T
    if shape == "curved":
        z = np.array([*z[:2] ** 2, *np.cos(2.5 * z[2:4]), *(abs(z[4:6]) > 1), *(z[6:8] * z[8:])])
    signal = rng.choice([-1, 1], len(z)) @ (z / np.maximum(z.std(axis=1, keepdims=True), 1e-9))
    y = signal / signal.std() + np.sqrt(1 / explained - 1) * rng.standard_normal(len(X))
    shuffled = X[rng.permutation(len(X))]
    truth = np.where(rng.random(X.shape[1]) < kept, UNKNOWN, 0)
    truth[causes] = 1
    return np.where(truth == 0, shuffled, X), y, truth


def slid(table, beside=False, random_state=0):
    """Each column reversed and rolled along the file, against the table's own target.

    `beside` keeps the real columns too, and counts them as relevant, as most are. Sliding only
    relabels a season, so the truth is unknown for the decoys of a panel that follow its year.
    """
    X, y = load(table)
    slide = int(len(X) * np.random.default_rng(random_state).uniform(0.15, 0.85))
    decoys = X.iloc[np.roll(np.arange(len(X))[::-1], slide)].reset_index(drop=True)
    both = pd.concat([X] * beside + [decoys.add_prefix("slid ")], axis=1)
    truth = np.zeros(X.shape[1], int)
    if table == "wagepan":
        yearly = X.groupby(X["year"].to_numpy()).transform("mean").var() / X.var()
        truth[yearly * len(X) > stats.chi2.isf(0.001, 7)] = UNKNOWN
    return both, y, np.append(np.ones(beside * X.shape[1], int), truth)


def housing_panel(with_time=True, random_state=0):
    """Yearly growth in Texan cities' home sales, beside 20 AR(1) series that all cities share."""
    X, sales = load("txhousing")
    frame = X[["city", "year", "month"]].assign(sales=np.log(sales))
    frame = frame.merge(frame.assign(year=frame["year"] + 1), on=["city", "year", "month"])
    months = (12 * frame["year"] + frame["month"]).to_numpy()
    series = np.random.default_rng(random_state).standard_normal((np.ptp(months) + 1, 20))
    for month in range(1, len(series)):
        series[month] = 0.9 * series[month - 1] + np.sqrt(1 - 0.9**2) * series[month]
    y = (frame["sales_x"] - frame["sales_y"]).to_numpy()
    cities = frame["city"].to_numpy()
    return series[months - months.min()], y, np.zeros(20, bool), cities, *[months] * with_time
