"""What the generators share: checks, the mask, and the step from a score to a target."""

from numbers import Integral, Real
from typing import Literal

import numpy as np
import pandas as pd

from shadowsift.runtime import limits

type Task = Literal["classification", "regression"]
type Seed = int | np.random.Generator | None
type ArrayData = tuple[np.ndarray, np.ndarray, np.ndarray]
type FrameData = tuple[pd.DataFrame, np.ndarray, np.ndarray]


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


def total_effect(terms: np.ndarray, effect: float) -> np.ndarray:
    """Add up the columns of `terms`, with alternating signs."""
    require_between("effect", effect, 0)  # at 0, the mask would be untrue
    return effect * (terms[:, ::2].sum(axis=1) - terms[:, 1::2].sum(axis=1))


def standardised_flags(flags: np.ndarray, share: float) -> np.ndarray:
    """Give flags that are set with probability `share` a mean of 0 and a variance of 1."""
    return (flags - share) / np.sqrt(share * (1 - share))


def target_from(score: np.ndarray, task: Task, threshold: float = 0.0) -> np.ndarray:
    if task == "regression":
        return score
    if task == "classification":
        return (score > threshold).astype(np.int64)
    raise ValueError(f"task must be 'classification' or 'regression', not {task!r}.")
