"""P-values of real columns against the shadows of all rounds."""

import numpy as np

# The kinds of evidence, plainest first, and the share of the error rate that each may spend.
EVIDENCE = {"trend": 0.45, "shape": 0.2, "importance": 0.25, "pair": 0.1}
_TAIL_POINTS = 30


def pooled_p_values(
    real: dict[str, np.ndarray], null: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """For each kind of evidence, the p-value that it gives each column. The least one counts.

    `real[kind]` is (columns,) and `null[kind]` is (rounds, columns). Every step treats the two
    alike, and a column is ranked among the shadows at their best, which pays for having looked
    in several ways.
    """
    strengths, best_null = {}, np.full(1, -np.inf)
    for kind in (kind for kind in EVIDENCE if kind in real):
        own, shadows = _as_surprises(*_relative_to_own_shadows(real[kind], null[kind]))
        strengths[kind] = own + np.log(EVIDENCE[kind])
        best_null = np.maximum(best_null, shadows + np.log(EVIDENCE[kind]))
    ordered = np.sort(best_null, axis=None)
    return {
        kind: (1 + len(ordered) - np.searchsorted(ordered, own - 1e-6)) / (1 + len(ordered))
        for kind, own in strengths.items()
    }


def _relative_to_own_shadows(real: np.ndarray, null: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Divide by the size of the column's own shadows, so that unlike columns can be pooled.

    A size is drawn towards the common one as far as chance explains their differences, and no
    shadow counts towards its own divisor.
    """
    n_rounds = len(null)
    magnitudes = np.abs(null, dtype=np.float64)
    sizes = magnitudes.mean(axis=0)
    varying = sizes > 0
    if n_rounds < 3 or not varying.any():
        return real, null
    common = np.median(sizes[varying])
    chance = magnitudes.var(axis=0, ddof=1)[varying] / n_rounds / sizes[varying] ** 2
    spread = max(np.mean(np.log(sizes[varying] / common) ** 2) - chance.mean(), 0)
    trust = spread / (spread + chance.mean() + 1e-12)

    def divisor(size: np.ndarray) -> np.ndarray:
        return np.maximum(size / common, 0.02) ** trust

    return real / divisor(sizes), null / divisor((n_rounds * sizes - magnitudes) / (n_rounds - 1))


def _as_surprises(real: np.ndarray, null: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """-log of the share of shadows above a value, continued as a straight line past the last few."""
    ordered = np.sort(null, axis=None)
    count = len(ordered)
    above = np.unique(np.geomspace(min(_TAIL_POINTS, max(count // 10, 1)), count, 16).astype(int))[
        ::-1
    ]
    knots = np.unique(ordered[count - above])
    heights = -np.log((count - np.searchsorted(ordered, knots)) / count)
    excess = ordered[ordered > knots[-1]] - knots[-1]
    scale = excess.mean() if len(excess) else max(abs(float(knots[-1])), 1e-30) * 0.1

    def surprises(values: np.ndarray) -> np.ndarray:
        return np.interp(values, knots, heights) + np.maximum(values - knots[-1], 0) / scale

    return surprises(real), surprises(null)
