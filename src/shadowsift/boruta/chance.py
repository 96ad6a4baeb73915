"""How many columns Greedy Boruta would confirm if none of them mattered."""

import numpy as np
from scipy.special import betaincinv, ndtr, ndtri

_MAX_COLUMNS = 500
_GRID = np.linspace(-4, 6, 51)


def expected_chance_picks(
    history: np.ndarray, hits: np.ndarray, n_shadows: int, perc: float
) -> float:
    """An estimate from the importances, (rounds, columns), of the columns that could be noise.

    A noise column beats the threshold as often as a shadow does. But part of its importance is a
    chance correlation that it keeps in every round, so those hits fall on fewer columns. That
    part is measured as the agreement between rounds, and the rest is a Gaussian model.
    """
    n_rounds = len(history)
    doubtful = np.flatnonzero(hits < n_rounds) if n_rounds > 1 else np.arange(len(hits))
    n_doubtful = len(doubtful)
    doubtful = doubtful[:: max(1, n_doubtful // _MAX_COLUMNS)]
    lasting = 0.5
    if n_rounds > 1 and len(doubtful) >= 10:
        values = history[:, doubtful[2 * hits[doubtful] <= n_rounds]]
        if values.size and (variance := values.var()) > 0:
            lasting = np.clip(1 - values.var(axis=0, ddof=1).mean() / variance, 0, 0.99)
    rank = 1 + (n_shadows - 1) * perc / 100
    thresholds = ndtri(betaincinv(rank, n_shadows + 1 - rank, (np.arange(16) + 0.5) / 16))
    margins = (np.sqrt(lasting) * _GRID[:, None] - thresholds) / np.sqrt(1 - lasting)
    picked = 1 - (1 - ndtr(margins).mean(axis=1)) ** n_rounds
    return float(n_doubtful * np.average(picked, weights=np.exp(-(_GRID**2) / 2)))
