"""`LogisticRegression` on many subsets, each fit starting from the last one and its curvature."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_class_weight

from shadowsift.models.linear import eliminate, invert, scale_rows
from shadowsift.table.cells import product
from shadowsift.wrappers.subsets.descent import minimise
from shadowsift.wrappers.subsets.linear import LinearFold, times_extra, times_inputs
from shadowsift.wrappers.subsets.refit import Search

_MAX_CURVED_UNKNOWNS = 1_200  # beyond this, a Hessian costs more than the steps that it saves


class Logistic(LinearFold):
    """Minimises scikit-learn's objective, to a tenth of the model's `tol`.

    The unknowns are a flattened (outputs, 1 + inputs), with the intercepts first in each row.
    Two classes have one output, and more have one each.
    """

    classes: np.ndarray

    def __init__(self, search: Search, fold: int | None) -> None:
        super().__init__(search, fold)
        self.classes, numbers = np.unique(self.y, return_inverse=True)
        if (by_class := search.model.class_weight) is not None:
            factors = compute_class_weight(
                by_class, classes=self.classes, y=self.y, sample_weight=self.weights
            )
            self.weights = self.weights * factors[numbers]
        self.shares = self.weights / self.weights.sum()
        self.ridge = _ridge_of(search.model)
        self.penalty = self.ridge / self.weights.sum()
        self.tolerance = search.model.tol / 10
        outputs = np.arange(len(self.classes)) if len(self.classes) > 2 else np.array([1])
        self.truth = (numbers == outputs[:, None]).astype(np.float64)
        self.unknowns: np.ndarray = np.zeros((len(outputs), 1))
        self.inverse: np.ndarray | None = None

    @staticmethod
    def suits(search: Search) -> bool:
        model = search.model
        if type(model) is not LogisticRegression or not LinearFold.suits(search):
            return False
        is_ridge = not model.l1_ratio and getattr(model, "penalty", "l2") in ("l2", "deprecated")
        converges = model.max_iter >= 100 and 0 < model.tol <= 1e-4 and _ridge_of(model) >= 1e-4
        solvers = ("auto", "lbfgs", "newton-cg", "newton-cholesky")
        is_dual = getattr(model, "dual", False) is True
        return is_ridge and converges and model.solver in solvers and not is_dual

    def _start(self, inputs: np.ndarray) -> bool:
        previous, self.unknowns = self.unknowns, np.zeros((len(self.truth), 1 + len(inputs)))
        if len(self.held):
            self.unknowns = previous.take(np.append(0, 1 + self.held.searchsorted(inputs)), axis=1)
        self.inverse = None
        if self._solve() is None:
            return False
        if self.unknowns.size <= min(_MAX_CURVED_UNKNOWNS, 4 * self.truth.size):
            self.inverse = invert(self._hessian(), max_condition=1e12)
        return True

    def _remove(self, positions: np.ndarray) -> None:
        if self.inverse is None:
            self.unknowns[:, 1 + positions] = 0
            return
        flat = self.unknowns.reshape(-1)
        firsts = np.arange(1, flat.size, self.unknowns.shape[1])
        eliminate(self.inverse, flat, np.add.outer(firsts, positions).ravel())

    def _solve(self) -> tuple[np.ndarray, np.ndarray] | None:
        free = np.tile(np.r_[True, self.alive], len(self.truth))

        def evaluate(points: np.ndarray, _: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            values, gradients = self._objective(points)
            return values, np.where(free, gradients, 0)

        def precondition(gradients: np.ndarray, _: np.ndarray) -> np.ndarray:
            return gradients.copy() if self.inverse is None else gradients @ self.inverse

        start = self.unknowns.reshape(1, -1)
        minima, solved = minimise(
            evaluate, precondition, start, self.tolerance, self.inverse is None
        )
        if not solved[0]:
            return None
        self.unknowns = minima.reshape(self.unknowns.shape)
        return self.unknowns[:, 1:], self.unknowns[:, 0]

    def _extend(self, extra: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        n_outputs, n_old = self.unknowns.shape
        shape = (len(extra), n_outputs, n_old + extra.shape[1])
        probabilities = self._fitted_probabilities()
        curvatures = (self.shares * probabilities * (1 - probabilities)) @ (extra**2).mT
        curvatures += self.penalty

        def evaluate(points: np.ndarray, problems: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return self._objective(
                points, extra if len(problems) == len(extra) else extra[problems]
            )

        def precondition(gradients: np.ndarray, problems: np.ndarray) -> np.ndarray:
            steps = gradients.reshape(-1, *shape[1:]).copy()
            steps[..., n_old:] /= curvatures[problems]
            if self.inverse is not None:
                old = steps[..., :n_old]
                old[:] = (old.reshape(len(old), -1) @ self.inverse).reshape(old.shape)
            return steps.reshape(gradients.shape)

        start = np.zeros(shape)
        start[..., :n_old] = self.unknowns
        flat, rescale = start.reshape(len(extra), -1), self.inverse is None
        minima, solved = minimise(evaluate, precondition, flat, self.tolerance, rescale)
        minima = minima.reshape(shape)
        return minima[..., 1:], minima[..., 0], solved

    def _objective(
        self, points: np.ndarray, extra: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        unknowns = points.reshape(len(points), len(self.truth), -1)
        n_old = 1 + self.X.shape[1]
        raw = times_inputs(unknowns[..., 1:n_old], self.X)
        raw += unknowns[..., :1]
        if extra is not None:
            raw += times_extra(unknowns[..., n_old:], extra)
        values = -(raw.reshape(len(raw), -1) @ (self.truth * self.shares).ravel())
        errors, normalisers = _probabilities(raw)
        values += normalisers @ self.shares
        values += self.penalty / 2 * (unknowns[..., 1:] ** 2).sum(axis=(1, 2))
        errors -= self.truth
        errors *= self.shares
        gradients = self.penalty * unknowns
        gradients[..., 0] = errors.sum(axis=2)
        gradients[..., 1:n_old] += times_inputs(errors, self.X.T)
        if extra is not None:
            gradients[..., n_old:] += errors @ extra.mT
        return values, gradients.reshape(points.shape)

    def _fitted_probabilities(self) -> np.ndarray:
        raw = times_inputs(self.unknowns[None, :, 1:], self.X) + self.unknowns[:, :1]
        return _probabilities(raw)[0][0]

    def _hessian(self) -> np.ndarray:
        n_outputs, size = self.unknowns.shape
        stack: Any = sparse.hstack if sparse.issparse(self.X) else np.hstack
        design = stack([np.ones((self.X.shape[0], 1)), self.X])
        probabilities = self._fitted_probabilities()
        hessian: np.ndarray = np.empty((n_outputs, size, n_outputs, size))
        for a, of_a in enumerate(probabilities):
            for b, of_b in enumerate(probabilities[: a + 1]):
                scaled = scale_rows(design, np.sqrt(self.shares * of_a * np.abs((a == b) - of_b)))
                block = product(scaled.T, scaled)
                hessian[a, :, b] = hessian[b, :, a] = block if a == b else -block
        hessian = hessian.reshape(n_outputs * size, -1)
        # The intercepts have no penalty, but with several outputs they need one to be invertible.
        hessian[np.diag_indices_from(hessian)] += self.penalty
        return hessian

    def _responses(self, raw: np.ndarray) -> np.ndarray:
        probabilities = _probabilities(raw)[0]
        if len(self.truth) == 1:
            probabilities = np.concatenate([1 - probabilities, probabilities], axis=1)
        return probabilities.transpose(0, 2, 1)


def _ridge_of(model: LogisticRegression) -> float:
    """The strength of the penalty: 1 / C, which scikit-learn 1.10 calls alpha."""
    inverse = getattr(model, "C", "deprecated")
    if isinstance(inverse, str):
        return float(model.alpha)
    return 1 / inverse if inverse > 0 else 0.0


def _probabilities(raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Overwrite (problems, outputs, rows) with probabilities; give also each row's log-sum-exp."""
    is_binary = raw.shape[1] == 1
    shift = np.maximum(raw[:, 0] - 500, 0) if is_binary else raw.max(axis=1)
    raw -= shift[:, None]
    np.exp(raw, out=raw)
    totals = raw[:, 0] + 1 if is_binary else raw.sum(axis=1)
    raw /= totals[:, None]
    shift += np.log(totals, out=totals)
    return raw, shift
