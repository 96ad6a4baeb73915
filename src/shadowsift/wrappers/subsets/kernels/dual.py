"""Eliminate columns from a ridge or logistic model that is written in terms of its rows.

With n training rows, followed by the test rows:

    unknowns  (outputs, n + 1)     a multiplier for each training row, then the intercept
    gram      (n + 1, all rows)    the products of rows over the inputs left, then a row of ones
    raw       (outputs, all rows)  the linear predictions, unknowns @ gram

The coefficients are multipliers @ X. At the minimum, a row's multiplier is its cost times its
residual, and the multipliers add up to 0.
"""

from typing import NamedTuple

import numpy as np

from shadowsift.runtime.native.jit import helper, kernel

_TOLERANCE = 1e-10  # below the 1e-9 at which two importances count as tied
_MAX_TRIES = 16  # an inverse that needs more has gone stale, and is worked out anew


class Dual(NamedTuple):
    truth: np.ndarray  # (outputs, n)
    costs: np.ndarray  # each row's weight over the penalty
    is_logistic: bool
    gram: np.ndarray
    unknowns: np.ndarray
    raw: np.ndarray
    fitted: np.ndarray  # like truth: probabilities, or values
    inverse: np.ndarray  # of the transposed Jacobian of `misses`, at some nearby point
    misses: np.ndarray  # flat, for each unknown: how far its condition is from holding
    step: np.ndarray  # like misses


@helper
def _multiply(vector: np.ndarray, matrix: np.ndarray, length: int, out: np.ndarray) -> None:
    """The first `length` values of a vector by as many rows of a matrix."""
    for j in range(len(out)):
        out[j] = 0
    for i in range(length):
        factor = vector[i]
        for j in range(len(out)):
            out[j] += factor * matrix[i, j]


@kernel
def predict(dual: Dual) -> None:
    """Bring `raw`, `fitted` and `misses` up to date with the unknowns."""
    n_outputs, n = dual.truth.shape
    level = 0.0  # softmax ignores a shift of all intercepts, so their sum is held at 0
    for k in range(n_outputs):
        _multiply(dual.unknowns[k], dual.gram, n + 1, dual.raw[k])
        level += dual.unknowns[k, n] if n_outputs > 1 else 0.0
    for k in range(n_outputs):
        dual.misses[k * (n + 1) + n] = level
    for row in range(n):
        total = 1.0 if n_outputs == 1 else 0.0
        for k in range(n_outputs):
            dual.fitted[k, row] = np.exp(dual.raw[k, row]) if dual.is_logistic else dual.raw[k, row]
            total += dual.fitted[k, row]
        for k in range(n_outputs):
            dual.fitted[k, row] /= total if dual.is_logistic else 1.0
            residual = dual.truth[k, row] - dual.fitted[k, row]
            dual.misses[k * (n + 1) + row] = dual.unknowns[k, row] - dual.costs[row] * residual
            dual.misses[k * (n + 1) + n] += dual.unknowns[k, row]


@kernel
def settle(dual: Dual, n_tries: int) -> bool:
    """Take Newton steps with the stored inverse. True once the next would change nothing."""
    n_outputs, n = dual.truth.shape
    for _ in range(n_tries):
        predict(dual)
        _multiply(dual.misses, dual.inverse, len(dual.misses), dual.step)
        size = change = 0.0
        for k in range(n_outputs):
            for row in range(n):
                size += abs(dual.unknowns[k, row])
                change += abs(dual.step[k * (n + 1) + row])
        if change <= _TOLERANCE * size:
            return True
        for k in range(n_outputs):
            for row in range(n + 1):
                dual.unknowns[k, row] -= dual.step[k * (n + 1) + row]
    return False


@helper
def _term_variance(coef: np.ndarray, X: np.ndarray, n: int, start: int, stop: int) -> float:
    total = squares = 0.0
    for row in range(n):
        term = 0.0
        for i in range(start, stop):
            term += coef[i] * X[row, i]
        total += term
        squares += term * term
    return squares / n - (total / n) ** 2


@kernel
def remove_weakest(
    dual: Dual,
    origin: np.ndarray,
    X: np.ndarray,
    starts: np.ndarray,
    barrier: float,
    reach: float,
    tie: float,
    coef: np.ndarray,
    column: np.ndarray,
    squares: np.ndarray,
    removed: np.ndarray,
    strengths: np.ndarray,
    predictions: np.ndarray,
) -> tuple[int, bool]:
    """Remove candidates one by one; return how many, and whether the model is still settled.

    Candidate c has the inputs `starts[c]:starts[c + 1]` of `X`, (all rows, inputs). With the
    unknowns at `origin` no other column is weaker than `barrier`, and none changes by more than
    `reach` times their drift, so the run ends once one of those could be the weakest. Each removal
    is recorded with its strength, and the test predictions of the model that still had it.
    `coef` (inputs,), `column` (all rows,) and `squares` (candidates,), all 0, are scratch.
    """
    n_outputs, n = dual.truth.shape
    for done in range(len(removed)):
        drift = 0.0
        for k in range(n_outputs):
            _multiply(dual.unknowns[k], X, n, coef)
            for c in range(len(squares)):
                if starts[c + 1] - starts[c] == 1:
                    squares[c] += coef[starts[c]] ** 2
                else:
                    squares[c] += _term_variance(coef, X, n, starts[c], starts[c + 1])
            for row in range(n):
                drift += (dual.unknowns[k, row] - origin[k, row]) ** 2
            for row in range(n, len(column)):
                predictions[done, k, row - n] = dual.raw[k, row]
        weakest, least, to_beat = 0, np.inf, np.inf
        for c in range(len(squares)):
            if squares[c] < to_beat:
                weakest, least = c, np.sqrt(max(squares[c], 0) / n_outputs)
                to_beat = n_outputs * max(least - tie, 0) ** 2
            if squares[c] < np.inf:
                squares[c] = 0
        if done and least > barrier - reach * np.sqrt(drift / n_outputs):
            return done, True
        removed[done], strengths[done], squares[weakest] = weakest, least, np.inf
        for i in range(starts[weakest], starts[weakest + 1]):
            for row in range(len(column)):
                column[row] = X[row, i]
            for row in range(n):
                factor = column[row]
                for other in range(len(column)):
                    dual.gram[row, other] -= factor * column[other]
        if not settle(dual, _MAX_TRIES):
            return done + 1, False
    return len(removed), True
