"""Policies that turn scores or p-values into a selection."""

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


def benjamini_hochberg(p_values: np.ndarray) -> np.ndarray:
    """For each p-value, the least false discovery rate at which it is a discovery."""
    order = np.argsort(p_values)
    scaled = p_values[order] * len(order) / np.arange(1, len(order) + 1)
    q_values = np.empty(len(order))
    q_values[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return np.minimum(q_values, 1.0)
