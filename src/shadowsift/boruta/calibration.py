"""P-values of real columns against the shadows of all rounds.

Evidence of one kind is an array (1 + rounds, columns): the real columns, then their shadows in
each round. NaN marks a column to which the kind does not apply.
"""

import numpy as np

# The kinds of evidence, plainest first, and the share of the error rate that each starts with.
SHARES = {
    "trend": 0.4,
    "gaps": 0.4,
    "bend": 0.08,
    "rare values": 0.08,
    "ranges": 0.08,
    "importance": 0.26,
    "pair": 0.1,
}
_TAIL_POINTS, _TAIL_SHARE = 30, 0.03
_MARGIN = 1.1  # unlike columns are pooled, so the ranks are not quite exact
_STARTING_VOTES = 1.0
_VOTING_P_VALUE = 0.1  # over all columns


def pooled_p_values(evidence: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """For each kind of evidence, the p-value that it gives each column. The least one counts.

    A column is ranked among the shadows at their best, which pays for having looked in several
    ways.
    """
    kinds = [kind for kind in SHARES if kind in evidence and not np.isnan(evidence[kind][1]).all()]
    strengths = np.full((len(kinds), *evidence["importance"].shape), -np.inf, np.float32)
    for kind, strength in zip(kinds, strengths, strict=True):
        applies = ~np.isnan(evidence[kind][1])
        values = np.nan_to_num(evidence[kind][:, applies])
        strength[:, applies] = _as_surprises(_relative_to_own_shadows(values))
    _add_log_shares(strengths, np.array([SHARES[kind] for kind in kinds], np.float32))
    null = np.sort(strengths[:, 1:].max(axis=0), axis=None)
    at_least = len(null) - np.searchsorted(null, strengths[:, 0] - np.float32(1e-4))
    return {
        kind: np.where(
            evidence[kind][0] > 0, np.minimum((1 + _MARGIN * count) / (1 + len(null)), 1), 1
        )
        for kind, count in zip(kinds, at_least, strict=True)
    }


def _add_log_shares(surprises: np.ndarray, shares: np.ndarray) -> None:
    """Move the error rate towards the kinds of evidence that the *other* columns show.

    A shadow starts from its column's shares, and the other shadows of its round vote in the same
    way; so correlated noise gains nothing from voting for itself.
    """
    applies = surprises[:, 0] > -np.inf
    level = np.log(surprises.shape[2] / _VOTING_P_VALUE)

    def after_votes(before: np.ndarray, row: np.ndarray) -> np.ndarray:
        odds = np.exp(2 * np.minimum(row - np.float32(level), 4))
        votes = odds / (1 + odds.sum(axis=0))
        votes = np.maximum(votes.sum(axis=1, keepdims=True) - votes, 0) + _STARTING_VOTES * before
        return votes / (votes * applies).sum(axis=0)

    of_real = after_votes(shares[:, None] / (shares @ applies), surprises[:, 0])
    for number in range(surprises.shape[1]):
        row = surprises[:, number]
        row += np.log(after_votes(of_real, row) if number else of_real)


def _relative_to_own_shadows(values: np.ndarray) -> np.ndarray:
    """Divide by the size of the column's own shadows, so that unlike columns can be pooled.

    A size is drawn towards the common one as far as chance explains their differences, and no
    shadow counts towards its own divisor.
    """
    magnitudes = np.abs(values[1:])
    n_rounds, sizes = len(magnitudes), magnitudes.mean(axis=0)
    varying = sizes > 0
    if n_rounds < 3 or not varying.any():
        return values
    common = np.median(sizes[varying])
    chance = np.mean(np.var(magnitudes[:, varying] / sizes[varying], axis=0, ddof=1)) / n_rounds
    spread = max(np.mean(np.log(sizes[varying] / common) ** 2) - chance, 0)
    divisors = np.vstack([sizes, (n_rounds * sizes - magnitudes) / (n_rounds - 1)])
    return values / np.maximum(divisors / common, 0.02) ** (spread / (spread + chance + 1e-12))


def _as_surprises(values: np.ndarray) -> np.ndarray:
    """-log of the share of shadows above a value, continued in a line through their tail.

    Like the real columns, each round is measured against a tail that was fitted without it.
    """
    ordered = np.sort(values[1:], axis=None)
    count = len(ordered)
    above = np.geomspace(max(count * _TAIL_SHARE, min(_TAIL_POINTS, count / 5), 1), count, 12)
    knots = np.unique(ordered[count - above.astype(int)])
    heights = -np.log((count - np.searchsorted(ordered, knots)) / count)
    excess = np.maximum(values - knots[-1], 0)
    by_round = np.array([excess.sum(axis=1), np.count_nonzero(excess, axis=1)])
    by_round[:, 0] = 0
    total, n_above = by_round.sum(axis=1, keepdims=True) - by_round
    # One made-up point keeps the slope finite where the shadows have no tail.
    scales = (total + max(abs(float(knots[-1])), 1e-30) * 0.1) / (n_above + 1)
    return np.interp(values, knots, heights) + excess / scales[:, None]
