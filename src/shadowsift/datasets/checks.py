"""Check the arguments of a generator."""

from numbers import Integral, Real

import numpy as np

from shadowsift.runtime import limits


def require_count(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def require_between(
    name: str, value: object, low: float, high: float = np.inf, *, closed: bool = False
) -> None:
    number = float(value) if isinstance(value, Real) else np.nan
    if not (low <= number <= high if closed else low < number < high):
        wanted = f"from {low} to {high}" if closed else f"above {low} and below {high}"
        raise ValueError(f"{name} must be a number {wanted}, not {value!r}.")


def relevant_mask(n_samples: int, n_features: int, n_relevant: int) -> np.ndarray:
    """Check the sizes of a table, and mark its first `n_relevant` columns."""
    require_count("n_samples", n_samples, 2)
    require_count("n_features", n_features, 1)
    require_count("n_relevant", n_relevant, 0)
    if n_relevant > n_features:
        raise ValueError(
            f"{n_relevant} relevant columns do not fit in n_features={n_features}. "
            "Ask for more columns, or for fewer relevant ones."
        )
    limits.require_memory(
        8.0 * n_samples * n_features, "This table", "Ask for fewer rows or columns."
    )
    return np.arange(n_features) < n_relevant
