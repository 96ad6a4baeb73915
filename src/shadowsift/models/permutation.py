"""How far a fitted model's score falls when columns are shuffled."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from shadowsift.models.inputs import with_rows_from
from shadowsift.models.scoring import Scorer


def score_drops(
    fitted: Any,
    X: Any,
    y: np.ndarray,
    weights: np.ndarray | None,
    scorer: Scorer,
    blocks: Sequence[np.ndarray],
    shuffles: np.ndarray,
) -> np.ndarray:
    """The fall in the score, (blocks, shuffles), when each block of columns of `X` is shuffled.

    `shuffles` holds a permutation of the rows in each of its rows.
    """
    baseline = scorer(fitted, X, y, weights)
    scores = [
        [scorer(fitted, _shuffled(X, block, rows), y, weights) for rows in shuffles]
        for block in blocks
    ]
    return baseline - np.array(scores).reshape(len(blocks), len(shuffles))


def draw_shuffles(n_rows: int, count: int, seed: Any) -> np.ndarray:
    return np.random.default_rng(seed).permuted(np.tile(np.arange(n_rows), (count, 1)), axis=1)


def _shuffled(X: Any, block: np.ndarray, rows: np.ndarray) -> Any:
    if sparse.issparse(X):
        X = X.tocsc(copy=True)
        destinations = np.argsort(rows)
        for column in block:
            stored = X.indices[X.indptr[column] : X.indptr[column + 1]]
            stored[:] = destinations[stored]
        return X.tocsr()
    if not isinstance(X, np.ndarray):
        return with_rows_from(X, block, rows)
    shuffled = X.copy()
    shuffled[:, block] = X[np.ix_(rows, block)]
    return shuffled
