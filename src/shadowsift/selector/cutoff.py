"""Policies that turn scores into a selection."""

from numbers import Integral

import numpy as np


def requested_count(n_features_to_select: int | float | str, n_columns: int) -> int | None:
    """The count that `n_features_to_select` asks for; None leaves it to the method's own rule."""
    if isinstance(n_features_to_select, str):
        return None
    if isinstance(n_features_to_select, Integral):
        return int(n_features_to_select)
    return max(1, int(n_features_to_select * n_columns + 1e-9))


def top_scores(scores: np.ndarray, count: int) -> np.ndarray:
    """A mask of the `count` highest scores; a tie goes to the earlier column."""
    mask = np.zeros(len(scores), bool)
    mask[np.argsort(-scores, kind="stable")[:count]] = True
    return mask
