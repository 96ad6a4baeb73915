"""What an additive model of a few columns leaves unexplained of the target."""

import numpy as np
from scipy.special import expit, ndtri

from shadowsift.binning import GAP, BinnedTable
from shadowsift.table import Target

_MAX_LEVELS = 16
_FIT_ROWS = 2**14
_RIDGE = 0.3


def normal_scores(counts: np.ndarray) -> np.ndarray:
    """For rising values that occur `counts` times, the normal quantiles of their mid-ranks."""
    return ndtri((np.cumsum(counts) - counts / 2 + 0.5) / (counts.sum() + 1))


def unexplained(binned: BinnedTable, columns: np.ndarray, target: Target) -> np.ndarray:
    """The target less its linear or logistic fit on smooth functions of `columns`."""
    rows = np.arange(binned.n_rows) if target.weights is None else np.flatnonzero(target.weights)
    if len(rows) > _FIT_ROWS:
        rows = rows[np.random.default_rng(0).choice(len(rows), _FIT_ROWS, replace=False)]
    weights = np.ones(len(rows)) if target.weights is None else target.weights[rows]
    codes = [binned.dense_codes(slice(column, column + 1))[0] for column in columns]
    bases = list(map(_basis, codes, binned.is_category[columns]))
    parts = [basis[own[rows]] for basis, own in zip(bases, codes, strict=True)]
    design = np.column_stack([*parts, np.ones(len(rows))])
    logistic = target.n_classes == 2
    slopes = _fit(design, target.values[rows], weights / weights.mean(), logistic)
    del design, parts
    fitted = np.full(binned.n_rows, slopes[-1], np.float32)
    ends = np.cumsum([basis.shape[1] for basis in bases])
    for basis, own, end in zip(bases, codes, ends, strict=True):
        fitted += (basis @ slopes[end - basis.shape[1] : end]).astype(np.float32)[own]
    return np.subtract(target.values, expit(fitted) if logistic else fitted, out=fitted)


def _basis(codes: np.ndarray, is_category: bool) -> np.ndarray:
    """Functions of a code, (256, functions): common levels, or a cubic and a mark for gaps."""
    counts = np.bincount(codes, minlength=256)
    if is_category or np.count_nonzero(counts) <= 3:
        commonest = np.argsort(-counts, kind="stable")[: min(_MAX_LEVELS, np.count_nonzero(counts))]
        return (np.arange(256)[:, None] == commonest[1:]).astype(float)
    z = np.append(0, normal_scores(counts[1:]))
    functions = [z, z * z / 2, (z**3 - 3 * z) / 6]
    return np.column_stack(functions + [np.arange(256) == GAP] * bool(counts[GAP]))


def _fit(design: np.ndarray, values: np.ndarray, weights: np.ndarray, logistic: bool) -> np.ndarray:
    """Ridge regression by Newton steps; scikit-learn's overhead would rival a small selection."""
    slopes = np.zeros(design.shape[1])
    for _ in range(6 if logistic else 1):
        fitted = expit(design @ slopes) if logistic else design @ slopes
        scaled = design * np.sqrt(weights * fitted * (1 - fitted) if logistic else weights)[:, None]
        gradient = design.T @ (weights * (values - fitted)) - _RIDGE * slopes
        slopes += np.linalg.solve(scaled.T @ scaled + _RIDGE * np.eye(len(slopes)), gradient)
    return slopes
