"""From the linear predictions of classes to their probabilities."""

import numpy as np

from shadowsift.runtime.native.jit import helper, kernel

_LEAST_LOG = -64.0  # a probability so small counts as that


@kernel
def softmax(raw: np.ndarray, factors: np.ndarray, log_totals: np.ndarray) -> None:
    """Overwrite `raw`, (rows, classes), with each row's probabilities times its factor."""
    n_rows, n_classes = raw.shape
    for row in range(n_rows):
        top = raw[row, 0]
        for k in range(n_classes):
            top = raw[row, k] if raw[row, k] > top else top
        for k in range(n_classes):
            raw[row, k] -= top
        log_totals[row] = top
    flat = raw.flat
    for at in range(np.uint64(raw.size)):
        flat[at] = _exp(flat[at] if flat[at] > _LEAST_LOG else _LEAST_LOG)
    for row in range(n_rows):
        total = 0.0
        for k in range(n_classes):
            total += raw[row, k]
        factor = factors[row] / total
        for k in range(n_classes):
            raw[row, k] *= factor
        log_totals[row] += np.log(total)


@helper
def _exp(value: float) -> float:
    """The 256th power of a short series. Unlike the C library's, it compiles to vector steps."""
    small, result = value / 256, 1.0
    for power in range(8, 0, -1):
        result = 1 + result * (small * (1 / power))
    for _ in range(8):
        result *= result
    return result
