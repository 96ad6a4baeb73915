"""How many columns Greedy Boruta would confirm if none of them mattered."""

import numpy as np
from scipy.special import betainc, ndtr

_MAX_COLUMNS = 500  # enough to compare two variances
_LASTING = np.arange(0.125, 14, 0.25)  # midpoints; an exponential passes 14 once in a million
_THRESHOLDS = np.linspace(-4, 16, 101)  # spans the lasting part plus the Gaussian one


def expected_chance_picks(
    history: np.ndarray, hits: np.ndarray, n_shadows: int, perc: float
) -> float:
    """An estimate from the importances, (rounds, columns), of the columns that could be noise.

    A noise column beats the threshold as often as a shadow does. But part of its importance is a
    chance correlation that it keeps in every round, so those hits fall on fewer columns. That
    part is modelled as exponential, with its size measured as the agreement between rounds; the
    rest is Gaussian.
    """
    n_rounds = len(history)
    doubtful = np.flatnonzero(hits < max(n_rounds, 2))
    quiet = doubtful[hits[doubtful] <= n_rounds * (0.5 if perc == 100 else 1)]
    values = history[:, quiet[:: max(1, len(quiet) // _MAX_COLUMNS)]]
    share = 0.5
    if n_rounds > 1 and len(quiet) >= 10 and (variance := values.var()) > 0:
        share = np.clip(1 - values.var(axis=0, ddof=1).mean() / variance, 0, 0.99)
    density = np.exp(-_LASTING)
    below = ndtr((_THRESHOLDS[:, None] - np.sqrt(share) * _LASTING) / np.sqrt(1 - share))
    rank = 1 + (n_shadows - 1) * perc / 100
    of_a_shadow = np.average(below, axis=1, weights=density).clip(0, 1)
    of_threshold = np.diff(betainc(rank, n_shadows + 1 - rank, of_a_shadow))
    misses = np.average((below[1:] + below[:-1]) / 2, axis=0, weights=of_threshold)
    return float(len(doubtful) * np.average(1 - misses**n_rounds, weights=density))
