"""The rows that trees are grown on."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from shadowsift.table import Classes, Target

MAX_UNSAMPLED_ROWS = 2**17  # the least that makes two samples
SAMPLE_ROWS = 2**16  # leave thousands in a leaf of the default depth; a node is 8 kB of bits
_RUN = 128  # neighbouring rows are dealt together, because their codes share cache lines


class Sample(NamedTuple):
    """Rows of positive weight, in the order of their classes or targets."""

    rows: np.ndarray
    target: np.ndarray  # class numbers, or the standardised target
    weights: np.ndarray  # with a mean of 1; exactly 1 if they are all equal
    n_classes: int

    @property
    def by_class(self) -> bool:
        return self.n_classes > 0


def standardise(values: np.ndarray) -> tuple[np.ndarray, float]:
    """Values with mean 0 and variance 1, and their former standard deviation."""
    largest = np.abs(values).max()  # dividing first keeps the squares of extreme floats finite
    scaled = values / largest
    scaled -= scaled.mean()
    spread = scaled.std() or 1.0
    return scaled / spread, float(spread * largest)


def is_tall(target: Target) -> bool:
    return bool(np.count_nonzero(target.counted) > MAX_UNSAMPLED_ROWS)


def draw_samples(target: Target, split: bool, rng: np.random.Generator) -> Iterator[Sample]:
    """All rows as one sample or, to `split` them, dealt into several.

    A rare class is dealt into fewer parts, or none, which the samples then share.
    """
    n_classes = target.n_classes if isinstance(target, Classes) else 0
    values = target.values.astype(np.uint16) if n_classes else standardise(target.values)[0]
    rows = np.arange(len(values), dtype=np.uint32)
    if target.weights is not None:
        rows = rows[target.weights > 0]

    def sample(rows: np.ndarray, factors: np.ndarray | float = 1.0) -> Sample:
        weights = factors * (np.ones(len(rows)) if target.weights is None else target.weights[rows])
        # Among equal targets, as of censored rows, neighbours are then alike in weight.
        by_weight = [] if n_classes or target.weights is None else [weights]
        order = np.lexsort([*by_weight, values[rows]])
        weights = weights[order] / weights.max()
        rows, weights = rows[order], weights / weights.mean()
        return Sample(rows, values[rows].astype(float), weights, n_classes)

    if not split:
        yield sample(rows)
        return
    n_samples = math.ceil(len(rows) / SAMPLE_ROWS)
    rows = np.concatenate(
        [rows[at : at + _RUN] for at in _RUN * rng.permutation(len(rows) // _RUN + 1)]
    )
    classes = [rows]
    if n_classes:
        labels = values[rows]
        classes = [rows[labels == label] for label in np.unique(labels)]
    del rows
    least = SAMPLE_ROWS // (8 * len(classes))
    for number in range(n_samples):
        parts, factors = [], []
        for members in classes:
            n_parts = min(max(len(members) // least, 1), n_samples)
            start, stop = (len(members) * (number % n_parts + end) // n_parts for end in (0, 1))
            parts.append(np.sort(members[start:stop]))
            factors.append(np.full(stop - start, n_parts))
        yield sample(np.concatenate(parts), np.concatenate(factors))
