"""The rows that trees are grown on."""

import math
from typing import NamedTuple

import numpy as np

from shadowsift.table import Target

MAX_UNSAMPLED_ROWS = 2**17
SAMPLE_ROWS = 2**16
_RUN = 128  # neighbouring rows are dealt together, because their codes share cache lines


class Sample(NamedTuple):
    """Rows of positive weight, in the order of their classes or targets."""

    rows: np.ndarray
    target: np.ndarray  # class numbers, or the standardised target
    weights: np.ndarray  # with a mean of 1; exactly 1 if they are all equal
    n_classes: int


def standardise(values: np.ndarray) -> tuple[np.ndarray, float]:
    """Values with mean 0 and variance 1, and their former standard deviation."""
    largest = np.abs(values).max()  # dividing first keeps the squares of extreme floats finite
    scaled = values / largest
    scaled -= scaled.mean()
    spread = scaled.std() or 1.0
    return scaled / spread, float(spread * largest)


def draw_samples(target: Target, split_tall: bool, rng: np.random.Generator) -> list[Sample]:
    """All rows as one sample or, if they are many and `split_tall`, dealt into several.

    A rare class is dealt into fewer parts, or none, which the samples then share.
    """
    weights = np.ones(len(target.values)) if target.weights is None else target.weights
    values = target.values if target.n_classes else standardise(target.values)[0]
    rows = np.flatnonzero(weights)

    def sample(rows: np.ndarray, weights: np.ndarray) -> Sample:
        keys = values[rows].astype(np.uint16) if target.n_classes else values[rows]
        order = np.argsort(keys, kind="stable")
        weights = weights[order] / weights.max()
        rows = rows[order]
        return Sample(rows, values[rows].astype(float), weights / weights.mean(), target.n_classes)

    if not split_tall or len(rows) <= MAX_UNSAMPLED_ROWS:
        return [sample(rows, weights[rows])]
    n_samples = math.ceil(len(rows) / SAMPLE_ROWS)
    shuffled = (_RUN * rng.permutation(len(rows) // _RUN + 1)[:, None] + np.arange(_RUN)).ravel()
    rows = rows[shuffled[shuffled < len(rows)]]
    classes = [rows]
    if target.n_classes:
        labels = values[rows].astype(np.uint16)
        classes = np.split(rows[np.argsort(labels, kind="stable")], np.cumsum(np.bincount(labels)))
        classes = [members for members in classes if len(members)]
    least = SAMPLE_ROWS // (8 * len(classes))
    samples = []
    for number in range(n_samples):
        parts, shares = [], []
        for members in classes:
            n_parts = min(max(len(members) // least, 1), n_samples)
            start, stop = (len(members) * (number % n_parts + end) // n_parts for end in (0, 1))
            parts.append(np.sort(members[start:stop]))
            shares.append(weights[parts[-1]] * n_parts)
        samples.append(sample(np.concatenate(parts), np.concatenate(shares)))
    return samples
