"""Independent standard normal columns, with effects of different shapes."""

from collections.abc import Callable

import numpy as np

from shadowsift.datasets.checks import relevant_mask, require_between, require_count
from shadowsift.datasets.common import ArrayData, Seed, Task, target_from, total_effect

_TOP_TENTH = 1.2816  # of a standard normal variable


def make_noise(
    n_samples: int = 300,
    n_features: int = 200,
    *,
    task: Task = "classification",
    random_state: Seed = 0,
) -> ArrayData:
    """Columns that have nothing to do with the target."""
    return make_linear(n_samples, n_features, n_relevant=0, task=task, random_state=random_state)


def make_linear(
    n_samples: int = 1000,
    n_features: int = 500,
    *,
    n_relevant: int = 20,
    effect: float = 0.18,
    task: Task = "classification",
    random_state: Seed = 0,
) -> ArrayData:
    """Many weak linear effects of equal size."""
    X, score, relevant = _additive(
        n_samples, n_features, n_relevant, random_state, lambda x: total_effect(x, effect)
    )
    return X, target_from(score, task), relevant


def make_quadratic(
    n_samples: int = 500,
    n_features: int = 50,
    *,
    n_relevant: int = 6,
    effect: float = 0.3,
    task: Task = "classification",
    random_state: Seed = 0,
) -> ArrayData:
    """Effects in x², so that no column is correlated with the target."""

    def signal(x: np.ndarray) -> np.ndarray:
        return total_effect((x**2 - 1) / np.sqrt(2), effect)

    X, score, relevant = _additive(n_samples, n_features, n_relevant, random_state, signal)
    return X, target_from(score, task), relevant


def make_periodic(
    n_samples: int = 500,
    n_features: int = 50,
    *,
    n_relevant: int = 6,
    effect: float = 0.45,
    task: Task = "classification",
    random_state: Seed = 0,
) -> ArrayData:
    """Effects in cos(3x), so that no column is correlated with the target."""

    def signal(x: np.ndarray) -> np.ndarray:
        return total_effect(np.sqrt(2) * np.cos(3 * x), effect)

    X, score, relevant = _additive(n_samples, n_features, n_relevant, random_state, signal)
    return X, target_from(score, task), relevant


def make_tails(
    n_samples: int = 2000,
    n_features: int = 50,
    *,
    n_relevant: int = 6,
    effect: float = 1.5,
    threshold: float = 2.5,
    task: Task = "classification",
    random_state: Seed = 0,
) -> ArrayData:
    """The target rises by `effect` where a column lies beyond `threshold`, and nowhere else.

    The upper and the lower tail matter in turn. In a classification, a tenth of the other rows
    are positive: with even classes, a dozen rows in a tail could hardly be told from chance.
    """
    require_between("effect", effect, 0)
    require_between("threshold", threshold, 0)

    def signal(x: np.ndarray) -> np.ndarray:
        sides = np.resize([1, -1], x.shape[1])
        return effect * (x * sides > threshold).sum(axis=1)

    X, score, relevant = _additive(n_samples, n_features, n_relevant, random_state, signal)
    return X, target_from(score, task, _TOP_TENTH), relevant


def make_dominant(
    n_samples: int = 1000,
    n_features: int = 50,
    *,
    n_relevant: int = 9,
    effect: float = 0.4,
    dominant_effect: float = 3.0,
    task: Task = "classification",
    random_state: Seed = 0,
) -> ArrayData:
    """A first column with a large linear effect, beside `n_relevant - 1` weak ones."""
    require_count("n_relevant", n_relevant, 1)
    require_between("dominant_effect", dominant_effect, 0)

    def signal(x: np.ndarray) -> np.ndarray:
        return dominant_effect * x[:, 0] + total_effect(x[:, 1:], effect)

    X, score, relevant = _additive(n_samples, n_features, n_relevant, random_state, signal)
    return X, target_from(score, task), relevant


def make_xor(
    n_samples: int = 1000,
    n_features: int = 100,
    *,
    task: Task = "classification",
    random_state: Seed = 0,
) -> ArrayData:
    """The target is 1 where the first two columns differ in sign; neither has an effect alone.

    A regression adds normal noise with a standard deviation of 0.25.
    """
    relevant = relevant_mask(n_samples, n_features, 2)
    rng = np.random.default_rng(random_state)
    X = rng.standard_normal((n_samples, n_features))
    score = ((X[:, 0] > 0) ^ (X[:, 1] > 0)).astype(np.float64)
    if task == "regression":
        score += 0.25 * rng.standard_normal(n_samples)
    return X, target_from(score, task), relevant


def _additive(
    n_samples: int,
    n_features: int,
    n_relevant: int,
    random_state: Seed,
    signal: Callable[[np.ndarray], np.ndarray],
) -> ArrayData:
    """The columns, `signal(relevant columns)` plus standard normal noise, and the mask."""
    relevant = relevant_mask(n_samples, n_features, n_relevant)
    rng = np.random.default_rng(random_state)
    X = rng.standard_normal((n_samples, n_features))
    return X, signal(X[:, relevant]) + rng.standard_normal(n_samples), relevant
