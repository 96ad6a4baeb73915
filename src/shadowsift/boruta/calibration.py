"""P-values for a model's importances, against the shadows of all rounds."""

import numpy as np

_TAIL_POINTS = 30  # Hill's estimate from so many is good to about a fifth
_CREDIT_RANGE = 0.5, 2  # a round in which the model found next to nothing must not fill the tail
_LEAST_SIZE = 0.02  # of the common one: shadows that are hardly used would make any use look vast


def importance_log_p_values(real: np.ndarray, shadows: np.ndarray) -> np.ndarray:
    """The share of shadows as important as each column's mean. Both are (rounds, columns)."""
    # A column that is strong by chance takes importance from the shadows of every round. Credit
    # the shadows of a round with what they took from the real columns.
    totals = np.abs(real).sum(axis=1)
    credit = np.divide(totals.mean(), totals, out=np.ones(len(totals)), where=totals > 0)
    credited = shadows * credit.clip(*_CREDIT_RANGE)[:, None].astype(np.float32)
    values = _relative_to_own_shadows(np.vstack([real.mean(axis=0), credited], dtype=np.float32))
    means, null = values[0], np.sort(values[1:], axis=None)
    log_p = np.log((1 + len(null) - np.searchsorted(null, means)) / (1 + len(null)))
    # Past the best shadow, a power law through their tail (by Hill's estimate) is on the safe side.
    tail = null[-_TAIL_POINTS:]
    if tail[0] > 0 and tail[-1] > tail[0]:
        log_p -= np.log(np.maximum(means / tail[-1], 1)) / np.log(tail[1:] / tail[0]).mean()
    return np.where(means > 0, log_p, 0)


def _relative_to_own_shadows(values: np.ndarray) -> np.ndarray:
    """Divide by the size of the column's own shadows, so that unlike columns can be pooled.

    A size is drawn towards the common one as far as chance explains their differences, and no
    shadow counts towards its own divisor.
    """
    magnitudes = np.abs(values[1:])
    n_rounds, sizes = len(magnitudes), magnitudes.mean(axis=0)
    varying = sizes > 0
    if n_rounds < 3 or not varying.any():
        return values
    common = np.median(sizes[varying])
    chance = np.mean(np.var(magnitudes[:, varying] / sizes[varying], axis=0, ddof=1)) / n_rounds
    spread = max(np.mean(np.log(sizes[varying] / common) ** 2) - chance, 0)
    divisors = np.vstack([sizes, (n_rounds * sizes - magnitudes) / (n_rounds - 1)])
    trust = spread / (spread + chance + 1e-12)
    return values / np.maximum(divisors / common, _LEAST_SIZE) ** trust
