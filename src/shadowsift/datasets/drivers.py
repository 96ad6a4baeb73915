"""A small table of three drivers, their proxies and noise."""

import numpy as np
import pandas as pd

_MIXTURES = {
    "mix_1": (2, 0, 0),
    "mix_2": (0, -1.5, 0),
    "mix_3": (0, 0, 1.5),
    "mix_4": (1, -1, 0),
    "mix_5": (1, 0, 1),
}


def make_drivers(
    random_state: int = 0, task: str = "classification"
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Three drivers, two near-copies, five noisy multiples and mixtures, and ten noise columns."""
    if task not in ("classification", "regression"):
        raise ValueError(f"task must be 'classification' or 'regression', not {task!r}.")
    rng = np.random.default_rng(random_state)
    n_samples = 500
    drivers = rng.standard_normal((n_samples, 3))
    columns = dict(zip(("x1", "x2", "x3"), drivers.T, strict=True))
    for name in ("x1", "x2"):
        columns[f"copy_{name}"] = columns[name] + 0.1 * rng.standard_normal(n_samples)
    for name, weights in _MIXTURES.items():
        columns[name] = drivers @ weights + 0.5 * rng.standard_normal(n_samples)
    for number in range(1, 11):
        columns[f"noise_{number}"] = rng.standard_normal(n_samples)
    score = drivers @ (2, -1.5, 1) + 0.5 * rng.standard_normal(n_samples)
    y = score if task == "regression" else (score > 0).astype(np.int64)
    return pd.DataFrame(columns), y, np.arange(len(columns)) < 10
