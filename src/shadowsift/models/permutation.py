"""How far a fitted model's score falls when columns are shuffled."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

from shadowsift.models import trees
from shadowsift.models.containers import with_rows_from
from shadowsift.models.scoring import Scorer
from shadowsift.runtime.threads import spans
from shadowsift.table import ModelData, take_rows

_MAX_STACKED_CELLS = 2**21  # 16 MB; by then the fixed cost of a call no longer shows


def score_drops(
    fitted: BaseEstimator,
    X: ModelData,
    y: np.ndarray,
    weights: np.ndarray | None,
    scorer: Scorer,
    blocks: Sequence[np.ndarray],
    shuffles: np.ndarray,
    tick: Callable[[], None] = lambda: None,
) -> np.ndarray:
    """The fall in the score, (blocks, shuffles), when each block of columns of `X` is shuffled.

    Blocks do not overlap. `shuffles` holds a permutation of the rows in each of its rows.
    """
    drops = np.zeros((len(blocks), len(shuffles)))
    flat = trees.flatten(fitted, X) if scorer.needs_responses_only else None
    is_read = trees.columns_read(fitted, X.shape[1]) if flat is None else flat.columns_read
    numbers = [number for number, block in enumerate(blocks) if is_read[block].any()]
    if not numbers:
        return drops
    blocks = [blocks[number] for number in numbers]
    if flat is None:
        scores = _predicted_scores(fitted, X, y, weights, scorer, blocks, shuffles)
    else:
        classes = getattr(fitted, "classes_", None)
        responses = flat.shuffled(blocks, shuffles)
        scores = (scorer.of_responses(each, classes, y, weights) for each in responses)
    baseline = next(scores)[0]
    for number, shuffled in zip(numbers, scores, strict=True):
        drops[number] = baseline - shuffled
        tick()
    # A column that the model ignores must not pass a test on rounding errors.
    drops[np.abs(drops) <= 1e-12 * max(abs(baseline), np.abs(drops).max())] = 0
    return drops


def _predicted_scores(
    fitted: BaseEstimator,
    X: Any,
    y: np.ndarray,
    weights: np.ndarray | None,
    scorer: Scorer,
    blocks: Sequence[np.ndarray],
    shuffles: np.ndarray,
) -> Iterator[np.ndarray]:
    """The score without shuffling, then each block's scores, by asking the model."""
    yield np.array([scorer(fitted, X, y, weights)])
    # A call to `predict` has a fixed cost, so several shuffles go into one where they can.
    n_cells = X.nnz + len(y) if sparse.issparse(X) else len(y) * X.shape[1]
    batches = spans(len(shuffles), _MAX_STACKED_CELLS // n_cells if scorer.loss else 1)
    sizes = {batch.stop - batch.start for batch in batches}
    stacks = {size: _stacked(X, size) for size in sizes}
    for block in blocks:
        scores: list[float] = []
        for batch in batches:
            size = batch.stop - batch.start
            rows = (shuffles[batch] + len(y) * np.arange(size)[:, None]).ravel()
            shuffled = with_rows_from(stacks[size], block, rows)
            if scorer.loss:
                scores.extend(scorer.of_stack(fitted, shuffled, y, weights))
            else:
                scores.append(scorer(fitted, shuffled, y, weights))
        yield np.array(scores)


def _stacked(X: Any, count: int) -> Any:
    if count > 1:
        X = take_rows(X, np.tile(np.arange(X.shape[0]), count))
        X = X.reset_index(drop=True) if isinstance(X, pd.DataFrame) else X
    return X.tocsc() if sparse.issparse(X) else X
