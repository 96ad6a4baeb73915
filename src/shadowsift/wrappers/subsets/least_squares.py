"""`LinearRegression` and `Ridge` on many subsets, by updating one inverse Gram matrix."""

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge

from shadowsift.models.linear import add_outer, centred_gram, eliminate, invert
from shadowsift.table.cells import product
from shadowsift.wrappers.subsets.linear import MAX_UNKNOWNS, LinearFold, times_inputs
from shadowsift.wrappers.subsets.refit import Search


class LeastSquares(LinearFold):
    """With more inputs than rows, a ridge works on the Gram matrix of the rows instead."""

    def __init__(self, search: Search, fold: int | None) -> None:
        super().__init__(search, fold)
        self.ridge = getattr(search.model, "alpha", 0.0)
        self.mean_y = np.average(self.y, weights=self.weights)
        self.weighted_y = self.weights * (self.y - self.mean_y)
        self.by_rows = False

    @staticmethod
    def suits(search: Search) -> bool:
        model = search.model
        if type(model) is Ridge:
            plain = np.ndim(model.alpha) == 0 and model.alpha >= 0 and model.max_iter is None
            plain = plain and model.solver in ("auto", "cholesky", "svd")
        else:
            plain = type(model) is LinearRegression and model.tol <= 1e-6
        return plain and model.positive is False and LinearFold.suits(search)

    def _start(self, inputs: np.ndarray) -> bool:
        n_rows, n_inputs = self.X.shape
        self.by_rows = n_inputs >= n_rows
        if min(n_rows, n_inputs) > MAX_UNKNOWNS or (self.by_rows and not self.ridge):
            return False
        if self.by_rows:
            self.means = self.weights @ self.X / self.weights.sum()
            gram = self._gram_of_rows()
        else:
            gram, self.means = centred_gram(self.X, self.weights)
        # A constant has the coefficient 0 whatever its penalty, and needs one to be solvable.
        is_constant = gram.diagonal() <= (0 if self.by_rows else 1e-12 * self.weights.sum())
        gram[np.diag_indices_from(gram)] += self.ridge or np.where(
            is_constant, self.weights.sum(), 0
        )
        inverse = invert(gram)
        if inverse is None:
            return False
        self.inverse = inverse
        if not self.by_rows:
            self.coef = inverse @ (self.weighted_y @ self.X)
        return True

    def _gram_of_rows(self) -> np.ndarray:
        gram = product(self.X, self.X.T)
        shifts, roots = self.X @ self.means, np.sqrt(self.weights)
        return (gram - shifts - shifts[:, None] + self.means @ self.means) * np.outer(roots, roots)

    def _remove(self, positions: np.ndarray) -> None:
        if not self.by_rows:
            eliminate(self.inverse, self.coef, positions)
            return
        for position in positions:
            column = self.X[:, [position]] @ np.ones(1) - self.means[position]
            column *= np.sqrt(self.weights)
            solved = self.inverse @ column
            add_outer(self.inverse, 1 / (1 - column @ solved), solved)

    def _solve(self) -> tuple[np.ndarray, np.ndarray]:
        if self.by_rows:
            roots = np.sqrt(self.weights)
            of_rows = roots * (self.inverse @ (roots * (self.y - self.mean_y)))
            self.coef = np.where(self.alive, of_rows @ self.X - of_rows.sum() * self.means, 0)
        return self.coef[None], np.array([self.mean_y - self.coef @ self.means])

    def _extend(self, extra: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        n_candidates, width, _ = extra.shape
        if self.by_rows:
            nothing = np.zeros((n_candidates, 1, len(self.held) + width))
            return nothing, nothing[..., 0], np.zeros(n_candidates, bool)
        total = self.weights.sum()
        means = extra @ self.weights / total
        extra -= means[..., None]
        weighted = extra if self.target.weights is None else extra * self.weights
        cross = times_inputs(weighted, self.X.T)
        # Regress each candidate on the held inputs; what is left of it explains the residual.
        slopes = cross @ self.inverse
        left = weighted @ extra.mT - slopes @ cross.mT + self.ridge * np.eye(width)
        solved = np.linalg.eigvalsh(left)[:, 0] > 1e-8 * total
        left[~solved] = np.eye(width)
        own = np.linalg.solve(left, (extra @ self.weighted_y - cross @ self.coef)[..., None]).mT
        held = self.coef - own @ slopes
        intercepts = self.mean_y - held @ self.means - (own * means[:, None]).sum(axis=2)
        return np.concatenate([held, own], axis=2), intercepts, solved
