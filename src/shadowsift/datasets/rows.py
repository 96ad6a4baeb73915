"""Rows that are not independent: repeated measurements, and series in time."""

import numpy as np

from shadowsift.datasets.checks import relevant_mask, require_between, require_count
from shadowsift.datasets.common import ArrayData, Seed, Task, target_from, total_effect

# From a trait that is fixed for a subject to a reading that owes nothing to the subject.
_SUBJECT_SHARES = (1.0, 0.9, 0.5, 0.0)


def make_grouped(
    n_samples: int = 900,
    n_features: int = 50,
    *,
    n_groups: int = 150,
    n_relevant: int = 4,
    effect: float = 0.7,
    subject_share: float = 0.8,
    task: Task = "classification",
    random_state: Seed = 0,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Repeated measurements of subjects, in unequal numbers and in no order.

    Returns `X, y, relevant, groups`. The subject accounts for 100%, 90%, 50% and none of the
    variance of the columns in turn, and for `subject_share` of the variance of the target's noise.
    `n_relevant=0` gives pure noise; with `subject_share=1` too, a subject has a single label.
    """
    relevant = relevant_mask(n_samples, n_features, n_relevant)
    require_count("n_groups", n_groups, 2)
    require_count("n_samples", n_samples, n_groups)
    require_between("subject_share", subject_share, 0, 1, closed=True)
    rng = np.random.default_rng(random_state)
    counts = 1 + rng.multinomial(n_samples - n_groups, rng.dirichlet(np.ones(n_groups)))
    groups = rng.permutation(np.repeat(np.arange(n_groups), counts))

    def measure(shares: np.ndarray) -> np.ndarray:
        of_subject = np.sqrt(shares) * rng.standard_normal((n_groups, len(shares)))
        of_row = np.sqrt(1 - shares) * rng.standard_normal((n_samples, len(shares)))
        return of_subject[groups] + of_row

    X = measure(np.resize(_SUBJECT_SHARES, n_features))
    score = total_effect(X[:, relevant], effect) + measure(np.array([subject_share]))[:, 0]
    return X, target_from(score, task), relevant, groups


def make_autocorrelated(
    n_samples: int = 1000,
    n_features: int = 50,
    *,
    n_relevant: int = 4,
    effect: float = 0.8,
    coefficient: float = 0.9,
    task: Task = "classification",
    random_state: Seed = 0,
) -> ArrayData:
    """Rows in time order. Each column, and the target's noise, is an AR(1) series of its own.

    The series are stationary from the first row, with variance 1. `n_relevant=0` gives pure noise.
    """
    relevant = relevant_mask(n_samples, n_features, n_relevant)
    require_between("coefficient", coefficient, -1, 1)
    series = np.random.default_rng(random_state).standard_normal((n_samples, n_features + 1))
    series[1:] *= np.sqrt(1 - coefficient**2)
    for row in range(1, n_samples):
        series[row] += coefficient * series[row - 1]
    X, noise = series[:, :-1].copy(), series[:, -1]
    return X, target_from(total_effect(X[:, relevant], effect) + noise, task), relevant
