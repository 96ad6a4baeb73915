"""The t-test over the blocks of a layer, for effects with one level or several."""

import numpy as np
from scipy import sparse

from shadowsift.stats.layers import NOTHING, Layer
from shadowsift.stats.tails import fisher, log_chi_square_tail, log_share_tail

_CAUTION = 1.3  # the likeness of neighbours is itself an estimate; runs of subjects need this much
_MOST_LIKENESS = 0.85  # beyond it, a strong effect whose size drifts would count for nothing
_MOST_AMONG_MEANS = 0.97  # nothing is damped there, so a random walk must count for very little


def judge_blocks(layer: Layer, sums: np.ndarray, by_chance: np.ndarray | float) -> np.ndarray:
    """Log p-values from `sums`, (columns, levels, blocks, outputs); NaN where a column has none.

    `by_chance` is roughly the sum of squares that independent rows would give. Several levels are
    tested together as Dempster did, by counting as many of them as vary independently.
    """
    of_slow_waves = None
    if layer.slow_waves is not None:
        sums, of_slow_waves = sums[..., :-1], _squares(sums[..., -1] @ layer.slow_waves)
    sums = sums.swapaxes(2, 3).reshape(len(sums), -1, sums.shape[2])
    pattern, smoothness = layer.pattern, _smoothness(sums)
    if layer.of_means:
        sums = sums - sums.mean(axis=2, keepdims=True)
    total = _squares(sums)
    sums = sums / np.sqrt(total + 1e-300)[:, None, None]
    along = sums @ pattern
    narrow = sums if sums.shape[1] < len(pattern) else sums.swapaxes(1, 2)
    n_levels = 1 / _squares(narrow @ narrow.swapaxes(1, 2)).clip(1e-3)
    n_blocks = (len(pattern) - layer.of_means) * layer.share_left
    n_blocks = n_blocks / _inflation(sums - along @ pattern.T, layer)
    degrees = n_levels * pattern.shape[1]
    log_p = log_share_tail(_squares(along), degrees, n_levels * n_blocks, smoothness)
    if of_slow_waves is not None:
        # An agreement in a few slow waves shows in every block, and is still only a few events.
        ratio = _squares(along) * total * len(pattern) / (of_slow_waves + 1e-100)
        log_p = np.maximum(log_p, log_chi_square_tail(ratio * degrees, degrees))
    return np.where(total > NOTHING * by_chance, log_p, np.nan)


def judge_vectors(vectors: np.ndarray, weights: np.ndarray, layers: list[Layer]) -> np.ndarray:
    """Log p-values over all layers for scores of about variance 1, (columns, rows)."""
    vectors = vectors - (vectors @ weights)[:, None] / np.float32(weights.sum(dtype=float))
    by_layer, rows = np.empty((len(layers), len(vectors))), np.arange(vectors.shape[1])
    for layer, out in zip(layers, by_layer, strict=True):
        members = sparse.csr_array((np.ones(len(rows)), (layer.blocks, rows)))
        sums = np.stack([(members * amount) @ vectors.T for amount in layer.amounts.T])
        out[:] = judge_blocks(layer, sums.T[:, None], np.sum(layer.amounts**2))
    return fisher(by_layer)


def _squares(sums: np.ndarray) -> np.ndarray:
    return np.einsum("clb,clb->c", sums, sums)


def _inflation(rest: np.ndarray, layer: Layer) -> np.ndarray:
    """How many blocks are worth one, judged by what the pattern leaves of a column's sums."""
    pattern, n_blocks = layer.pattern, len(layer.pattern)
    total = _squares(rest) + 1e-300
    # A sandwich estimate: a column may vary most in the very blocks where the target does.
    inflation = np.maximum((rest**2).sum(axis=1) @ (pattern**2).mean(axis=1) * n_blocks / total, 1)
    if not layer.in_order:
        return inflation
    # Bartlett's formula for two AR(1) series. Few blocks understate their correlation.
    own = np.einsum("clb,clb->c", rest[..., 1:], rest[..., :-1]) / total
    own = np.maximum(own, layer.least_likeness) + (pattern.shape[1] + layer.of_means) / n_blocks
    theirs = (pattern[1:] * pattern[:-1]).mean(axis=1).sum() * n_blocks / (n_blocks - 1)
    most = _MOST_AMONG_MEANS if layer.of_means else _MOST_LIKENESS
    both = np.clip(_CAUTION * own * theirs, 0, most)
    return inflation * (1 + both) / (1 - both)


def _smoothness(sums: np.ndarray) -> np.ndarray:
    """From 0 if the blocks take two values to 1 if they all differ."""
    mixed = np.sort(np.sqrt(np.arange(1, sums.shape[1] + 1)) @ sums, axis=1)
    steps = np.diff(mixed) > 1e-6 * np.ptp(mixed, axis=1, keepdims=True)
    return (steps.sum(axis=1) - 1) / max(sums.shape[2] - 2, 1)
