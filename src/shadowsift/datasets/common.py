"""What the generators share: their types, and the step from a score to a target."""

from typing import Literal

import numpy as np
import pandas as pd

from shadowsift.datasets.checks import require_between

type Task = Literal["classification", "regression"]
type Seed = int | np.random.Generator | None
type ArrayData = tuple[np.ndarray, np.ndarray, np.ndarray]
type FrameData = tuple[pd.DataFrame, np.ndarray, np.ndarray]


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
