"""Awkward targets: a rare class, many classes, heavy tails."""

import numpy as np

from shadowsift.datasets.checks import relevant_mask, require_between, require_count
from shadowsift.datasets.common import ArrayData, Seed, total_effect
from shadowsift.datasets.effects import make_linear

_OUTLIER_SCALE = 20  # the noise itself gets so far once in 400 rows


def make_rare_positives(
    n_samples: int = 5000,
    n_features: int = 50,
    *,
    n_relevant: int = 6,
    effect: float = 0.5,
    positive_share: float = 0.01,
    random_state: Seed = 0,
) -> ArrayData:
    """Two classes; the rows with the highest noisy linear score are the positive ones."""
    require_between("positive_share", positive_share, 0, 1)
    X, score, relevant = make_linear(
        n_samples,
        n_features,
        n_relevant=n_relevant,
        effect=effect,
        task="regression",
        random_state=random_state,
    )
    return X, (score > np.quantile(score, 1 - positive_share)).astype(np.int64), relevant


def make_many_classes(
    n_samples: int = 1000,
    n_features: int = 50,
    *,
    n_relevant: int = 10,
    effect: float = 0.23,
    n_classes: int = 20,
    random_state: Seed = 0,
) -> ArrayData:
    """Classes of equal size, whose means in a relevant column have standard deviation `effect`."""
    relevant = relevant_mask(n_samples, n_features, n_relevant)
    require_between("effect", effect, 0)
    require_count("n_classes", n_classes, 2)
    require_count("n_samples", n_samples, n_classes)
    rng = np.random.default_rng(random_state)
    y = rng.permutation(np.arange(n_samples, dtype=np.int64) % n_classes)
    means = rng.standard_normal((n_classes, n_relevant))
    X = rng.standard_normal((n_samples, n_features))
    X[:, relevant] += effect * ((means - means.mean(axis=0)) / means.std(axis=0))[y]
    return X, y, relevant


def make_heavy_tailed(
    n_samples: int = 500,
    n_features: int = 50,
    *,
    n_relevant: int = 6,
    effect: float = 1.0,
    outlier_share: float = 0.01,
    random_state: Seed = 0,
) -> ArrayData:
    """A regression with linear effects and Student's t noise of 2 degrees of freedom.

    A further 20 to 40 is added to or taken from the target in `outlier_share` of the rows.
    """
    relevant = relevant_mask(n_samples, n_features, n_relevant)
    require_between("outlier_share", outlier_share, 0, 1, closed=True)
    rng = np.random.default_rng(random_state)
    X = rng.standard_normal((n_samples, n_features))
    y = total_effect(X[:, relevant], effect) + rng.standard_t(2, n_samples)
    rows = rng.choice(n_samples, round(outlier_share * n_samples), replace=False)
    y[rows] += _OUTLIER_SCALE * rng.uniform(1, 2, len(rows)) * rng.choice([-1, 1], len(rows))
    return X, y, relevant
