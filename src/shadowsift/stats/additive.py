"""An additive model of a few columns, and what it leaves of the target."""

import numpy as np
from scipy.special import expit

from shadowsift.stats.outcome import Outcome, straight_scores
from shadowsift.table import BinnedTable
from shadowsift.table.binned import GAP
from shadowsift.table.cells import sample_counted

_MAX_LEVELS = 16  # of a category, each of which costs the fit a slope
_FIT_ROWS = 2**14  # ample for the few hundred slopes of the largest fit
_RIDGE = 0.3  # keeps a logistic fit finite where the classes part cleanly
_MAX_STEPS, _SETTLED = 6, 0.05  # of Newton's method; after a step so small, the next is its square


class AdditiveModel:
    """Columns join one after another, and each is read once."""

    def __init__(self, binned: BinnedTable, outcome: Outcome) -> None:
        self._binned, self._outcome = binned, outcome
        self._rows = sample_counted(outcome.weights, _FIT_ROWS)
        self.columns = np.empty(0, np.intp)
        self._last = np.zeros(len(self._rows))  # the predictor of the fit before
        self._codes: list[np.ndarray] = []
        self._bases: list[tuple[np.ndarray, np.ndarray]] = []

    def add(self, columns: np.ndarray) -> None:
        self.columns = np.append(self.columns, columns)
        joining = self._binned.take_dense(columns)
        for own in (joining.take(slice(at, at + 1)) for at in range(len(columns))):
            self._codes.append(own.codes[0])
            self._bases.append(_bases(own, self._outcome))

    def fit(self, curved: np.ndarray) -> tuple[np.ndarray, Outcome]:
        """The predictor, cubic in the columns that are `curved`, and the remainder."""
        outcome, rows = self._outcome, self._rows
        bases = [
            own[is_curved] for own, is_curved in zip(self._bases, curved.tolist(), strict=True)
        ]
        ends = np.cumsum([len(basis) for basis in bases]).tolist()
        design = np.ones((ends[-1] + 1, len(rows)))
        for basis, codes, end in zip(bases, self._codes, ends, strict=True):
            basis.take(codes[rows], 1, design[end - len(basis) : end], "clip")
        weights = outcome.weights[rows] / outcome.weights[rows].mean(dtype=float)
        logistic, baseline = outcome.values.dtype.kind == "i", outcome.baseline
        if baseline is None:
            slopes = _fit(design, outcome.values[rows], weights, self._last if logistic else None)
        else:
            slopes = np.append(baseline.slopes_beside(design[:-1], rows, weights), 0)
        del design
        fitted = np.full(len(outcome.values), slopes[-1], np.float32)
        for basis, codes, end in zip(bases, self._codes, ends, strict=True):
            fitted += (slopes[end - len(basis) : end] @ basis).astype(np.float32)[codes]
        self._last = fitted[rows].astype(float)
        if baseline is not None:
            return fitted, outcome.with_baseline(baseline.beside(fitted, outcome.weights))
        means = expit(fitted) if logistic else fitted
        return fitted, outcome.with_values(np.subtract(outcome.values, means, dtype=np.float32))


def _bases(column: BinnedTable, outcome: Outcome) -> tuple[np.ndarray, np.ndarray]:
    """Straight and curved, as (functions, codes): common levels, or powers and a mark for gaps."""
    counts, z = straight_scores(column, outcome.weights)
    codes = np.arange(len(counts))
    if column.is_category[0]:
        commonest = np.argsort(-counts, kind="stable")[: min(_MAX_LEVELS, np.count_nonzero(counts))]
        return (levels := (codes == commonest[1:, None]).astype(float)), levels
    gaps = [codes == GAP] if counts[GAP] else []
    return np.array([z, *gaps]), np.array([z, z * z / 2, z * (z * z - 3) / 6, *gaps])


def _fit(
    design: np.ndarray, values: np.ndarray, weights: np.ndarray, start: np.ndarray | None
) -> np.ndarray:
    """Ridge regression; logistic, by Newton steps, if there is a predictor to `start` from.

    scikit-learn's overhead would rival a small selection.
    """
    penalty = _RIDGE * np.eye(len(design))
    if start is None:
        scaled = design * np.sqrt(weights)
        return np.linalg.solve(scaled @ scaled.T + penalty, design @ (weights * values))
    predictor, rough, slopes = start, design.astype(np.float32), np.zeros(len(design))
    ahead = start  # of the slopes' own predictor
    for _ in range(_MAX_STEPS):
        chances = expit(predictor)
        curvatures = weights * chances * (1 - chances)
        scaled = rough * np.sqrt(curvatures, dtype=np.float32)  # its errors only slow the steps
        gradient = design @ (weights * (values - chances) + curvatures * ahead) - _RIDGE * slopes
        slopes += np.linalg.solve(scaled @ scaled.T + penalty, gradient)
        before, predictor, ahead = predictor, slopes @ design, np.zeros(1)
        if np.abs(predictor - before).mean() < _SETTLED:
            break
    return slopes
