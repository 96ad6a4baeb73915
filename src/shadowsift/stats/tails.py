"""Logarithms of p-values, which still order columns where the p-values underflow."""

import numpy as np
from scipy import special

_TINY = 1e-300  # near the end of float64, where the first term of the tail takes over


def log_chi_square_tail(statistic: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    shape, x = np.broadcast_arrays(np.maximum(degrees, 1e-9) / 2, np.maximum(statistic, 0) / 2)
    p_values = special.gammaincc(shape, x)
    log_p = np.log(np.maximum(p_values, _TINY))
    far = p_values < _TINY
    shape, x = shape[far], x[far]
    log_p[far] = shape * np.log(x) - x - special.gammaln(shape) - np.log(x - shape + 1)
    return log_p


def log_share_tail(
    share: np.ndarray, degrees: np.ndarray, total: np.ndarray | float, smoothness: np.ndarray
) -> np.ndarray:
    """The chance that `degrees` of `total` degrees of freedom hold so large a `share` of variance.

    With a `smoothness` of 1 this is the F-test, or the t-test. Tied values can line up by chance,
    which that test takes for impossible; towards 0, it turns into the chi-square test.
    """
    smoothness = np.clip(smoothness, 1e-3, 1)
    share, used, rest = np.broadcast_arrays(
        np.clip(share * smoothness, 0, 1 - 1e-7), degrees / 2, (total / smoothness - degrees) / 2
    )
    p_values = special.betainc(np.maximum(rest, 1e-9), np.maximum(used, 1e-9), 1 - share)
    log_p = np.log(np.maximum(p_values, _TINY))
    far = (p_values < _TINY) & (used > 0)
    share, used, rest = share[far], used[far], rest[far]
    density = rest * np.log1p(-share) + (used - 1) * np.log(share) - special.betaln(rest, used)
    log_p[far] = density - np.log(rest)
    return log_p


def fisher(log_p: np.ndarray) -> np.ndarray:
    """Fisher's combination of independent tests along the first axis. NaN is no test."""
    count = np.count_nonzero(~np.isnan(log_p), axis=0)
    return np.where(count, log_chi_square_tail(-2 * np.nansum(log_p, axis=0), 2 * count), 0)
