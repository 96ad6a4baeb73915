"""Awkward columns: correlated blocks, mixed types, gaps."""

from typing import Any

import numpy as np
import pandas as pd

from shadowsift.datasets.checks import relevant_mask, require_between, require_count
from shadowsift.datasets.common import (
    ArrayData,
    FrameData,
    Seed,
    Task,
    standardised_flags,
    target_from,
    total_effect,
)


def make_blocks(
    n_samples: int = 300,
    n_features: int = 100,
    *,
    block_size: int = 10,
    correlation: float = 0.9,
    n_relevant_blocks: int = 0,
    effect: float = 0.3,
    task: Task = "classification",
    random_state: Seed = 0,
) -> ArrayData:
    """Blocks of columns that share a hidden factor; pure noise by default.

    The factors of the first `n_relevant_blocks` blocks have a linear effect, which makes every
    column of those blocks relevant.
    """
    require_count("block_size", block_size, 1)
    require_count("n_relevant_blocks", n_relevant_blocks, 0)
    require_between("correlation", correlation, 0, 1)
    relevant = relevant_mask(n_samples, n_features, n_relevant_blocks * block_size)
    rng = np.random.default_rng(random_state)
    blocks = np.arange(n_features) // block_size
    factors = rng.standard_normal((n_samples, blocks[-1] + 1))
    X = np.sqrt(1 - correlation) * rng.standard_normal((n_samples, n_features))
    X += np.sqrt(correlation) * factors[:, blocks]
    score = total_effect(factors[:, :n_relevant_blocks], effect) + rng.standard_normal(n_samples)
    return X, target_from(score, task), relevant


def make_mixed(
    n_samples: int = 1000,
    *,
    n_relevant: int = 6,
    n_binary: int = 10,
    n_continuous: int = 20,
    n_categorical: int = 20,
    n_levels: int = 50,
    effect: float = 0.16,
    task: Task = "classification",
    random_state: Seed = 0,
) -> FrameData:
    """Weak binary signals among noise that offers a tree far more ways to split.

    The frame has the columns `signal_*`, then the noise: `binary_*`, `continuous_*`,
    `category_*` (with `n_levels` levels), `row_id` (1, 2, ...) and `text_id` (unique text).
    """
    counts = {
        "n_relevant": n_relevant,
        "n_binary": n_binary,
        "n_continuous": n_continuous,
        "n_categorical": n_categorical,
    }
    for name, count in counts.items():
        require_count(name, count, 0)
    require_count("n_levels", n_levels, 1)
    relevant = relevant_mask(n_samples, sum(counts.values()) + 2, n_relevant)
    rng = np.random.default_rng(random_state)
    signals = rng.integers(2, size=(n_relevant, n_samples))
    levels = [f"level_{number}" for number in range(1, n_levels + 1)]
    families: dict[str, Any] = {
        "signal": signals,
        "binary": rng.integers(2, size=(n_binary, n_samples)),
        "continuous": rng.standard_normal((n_continuous, n_samples)),
        "category": [
            pd.Categorical.from_codes(codes, levels)
            for codes in rng.integers(n_levels, size=(n_categorical, n_samples))
        ],
    }
    columns = {
        f"{family}_{number}": values
        for family, members in families.items()
        for number, values in enumerate(members, 1)
    }
    columns["row_id"] = np.arange(1, n_samples + 1)
    columns["text_id"] = [f"id-{number:06x}" for number in rng.permutation(n_samples)]
    signal = total_effect(standardised_flags(signals.T, 0.5), effect)
    y = target_from(signal + rng.standard_normal(n_samples), task)
    return pd.DataFrame(columns), y, relevant


def make_missing(
    n_samples: int = 500,
    n_features: int = 50,
    *,
    n_relevant: int = 6,
    effect: float = 0.18,
    missing_share: float = 0.2,
    task: Task = "classification",
    random_state: Seed = 0,
) -> ArrayData:
    """Every column has gaps (NaN). Where they fall matters in the relevant ones; no value does."""
    relevant = relevant_mask(n_samples, n_features, n_relevant)
    require_between("missing_share", missing_share, 0, 1)
    rng = np.random.default_rng(random_state)
    X = rng.standard_normal((n_samples, n_features))
    gaps = rng.random(X.shape) < missing_share
    X[gaps] = np.nan
    signal = total_effect(standardised_flags(gaps[:, relevant], missing_share), effect)
    return X, target_from(signal + rng.standard_normal(n_samples), task), relevant
