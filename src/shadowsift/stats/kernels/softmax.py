"""From the linear predictions of classes to their probabilities."""

import numpy as np

from shadowsift.runtime.native.jit import helper, kernel
from shadowsift.runtime.native.vectors import largest, load, splat, total, where

_LEAST_LOG = -64.0  # a probability so small counts as that


def as_probabilities(raw: np.ndarray) -> np.ndarray:
    """Of classes, from their log odds along the last axis. They may take the place of `raw`."""
    rows = np.ascontiguousarray(raw.reshape(-1, raw.shape[-1]))
    softmax(rows, np.ones(len(rows)), np.empty(len(rows)))
    return rows.reshape(raw.shape)


@kernel
def softmax(raw: np.ndarray, factors: np.ndarray, log_totals: np.ndarray) -> None:
    """Overwrite `raw`, (rows, classes), with each row's probabilities times its factor."""
    n_rows, n_classes = raw.shape
    n_whole = n_classes - n_classes % 8  # that fill vectors
    for row in range(n_rows):
        tops = splat(raw[row, 0], 8)
        for at in range(row * n_classes, row * n_classes + n_whole, 8):
            tops = where(load(raw, at, 8) > tops, load(raw, at, 8), tops)
        top = largest(tops) if n_whole else raw[row, 0]
        for k in range(n_whole, n_classes):
            top = raw[row, k] if raw[row, k] > top else top
        for k in range(n_classes):
            raw[row, k] -= top
        log_totals[row] = top
    flat = raw.flat
    for at in range(np.uint64(raw.size)):
        flat[at] = _exp(flat[at] if flat[at] > _LEAST_LOG else _LEAST_LOG)
    for row in range(n_rows):
        sums = splat(0.0, 8)
        for at in range(row * n_classes, row * n_classes + n_whole, 8):
            sums = sums + load(raw, at, 8)
        odds = total(sums) if n_whole else 0.0
        for k in range(n_whole, n_classes):
            odds += raw[row, k]
        factor = factors[row] / odds
        for k in range(n_classes):
            raw[row, k] *= factor
        log_totals[row] += np.log(odds)


@helper
def _exp(value: float) -> float:
    """The 256th power of a short series. Unlike the C library's, it compiles to vector steps.

    Up to 0 it errs by under 1e-12. The terms go in pairs, which need not wait for each other.
    """
    x = value * (1 / 256)
    square = x * x
    result = 1 + x + square * (1 / 2 + x * (1 / 6)) + square * square * (1 / 24 + x * (1 / 120))
    for _ in range(8):
        result *= result
    return result
