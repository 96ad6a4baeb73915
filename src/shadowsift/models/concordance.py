"""Harrell's concordance, the score of a survival model."""

import numpy as np

from shadowsift.models.kernels.pairs import count_concordant


def concordance(risks: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> float:
    """Of the pairs in which one row is known to fail first, the share that gave it the higher risk.

    `y` is as `Survival.labels`. A row that is censored at the time of an event outlived it.
    """
    steps = 2 * np.unique(y["time"], return_inverse=True)[1] + ~y["event"]
    order = np.argsort(-steps, kind="stable")
    ends = np.append(np.flatnonzero(np.diff(steps[order])) + 1, len(y))
    ranks = np.unique(risks, return_inverse=True)[1] + 1
    weights = np.ones(len(y)) if weights is None else weights.astype(np.float64)
    concordant, comparable = count_concordant(
        ends, y["event"][order], ranks[order], weights[order], np.zeros(len(y) + 1)
    )
    return concordant / comparable if comparable else 0.5
