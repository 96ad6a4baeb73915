"""L1-penalised linear and logistic models along falling alphas.

The objective is the weighted mean of half the squared error, or of the log loss, plus alpha times
the absolute coefficients. More than two classes are fitted one against the rest.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy import sparse, special
from scipy.linalg.lapack import dposv
from sklearn import config_context
from sklearn.linear_model import Lasso, lasso_path

from shadowsift.embedded.kernels.coordinates import Inputs, Work, descend
from shadowsift.models.encoding import with_short_indices
from shadowsift.models.linear import centred_gram, invert
from shadowsift.runtime.executor import Executor
from shadowsift.table import Classes, Matrix, Target

_TOLERANCE = 1e-7  # of the duality gap, as a share of the target's variance
_SLACK = 2e-3  # how far a gradient may miss alpha, as a share of it
_MAX_SWEEPS = 100_000  # so many that the tolerance ends the descent, even among near-copies
_MAX_ROUNDS = 100  # a guard; a warm start takes a few
# Sweeps near the minimum slowly, so they have less slack, unless only the predictions matter.
_SWEEP_SLACK, _ROUGH_SLACK = _SLACK / 2, 3e-2
_QUICK_SWEEPS = 300  # dense inputs that need more are so alike that their Gram matrix is quicker
_N_PROBES, _NEAR_COPY = 12, 0.997  # unrelated inputs seem so alike once in a million million
_QUICK_CELLS = 2**32  # in one call of the kernel, after which Ctrl-C is heard
# Coordinate descent crawls among near-copies; a solve for each sign does so among many inputs.
_WELL_CONDITIONED, _MAX_SIGNED_SIDE = 1e4, 400
_MAX_GRAM_SIDE = 1_000  # a Gram matrix grows by the square, while few inputs ever enter


@dataclass(frozen=True)
class LassoProblem:
    X: Matrix  # standardised inputs
    outputs: np.ndarray  # (outputs, rows): the target, or an indicator for each fitted class
    shares: np.ndarray  # the rows' weights, adding up to 1
    is_logistic: bool

    @classmethod
    def of(cls, X: Matrix, target: Target, rows: np.ndarray | None = None) -> Self:
        if rows is not None:
            X, target = X[rows], target.take(rows)
        outputs = target.values[None].astype(np.float64)
        if isinstance(target, Classes):
            classes = np.arange(int(target.n_classes == 2), target.n_classes)
            outputs = (outputs == classes[:, None]).astype(np.float64)
        weights = np.ones(X.shape[0]) if target.weights is None else target.weights
        return cls(X, outputs, weights / weights.sum(), isinstance(target, Classes))

    @property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.X))

    @property
    def has_whole_gram(self) -> bool:
        """Whether one Gram matrix of all inputs is the cheapest way to a whole path."""
        n_rows, n_inputs = self.X.shape
        limit = 100 if self.is_sparse else min(max(n_rows, 100), _MAX_GRAM_SIDE)
        return not self.is_logistic and n_inputs <= limit

    def empty_model(self) -> np.ndarray:
        """A *model* is (outputs, 1 + inputs): the intercept, then the coefficients."""
        model = np.zeros((len(self.outputs), 1 + self.X.shape[1]))
        means = self.outputs @ self.shares
        model[:, 0] = special.logit(np.clip(means, 1e-9, 1 - 1e-9)) if self.is_logistic else means
        return model

    def pulls(self, model: np.ndarray) -> np.ndarray:
        """For each input, the alpha below which it would leave 0, were the rest to stay."""
        residuals = self.outputs - self._link(model[:, 1:] @ self.X.T + model[:, :1])
        return np.abs((residuals * self.shares) @ self.X).max(axis=0)

    def beats_chance(self, model: np.ndarray, alpha: float, owners: np.ndarray) -> np.ndarray:
        """Which inputs are in the model by more than their column's extra chances explain.

        A column with m coefficients (levels times classes) has m chances to enter. It gets the
        odds of a column with one if its squared z-score must pass that of alpha by 2 ln m.
        """
        predicted = self._link(model[:, 1:] @ self.X.T + model[:, :1])
        variances = ((self.shares * (self.outputs - predicted)) ** 2).sum(axis=1)
        excess = np.abs(model[:, 1:])  # of the pull over alpha, were the coefficient 0
        if self.is_logistic:
            excess *= ((predicted * (1 - predicted)) @ self.shares)[:, None]
        chances = np.bincount(owners)[owners] * len(model)
        return (excess * (excess + 2 * alpha) > 2 * np.outer(variances, np.log(chances))).any(0)

    def path(
        self,
        alphas: np.ndarray,
        start: np.ndarray,
        roughly: bool = False,
        threads: Executor | None = None,
    ) -> np.ndarray:
        """A model for each of `alphas`, which fall, starting near the model `start`."""
        # For a few alphas, the inputs near the model are all that need be looked at.
        if self.has_whole_gram and (len(alphas) >= 8 or self.X.shape[1] <= 100):
            return _lasso(self.X, self.outputs[0], self.shares, alphas, start[0, 1:])[:, None]
        follow = partial(self._follow, alphas, roughly, start)
        return np.stack([*(threads or Executor()).map(follow, range(len(start)))], axis=1)

    def _follow(
        self, alphas: np.ndarray, roughly: bool, start: np.ndarray, output: int
    ) -> np.ndarray:
        """One output's path, (alphas, 1 + inputs)."""
        y, model, work = self.outputs[output], start[output].copy(), _work(self.X)
        models = np.empty((len(alphas), len(model)))
        n_sweeps = _MAX_SWEEPS if self.is_sparse else _QUICK_SWEEPS
        n_sweeps = min(n_sweeps, _QUICK_CELLS // (self.X.size + 1))
        for step, alpha in enumerate(alphas):
            if step > 1:  # start where the last two point, but cross no zero
                ahead = 2 * model - models[step - 2]
                model = np.where(ahead * model > 0, ahead, model)
            swept, slack = model.copy(), alpha * (_ROUGH_SLACK if roughly else _SWEEP_SLACK)
            problem = self._inputs, y, self.shares, self.is_logistic, alpha, slack
            is_solved = n_sweeps and descend(*problem, n_sweeps, swept, work)
            if is_solved and (roughly or not self._shares_out(swept)):
                model = swept
            else:
                n_sweeps = 0
                self._descend(y, alpha, model)
            models[step] = model
        return models

    def _shares_out(self, model: np.ndarray) -> bool:
        """Whether two near-copies are both in. Sweeps cannot tell if one of them should leave."""
        prints = self._prints[model[1:] != 0]
        return bool((np.abs(np.triu(prints @ prints.T, 1)) > _NEAR_COPY).any())

    @cached_property
    def _prints(self) -> np.ndarray:
        """(inputs, probes), of length 1: two rows have about the correlation of their inputs."""
        probes = np.random.default_rng(0).random((len(self.shares), _N_PROBES))
        prints = self.X.T @ (self.shares[:, None] * (probes - self.shares @ probes))
        return prints / np.linalg.norm(prints, axis=1, keepdims=True).clip(1e-300)

    @cached_property
    def _inputs(self) -> Inputs:
        n_rows, n_inputs = self.X.shape
        is_copy = _find_copies(np.abs(self._prints[:, 0]))
        if self.is_sparse:
            X = with_short_indices(sparse.csc_array(self.X))
            return Inputs(X.data.astype(np.float32), X.indptr.astype(np.intp), X.indices, is_copy)
        starts = n_rows * np.arange(n_inputs + 1)
        values = self.X.astype(np.float32, order="F").ravel("F")
        return Inputs(values, starts, np.empty(0, np.int32), is_copy)

    def _link(self, raw: np.ndarray) -> np.ndarray:
        return 0.5 + 0.5 * np.tanh(raw / 2) if self.is_logistic else raw  # expit, but vectorised

    def _descend(self, y: np.ndarray, alpha: float, model: np.ndarray) -> None:
        """Move one output's `model` to the minimum, in place.

        Each round solves a weighted lasso (a Newton step) on the inputs that are in the model or
        are pulled hardest towards it, until the conditions for a minimum hold for all inputs.
        """
        coef = model[1:]
        raw = self.X @ coef + model[0]
        for _ in range(_MAX_ROUNDS):
            predicted = self._link(raw)
            residuals = self.shares * (y - predicted)
            pulls, active = residuals @ self.X, coef != 0
            misses = np.where(active, np.abs(pulls - alpha * np.sign(coef)), np.abs(pulls) - alpha)
            if max(misses.max(), abs(residuals.sum())) <= _SLACK * alpha:
                break
            near = np.flatnonzero(~active & (np.abs(pulls) > 0.9 * alpha))
            near = near[np.argsort(-np.abs(pulls[near]), kind="stable")[: max(50, active.sum())]]
            inputs = np.union1d(np.flatnonzero(active), near)
            X, places = self.X[:, inputs], np.append(0, 1 + inputs)
            curvatures = np.maximum(predicted * (1 - predicted), 1e-6) if self.is_logistic else 1.0
            working = raw + (y - predicted) / curvatures
            old = model[places]
            new = _lasso(X, working, self.shares * curvatures, np.array([alpha]), old[1:])[0]
            new_raw = X @ new[1:] + new[0]
            # The curvature changes too little over a shorter step for it to overshoot.
            if self.is_logistic and np.abs(new_raw - raw).max() > 1:
                before = self._objective(y, raw, alpha, old)
                for _ in range(30):
                    if self._objective(y, new_raw, alpha, new) <= before + 1e-12:
                        break
                    new, new_raw = (new + old) / 2, (new_raw + raw) / 2
            model[places], raw = new, new_raw
            if np.abs(new - old).max() <= 1e-7 * np.abs(new[1:]).max(initial=0):
                break

    def _objective(self, y: np.ndarray, raw: np.ndarray, alpha: float, model: np.ndarray) -> float:
        losses = np.log1p(np.exp(-np.abs(raw))) + np.maximum(raw, 0) - y * raw
        return self.shares @ losses + alpha * np.abs(model[1:]).sum()


def _find_copies(prints: np.ndarray) -> np.ndarray:
    """Inputs that repeat an earlier one, and would share its coefficient."""
    order, is_copy = np.argsort(prints), np.ones(len(prints), bool)
    starts = np.flatnonzero(np.diff(prints[order], prepend=-np.inf) > 1e-12)
    is_copy[np.minimum.reduceat(order, starts)] = False
    return is_copy


def _work(X: Matrix) -> Work:
    n_rows, n_inputs = X.shape
    raw, change, residuals, roots = np.empty((4, n_rows))
    pulls, sums, spreads, before = np.zeros((4, n_inputs))
    scaled = (
        np.empty(n_rows, np.float32),
        np.empty(n_rows, np.float32),
        np.empty(X.size, np.float32),
    )
    free = np.empty(n_inputs, bool), np.empty(n_inputs, np.intp)
    return Work(raw, change, residuals, roots, *scaled, pulls, sums, spreads, before, *free)


@config_context(skip_parameter_validation=True)
def _lasso(
    X: Matrix, y: np.ndarray, weights: np.ndarray, alphas: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """(alphas, 1 + inputs): the minima of half the weighted squared error plus the penalty."""
    total = weights.sum()
    mean = weights @ y / total
    norm = np.sqrt(weights @ (y - mean) ** 2)
    if X.shape[1] == 0 or norm == 0:
        return np.tile(np.append(mean, np.zeros_like(start)), (len(alphas), 1))
    if sparse.issparse(X) and X.shape[1] > _MAX_GRAM_SIDE // 4:
        (alpha,) = alphas
        solver = Lasso(alpha / total, warm_start=True, tol=_TOLERANCE, max_iter=_MAX_SWEEPS)
        solver.coef_ = start.copy()
        solver.fit(with_short_indices(X), y, sample_weight=weights)
        return np.append(solver.intercept_, solver.coef_)[None]
    gram, means = centred_gram(X, weights)
    products = (weights * (y - mean) / norm) @ X
    question = gram, products, alphas / norm, start / norm
    coef = _by_signs(*question, 1) if len(alphas) == 1 else None
    if coef is None and len(gram) <= _MAX_SIGNED_SIDE and invert(gram, _WELL_CONDITIONED) is None:
        coef = _by_signs(*question, 5 * len(gram))
    if coef is None:
        # Given the Gram matrix, the solver reads only the shape of X and the norm of y.
        coef = lasso_path(
            np.zeros((1, X.shape[1])),
            np.ones(1),
            alphas=alphas / norm,
            precompute=np.ascontiguousarray(gram),
            Xy=products,
            coef_init=start / norm,
            check_input=False,
            tol=_TOLERANCE,
            max_iter=_MAX_SWEEPS,
        )[1].T
    coef = np.where(np.abs(coef) > 1e-10, coef * norm, 0)  # rounding lets a copy in by a hair
    return np.concatenate([(mean - coef @ means)[:, None], coef], axis=1)


def _by_signs(
    gram: np.ndarray, products: np.ndarray, alphas: np.ndarray, start: np.ndarray, n_steps: int
) -> np.ndarray | None:
    """The minima, (alphas, inputs), by linear solves; None if one takes more than `n_steps`.

    A step solves for the present signs. It stops at the first coefficient to reach 0, or else lets
    in the input that is pulled hardest. Unlike coordinate descent, it leaves an exact copy at 0.
    """
    coef, signs, minima = start.copy(), np.sign(start), np.empty((len(alphas), len(start)))
    gram = gram + np.diag(1e-13 * gram.diagonal())  # a sum of others can then take the place of one
    for minimum, alpha in zip(minima, alphas, strict=True):
        for _ in range(n_steps):
            if len(active := np.flatnonzero(signs)):
                _, goal, failed = dposv(gram[active][:, active], (products - alpha * signs)[active])
                if failed:
                    return None
                if (crosses := goal * signs[active] < 0).any():
                    lengths = coef[active][crosses] / (coef[active] - goal)[crosses]
                    coef[active] += lengths.min() * (goal - coef[active])
                    leaving = active[crosses][lengths.argmin()]
                    coef[leaving] = signs[leaving] = 0
                    continue
                coef[active] = goal
            pulls = np.where(signs, 0, products - gram @ coef)
            if (hardest := np.abs(pulls).max()) <= alpha * (1 + 1e-7):
                minimum[:] = coef
                break
            entering = np.argmax(np.abs(pulls) >= hardest * (1 - 1e-9))  # of copies, the first
            signs[entering] = np.sign(pulls[entering])
        else:
            return None
    return minima
