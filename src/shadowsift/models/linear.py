"""Small pieces of linear algebra that the linear shortcuts share, for dense and sparse columns."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from shadowsift.table import Matrix
from shadowsift.table.cells import product


def scale_rows(X: Matrix, factors: np.ndarray) -> Any:
    return sparse.diags_array(factors) @ X if sparse.issparse(X) else X * factors[:, None]


def centred_gram(X: Matrix, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weighted sums of products of the columns about their means, and those means."""
    means = weights @ X / weights.sum()
    if (weights == weights[0]).all():
        gram = weights[0] * product(X.T, X)
    else:
        scaled = scale_rows(X, np.sqrt(weights))
        gram = product(scaled.T, scaled)
    return gram - weights.sum() * np.outer(means, means), means


def invert(matrix: np.ndarray, max_condition: float = 1e9) -> np.ndarray | None:
    """The inverse of a symmetric matrix, or None unless it is safely positive definite."""
    if len(matrix) == 0:
        return matrix
    factor, failed = lapack.dpotrf(matrix, lower=True)
    norm = np.abs(matrix).sum(axis=0).max()
    if failed or lapack.dpocon(factor, norm, uplo="L")[0] * max_condition < 1:
        return None
    inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse += np.tril(inverse, -1).T
    return inverse


def add_outer(matrix: np.ndarray, factor: float, vector: np.ndarray) -> None:
    """Add `factor` times the outer product of `vector` to a matrix from `invert`, in place."""
    blas.dger(factor, vector, vector, a=matrix, overwrite_a=True)


def eliminate(inverse: np.ndarray, solution: np.ndarray, positions: np.ndarray) -> None:
    """Take unknowns out of a solved system, in place; they stay behind as zeros.

    `solution` then holds the minimum of the same quadratic with those unknowns fixed at 0.
    """
    columns = inverse[:, positions]
    slopes = np.linalg.solve(columns[positions], columns.T).T
    solution -= slopes @ solution[positions]
    blas.dgemm(-1, slopes, columns, 1, inverse, trans_b=True, overwrite_c=True)
    inverse[positions] = inverse[:, positions] = solution[positions] = 0


def weighted_squares(X: Any, weights: np.ndarray) -> np.ndarray:
    """For each column, the sum of its squares under `weights`, (rows,) or (rows, outputs)."""
    if sparse.issparse(X):
        return type(X)((X.data**2, X.indices, X.indptr), X.shape).T @ weights
    return np.square(X).T @ weights
