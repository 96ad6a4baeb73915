"""Find columns that give the target away."""

import numpy as np
import pandas as pd
from scipy.special import gammaln

from shadowsift.table import Classes, Quantity, Survival, Table, Target
from shadowsift.table.cells import sample_counted

# A class boundary with 1% of the labels wrong scores 0.96. Iris's petal width scores 0.91.
_NEARLY_ALL = {"classification": 0.95, "regression": 0.98}
_SAMPLE_ROWS = 2_000  # shows a share of 0.95 to about 0.01
_ROWS_PER_CLASS = 50  # so that a rare class still has neighbours of its own
_SHORTLIST = 200  # columns measured on the whole sample, which bounds the time
_GLANCE_ROWS = 48  # enough for a leak to lead, and cheap on any number of columns


def find_leaks(table: Table, target: Target, columns: np.ndarray) -> np.ndarray:
    """Those of `columns` that alone explain nearly all of a target, the strongest first."""
    parts = list(target.parts.values())
    if isinstance(target, Survival):
        parts = [Quantity(values=target.times)]
        if target.n_strata > 1:
            parts.append(Classes(values=target.strata, classes=np.arange(2), ranks=None))
    return pd.unique(np.concatenate([_leaks_of(table, part, columns) for part in parts]))


def _leaks_of(table: Table, target: Target, columns: np.ndarray) -> np.ndarray:
    rows = _sample(target)
    y = target.values[rows]
    counts = np.unique(y, return_counts=True)[1]
    # Among enough columns, one orders a handful of rows perfectly by chance.
    if gammaln(len(y) + 1) - gammaln(counts + 1).sum() < np.log(1000 * table.n_columns):
        return columns[:0]
    if isinstance(target, Quantity):
        y = pd.Series(y).rank().to_numpy()

    def measure(columns: np.ndarray, part: np.ndarray | slice) -> np.ndarray:
        shares = np.empty(len(columns))
        for span, block in table.batches(columns, rows[part]):
            shares[span] = explained_share(block, y[part], isinstance(target, Classes))
        return shares

    if len(columns) > _SHORTLIST:
        # A few rows, spread evenly over the target's classes or values, show the front runners.
        seen_before = pd.Series(y).groupby(y).cumcount().to_numpy()
        size = max(_GLANCE_ROWS, 4 * target.n_strata)
        glance = np.sort(np.argsort(seen_before, kind="stable")[:size])
        columns = columns[np.argsort(-measure(columns, glance), kind="stable")[:_SHORTLIST]]
    shares = measure(columns, slice(None))
    order = np.argsort(-shares, kind="stable")
    return columns[order[shares[order] >= _NEARLY_ALL[target.task]]]


def explained_share(block: np.ndarray, y: np.ndarray, is_class: bool) -> np.ndarray:
    """For each row of `block`, the share of the variance or Gini impurity of `y` it explains.

    Sort the table by a column: neighbours then differ in `y` only by what the column leaves
    unexplained, whatever the shape of the effect. The table's rows must come in random order.
    """
    order = np.argsort(block, axis=1)
    ordered = np.take_along_axis(block, order, axis=1)
    tied = (ordered[:, 1:] == ordered[:, :-1]) | np.isnan(ordered[:, :-1])
    # The step between two repeated values is no evidence: each has neighbours of its own.
    counted = np.ones_like(tied)
    counted[:, 1:-1] = tied[:, 1:-1] | ~(tied[:, :-2] & tied[:, 2:])
    steps = np.diff(y.astype(np.float32)[order], axis=1)
    if is_class:
        shares = np.bincount(y) / len(y)
        differs = (steps != 0) & counted
        # Even a perfect column steps from each class to the next once.
        unavoidable = np.minimum((differs & ~tied).sum(axis=1), np.count_nonzero(shares) - 1)
        found = differs.sum(axis=1) - unavoidable
        expected = (1 - shares @ shares) * counted.sum(axis=1) - unavoidable
        return np.where(expected > unavoidable, 1 - found / np.maximum(expected, 1), 0)
    return 1 - np.where(counted, steps**2, 0).sum(axis=1) / (2 * y.var() * counted.sum(axis=1))


def _sample(target: Target) -> np.ndarray:
    """Rows in random order, in which no class is missing for being rare."""
    rng = np.random.default_rng(0)
    rows = sample_counted(target.counted, _SAMPLE_ROWS)
    if target.n_strata > 1 and len(rows) < len(target.values):
        scarce = np.bincount(target.values[rows], minlength=target.n_strata) < _ROWS_PER_CLASS
        chances = _ROWS_PER_CLASS / np.maximum(np.bincount(target.values), 1)
        others = np.flatnonzero(scarce[target.values] & target.counted)
        rows = np.union1d(rows, others[rng.random(len(others)) < chances[target.values[others]]])
    return rng.permutation(rows)
