"""Two worked examples: a small table for any selector, and the Greedy Boruta article's."""

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from shadowsift.datasets.checks import relevant_mask, require_count
from shadowsift.datasets.common import ArrayData, FrameData, Seed, Task, target_from

_MIXTURES = {
    "mix_1": (2, 0, 0),
    "mix_2": (0, -1.5, 0),
    "mix_3": (0, 0, 1.5),
    "mix_4": (1, -1, 0),
    "mix_5": (1, 0, 1),
}


def make_drivers(
    random_state: Seed = 0, task: Task = "classification", *, n_samples: int = 500
) -> FrameData:
    """Three drivers, two near-copies, five noisy multiples and mixtures, and ten noise columns.

    The target is 2·x1 − 1.5·x2 + x3 + 0.5·noise, or whether that is above 0.

    >>> X, y, relevant = make_drivers()
    >>> " ".join(X.columns[relevant])
    'x1 x2 x3 copy_x1 copy_x2 mix_1 mix_2 mix_3 mix_4 mix_5'
    """
    relevant = relevant_mask(n_samples, 20, 10)
    rng = np.random.default_rng(random_state)
    drivers = rng.standard_normal((n_samples, 3))
    columns = dict(zip(("x1", "x2", "x3"), drivers.T, strict=True))
    for name in ("x1", "x2"):
        columns[f"copy_{name}"] = columns[name] + 0.1 * rng.standard_normal(n_samples)
    for name, weights in _MIXTURES.items():
        columns[name] = drivers @ weights + 0.5 * rng.standard_normal(n_samples)
    for number in range(1, 11):
        columns[f"noise_{number}"] = rng.standard_normal(n_samples)
    score = drivers @ (2, -1.5, 1) + 0.5 * rng.standard_normal(n_samples)
    return pd.DataFrame(columns), target_from(score, task), relevant


def make_article(
    n_samples: int = 1000,
    n_features: int = 500,
    *,
    n_informative: int = 5,
    n_redundant: int = 50,
    random_state: Seed = 42,
) -> ArrayData:
    """The table of the Greedy Boruta article (Vana and Prado, 2025), with its columns in order.

    Two classes with all but equal means and different covariances; 30% of the labels are drawn
    at random. The redundant columns are linear mixtures of the informative ones.
    """
    require_count("n_informative", n_informative, 1)
    require_count("n_redundant", n_redundant, 0)
    relevant = relevant_mask(n_samples, n_features, n_informative + n_redundant)
    rng = np.random.default_rng(random_state)
    is_number = isinstance(random_state, int | np.integer)
    X, y = make_classification(
        n_samples,
        n_features,
        n_informative=n_informative,
        n_redundant=n_redundant,
        n_clusters_per_class=1,
        flip_y=0.3,
        class_sep=0.0001,
        shuffle=False,  # it would shuffle the columns too, and lose the mask
        random_state=random_state if is_number else rng.integers(2**32),
    )
    rows = rng.permutation(n_samples)
    return X[rows], y[rows], relevant
